"""Trees as flat arrays: reading, writing, masking and binarising."""

# All that is imported here is for others to use.
# ruff: noqa: F401
# mypy: implicit-reexport

from nld_dask.syntax.trees.brackets import (
    escape_token,
    from_brackets,
    from_nltk,
    to_brackets,
    to_nltk,
    unescape_token,
)
from nld_dask.syntax.trees.forest import NO_NODE, NO_WORD, ROOT, Forest, concatenate
from nld_dask.syntax.trees.productions import CUT, Productions, derived, productions_of
from nld_dask.syntax.trees.transforms import (
    BINARISED,
    MASK,
    binarise,
    function_words,
    mask,
    word_list,
)
from nld_dask.syntax.trees.treebank import Treebank, TreeProblem, in_stretches, read_treebank
