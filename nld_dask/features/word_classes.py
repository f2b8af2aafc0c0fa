"""What is left of a word once its meaning is taken out: a tag, and perhaps an ending."""

import re

import numpy as np

from nld_dask.arrays import Ints
from nld_dask.features.family import ParsedDocuments
from nld_dask.trees import MASK, NO_WORD, mask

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


def ending_of(word: str) -> str:
    """The longest listed ending. A capitalised word has none, since it may name a nation."""
    found = _ENDING.fullmatch(word.lower() if word.isupper() else word)
    return f"-{found[1]}" if found else ""


def word_classes(documents: ParsedDocuments, endings: bool) -> tuple[Ints, list[str]]:
    """For each token, an index into some names: a function word, a mark or a tag."""
    forest = documents.forest
    masked, leaves = mask(forest, documents.function_words), forest.word != NO_WORD
    kept = masked.word[leaves]
    hidden = np.array([name == MASK for name in masked.words], bool)[kept]
    tails, tail = np.unique(
        np.array([ending_of(word) if endings else "" for word in forest.words], str),
        return_inverse=True,
    )
    classes = forest.label[leaves].astype(np.int64) * len(tails) + tail[forest.word[leaves]]
    names = [label + ending for label in forest.labels for ending in tails.tolist()]
    return np.where(hidden, classes, len(names) + kept), [*names, *masked.words]
