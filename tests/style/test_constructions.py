import tomllib
from pathlib import Path

import numpy as np
import pytest

from nld_dask.base.errors import NldError
from nld_dask.parser import load_parser, tokenise
from nld_dask.syntax.measures.constructions import bundled_constructions, read_catalogue
from nld_dask.syntax.trees import from_brackets

BUNDLED = bundled_constructions()
SENTENCES = tomllib.loads(Path(__file__).with_name("near_misses.toml").read_text("utf-8"))


@pytest.fixture(scope="module")
def parsed():
    texts = sorted({*(it.example for it in BUNDLED), *(s for it in SENTENCES.values() for s in it)})
    return texts, from_brackets(load_parser().parse([tokenise(text) for text in texts]))


@pytest.mark.parametrize("construction", BUNDLED, ids=lambda it: it.name)
def test_a_construction_is_found_in_its_sentences_and_not_in_near_misses(construction, parsed):
    texts, forest = parsed
    trees = forest.tree_of_nodes()[construction.compiled.matches(forest)]
    counts = dict(zip(texts, np.bincount(trees, minlength=len(texts)).tolist(), strict=True))
    having, *misses = SENTENCES[construction.name]
    assert misses
    expected = {construction.example: 1, having: 1, **dict.fromkeys(misses, 0)}
    assert {text: counts[text] for text in expected} == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("passive without an agent", "The letters have been opened and read."),
        ("present perfect", "She has eaten the cake and gone to bed."),
        ("past perfect", "She had sold the house and gone to Leeds."),
        ("progressive", "They are singing songs and dancing."),
        ("imperative", "Close the door and sit down."),
        ("imperative", "Don't try to do everything at once, trust me."),
    ],
)
def test_each_of_two_coordinated_verbs_counts(name, text):
    pattern = next(entry for entry in BUNDLED if entry.name == name).compiled
    assert len(pattern.matches(from_brackets(load_parser().parse([tokenise(text)])))) == 2


def test_every_construction_has_near_misses():
    assert [entry.name for entry in BUNDLED] == list(SENTENCES)


def test_a_users_constructions_join_or_replace_the_bundled_ones():
    own = '["Imperative"]\npattern = "VB"\n["please"]\npattern = "UH < {please}"\n'
    catalogue = {it.name: it for it in read_catalogue(own)}
    assert len(catalogue) == len(BUNDLED) + 1
    assert catalogue["Imperative"].pattern == "VB"
    assert [it.name for it in catalogue.values() if not it.topic_blind] == ["Imperative", "please"]
    alone = read_catalogue(f"bundled = false\ntopic_blind = true\n{own}")
    assert [(it.name, it.topic_blind) for it in alone] == [("Imperative", True), ("please", True)]


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("__ < {it 's}", ["IT", "’s"]),
        ("__ < {a.m. and/or}", ["a.m.", "and/or"]),
        ("{MINE}", ["’s"]),
        ("/^[A-Z]{3}$/ !< {it}", ["’s"]),
    ],
)
def test_braces_stand_for_words_and_abbreviations(pattern, words):
    forest = from_brackets(["(S (PRP IT) (VBZ ’s) (NN a.m.) (NN arms) (CC and/or))"])
    text = f'[abbreviations]\nMINE = "{{BE}}"\n[x]\npattern = "{pattern}"'
    nodes = read_catalogue(text)[-1].compiled.matches(forest)
    assert [forest.words[word] for word in forest.word[nodes]] == words


DOUBLING = "".join(f'A{at} = "{{A{at + 1}}} {{A{at + 1}}}"\n' for at in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[my passive]", "not valid TOML"),
        ("", "has no construction"),
        ("pattern = 'NP'", "unknown key 'pattern'"),
        ("[x]\npatern = 'NP'", "x: unknown key 'patern'; the nearest is 'pattern'"),
        ("[x]\nexample = 'Dogs.'", "x.pattern: Field required"),
        ("[x]\npattern = 'NP < (DT'", "^x: "),
        ("[x]\npattern = 'VP < {BEE}'", "x: unknown abbreviation 'BEE'; the nearest is 'BE'"),
        ("[x]\npattern = 'VP < {}'", "lists no word"),
        ("[x]\npattern = 'NP'\n[X]\npattern = 'VP'", "two constructions are named 'X'"),
        ("[abbreviations]\nAA = '{AA}'\n[x]\npattern = '{AA}'", "AA is defined by itself"),
        (f"[abbreviations]\n{DOUBLING}A40 = 'NP'\n[x]\npattern = '{{A0}}'", "over 20,000"),
    ],
    ids=range(11),
)
def test_a_faulty_catalogue_is_refused_with_the_cause(text, message):
    with pytest.raises(NldError, match=message):
        read_catalogue(text)
