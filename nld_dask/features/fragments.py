"""Swanson and Charniak's (2012) three grammars, as feature families."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveInt

from nld_dask.base.arrays import Flags, Ints, Strings, as_strings, numbers_in
from nld_dask.base.errors import NldError
from nld_dask.base.planning import task_size
from nld_dask.features import readings
from nld_dask.features.family import Counts, Family, ParsedDocuments
from nld_dask.features.fragment_matches import FragmentMatches
from nld_dask.features.matches import Matches
from nld_dask.syntax.grammar.bayesian import BayesianTsg
from nld_dask.syntax.grammar.doubledop import DoubleDop
from nld_dask.syntax.grammar.matcher import Matcher
from nld_dask.syntax.grammar.table import cfg_rules, most_frequent, tallied
from nld_dask.syntax.trees import Forest, Productions, binarise, mask, productions_of
from nld_dask.syntax.trees.dependencies import with_plain_tags

_TREES_A_SHARE, _SEARCHED_TREES_A_SECOND = 40_000, 15_000
_SAMPLED_TREES_A_STEP, _SAMPLED_TREES_A_SECOND = 450_000, 150_000


class TreeForm(NamedTuple):
    """The form that trees take before fragments are looked for."""

    mask: bool
    binarise: bool

    def of(self, forest: Forest, function_words: frozenset[str]) -> Forest:
        forest = with_plain_tags(forest)
        forest = mask(forest, function_words) if self.mask else forest
        return binarise(forest) if self.binarise else forest


@dataclass(frozen=True)
class Step:
    """A part of the work of inducing a grammar. A subclass's fields are all that it depends on."""

    def run(self, trees: Productions, previous: pa.Table | None) -> pa.Table:
        """This step's table, from the training trees and the table of the step before it."""
        raise NotImplementedError

    def seconds(self, trees: int) -> float:
        """A rough guess at its CPU time on this many trees."""
        return 0.1


class FragmentFamily(Family):
    """Features that are fragments, each counted wherever it matches.

    A subclass says how its grammar is found, by `plan`. The pipeline runs each step as a task, and
    `fit` runs them in turn. Both then call `merge`.
    """

    mask: bool = Field(True, description="Replace content words by UNK.")
    binarise: bool = Field(True, description="Factor wide nodes to the right.")

    @property
    def form(self) -> TreeForm:
        return TreeForm(self.mask, self.binarise)

    @property
    def topic_blind(self) -> bool:
        return self.mask

    @property
    def names_fragments(self) -> bool:
        return True

    @property
    def parts_overlap(self) -> bool:
        """Whether two series of the plan may find the same fragment."""
        return False

    def plan(self, trees: int, seed: int) -> list[list[Step]]:
        """Series of steps that can run side by side. Each ends with a part of the grammar."""
        raise NotImplementedError

    def merge(self, parts: Sequence[pa.Table], sizing: pa.Table | None = None) -> pa.Table:
        """The grammar, by falling count. `sizing` is that of the family named by `sized_by`."""
        table = pa.concat_tables(parts)
        return most_frequent(tallied(as_strings(table["fragment"]), numbers_in(table["count"])))

    def match(self, documents: ParsedDocuments, matcher: Matcher) -> Counts:
        forest, productions = _in_form(documents.forest, documents.function_words, self.form)
        return Counts(matcher.names, matcher.count(forest, documents.starts, productions))

    def transform(self, documents: ParsedDocuments, features: Strings) -> Counts:
        return self.match(documents, Matcher(features))

    def find(self, documents: ParsedDocuments, names: Sequence[str]) -> Matches:
        return FragmentMatches.of(documents, names, self.mask)

    def describe(self, name: str) -> str:
        return readings.of_fragment(name)


class CfgRules(FragmentFamily):
    """Every fragment of depth one."""

    def plan(self, trees: int, seed: int) -> list[list[Step]]:
        return [[_Rules()]]

    def count(self, documents: ParsedDocuments) -> Counts:
        _, productions = _in_form(documents.forest, documents.function_words, self.form)
        return self.transform(documents, productions.names)


@dataclass(frozen=True)
class _Rules(Step):
    def run(self, trees: Productions, previous: pa.Table | None) -> pa.Table:
        return most_frequent(cfg_rules(trees))


class InducedGrammar(FragmentFamily):
    """A grammar that depends on the whole training side, so each fold induces its own."""

    is_induced: ClassVar[bool] = True

    max_trees: int = Field(
        50_000, gt=0, description="Above this many training trees, induce from a seeded sample."
    )

    def sampled_trees(self, available: int, seed: int) -> Ints:
        """The indices of the training trees to induce from."""
        return np.sort(np.random.default_rng(seed).permutation(available)[: self.max_trees])

    def fit(self, documents: ParsedDocuments, seed: int = 0) -> Strings:
        if self.sized_by is not None:
            raise NldError("only a job can size one grammar by another; give a number")
        forest = documents.forest.take(self.sampled_trees(len(documents.forest), seed))
        trees, parts = productions_of(self.form.of(forest, documents.function_words)), []
        for steps in self.plan(len(forest), seed):
            result = None
            for step in steps:
                result = step.run(trees, result)
            parts.append(result)
        return as_strings(self.merge(parts)["fragment"])


def induced_among(families: Mapping[str, Family]) -> dict[str, InducedGrammar]:
    """Those of some families whose grammar each fold must induce."""
    return {name: family for name, family in families.items() if isinstance(family, InducedGrammar)}


class DoubleDopGrammar(InducedGrammar):
    """The largest fragments that pairs of trees have in common."""

    size: PositiveInt | str | None = Field(
        None,
        description="Keep the most frequent fragments: this many, or as many as the named grammar "
        "has in the same fold. All by default.",
    )

    @property
    def sized_by(self) -> str | None:
        return self.size if isinstance(self.size, str) else None

    def plan(self, trees: int, seed: int) -> list[list[Step]]:
        shares = math.ceil(trees / task_size(_TREES_A_SHARE))
        return [[_Search(share, shares)] for share in range(shares)]

    def merge(self, parts: Sequence[pa.Table], sizing: pa.Table | None = None) -> pa.Table:
        size = len(sizing or ()) if isinstance(self.size, str) else self.size
        return most_frequent(pa.concat_tables(parts), size)


@dataclass(frozen=True)
class _Search(Step):
    share: int
    shares: int

    def run(self, trees: Productions, previous: pa.Table | None) -> pa.Table:
        fragments = pa.concat_tables(_double_dop(trees).fragments(self.share, self.shares))
        # Ordering ties by their text would take half as long as the search.
        return fragments.sort_by([("count", "descending")])

    def seconds(self, trees: int) -> float:
        return trees / self.shares / _SEARCHED_TREES_A_SECOND


class BayesianGrammar(InducedGrammar):
    """The fragments in the last sample of each of some chains."""

    alpha: float = Field(100, gt=0, le=1e9, description="The Dirichlet processes' concentration.")
    stop: float = Field(0.5, gt=0, lt=1, description="The prior chance that a node is a frontier.")
    sweeps: int = Field(100, gt=0, description="How often each chain resamples every tree.")
    chains: int = Field(1, gt=0, description="Independent chains, whose fragments are pooled.")

    @property
    def parts_overlap(self) -> bool:
        return self.chains > 1

    def plan(self, trees: int, seed: int) -> list[list[Step]]:
        size, sweeps = max(1, task_size(_SAMPLED_TREES_A_STEP) // trees), range(self.sweeps)
        runs = [sweeps[first : first + size] for first in sweeps[::size]]
        return [
            [
                *(_Sweeps(self.alpha, self.stop, seed, chain, run) for run in runs),
                _LastSample(self.alpha, self.stop),
            ]
            for chain in range(self.chains)
        ]


@dataclass(frozen=True)
class _Sweeps(Step):
    """Some sweeps of a chain. Its one row has the packed `sample` and each `log_likelihood`."""

    alpha: float
    stop: float
    seed: int
    chain: int
    sweeps: range

    def run(self, trees: Productions, previous: pa.Table | None) -> pa.Table:
        model, trace = BayesianTsg(trees, self.alpha, self.stop), []
        if previous is None:
            sample = model.first_sample(self.seed, self.chain)
        else:
            sample, trace = _sample_in(previous, trees), previous["log_likelihood"][0].as_py()
        sample, more = model.advance(sample, self.sweeps, self.seed, self.chain)
        return pa.table(
            {"sample": [np.packbits(sample).tobytes()], "log_likelihood": [trace + more]}
        )

    def seconds(self, trees: int) -> float:
        return len(self.sweeps) * trees / _SAMPLED_TREES_A_SECOND


@dataclass(frozen=True)
class _LastSample(Step):
    alpha: float
    stop: float

    def run(self, trees: Productions, previous: pa.Table | None) -> pa.Table:
        model = BayesianTsg(trees, self.alpha, self.stop)
        return most_frequent(model.grammar(_sample_in(previous, trees)))


FRAGMENT_FAMILIES: dict[str, FragmentFamily] = {
    "cfg": CfgRules(),
    "2dop": DoubleDopGrammar(),
    "btsg": BayesianGrammar(),
}


def _sample_in(checkpoint: pa.Table, trees: Productions) -> Flags:
    packed = np.frombuffer(checkpoint["sample"][0].as_py(), np.uint8)
    return np.unpackbits(packed, count=len(trees.end)).view(bool)


def trace_table(checkpoints: Sequence[pa.Table]) -> pa.Table:
    """The log-likelihood of each chain after each sweep, from the chains' last checkpoints."""
    rows = [
        {"chain": chain, "sweep": sweep, "log_likelihood": round(value, 3)}
        for chain, checkpoint in enumerate(checkpoints, start=1)
        if "log_likelihood" in checkpoint.column_names  # Another family's state may have none.
        for sweep, value in enumerate(checkpoint["log_likelihood"][0].as_py(), start=1)
    ]
    return pa.Table.from_pylist(rows)


@lru_cache(maxsize=1)
def _double_dop(trees: Productions) -> DoubleDop:
    """The search over some trees. It is cached, since every share uses the same index."""
    return DoubleDop(trees)


@lru_cache(maxsize=2)
def _in_form(forest: Forest, kept: frozenset[str], form: TreeForm) -> tuple[Forest, Productions]:
    """A forest in a given form, with its productions. It is cached for the grammar of each fold."""
    forest = form.of(forest, kept)
    return forest, productions_of(forest)
