from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from nld_dask.base.arrays import offsets_of
from nld_dask.base.migrations import current_run
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.ngrams import NGRAM_FAMILIES
from nld_dask.features.recipe import FAMILIES, Recipe
from nld_dask.features.sequences import Sequences, count_ngrams
from nld_dask.syntax.trees import from_brackets, function_words
from tests.corpora import load_job


def rows_of(counts):
    names = counts.features.to_pylist()
    assert len(set(names)) == len(names)
    assert counts.matrix.dtype == np.float32
    assert counts.matrix.sum(axis=0).all()
    return [
        Counter({name: count for name, count in zip(names, row, strict=True) if count})
        for row in counts.matrix.toarray().tolist()
    ]


def written(documents):
    texts = [text for document in documents for text in document]
    forest = from_brackets(["(ROOT (X x))"] * len(texts))
    return ParsedDocuments(forest, offsets_of(list(map(len, documents))), texts, function_words())


def parsed(*sentences):
    """One document from sentences of `word/TAG`, in which `+` joins tokens with no space."""
    trees, texts = [], []
    for sentence in sentences:
        tokens = [token.split("/") for token in sentence.replace("+", " ").split()]
        trees.append(f"(ROOT (S {' '.join(f'({tag} {word})' for word, tag in tokens)}))")
        chunks = (chunk.split("+") for chunk in sentence.split())
        texts.append(" ".join("".join(t.split("/")[0] for t in chunk) for chunk in chunks) + " ")
    return ParsedDocuments(from_brackets(trees), np.array([0, len(trees)]), texts, function_words())


@settings(max_examples=50)
@given(
    st.lists(st.lists(st.lists(st.integers(0, 3), max_size=7), max_size=3), max_size=3),
    st.integers(1, 3),
)
def test_counts_equal_a_plain_loop(documents, shortest):
    names = ["a", "bb", "a", "é", "unused"]
    sentences = [sentence for document in documents for sentence in document]
    sequences = Sequences(
        np.array([symbol for sentence in sentences for symbol in sentence], int),
        names,
        offsets_of(list(map(len, sentences))),
        offsets_of(list(map(len, documents))),
    )
    expected = [
        Counter(
            " ".join(words[start : start + order])
            for words in (["<", *(names[s] for s in sentence), ">"] for sentence in document)
            for order in range(shortest, 5)
            for start in range(len(words) - order + 1)
        )
        for document in documents
    ]
    assert rows_of(count_ngrams(sequences.between("<", ">"), shortest, 4, " ")) == expected


@settings(max_examples=40)
@given(st.lists(st.lists(st.text("aAé한😀_1 \n.'", max_size=15), max_size=3), max_size=3))
@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("char-ngrams", {"analyzer": "char", "ngram_range": (2, 5), "lowercase": False}),
        ("char-4grams", {"analyzer": "char", "ngram_range": (4, 4), "lowercase": False}),
        ("word-ngrams", {"ngram_range": (1, 2), "lowercase": False}),
        ("words", {"token_pattern": r"\w+"}),
    ],
)
def test_the_baselines_equal_scikit_learns_vectoriser(family, options, documents):
    analyse = CountVectorizer(**options).build_analyzer()
    expected = [Counter(analyse(" ".join("".join(texts).split()))) for texts in documents]
    ours = rows_of(NGRAM_FAMILIES[family].count(written(documents)))
    assert [{name.replace("␣", " "): n for name, n in row.items()} for row in ours] == expected


def test_function_words_stand_among_tags():
    documents = parsed("The/DT Danube/NNP flows/VBZ+./.", "Yes/UH")
    (row,) = rows_of(NGRAM_FAMILIES["function-ngrams"].count(documents))
    assert {"<s> the NNP", "NNP VBZ-s .", "<s> yes </s>"} <= set(row)
    assert row["<s>"] == 2
    assert "</s> <s>" not in row


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("information", "NN-ation"),
        ("CITIES", "NN-ies"),
        ("Turkish", "NN"),
        ("ring", "NN"),
        ("thing", "thing"),
    ],
)
def test_a_tag_keeps_a_common_ending(word, expected):
    documents = parsed(f"{word}/NN")
    assert f"<s> {expected} </s>" in rows_of(FAMILIES["function-ngrams"].count(documents))[0]


def test_pairs_have_a_gap_and_stay_within_a_sentence():
    documents = parsed("not/RB cheap/JJ but/CC lovely/JJ+./.", "So/RB+!/.")
    expected = ["not … but", "not … JJ-ely", "JJ … JJ-ely", "JJ … .", "but … ."]
    assert rows_of(FAMILIES["function-pairs"].count(documents)) == [Counter(expected)]
    assert rows_of(FAMILIES["function-pairs"].count(documents.by_sentence()))[1] == {}


def test_tokens_are_folded_and_keep_their_punctuation():
    (row,) = rows_of(FAMILIES["token-ngrams"].count(parsed("Rain/NN+,/, rain/NN")))
    assert (row["rain"], row["rain ,"], row["<s> rain"]) == (2, 1, 1)


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("confortable", ["m → n", "m → n / o_", "m → n / _f", "CONSONANT → CONSONANT"]),
        ("ACOMMODATION", ["c → ∅", "c → ∅ / a_", "c → ∅ / _c", "UNDOUBLED"]),
        ("recieve", ["ei → ie", "ei → ie / c_", "ei → ie / _v", "SWAPPED"]),
        ("espanish", ["∅ → e", "∅ → e / #_", "∅ → e / _s", "∅ → VOWEL"]),
        ("realy", ["l → ∅", "l → ∅ / a_", "l → ∅ / _l", "UNDOUBLED"]),
        ("competion", ["HAPLOGRAPHY"]),
        ("comfortable", []),
        ("Confortable", []),
        ("xqzzvw", []),
        *[
            (word, [])
            for word in ("contemned", "favorite", "favourite", "leant", "USA", "idolised")
        ],
    ],
)
def test_spelling_slips(word, expected):
    documents = parsed("the/DT", f"a/DT {word}/NN").by_sentence()
    assert rows_of(FAMILIES["spelling"].count(documents)) == [{}, Counter(expected)]


@pytest.mark.parametrize(
    ("version", "setting", "rare_word_is_slip", "realy_is"),
    [
        (1, {}, True, "∅ → CONSONANT"),
        (2, {"knows_rare_words": False}, True, "∅ → CONSONANT"),
        (2, {"knows_rare_words": True}, False, "∅ → CONSONANT"),
        (2, {}, False, "UNDOUBLED"),
    ],
)
def test_a_stored_recipe_counts_slips_as_it_did(version, setting, rare_word_is_slip, realy_is):
    stored = {"features": {"slips": {"like": "spelling", **setting}}}
    recipe = Recipe.model_validate(
        current_run({"format_version": version, "recipe": stored})["recipe"]
    )
    family = Recipe.model_validate(recipe.model_dump(mode="json")).features["slips"]
    assert family.count(parsed("contemned/VBD")).matrix.sum() == 4 * rare_word_is_slip
    assert realy_is in family.fit(parsed("realy/RB")).to_pylist()


@pytest.mark.parametrize(
    ("word", "remark"),
    [
        ("realy", "“realy”, taken for “really”"),
        ("competion", "“competion”, taken for “competition”"),
        ("bicycel", "“bicycel”, taken for “bicycle”"),
        ("dreem", "“dreem”, taken for “dream”"),
        ("hwe", ""),
    ],
)
def test_a_slip_s_word_is_named_only_where_it_is_clear(word, remark):
    assert FAMILIES["spelling"].remark(word) == remark


@pytest.mark.parametrize("name", load_job("default").chosen_systems.final.features)
def test_no_feature_of_the_default_names_a_content_word(name):
    sentence = "The/DT zebras/NNS of/IN Lisbon/NNP adore/VBP portugese/JJ sardines/NNS+./."
    documents, family = parsed(*[sentence] * 4), load_job("default").family(name)
    features = family.fit(documents).to_pylist()
    assert features
    assert family.topic_blind
    # A catalogue's names, such as "list", are fixed before any text is read.
    names = " ".join(name for name in features if name not in family.names).lower()
    assert not any(stem in names for stem in ("zeb", "lis", "ado", "port", "sard"))


@pytest.mark.parametrize("name", [*NGRAM_FAMILIES, "spelling"])
def test_no_documents_and_no_sentences_give_no_features(name):
    assert rows_of(FAMILIES[name].count(written([]))) == []
    assert rows_of(FAMILIES[name].count(written([[], []]))) == [{}, {}]
