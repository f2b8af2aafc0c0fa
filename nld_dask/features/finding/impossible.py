"""Why a query could match in no corpus, so that a count of 0 is never taken for a finding."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from nld_dask.base.scripts import MARKS, with_word_breaks
from nld_dask.features.dependencies import LEFT, RIGHT, Arcs, Morphology
from nld_dask.features.family import Family
from nld_dask.features.feng import Outlines, TreePatterns
from nld_dask.features.finding.queries import FragmentQuery, Query
from nld_dask.features.ngrams import (
    CLOSING,
    GAP,
    OPENING,
    CharacterNgrams,
    FunctionNgrams,
    FunctionPairs,
    Ngrams,
    TokenNgrams,
    WordNgrams,
    is_ending,
)
from nld_dask.features.spelling import SpellingSlips
from nld_dask.parser import tokenise
from nld_dask.syntax.measures.traversal import CHILD_SET, NO_CHILDREN
from nld_dask.syntax.notation.fragment import Fragment
from nld_dask.syntax.trees import BINARISED, MASK, NO_WORD, Forest, from_brackets, unescape_token
from nld_dask.syntax.trees.tags import MEANINGS
from nld_dask.syntax.trees.transforms import masked_word, masks_by_tag
from nld_dask.syntax.trees.universal import TOP, universal_meaning

_SLIP = re.compile(
    r"(?:[a-z]{1,2}|∅) → (?:[a-z]{1,2}|∅)(?: / (?:[a-z#]_|_[a-z#]))?"
    r"|(?:VOWEL|CONSONANT|∅) → (?:VOWEL|CONSONANT|∅)|SWAPPED|DOUBLED|UNDOUBLED"
)
_QUOTED = re.compile(r'"(.+)"')


@dataclass
class Vocabulary:
    """What the searched trees are made of. Ready-made trees may have any labels and tokens."""

    function_words: frozenset[str]
    tags: set[str] = field(default_factory=set)
    phrases: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    """The words, in lower case."""

    def add(self, forest: Forest) -> None:
        has_word = forest.word != NO_WORD
        self.tags.update(forest.labels[at] for at in np.unique(forest.label[has_word]))
        self.phrases.update(forest.labels[at] for at in np.unique(forest.label[~has_word]))
        self.words.update(map(str.lower, forest.words))

    @property
    def of_dependencies(self) -> bool:
        return TOP in self.phrases

    def has_label(self, label: str) -> bool:
        is_usual = universal_meaning(label) if self.of_dependencies else label in MEANINGS
        return bool(is_usual) or label in self.tags or label in self.phrases


def wrong_length(query: Query) -> str | None:
    """Why an n-gram is too long or short for its family. This needs no text to be read."""
    if isinstance(query, FragmentQuery) or not isinstance(family := query.family, Ngrams):
        return None
    size = len(query.name.split() if family.separator else query.name)
    if family.shortest <= size <= family.longest:
        return None
    sizes = " to ".join(map(str, dict.fromkeys((family.shortest, family.longest))))
    unit = "character" if isinstance(family, CharacterNgrams) else "word"
    key = "longest" if size > family.longest else "shortest"
    return (
        f"this family counts runs of {sizes} {unit}{'s' * (family.longest > 1)}, not {size}; "
        f"to look for it, search the corpus with --set features.FAMILY.{key}={size}"
    )


def why_impossible(query: Query, known: Vocabulary) -> str | None:
    """The first reason why nothing could match. Each `_of_…` below yields those of one kind."""
    if isinstance(query, FragmentQuery):
        return next(_of_fragment(query.fragment, known), None)
    return next(_of_feature(query.family, query.name, known), None)


def _of_feature(family: Family, name: str, known: Vocabulary) -> Iterator[str]:
    symbols = name.split()
    inner = [it for it in symbols if it not in (OPENING, CLOSING)]
    if isinstance(family, WordNgrams):
        yield from _of_words(family, symbols)
    elif isinstance(family, TokenNgrams):
        yield from _of_case(name)
        yield from _of_ends(symbols)
        yield from _of_tokens(inner, known)
    elif isinstance(family, FunctionNgrams):
        yield from _of_ends(symbols)
        yield from _of_classes(inner, family.endings, known)
    elif isinstance(family, FunctionPairs):
        if len(symbols) != 3 or symbols[1] != GAP.strip():
            yield "this family's features are two symbols with a gap between, as in 'not … but'"
        yield from _of_classes(symbols[::2], family.endings, known)
    elif isinstance(family, SpellingSlips) and not _SLIP.fullmatch(name):
        yield "this family counts kinds of slip, such as 'm → n' or 'm → n / _f', and not words"
    elif isinstance(family, TreePatterns):
        yield from _of_pattern(family, name, known)
    elif isinstance(family, Arcs):
        if len(symbols) != 3 or not (symbols[1][0] == LEFT or symbols[1][-1] == RIGHT):
            yield "this family's features are written like 'la ←det NOUN' and 'VERB obj→ NOUN'"
        yield from _of_labels([symbols[1].strip(LEFT + RIGHT)], known)
    elif isinstance(family, Morphology):
        yield from _of_labels(symbols[:1], known)
    elif isinstance(family, Outlines):
        yield from _of_labels(symbols, known)


def _of_case(text: str) -> Iterator[str]:
    if text != text.lower():
        yield f"this family has its words in lower case; write {text.lower()!r}"


def _of_words(family: WordNgrams, words: list[str]) -> Iterator[str]:
    for word in words:
        if not re.fullmatch(rf"[\w{MARKS}]+", word):
            yield f"this family splits {word!r} at its punctuation, which token-ngrams keeps"
        if len(units := with_word_breaks(word).split()) > 1:
            yield f"this family counts {word!r} as several words: {' '.join(units)}"
        if len(word) < family.min_letters and with_word_breaks(word) == word:
            yield (
                f"this family leaves out words of under {family.min_letters} letters, "
                f"such as {word!r}, which token-ngrams keeps"
            )
    if family.lower_case:
        yield from _of_case(" ".join(words))


def _of_ends(symbols: list[str]) -> Iterator[str]:
    if OPENING in symbols[1:] or CLOSING in symbols[:-1]:
        yield f"this family stays within a sentence, so {OPENING} comes first and {CLOSING} last"


def _of_tokens(words: Iterable[str], known: Vocabulary) -> Iterator[str]:
    for word in () if known.of_dependencies else words:  # Each parser has its own tokens.
        if word.lower() not in known.words and len(parts := tokenise(unescape_token(word))) > 1:
            yield f"{word!r} is several tokens in a tree: {' '.join(parts)}"


def _of_masking(word: str, known: Vocabulary) -> Iterator[str]:
    yield from _of_tokens([word], known)
    # Where tags decide, any word may be a function word in some other sentence.
    kept = {word.lower()} if masks_by_tag(known.function_words) else known.function_words
    if (masked := masked_word(word, kept)) == word:
        return
    if masked == MASK:
        yield f"this family masks {word!r}, which is no function word; token-ngrams keeps it"
    yield f"this family has its words in lower case, with plain apostrophes; write {masked!r}"


def _of_classes(symbols: Iterable[str], endings: bool, known: Vocabulary) -> Iterator[str]:
    for symbol in symbols:
        tag, _, ending = symbol.rpartition("-")
        if symbol in known.phrases - known.tags:
            yield f"this family has tags and function words, and {symbol!r} labels a phrase"
        elif symbol == MASK:
            yield f"this family has a tag, such as NN, where other families have {MASK}"
        elif known.has_label(tag):
            if not (endings and is_ending(ending)):
                yield f"this family does not tell the ending -{ending}; write {tag!r}"
        elif not known.has_label(symbol):
            yield from _of_masking(symbol, known)


def _of_labels(labels: Iterable[str], known: Vocabulary) -> Iterator[str]:
    for label in labels:
        if label.endswith(BINARISED):
            yield f"this family reads trees that are not binarised, and so have no {label!r}"
        elif not known.has_label(label):
            like = [it for it in (label.upper(), label.partition("-")[0]) if known.has_label(it)]
            yield f"the trees have no label {label!r}" + (f"; write {like[0]!r}" if like else "")


def _of_pattern(family: TreePatterns, name: str, known: Vocabulary) -> Iterator[str]:
    traversal = family.traversal
    path, _, tail = name.partition(" → ")
    above = path.split(" ← ")
    is_set = traversal.children == CHILD_SET
    below = (tail.removeprefix("{").removesuffix("}") if is_set else tail).split()
    if traversal.children != NO_CHILDREN:
        fits = bool(below) and (not is_set or tail == f"{{{' '.join(sorted(set(below)))}}}")
        end = " → {DT NN}, with the children sorted" if is_set else " → DT NN"
    else:
        fits = len(below) in [0] * traversal.at_nodes + [1] * traversal.at_pairs
        end = "" if traversal.at_nodes else " → VP"
    if not fits or len(above) > traversal.ancestors + 1 or any(" " in it for it in above):
        example = " ← ".join(["S", "VP", "NP"][-1 - traversal.ancestors :]) + end
        yield f"this family's features are written like {example}"
    for symbol in above + below:
        if not (word := _QUOTED.fullmatch(symbol)):
            yield from _of_labels([symbol], known)
        elif not family.words:
            yield "this family has no words; those with a * in their names do"
        elif family.mask:
            yield from _of_masking(word[1], known)
        else:
            yield from _of_tokens([word[1]], known)


def _of_fragment(fragment: Fragment, known: Vocabulary) -> Iterator[str]:
    forest = from_brackets([fragment.binarised])
    names, parents = [forest.labels[at] for at in forest.label], forest.parents()
    children = np.bincount(parents[1:], minlength=len(names))
    for node, name in enumerate(names):
        label = name.removesuffix(BINARISED)
        yield from _of_labels([label], known)
        if forest.word[node] != NO_WORD and label in known.phrases - known.tags:
            yield f"{label} labels a phrase, so a word needs its tag, as in (NP (NN word))"
        if children[node] and label in known.tags - known.phrases:
            yield f"{label} is a tag, which has a word under it and no other node"
        if name == label:
            continue
        parent = parents[node]
        is_misplaced = node and (
            node == parent + 1 or names[parent].removesuffix(BINARISED) != label
        )
        if is_misplaced or children[node] == 1:
            yield f"in a binarised tree, {name} holds the last two or more children of {label}"
    yield from _of_tokens(fragment.words, known)
