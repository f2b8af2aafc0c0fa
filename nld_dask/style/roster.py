"""A corpus's documents in the order of the style tables: by label, then group, then id."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.arrays import Ints, Strings, as_strings, interned


class Roster(NamedTuple):
    documents: pa.Table
    """The columns `document`, `label` (null where there is none) and `group`."""
    group_starts: Ints
    """The first document of each group of each label, followed by the number of documents."""
    label_starts: Ints
    labels: Strings
    """The labels, followed by the ids of the unlabelled documents, which stand for themselves."""
    labelled: int
    """How many of `labels` are real ones."""

    @property
    def compared(self) -> int:
        """How many of `labels`, from the first, are set against one another.

        A disputed text is no rival to the author who wrote it, so real labels suffice if they can.
        """
        return self.labelled if self.labelled > 1 else len(self.labels)


def roster_of(documents: pa.Table) -> Roster:
    """Order a table with the column `id`, and perhaps `label` and `group`, which may have gaps."""
    ids = as_strings(documents["id"])
    label, group = _optional(documents, "label"), pc.coalesce(_optional(documents, "group"), ids)
    names = pc.coalesce(label, ids)
    keys = pa.table({"unlabelled": label.is_null(), "name": names, "group": group, "id": ids})
    order = pc.sort_indices(keys, [(key, "ascending") for key in keys.column_names])
    table = pa.table({"document": ids, "label": label, "group": group}).take(order)

    def changes(column: Strings) -> Ints:
        return np.flatnonzero(np.diff(interned(column.take(order))[0], prepend=-1, append=-1))

    with_label = len(ids) - label.null_count
    label_starts = np.union1d(changes(names), [with_label])
    labels = names.take(order).take(label_starts[:-1])
    labelled = int(np.searchsorted(label_starts, with_label))
    return Roster(table, np.union1d(changes(group), label_starts), label_starts, labels, labelled)


def _optional(documents: pa.Table, name: str) -> Strings:
    if name not in documents.column_names:
        return pa.nulls(len(documents), pa.large_string())
    column = as_strings(documents[name])
    return pc.if_else(pc.equal(column, ""), None, column)
