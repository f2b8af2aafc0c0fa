"""The public names for trees."""

from nld_dask.syntax.trees import (
    Forest,
    binarise,
    from_brackets,
    from_nltk,
    function_words,
    mask,
    read_treebank,
    to_brackets,
    to_nltk,
)

__all__ = [
    "Forest",
    "binarise",
    "from_brackets",
    "from_nltk",
    "function_words",
    "mask",
    "read_treebank",
    "to_brackets",
    "to_nltk",
]
