import numpy as np
import pytest

from nld_dask.base.scripts import count_words
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.recipe import FAMILIES
from nld_dask.parser.plain import flat_tree, plain_sentences, respaced
from nld_dask.syntax.measures.dependencies import dependency_measures
from nld_dask.syntax.notation.drawing import lay_out
from nld_dask.syntax.notation.fragment import Fragment
from nld_dask.syntax.trees import from_brackets
from nld_dask.syntax.trees.universal import FUNCTION_TAGS
from tests.dependency_trees import EXAMPLE, conllu, forest_of


@pytest.fixture(scope="module")
def example():
    texts = ["Il cane dorme nel parco."]
    return ParsedDocuments(forest_of(EXAMPLE), np.arange(2), texts, FUNCTION_TAGS)


def counted(family, documents):
    features, matrix = FAMILIES[family].count(documents)
    return dict(zip(features.to_pylist(), matrix.toarray()[0].tolist(), strict=True))


def test_arcs_name_no_content_word(example):
    assert counted("arcs", example) == {
        "il ←det NOUN": 2,
        "in ←case NOUN": 1,
        "NOUN ←nsubj VERB": 1,
        "VERB obl→ NOUN": 1,
        "VERB punct→ .": 1,
    }


def test_morphology_counts_features_and_failures_of_agreement(example):
    found = counted("morphology", example)
    assert found["NOUN Gender=Masc|Number=Sing"] == 2
    assert [name for name in found if "≠" in name] == ["det Gender: Fem ≠ Masc"]


@pytest.mark.parametrize(
    ("family", "name", "marked", "reading"),
    [
        ("arcs", "VERB obl→ NOUN", ["dorme", "parco"], "a noun as oblique phrase, after its head"),
        ("morphology", "det Gender: Fem ≠ Masc", ["nel", "parco"], "a determiner that is fem"),
        ("morphology-ngrams", "in il", ["nel"], "“in il”"),
        ("morphology-ngrams", "VERB|Number=Sing|Person=3", ["dorme"], "a verb (singular, third"),
        ("cfg", "(DET il)", ["Il"], "“il” as a determiner"),
    ],
)
def test_a_feature_is_marked_in_the_sentence_as_written(example, family, name, marked, reading):
    excerpt = FAMILIES[family].find(example, [name]).excerpt(0)
    assert [text for text, mark in excerpt.match if mark] == marked
    assert excerpt.before + excerpt.matched + excerpt.after == example.texts[0]
    assert FAMILIES[family].describe(name).startswith(reading)


def test_the_measures_of_a_sentence_worked_out_by_hand(example):
    found = {name: float(row[0]) for name, row in dependency_measures(example.forest).items()}
    assert found["arcs"] == 5
    assert found["dependency_distance"] == pytest.approx((1 + 1 + 2 + 1 + 3) / 5)
    assert found["dependency_depth"] == pytest.approx((2 + 1 + 2 + 2 + 1) / 5)
    assert (found["tree_depth"], found["head_first"], found["relation_det"]) == (2, 0.2, 0.4)


def test_a_crossing_arc_keeps_its_true_length():
    words = [("a", "X", "_", head, "dep") for head in (4, 0, 2, 2)]
    assert (
        dependency_measures(forest_of(conllu(words)))["dependency_distance"][0] == (3 + 1 + 2) / 3
    )


def test_a_fragment_of_dependencies_is_drawn_as_a_row_of_words_and_read_out():
    fragment = Fragment("(obl (case (ADP in)) (det ) (NOUN UNK))")
    places = dict(
        zip((node.text for node in fragment.shown), lay_out(fragment.shown).places, strict=True)
    )
    assert places["in"][0] == places["case"][0] < places["det"][0] < places["NOUN"][0]
    assert places["obl"][1] < places["case"][1] < places["det"][1] < places["ADP"][1]
    assert places["ADP"][1] == places["NOUN"][1]
    assert FAMILIES["btsg"].describe(str(fragment)) == (
        "an oblique phrase made of “in” as preposition or case marker + determiner + noun"
    )


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("fr", ["— Quoi? dit M. Dupont. ", '"Rien. ', 'Va-t’en!"\n', "Il partit."]),
        ("es", ["¿Vienes? ", "¡Sí! ", "El Sr. Gómez no."]),
        ("zh", ["我很好。", "你呢？", "他不来。"]),
        ("hi", ["मैं ठीक हूँ। ", "वह नहीं आया।"]),
    ],
)
def test_sentences_are_found_without_a_parser(language, sentences):
    assert plain_sentences("".join(sentences), language) == sentences


def test_french_editions_that_differ_in_spacing_give_one_text():
    assert respaced("—Quoi ? non ; oui !", "fr") == respaced("— Quoi? non; oui!", "fr")
    assert respaced("—What ?", "en") == "—What ?"


@pytest.mark.parametrize(
    ("text", "words"),
    [("我喜欢茶。", ["我", "喜", "欢", "茶"]), ("मैं हिंदी बोलता", ["मैं", "हिंदी", "बोलता"])],
)
def test_words_in_other_scripts(text, words):
    documents = ParsedDocuments(
        from_brackets([flat_tree(text, "und")]), np.arange(2), [text], frozenset()
    )
    assert counted("words", documents) == dict.fromkeys(words, 1)
    assert set(words) < set(counted("word-ngrams", documents))
    assert count_words(text) == len(words)
    assert FAMILIES["words"].find(documents, words[1:2]).excerpt(0).matched == words[1]
