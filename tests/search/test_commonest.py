"""The 25 commonest features of every family have readings in words, and are marked where they lie.

The marks are checked against slow, plain definitions of the features over NLTK's trees.
"""

import re

import numpy as np
import pandas as pd
import pytest
from nltk import Tree

from nld_dask import SAMPLE, read_corpus
from nld_dask.api.documents import parsed_documents
from nld_dask.base.arrays import as_strings
from nld_dask.features.constructions import Constructions
from nld_dask.features.dependencies import WordFamily
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.feng import Outlines, TreePatterns
from nld_dask.features.ngrams import CharacterNgrams, FunctionPairs, SentenceNgrams
from nld_dask.features.recipe import FAMILIES
from nld_dask.features.spelling import Misspellings
from nld_dask.syntax.needs import CorpusTraits
from nld_dask.syntax.trees import binarise, function_words, mask, to_brackets, unescape_token
from nld_dask.syntax.trees.universal import FUNCTION_TAGS
from tests.dependency_trees import EXAMPLE, forest_of
from tests.pages.samples import one_document

CODE = re.compile(r"\b(?!T-unit)[A-Z]{2,}\b|[→←∅␣≠|<>{}_…=$#/]|part labelled|marked ?[,)]")
SLIPS = "It is confortable, realy: I mentionned it wiht joy, and recieved a sincerly answear."

EVERY = FAMILIES | {
    "btsg": FAMILIES["btsg"].model_copy(update={"sweeps": 3}),
    "function-rules": TreePatterns(shape="pr^", words=True, mask=True),
    "outlines": Outlines(),
}
UNCORRECTED = CorpusTraits(corrected=False)
OF_DEPENDENCIES = [name for name in EVERY if EVERY[name].needs.trees == "dependencies"]


@pytest.fixture(scope="module", params=["essays", "novels"])
def documents(request):
    if request.param == "essays":
        texts = list(read_corpus(SAMPLE)["text"][::12])
    else:
        novels = pd.read_csv(request.getfixturevalue("shared") / "novelists.csv")
        texts = [text[:1200] for text in novels["text"][:: len(novels) // 6]]
    return parsed_documents([*texts, SLIPS], function_words(), None)


def by_frequency(family, documents):
    features, matrix = family.transform(documents, family.fit(documents))
    return features.take(np.argsort(-matrix.sum(axis=0), kind="stable")).to_pylist()


def assert_in_words(family, names):
    assert names
    for name in names:
        reading = family.describe(name)
        assert not CODE.search(re.sub("“.*?”", "", reading)), (name, reading)


def squeezed(words):
    return re.sub(r"\s", "", "".join(words))


class Sentence:
    """One sentence, which finds a feature's occurrences as lists of (first, stop) tokens."""

    def __init__(self, documents, at, family):
        self.alone = documents.by_sentence().take([at])
        forest = self.alone.forest
        self.words = [unescape_token(word) for word in forest.tokens()[0]]
        if family.topic_blind:
            forest = mask(forest, documents.function_words)
        is_binarised = getattr(family, "binarise", False)
        self.tree = Tree.fromstring(
            to_brackets(binarise(forest) if is_binarised else forest)[0].as_py()
        )
        self.leaves = self.tree.treepositions("leaves")
        self.nodes = sorted(set(self.tree.treepositions()) - set(self.leaves))

    def span(self, place):
        own = [at for at, leaf in enumerate(self.leaves) if leaf[: len(place)] == place]
        return own[0], own[-1] + 1

    def fragment(self, name):
        def leaves(wanted, place):
            node = self.tree[place]
            if isinstance(wanted, str) or isinstance(node, str):
                return [self.span(place)] if wanted == node else None
            if wanted.label() != node.label() or len(wanted) not in (0, len(node)):
                return None
            if not len(wanted):
                return [] if wanted.label().endswith("|<>") else [self.span(place)]
            parts = [leaves(child, (*place, at)) for at, child in enumerate(wanted)]
            return None if None in parts else [span for part in parts for span in part]

        fragment = Tree.fromstring(name)
        found = (leaves(fragment, place) for place in self.nodes)
        return [it for it in found if it is not None]

    def traversal(self, name, shape):
        def symbols(place):
            node = self.tree[place]
            if isinstance(node, str):
                return [f'"{node}"']
            return [node.label(), *[f'"{node[0]}"'] * isinstance(node[0], str)]

        path, _, tail = name.partition(" → ")
        found = []
        for place in self.tree.treepositions()[1:]:
            after = (*place[:-1], place[-1] + 1)
            if tail and not shape.children:
                has_next = after in self.nodes and place in self.nodes
                pairs = [[symbols(it)[at] for it in (place, after)] for at in (0, -1) if has_next]
                if [path, tail] in pairs:
                    found.append([self.span(place), self.span(after)])
                continue
            line = [symbols(place[:depth])[0] for depth in range(1, len(place) + 1)]
            if " ← ".join(line[-shape.ancestors - 1 :]) != path:
                continue
            children = [symbols((*place, at))[0] for at in range(len(self.tree[place])) if tail]
            if not tail or tail in (" ".join(children), f"{{{' '.join(sorted(set(children)))}}}"):
                found.append([self.span(place)])
        return found

    def tokens(self, name, family):
        seen = ["<s>", *family.tokens(self.alone).spelt(0), "</s>"]
        if isinstance(family, FunctionPairs):
            wanted = name.split(" … ")
            runs = [[at, at + gap] for at in range(1, len(seen)) for gap in (2, 3)]
        else:
            wanted = name.split(" ")
            runs = [range(at, at + len(wanted)) for at in range(len(seen))]
        runs = [it for it in runs if it[-1] < len(seen) and [seen[at] for at in it] == wanted]
        return [[(at - 1, at) for at in run if 0 < at < len(seen) - 1] for run in runs]

    def occurrences(self, name, family):
        if family.names_fragments:
            return self.fragment(name)
        if isinstance(family, TreePatterns):
            return self.traversal(name, family.traversal)
        if isinstance(family, Outlines):
            assert name == " ".join(child.label() for child in self.tree[0])
            return [[self.span((0, at)) for at in range(len(self.tree[0]))]]
        return self.tokens(name, family)

    def marked(self, name, family):
        """For each occurrence, the characters before it and each of its marked pieces."""
        return sorted(
            (
                squeezed(self.words[: spans[0][0]] if spans else self.words),
                [squeezed(self.words[first:stop]) for first, stop in spans],
            )
            for spans in self.occurrences(name, family)
        )


def plain(text):
    """The parser writes some marks in other forms than the text does."""
    return re.sub(r"\W", "", text)


@pytest.mark.parametrize(
    "name", [name for name in EVERY if not EVERY[name].needs.unmet_by(UNCORRECTED)]
)
def test_the_commonest_features_are_in_words_and_marked_where_counted(documents, name):
    family = EVERY[name]
    names = by_frequency(family, documents)
    assert_in_words(family, names[:25] + names[25::20])
    if family.measures:
        return
    matches = family.find(documents, names[:25])
    counts = family.transform(documents.by_sentence(), as_strings(names[:25])).matrix.toarray()
    for column, feature in enumerate(names[:25]):
        if not counts[:, column].any():  # A catalogue has constructions that no text has.
            continue
        at = int(np.argmax(counts[:, column] > 0))
        own = np.flatnonzero((matches.feature == column) & (matches.sentence == at))
        excerpts = [matches.excerpt(match) for match in own]
        assert len(excerpts) == counts[at, column], feature
        assert_marked(family, feature, excerpts, Sentence(documents, at, family))


def assert_marked(family, feature, excerpts, sentence):
    if isinstance(family, Misspellings):
        for it in excerpts:
            assert feature in family.fit(one_document([f"(NN {it.matched})"])).to_pylist()
    elif isinstance(family, Constructions):
        phrases = {
            plain("".join(sentence.words[slice(*sentence.span(it))])) for it in sentence.nodes
        }
        assert all(it.match and plain(it.matched) in phrases for it in excerpts), feature
    elif isinstance(family, CharacterNgrams):
        assert all(it.matched.replace(" ", "␣") == feature for it in excerpts)
    elif hasattr(family, "pattern"):
        for it in excerpts:
            # A sentence's last space is counted, but there is nothing to mark for it.
            alone = one_document(["(X x)"], [it.matched + " " * (not it.after)])
            assert feature in family.fit(alone).to_pylist(), it
    else:
        assert family.names_fragments or isinstance(
            family, TreePatterns | Outlines | SentenceNgrams | FunctionPairs
        )
        found = [(it.before, [text for text, mark in it.match if mark]) for it in excerpts]
        expected = sentence.marked(feature, family)
        found, expected = (
            sorted((plain(before), [plain(it) for it in marked]) for before, marked in some)
            for some in (found, expected)
        )
        assert found == expected, feature


@pytest.mark.parametrize("name", [*OF_DEPENDENCIES, "cfg", "function-ngrams", "function-pairs"])
def test_features_of_dependency_trees_are_in_words_and_marked(name):
    family, text = EVERY[name], "Il cane dorme nel parco."
    documents = ParsedDocuments(forest_of(EXAMPLE), np.arange(2), [text], FUNCTION_TAGS)
    names = by_frequency(family, documents)
    assert_in_words(family, names)
    if not isinstance(family, WordFamily):
        return
    words = {"NOUN": {"cane", "parco"}, "VERB": {"dorme"}, "PUNCT": {"."}, ".": {"."}}
    words |= dict.fromkeys(["il", "in", "DET", "ADP"], frozenset({"Il", "nel"}))
    matches = family.find(documents, names)
    for match, column in enumerate(matches.feature):
        marked = [text for text, mark in matches.excerpt(match).match if mark]
        if named := [it for it in names[column].split(" ") if it in words]:
            assert all(it in words[symbol] for it, symbol in zip(marked, named, strict=True))
