"""Feature families as scikit-learn transformers.

Each takes a list of documents (raw texts, bracketed trees or NLTK trees) and gives a sparse matrix
of counts, whose columns `get_feature_names_out` names.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nld_dask.analyses.style.measure import kind_of
from nld_dask.api.documents import Path, optional_path, parsed_documents
from nld_dask.base.errors import NldError
from nld_dask.base.settings import first_problem
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.recipe import make_family
from nld_dask.reading import read_text
from nld_dask.syntax.needs import CorpusTraits
from nld_dask.syntax.trees import function_words as bundled_words
from nld_dask.syntax.trees import word_list
from nld_dask.syntax.trees.universal import FUNCTION_TAGS

Words = Path | Iterable[str] | None
_NOT_OF_THE_FAMILY = ("binary", "function_words", "parser", "store", "random_state")


# scikit-learn reads parameters from `__init__`, and has its own `__repr__`.
@dataclass(kw_only=True, repr=False, eq=False)
class _Transformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`binary` gives presence in place of counts. `function_words` is a file or a collection, and
    `parser` a folder; the bundled ones serve by default. A `store` keeps the trees of raw texts
    for other processes and commands. Other parameters are the family's.
    """

    _family_name: ClassVar[str]
    binary: bool = False
    function_words: Words = None
    parser: Path | None = None
    store: Path | None = None

    def fit(self, X: Iterable[Any], y: Any = None) -> Self:
        self._fit(X)
        return self

    def fit_transform(self, X: Iterable[Any], y: Any = None) -> csr_matrix:
        return self._matrix(self._fit(X))

    def transform(self, X: Iterable[Any]) -> csr_matrix:
        check_is_fitted(self)
        return self._matrix(self._parsed(X, self.function_words_))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array(self.features_.to_pylist(), object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _settings(self) -> dict[str, Any]:
        given = self.get_params().items()
        settings = {name: value for name, value in given if name not in _NOT_OF_THE_FAMILY}
        return {"like": self._family_name, **settings}

    def _parsed(self, X: Iterable[Any], kept: frozenset[str]) -> ParsedDocuments:
        return parsed_documents(X, kept, optional_path(self.parser), optional_path(self.store))

    def _fit(self, X: Iterable[Any]) -> ParsedDocuments:
        try:
            family = make_family("", self._settings())
        except ValidationError as error:
            raise NldError(first_problem(error)) from None
        seed = getattr(self, "random_state", 0) or 0
        if not isinstance(seed, Integral) or int(seed) < 0:
            raise NldError(f"random_state must be a whole number, 0 or more, not {seed!r}")
        kept = _word_set(self.function_words)
        documents = self._parsed(X, kept)
        if not len(documents.forest):
            raise NldError("the documents have no sentence to learn from")
        traits = CorpusTraits(kind_of(documents.forest))
        if traits.trees == "dependencies" and self.function_words is None:
            kept = FUNCTION_TAGS
            documents = replace(documents, function_words=kept)
        if why := family.needs.unmet_by(traits):
            raise NldError(f"this family needs {why}")
        self.features_ = family.fit(documents, int(seed))
        self.family_, self.function_words_ = family, kept
        return documents

    def _matrix(self, documents: ParsedDocuments) -> csr_matrix:
        counts = self.family_.transform(documents, self.features_).matrix
        values = counts.data > 0 if self.binary else counts.data
        # Built from its parts, it gets the 32-bit indices that LIBLINEAR needs.
        return csr_matrix((values, counts.indices, counts.indptr), counts.shape, np.float64)


def _word_set(words: Words) -> frozenset[str]:
    if words is None:
        return bundled_words()
    if isinstance(words, str | os.PathLike):
        return word_list(read_text(os.fspath(words)))
    return word_list("\n".join(words))


@dataclass(kw_only=True, repr=False, eq=False)
class CfgFeatures(_Transformer):
    """Every rule of the training trees."""

    _family_name = "cfg"
    mask: bool = True
    binarise: bool = True


@dataclass(kw_only=True, repr=False, eq=False)
class DoubleDopFeatures(_Transformer):
    """The DoubleDOP fragments of the training trees: all, or the `size` most frequent."""

    _family_name = "2dop"
    size: int | None = None
    max_trees: int = 50_000
    mask: bool = True
    binarise: bool = True
    random_state: int = 0


@dataclass(kw_only=True, repr=False, eq=False)
class BayesianTsgFeatures(_Transformer):
    """The fragments in the last sample of each of some chains over the training trees."""

    _family_name = "btsg"
    alpha: float = 100
    stop: float = 0.5
    sweeps: int = 100
    chains: int = 1
    max_trees: int = 50_000
    mask: bool = True
    binarise: bool = True
    random_state: int = 0


@dataclass(repr=False, eq=False)
class Features(_Transformer):
    """Any family that a job can name, such as `pr*`, `syn_v+h` or `style11`, with any settings."""

    family: str = "pr"
    _: KW_ONLY
    settings: Mapping[str, Any] | None = None
    random_state: int = 0

    def _settings(self) -> dict[str, Any]:
        return {"like": self.family, **(self.settings or {})}
