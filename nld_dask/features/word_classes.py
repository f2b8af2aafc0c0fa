"""What is left of a word once its meaning is taken out: a tag, and perhaps an ending."""

import re
from functools import lru_cache

import numpy as np

from nld_dask.features.family import ParsedDocuments
from nld_dask.features.ngram_counts import Sequences, by_sentence
from nld_dask.trees import MASK, NO_WORD, mask
from nld_dask.trees.forest import renamed

# A closed list, each shared by hundreds of words. A word's last letters as such could name it.
_ENDING = re.compile(
    r"""[a-z]{2,}?(
        s | es | ies | ed | ied | ted | ing | ings | ying | en | er | ers | est
      | ly | ely | ally | fully | y | ty | ry | ary | ory | le | ee | th
      | tion | tions | ation | ations | sion | ment | ments | ness | ity | ities
      | ance | ence | ant | ent | or | ors | ure | ures | ist | ism
      | able | ible | ful | less | ous | ive | al | ial | ual | ic | ical | ish
      | ate | ates | ated | ating | ise | ize
    )""",
    re.VERBOSE,
)


@lru_cache(maxsize=100_000)
def _ending(word: str) -> str:
    """The longest listed ending. A capitalised word has none, since it may name a nation."""
    found = _ENDING.fullmatch(word.lower() if word.isupper() else word)
    return f"-{found[1]}" if found else ""


@lru_cache(maxsize=1)
def word_classes(documents: ParsedDocuments, endings: bool) -> Sequences:
    """Each token as a function word, a mark or a tag. Cached, since two families count them."""
    forest = documents.forest
    leaves = np.flatnonzero(forest.word != NO_WORD)
    masked = mask(forest, documents.function_words)
    kept = masked.word[leaves]
    hidden = np.array([name == MASK for name in masked.words], bool)[kept]
    of_words = [_ending(word) if endings else "" for word in forest.words]
    tail, tails = renamed(forest.word[leaves], of_words)
    classes = forest.label[leaves].astype(np.int64) * len(tails) + tail
    names = [label + ending for label in forest.labels for ending in tails]
    symbols = np.where(hidden, classes, len(names) + kept)
    return by_sentence(documents, symbols, [*names, *masked.words])
