"""Swanson and Charniak's (2012) three grammars, as feature families."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveInt

from nld_dask.arrays import Ints, Strings, as_strings
from nld_dask.errors import NldError
from nld_dask.features.family import Counts, Family, ParsedDocuments
from nld_dask.grammar.bayesian import BayesianTsg
from nld_dask.grammar.doubledop import DoubleDop
from nld_dask.grammar.matcher import Matcher
from nld_dask.grammar.table import most_frequent, tallied
from nld_dask.trees import Forest, Productions, binarise, mask, productions_of


class View(NamedTuple):
    """The form that trees take before fragments are looked for."""

    mask: bool
    binarise: bool

    def of(self, forest: Forest, function_words: frozenset[str]) -> Forest:
        forest = mask(forest, function_words) if self.mask else forest
        return binarise(forest) if self.binarise else forest


class FragmentFamily(Family):
    """Features that are fragments, each counted wherever it matches."""

    mask: bool = Field(True, description="Replace content words by UNK.")
    binarise: bool = Field(True, description="Factor wide nodes to the right.")

    @property
    def view(self) -> View:
        return View(self.mask, self.binarise)

    @property
    def topic_blind(self) -> bool:
        return self.mask

    @property
    def names_fragments(self) -> bool:
        return True

    def match(self, documents: ParsedDocuments, matcher: Matcher) -> Counts:
        forest, productions = _viewed(documents.forest, documents.function_words, self.view)
        return Counts(matcher.names, matcher.count(forest, documents.starts, productions))

    def transform(self, documents: ParsedDocuments, features: Strings) -> Counts:
        return self.match(documents, Matcher(features))


class CfgRules(FragmentFamily):
    """Every fragment of depth one."""

    def count(self, documents: ParsedDocuments) -> Counts:
        _, productions = _viewed(documents.forest, documents.function_words, self.view)
        return self.transform(documents, productions.names)


class InducedGrammar(FragmentFamily):
    """A grammar that depends on the whole training side, so each fold induces its own."""

    max_trees: int = Field(
        50_000, gt=0, description="Above this many training trees, induce from a seeded sample."
    )

    def induce(self, forest: Forest, seed: int) -> pa.Table:
        raise NotImplementedError

    def fit(self, documents: ParsedDocuments, seed: int = 0) -> Strings:
        forest = documents.forest.take(self.sampled_trees(len(documents.forest), seed))
        grammar = self.induce(self.view.of(forest, documents.function_words), seed)
        return as_strings(grammar["fragment"])

    def sampled_trees(self, available: int, seed: int) -> Ints:
        return np.sort(np.random.default_rng(seed).permutation(available)[: self.max_trees])


class DoubleDopGrammar(InducedGrammar):
    """The largest fragments that pairs of trees have in common."""

    size: PositiveInt | str | None = Field(
        None,
        description="Keep the most frequent fragments: this many, or as many as the named grammar "
        "has in the same fold. All by default.",
    )

    def induce(self, forest: Forest, seed: int) -> pa.Table:
        if isinstance(self.size, str):
            raise NldError("only a job can size one grammar by another; give a number")
        return most_frequent(
            pa.concat_tables(DoubleDop(productions_of(forest)).fragments()), self.size
        )


class BayesianGrammar(InducedGrammar):
    """The fragments in the last sample of each of some chains."""

    alpha: float = Field(100, gt=0, le=1e9, description="The Dirichlet processes' concentration.")
    stop: float = Field(0.5, gt=0, lt=1, description="The prior chance that a node is a frontier.")
    sweeps: int = Field(100, gt=0, description="How often each chain resamples every tree.")
    chains: int = Field(1, gt=0, description="Independent chains, whose fragments are pooled.")

    def induce(self, forest: Forest, seed: int) -> pa.Table:
        model = BayesianTsg(productions_of(forest), self.alpha, self.stop)
        samples = (
            model.advance(model.first_sample(seed, chain), range(self.sweeps), seed, chain)[0]
            for chain in range(self.chains)
        )
        return pooled([model.grammar(sample) for sample in samples])


def pooled(grammars: list[pa.Table]) -> pa.Table:
    """The union of some grammars, with their counts summed."""
    table = pa.concat_tables(grammars)
    return most_frequent(tallied(as_strings(table["fragment"]), table["count"].to_numpy()))


@lru_cache(maxsize=2)
def _viewed(forest: Forest, kept: frozenset[str], view: View) -> tuple[Forest, Productions]:
    """Cached, since the same documents are matched against the grammar of every fold."""
    forest = view.of(forest, kept)
    return forest, productions_of(forest)
