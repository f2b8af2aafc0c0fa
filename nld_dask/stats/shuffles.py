"""Seeded orders and samples. They depend on names and the seed, never on the order of rows."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from nld_dask.base.arrays import Ints, numbered, offsets_of


def seeded_ranks(names: Sequence[Any], seed: int | str) -> Ints:
    """The place of each name in a shuffle."""
    keys = (hashlib.blake2b(f"{seed} {name}".encode(), digest_size=8).digest() for name in names)
    return np.argsort(np.argsort(np.fromiter(keys, "S8").view(">u8"), kind="stable"))


def sample_rows(ids: Any, labels: Any, limit: int | None, seed: int) -> Ints:
    """At most `limit` rows, in order. Labels take turns, so the largest lose rows first."""
    if limit is None or len(ids) <= limit:
        return np.arange(len(ids))
    names, name = numbered(ids)
    return rows_in_turn(seeded_ranks(names, f"sample {seed}")[name], numbered(labels)[1], limit)


def rows_in_turn(ranks: Ints, labels: Ints, limit: int) -> Ints:
    """The rows of lowest rank from each label in turn, up to a limit or one of each."""
    order, turn = np.lexsort((ranks, labels)), np.empty(len(labels), np.int64)
    turn[order] = np.arange(len(labels)) - offsets_of(np.bincount(labels))[labels[order]]
    return np.sort(np.lexsort((ranks, turn))[: max(limit, labels.max() + 1)])
