"""Everything that the style tables need from some trees, so that the trees need not be kept."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.base.arrays import Floats, Ints, Strings, as_column, as_strings, interned, offsets_of
from nld_dask.syntax.measures.complexity import unit_counts
from nld_dask.syntax.measures.dashes import with_english_quotes
from nld_dask.syntax.measures.dependencies import dependency_measures
from nld_dask.syntax.measures.dialogue import VOICES, voices
from nld_dask.syntax.measures.sentences import TYPES_I, TYPES_II, outlines, sentence_types
from nld_dask.syntax.measures.topology import TOPOLOGY, topology
from nld_dask.syntax.measures.traversal import RULES, traverse
from nld_dask.syntax.needs import ENGLISH_PENN, PENN, CorpusTraits, TreeKind
from nld_dask.syntax.trees.dependencies import has_dependencies, with_plain_tags
from nld_dask.syntax.trees.forest import Forest


class Measures(NamedTuple):
    sentences: pa.Table
    """A row for each sentence. Its column `rules` lists row numbers of the other table."""
    rules: pa.Table
    """The distinct non-lexical rules, in the column `rule`."""


def kind_of(forest: Forest) -> TreeKind:
    if has_dependencies(forest):
        return "dependencies"
    return "penn" if {"S", "VP"}.issubset(forest.labels) else "phrases"


def measure(
    forest: Forest,
    texts: Sequence[str] | Strings,
    documents: Sequence[str] | Strings,
    traits: CorpusTraits,
) -> Measures:
    """Measure some trees, given the text and the document's id for each, in reading order.

    There are columns only for the measures that apply to the traits.
    """
    texts, documents = as_strings(texts), as_strings(documents)
    forest = with_plain_tags(forest)
    rules = traverse(forest, RULES)[0]
    quoted = texts if traits.english else with_english_quotes(texts.to_pylist())
    units = {} if ENGLISH_PENN.unmet_by(traits) else unit_counts(forest)
    shape = dependency_measures(forest) if traits.trees == "dependencies" else _topology(forest)
    columns = {
        "document": documents,
        "voice": as_strings(VOICES).take(as_column(voices(quoted, run_starts(documents)))),
        "length": as_column(np.diff(forest.word_offsets()[forest.starts])),
        **({} if PENN.unmet_by(traits) else _of_types(forest)),
        "outline": outlines(forest),
        **{name: as_column(row) for name, row in shape.items()},
        "text": texts,
        **{unit: as_column(row) for unit, row in units.items()},
        "rules": pa.LargeListArray.from_arrays(as_column(rules.starts), as_column(rules.features)),
    }
    return Measures(pa.table(columns), pa.table({"rule": rules.names}))


def _of_types(forest: Forest) -> dict[str, pa.Array]:
    types = sentence_types(forest)
    return {
        "type_i": as_strings(TYPES_I).take(as_column(types.type_i)),
        "type_ii": as_strings(TYPES_II).take(as_column(types.type_ii)),
    }


def _topology(forest: Forest) -> dict[str, Floats]:
    shape = topology(forest)
    names = *TOPOLOGY, *(f"{name}_max" for name in TOPOLOGY)
    return dict(zip(names, [*shape.means, *shape.maxima], strict=True))


def left_out(traits: CorpusTraits) -> list[str]:
    """A note for each set of measures that does not apply."""
    sets = {"Sentence types": PENN, "L2SCA's indices of complexity": ENGLISH_PENN}
    return [
        f"{name} are left out, since they need {why}."
        for name, needs in sets.items()
        if (why := needs.unmet_by(traits))
    ]


def run_starts(column: Strings) -> Ints:
    """Where each run of equal values starts, followed by the length of the column."""
    return np.flatnonzero(np.diff(interned(column)[0], prepend=-1, append=-1))


def rule_offsets(sentences: pa.Table) -> Ints:
    """Where each sentence's rules start among those of all the sentences."""
    return offsets_of(pc.list_value_length(sentences["rules"]).to_numpy())


def combine(parts: Sequence[Measures]) -> Measures:
    """One or more parts as one. Its rules are sorted, so that the partitioning leaves no trace."""
    names = pc.unique(pa.concat_tables([part.rules for part in parts])["rule"]).sort()
    tables = []
    for sentences, rules in parts:
        renumbered = pc.index_in(rules["rule"], names).take(pc.list_flatten(sentences["rules"]))
        lists = pa.LargeListArray.from_arrays(rule_offsets(sentences), renumbered.combine_chunks())
        tables.append(sentences.drop_columns("rules").append_column("rules", lists))
    return Measures(pa.concat_tables(tables), pa.table({"rule": names}))
