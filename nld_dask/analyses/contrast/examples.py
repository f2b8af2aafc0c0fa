"""A sentence for each finding, however rare its feature or small its label.

The counts say which document has the most uses, so only those documents' trees are searched.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from nld_dask.analyses.contrast.ranking import with_columns
from nld_dask.analyses.contrast.rates import Row
from nld_dask.analyses.contrast.trends import ONE_STEP
from nld_dask.base.arrays import Ints, as_strings, interned, numbered, run_of_each
from nld_dask.base.planning import Call, Deferred, reduced
from nld_dask.corpus.partitions import ParsedCorpus, Partition
from nld_dask.corpus.subcorpus import load_subcorpus
from nld_dask.features.bands import BandSource, bounds_of, by_document
from nld_dask.features.family import Family
from nld_dask.features.matches import Excerpt

EXAMPLE = pa.schema(
    {"example": pa.string(), "example_id": pa.string(), "example_sentence": pa.int64()}
)
_WITH_PARTS = EXAMPLE.append(pa.field("excerpt", pa.list_(pa.string())))
_NOWHERE, _EASY_LENGTH, _LONGEST_PART = -1, 90, 110


def with_examples(
    call: Call,
    table: Deferred[pa.Table],
    corpus: ParsedCorpus,
    labels: Sequence[str | None],
    bands: Sequence[BandSource],
    name: str,
    family: Family,
    kept: Sequence[str],
) -> Deferred[pa.Table]:
    """The findings with their examples. The bands hold the documents whose label is not None.

    A page takes each `excerpt`, which has the text before, in and after the match.
    """
    rows = np.flatnonzero([label is not None for label in labels])
    names, label = numbered([label for label in labels if label is not None])
    parts = [
        call(_fullest, table, band, name, rows[first:stop], label[first:stop], names)
        for band, (first, stop) in zip(bands, pairwise(bounds_of(bands)), strict=True)
    ]
    fullest, ids = reduced(call, _fullest_of_all, parts), corpus.documents.select(["text_id"])
    cells = [
        call(_examples, table, fullest, part, ids[part.first : part.stop], family, kept)
        for part in corpus.partitions
    ]
    return call(_with_cells, table, cells)


def sides_of(row: Row, labels: set[str]) -> tuple[set[str], set[str]]:
    """The labels on the side that uses a finding's feature more, and those on the other."""
    if row["against"] == ONE_STEP:
        return labels, set()
    # "The others", and the first of two corpora, are the labels that the row does not name.
    first = {row["label"]} & labels or labels - {row["against"]}
    second = {row["against"]} & labels or labels - first
    return (first, second) if row["direction"] == "over" else (second, first)


def _fullest(
    table: pa.Table, band: BandSource, family: str, documents: Ints, label: Ints, names: list[str]
) -> Ints:
    """For each row of the table, the most uses in a document of the band, and that document."""
    column_of, features = interned(as_strings(table["feature"]))
    matrix = by_document(band, family, features).tocsc().sorted_indices()
    best = np.full((len(table), 2), _NOWHERE)
    rows = table.select(["label", "against", "direction"]).to_pylist()
    for at, (row, column) in enumerate(zip(rows, column_of, strict=True)):
        entries, (more, _) = slice(*matrix.indptr[column : column + 2]), sides_of(row, set(names))
        is_source = np.array([name in more for name in names])
        uses = matrix.data[entries] * is_source[label[matrix.indices[entries]]]
        if uses.any():
            best[at] = uses.max(), documents[matrix.indices[entries][uses.argmax()]]
    return best


def _fullest_of_all(parts: list[Ints]) -> Ints:
    every = np.stack(parts)
    best: Ints = every[every[:, :, 0].argmax(axis=0), np.arange(every.shape[1])]
    return best


def _examples(
    table: pa.Table,
    fullest: Ints,
    partition: Partition,
    ids: pa.Table,
    family: Family,
    kept: Sequence[str],
) -> dict[int, Row]:
    document, rows_of = fullest[:, 1] - partition.first, defaultdict(list)
    for row in np.flatnonzero((document >= 0) & (document < len(ids))).tolist():
        rows_of[table["feature"][row].as_py()].append(row)
    if not rows_of:
        return {}
    subcorpus, cells = load_subcorpus(partition, ids, kept), {}
    for names in searched_together(family, list(rows_of)):
        chosen = np.unique([document[row] for name in names for row in rows_of[name]])
        documents, _, numbers, _ = subcorpus.take(chosen)
        matches = family.find(documents, names)
        source = chosen[run_of_each(documents.starts)[matches.sentence]]
        awkwardness = np.array(list(map(_awkwardness, documents.texts)))[matches.sentence]
        for feature, row in ((at, row) for at, name in enumerate(names) for row in rows_of[name]):
            found = np.flatnonzero((matches.feature == feature) & (source == document[row]))
            if len(found):  # An n-gram that straddles two sentences has no match.
                match = int(found[awkwardness[found].argmin()])
                place = ids["text_id"][document[row]].as_py(), int(numbers[matches.sentence[match]])
                cells[row] = _cells(matches.excerpt(match).clipped(_LONGEST_PART), *place)
    return cells


def searched_together(family: Family, names: list[str]) -> list[list[str]]:
    """Each fragment or query is a search of its own. Other features share one pass."""
    is_one_by_one = family.names_fragments or family.noun == "query"
    return [[name] for name in names] if is_one_by_one or not names else [names]


def _cells(excerpt: Excerpt, text_id: str, sentence: int) -> Row:
    before, matched, after = parts = [excerpt.before, excerpt.matched, excerpt.after]
    example = f"{before}[{matched}]{after}" if matched else before
    return dict(zip(_WITH_PARTS.names, (example, text_id, sentence, parts), strict=True))


def _awkwardness(sentence: str) -> int:
    return abs(len(sentence) - _EASY_LENGTH) + _EASY_LENGTH * sentence.isupper()


def _with_cells(table: pa.Table, parts: list[dict[int, Row]]) -> pa.Table:
    return with_columns(table, _WITH_PARTS, parts)
