"""Queries find what regular expressions and the grammars' matcher find."""

import re
from random import Random

import pytest

from nld_dask import SAMPLE, NldError, read_corpus
from nld_dask.api.documents import parsed_documents
from nld_dask.features.finding.queries import read_query
from nld_dask.features.finding.query import Vocabulary
from nld_dask.features.recipe import FAMILIES
from nld_dask.syntax.trees import function_words
from tests.pages.samples import one_document

AWKWARD = "I don’t know; IT'S second-hand, isn't it? On the\nother hand, we went to école. I can't."


@pytest.fixture(scope="module")
def documents():
    texts = [*read_corpus(SAMPLE)["text"][::20], AWKWARD]
    return parsed_documents(texts, function_words(), None)


def excerpts(matches):
    return [matches.excerpt(match) for match in range(len(matches.sentence))]


def found(text, documents):
    return [excerpt.matched for excerpt in excerpts(read_query(text).find(documents))]


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        ("On the other HAND", r"on the other hand"),
        ("ON THE OTHER HAND", r"on the other hand"),
        ("hand", "hand"),
        ("it", "it"),
        ("don't", "don['’]t"),
        ("it's second-hand", "it's second-hand"),
        ("ÉCOLE", "école"),
        ("*ing", r"\w*ing"),
        ("th*", r"th\w*"),
        ("a|an * of", r"an? \w+ of"),
        ('"TO"', "to"),
    ],
)
def test_words_are_those_of_a_regular_expression(documents, text, expression):
    sentences = [" ".join(sentence.split()) for sentence in documents.texts]
    expected = [m for s in sentences for m in re.findall(rf"(?i)\b{expression}\b", s)]
    assert found(text, documents) == expected != []


def test_any_run_of_words_is_counted_as_a_regular_expression_counts_it(documents):
    random = Random(0)
    for sentence in random.choices(documents.texts, k=100):
        words = random.choice(re.findall(r"\w+(?: \w+){0,2}", sentence.lower()))
        expression = re.compile(r"(?i)\b(?={}\b)".format(words.replace(" ", r"\s+")))
        expected = sum(len(expression.findall(text)) for text in documents.texts)
        assert read_query(f'"{words}"').find(documents).by_document().sum() == expected


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("we {go} to", "we went to"),
        ("we {come|go} to", "we went to"),
        ("PRP MD n't", "I can't"),
        ("I don't _VB", "I don't know"),
        ("we VB* to", "we went to"),
        ("{go}_VBD", "went"),
        ("VP < {BE} < (ADJP|NP << second-hand)", "'S second-hand"),
    ],
)
def test_lemmas_tags_and_abbreviations(documents, text, last):
    assert found(text, documents)[-1].startswith(last)


def test_words_do_not_run_on_into_the_next_sentence(documents):
    assert found("? on the other", documents) == []


def test_a_script_with_no_spaces_is_searched():
    text = one_document(["(ROOT (X (X 私はコーヒーを飲む)))"], ["私はコーヒーを飲む"])
    assert found("コーヒーを", text) == ["コーヒーを"]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Past Tense", "construction"),
        ('"past tense"', "words"),
        ("DT NN", "words"),
        ("NP VP .", "feature"),
        ("NP", "tregex"),
        ("(NP < DT)", "tregex"),
        ("NP $++ VP", "tregex"),
        ("NP [ < POS | < PRP$ ]", "tregex"),
        ("(SYM <)", "fragment"),
        ("5 $ each", "words"),
    ],
)
def test_the_kind_of_query_is_told(text, kind):
    assert read_query(text).kind == kind


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("passives", "passive with get"),
        ("coma splice", "comma splice"),
        ("on the othr hand", "on the other hand"),
    ],
)
def test_a_near_miss_suggests_what_was_meant(documents, text, meant):
    (known := Vocabulary()).add(documents.forest)
    (hint,) = read_query(text).hints(known, is_found=False)
    assert meant in hint.instead


@pytest.mark.parametrize("text", ["", "don't|won't", "a " * 51, "(NP (DT", "NP < {NOTHING}"])
def test_what_cannot_be_read_is_refused(text):
    with pytest.raises(NldError):
        read_query(text)


@pytest.mark.parametrize("family", ["cfg", "2dop", "pr*"])
def test_a_fragment_is_found_where_a_grammar_finds_it(documents, family):
    names = FAMILIES[family].fit(documents).to_pylist()
    for name in Random(0).sample(names, 100):
        ours = read_query(name, family=family).find(documents)
        assert excerpts(ours) == excerpts(FAMILIES[family].find(documents, [name])) != []
