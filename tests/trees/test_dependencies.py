import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nld_dask.syntax.grammar.doubledop import DoubleDop
from nld_dask.syntax.trees import (
    from_brackets,
    mask,
    productions_of,
    read_treebank,
    to_brackets,
    to_nltk,
)
from nld_dask.syntax.trees.alignment import places_of
from nld_dask.syntax.trees.conllu import read_conllu
from nld_dask.syntax.trees.conllu_writing import to_conllu
from nld_dask.syntax.trees.dependencies import with_plain_tags, words_in
from nld_dask.syntax.trees.universal import FUNCTION_TAGS
from tests.dependency_trees import EXAMPLE, conllu, forest_of, sentences, stored_trees
from tests.grammar import oracles

few = settings(max_examples=30)


def plain(text):
    return to_brackets(with_plain_tags(forest_of(text))).to_pylist()


def written(text):
    texts = read_conllu(text.encode()).sentences["text"].to_pylist()
    return "".join(to_conllu(forest_of(text), texts))


def without_comments(text):
    return "".join(line for line in text.splitlines(True) if not line.startswith("# "))


def test_a_word_is_a_node_over_its_dependents_and_its_tag():
    assert plain(EXAMPLE) == [
        "(ROOT (root (nsubj (det (DET Il)) (NOUN cane)) (VERB dorme) "
        "(obl (case (ADP in)) (det (DET il)) (NOUN parco)) (punct (PUNCT .))))"
    ]


@few
@given(st.lists(sentences(projective=True), min_size=1, max_size=3))
def test_projective_trees_survive_the_trip_to_brackets_and_back(originals):
    text = "".join(map(conllu, originals))
    assert not any("Head=" in tree for tree in stored_trees(text))
    assert without_comments(written(text)) == text


@few
@given(sentences(projective=False))
def test_crossing_arcs_are_lifted_to_an_ancestor_and_written_as_they_were(words):
    text = conllu(words)
    assert without_comments(written(text)) == text
    lifted = words_in(from_brackets(plain(text))).head + 1
    for (*_, head, _), new in zip(words, lifted, strict=True):
        while head not in (new, 0):
            head = words[head - 1][3]
        assert head == new


@few
@given(st.lists(sentences(projective=False, forms="ab", most=4), min_size=1, max_size=6))
def test_doubledop_on_converted_trees_equals_the_brute_force(originals):
    forest = with_plain_tags(forest_of("".join(map(conllu, originals))))
    found = pa.concat_tables(DoubleDop(productions_of(forest)).fragments(0, 1))
    assert oracles.as_dict(found) == oracles.doubledop(to_nltk(forest))


def test_stored_trees_pass_unchanged_through_the_reader_of_brackets():
    trees = stored_trees(
        EXAMPLE
        + conllu([("a", "X", "_", 3, "dep"), *[("b", "X", "_", at, "dep") for at in (0, 2)]])
    )
    assert "Head=+2" in trees[1]
    assert to_brackets(read_treebank("\n".join(trees)).forest).to_pylist() == trees


def test_taking_trees_takes_their_morphology():
    forest = with_plain_tags(forest_of(EXAMPLE + conllu([("x", "NOUN", "Case=Dat", 0, "root")])))
    assert words_in(forest.take([1])).morphology.spelt() == ["Case=Dat"]


def test_masking_goes_by_the_tag_and_not_the_word():
    words = [("Son", "DET", "_", 2, "det"), ("son", "NOUN", "_", 0, "root")]
    words += [("R2", "PRON", "_", 2, "dep"), ("Paris", "PUNCT", "_", 2, "punct")]
    masked = mask(with_plain_tags(forest_of(conllu(words))), FUNCTION_TAGS)
    assert masked.tokens() == [["son", "UNK", "UNK", "UNK"]]


def test_multiword_tokens_and_spacing_are_written_back():
    def kept(text):
        rows = (line.split("\t") for line in text.splitlines())
        return [row[:2] + row[3:4] + row[5:] for row in rows]

    assert kept(written(EXAMPLE)) == kept(EXAMPLE)
    assert kept(written(without_comments(EXAMPLE))) == kept(EXAMPLE)


@pytest.mark.parametrize("form", ["don't", "dont", "d|o (n%20t)", "Head=+1"])
def test_a_multiword_token_is_kept_whatever_its_words_spell(form):
    words = conllu([("do", "AUX", "Mood=Imp", 0, "root"), ("n't", "PART", "_", 1, "advmod")])
    text = f"# text = {form}\n1-2\t{form}" + "\t_" * 8 + f"\n{words}"
    assert written(EXAMPLE + text).endswith(text)
    assert words_in(forest_of(text)).morphology.spelt() == ["Mood=Imp", ""]


def test_no_multiword_token_is_made_up():
    words = conllu([("de", "ADP", "_", 2, "case"), ("le", "DET", "_", 0, "root")])
    assert written(f"# text = du\n{words}") == f"# text = de le\n{words}"


def test_features_are_written_as_the_validator_wants_them():
    text = conllu([("x", "NUM", "NumType=Card|Number=Sing|Reading=イチ", 0, "root")])
    assert "\tNumber=Sing|NumType=Card\t0\troot\t_\tReading=イチ\n" in written(text)


def test_blank_lines_take_little_memory_and_are_counted():
    blank = "\n" * 8_000_000
    data = f"{EXAMPLE}# newdoc\n{blank}{EXAMPLE}".encode()
    read_conllu(EXAMPLE.encode())
    tracemalloc.start()
    sentences, comments, _ = read_conllu(data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100e6
    assert sentences["line"].to_pylist() == [2, 13 + len(blank)]
    assert comments.to_pylist() == [{"sentence": 1, "key": "newdoc", "value": ""}]


def test_empty_nodes_are_left_out():
    empty = "3.1\tè\tessere\tAUX\t_\t_\t_\t_\t3:cop\t_\n"
    assert plain(EXAMPLE.replace("4-5", empty + "4-5")) == plain(EXAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "line", "reason"),
    [
        ("cane\tcane\t", "cane cane\t", 3, "10 fields"),
        ("2\tcane", "two\tcane", 3, "ID is not"),
        ("6\tparco", "9\tparco", 8, "count up"),
        ("\tcane\tcane", "\t\tcane", 3, "FORM"),
        ("\tVERB\t", "\tVBZ\t", 4, "UPOS"),
        ("\t3\tnsubj", "\t_\tnsubj", 3, "HEAD is not"),
        ("\t3\tobl", "\t8\tobl", 8, "beyond"),
        ("\t0\troot", "\t2\troot", 3, "cycle"),
    ],
)
def test_a_broken_line_loses_only_its_sentence(old, new, line, reason):
    treebank = read_conllu((EXAMPLE + EXAMPLE.replace(old, new) + EXAMPLE).encode())
    assert [(at, reason in why) for at, why in treebank.problems] == [(10 + line, True)]
    assert treebank.sentences["tree"].to_pylist()[::2] == stored_trees(EXAMPLE) * 2


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 2 * len(EXAMPLE)), st.sampled_from([*"\t\n 0197-.#(_é", ""])))
)
def test_any_damage_leaves_trees_that_can_be_read(edits):
    characters = list(EXAMPLE * 2 + " ")
    for at, new in edits:
        characters[at] = new
    sentences, _, problems = read_conllu("".join(characters).encode())
    trees = sentences.filter(sentences["sound"])["tree"]
    assert len(from_brackets(trees)) + len(problems) == len(sentences)


def test_a_very_long_chain_of_heads_needs_no_recursion():
    count = 20_000
    text = conllu([("a", "X", "_", at, "dep") for at in range(count)])
    assert np.array_equal(words_in(forest_of(text)).head, np.arange(count) - 1)


@pytest.mark.parametrize(
    ("text", "words", "marked"),
    [
        ("del mar", "de el mar", ["del", "del", "mar"]),
        (
            "va al dello stadio",
            "va a il di lo stadio",
            ["va", "al", "al", "dello", "dello", "stadio"],
        ),
        ("dell'uomo", "di l' uomo", ["dell'", "dell'", "uomo"]),
        ("dámelo.", "da me lo .", ["dámelo"] * 3 + ["."]),
        ("other words", "quite , different", ["quite", ",", "different"]),
    ],
)
def test_words_are_found_in_the_text_as_written(text, words, marked):
    shown, places = places_of(text, words.split())
    assert [shown[start:stop] for start, stop in places] == marked
