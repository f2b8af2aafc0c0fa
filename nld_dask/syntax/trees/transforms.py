"""Masking and binarising, as Swanson and Charniak (2012) prepare their trees."""

import re
import unicodedata
from collections.abc import Set
from dataclasses import replace
from functools import cache
from importlib.resources import files

import numpy as np

from nld_dask.base.arrays import offsets_of
from nld_dask.syntax.trees.forest import NO_NODE, NO_WORD, Forest, renamed
from nld_dask.syntax.trees.universal import FUNCTION_TAGS

MASK = "UNK"
BINARISED = "|<>"
"""What ends the label of a node that binarising adds."""

_ESCAPED_BRACKET = re.compile(r"-[LR][RSC]B-")


@cache
def function_words() -> frozenset[str]:
    """The bundled list of English closed-class words."""
    return word_list(files(__package__).joinpath("function-words.txt").read_text("utf-8"))


def word_list(text: str) -> frozenset[str]:
    """The words of a list, parted by white space or commas. A `#` starts a comment."""
    return frozenset(re.findall(r"[^\s,]+", folded(re.sub(r"#.*", "", text))))


def is_punctuation(word: str) -> bool:
    """Whether a word is punctuation. Currency signs and emoji are not: they tell of topic."""
    return all(
        character in "`+=<>|~^" or unicodedata.category(character).startswith("P")
        for character in _ESCAPED_BRACKET.sub("(", word)
    )


def masks_by_tag(kept: Set[str]) -> bool:
    """Whether what masking keeps is given by tags. A list's words are all in lower case."""
    return not FUNCTION_TAGS.isdisjoint(kept)


def masked_word(word: str, kept: Set[str], tag: str = "") -> str:
    """A word as masking leaves it.

    `kept` has words in lower case or, for dependency trees, the tags of function words.
    """
    plain = folded(word)
    if plain in kept or (tag in FUNCTION_TAGS and tag in kept and _may_be_function_word(word)):
        return plain
    return word if not word[0].isalnum() and is_punctuation(word) else MASK


def mask(forest: Forest, kept: Set[str]) -> Forest:
    """Replace each word by UNK, save punctuation and the kept words, which are lower-cased."""
    symbols, names = forest.word, [masked_word(word, kept) for word in forest.words]
    if masks_by_tag(kept):
        is_kept = np.array([label in kept for label in forest.labels], bool)[forest.label]
        symbols = np.where(is_kept & (symbols != NO_WORD), symbols + len(names), symbols)
        tag = min(FUNCTION_TAGS & kept)
        names += [masked_word(word, kept, tag) for word in forest.words]
    word, words = renamed(symbols, names)
    return replace(forest, word=word, words=words)


def _may_be_function_word(word: str) -> bool:
    """Rule out names and numbers, some of which taggers give the tag of a function word."""
    return not any(map(str.isdigit, word))


def binarise(forest: Forest) -> Forest:
    """Factor to the right with no sibling history: `(A b c d)` becomes `(A b (A|<> c d))`."""
    parents = forest.parents()
    nodes = np.arange(len(parents), dtype=np.int32)
    # A new node goes before each child that is neither first nor last, and ends with the parent.
    is_middle = (parents != NO_NODE) & (parents != nodes - 1) & (forest.end != forest.end[parents])
    index = offsets_of(is_middle.view(np.int8) + 1)
    source = np.repeat(nodes, is_middle.view(np.int8) + 1)
    added = index[:-1][is_middle]
    source[added] = parents[is_middle]
    label = forest.label[source]
    label[added] += len(forest.labels)
    marked = [name.removesuffix(BINARISED) + BINARISED for name in forest.labels]
    label, labels = renamed(label, [*forest.labels, *marked])
    end = index[forest.end[source]].astype(np.int32)
    return Forest(label, forest.word[source], end, index[forest.starts], labels, forest.words)


def folded(text: str) -> str:
    """In lower case and with straight apostrophes, as lists of words are kept."""
    return text.lower().replace("’", "'")
