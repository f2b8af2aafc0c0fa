"""Units: the sets of documents that share a group or much of their text.

Near-duplicates are found without comparing all pairs.

A document is the set of its runs of five words (Broder 1997). Its signature holds the runs with
the smallest hashes: a fixed share of them, and no fewer than a minimum. Below the smaller of two
signatures' limits, both are complete, and so are a fair sample of what the documents share. That
finds an excerpt inside a book as well as a revised essay.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from nld_dask.corpus.findings import Columns


class Units(NamedTuple):
    ids: list[str]
    """For each row, the first id in its unit."""
    copies: list[tuple[int, int]]
    near_copies: list[tuple[int, int]]


def find_units(columns: Columns) -> Units:
    copies = _same(columns["wording"])
    signatures = list(columns["signature"])
    for _, copy in copies:
        signatures[copy] = b""
    near_copies = near_duplicates(signatures, columns["words"])
    roots = components(len(signatures), [*_same(columns["group"]), *copies, *near_copies])
    return Units([columns["id"][root] for root in roots], copies, near_copies)


def _same(values: Sequence[str | None]) -> list[tuple[int, int]]:
    """Pairs that link each row to the first with its value."""
    first: dict[str, int] = {}
    return [
        (first[value], row)
        for row, value in enumerate(values)
        if value is not None and first.setdefault(value, row) != row
    ]


def components(count: int, pairs: Iterable[tuple[int, int]]) -> list[int]:
    """For each row, the first row that the pairs connect it to."""
    links = np.array(list(pairs), np.int64).reshape(-1, 2).T
    if not links.size:  # Then there is no need to wait for scipy's import.
        return list(range(count))
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(count, count))
    component = csgraph.connected_components(graph, directed=False)[1]
    return list(np.unique(component, return_index=True)[1][component].tolist())


RUN = 5
SHARED = 0.5
"""The share of the shorter document's runs that a near-duplicate has too."""

_FEWEST_RUNS = 32
_ALWAYS_KEPT_BELOW = 2**64 // 8
_FEWEST_SHARED_RUNS = 6
_SHORTEST_EXCERPT = 40
"""The fewest words of an excerpt. A greeting would otherwise link all the texts that have it."""
_CANDIDATES = 4
_BUCKETS = 16
"""Runs are sorted a part at a time, since sorting copies them several times."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HASH = np.dtype("<u8")


def word_codes(words: Sequence[bytes]) -> NDArray[np.uint32]:
    return np.fromiter(map(crc32, words), "<u4", len(words))


def runs_in_order(words: Sequence[bytes], length: int) -> NDArray[np.uint64]:
    """The hash of each run of so many words, from the text's start to its end."""
    return _runs_of(word_codes(words), length)


def hashed_runs(words: Sequence[bytes], length: int) -> NDArray[np.uint64]:
    """The distinct hashes of a text's runs of so many words, in rising order."""
    return _distinct(runs_in_order(words, length))


def signature(codes: NDArray[np.uint32]) -> bytes:
    """A text's signature, from its `word_codes`."""
    runs = _runs_of(codes, RUN)
    kept = _distinct(runs[runs < np.uint64(_ALWAYS_KEPT_BELOW)])
    return (kept if len(kept) >= _FEWEST_RUNS else _distinct(runs)[:_FEWEST_RUNS]).tobytes()


def _runs_of(codes: NDArray[np.uint32], length: int) -> NDArray[np.uint64]:
    count = max(len(codes) - length + 1, 0)
    runs = codes[:count].astype(_HASH) * _MIXER
    for offset in range(1, length):
        runs += codes[offset : offset + count]
        runs *= _MIXER
    return runs


def _distinct(runs: NDArray[np.uint64]) -> NDArray[np.uint64]:
    runs = np.sort(runs)
    return np.concatenate([runs[:1], runs[1:][runs[1:] != runs[:-1]]])


def near_duplicates(signatures: Sequence[bytes], words: Sequence[int]) -> list[tuple[int, int]]:
    """Pairs of indices, enough to connect each set of near-duplicates."""
    return [
        (first, second)
        for first, second in _candidates(signatures)
        if _overlap(
            np.frombuffer(signatures[first], _HASH),
            np.frombuffer(signatures[second], _HASH),
            min(words[first], words[second]) >= _SHORTEST_EXCERPT,
        )
    ]


def _candidates(signatures: Sequence[bytes]) -> list[list[int]]:
    """Pairs worth comparing: each document with the few others that share most runs with it."""
    count = len(signatures)
    if count < 2:
        return []
    every, shared = np.frombuffer(b"".join(signatures), _HASH), []
    ends = np.cumsum([len(runs) // _HASH.itemsize for runs in signatures])
    buckets = every.astype(np.uint8) % _BUCKETS
    for bucket in range(_BUCKETS):
        places = np.flatnonzero(buckets == bucket)
        order = np.argsort(every[places], kind="stable")
        hashes, owners = every[places][order], np.searchsorted(ends, places, "right")[order]
        # Each holder of a run is paired with the next two, so that one unrelated document between
        # two copies does not hide them from each other.
        shared += [
            (owners[:-gap] * count + owners[gap:])[hashes[:-gap] == hashes[gap:]] for gap in (1, 2)
        ]
    pairs, votes = np.unique(np.concatenate(shared), return_counts=True)
    pairs = pairs[votes > 1][np.argsort(-votes[votes > 1], kind="stable")]
    is_best = np.zeros(len(pairs), bool)
    for member in (pairs // count, pairs % count):
        order = np.argsort(member, kind="stable")
        rank = np.arange(len(member)) - np.searchsorted(member[order], member[order])
        is_best[order[rank < _CANDIDATES]] = True
    best: list[list[int]] = np.stack(np.divmod(pairs[is_best], count), axis=1).tolist()
    return best


def _overlap(first: NDArray[np.uint64], second: NDArray[np.uint64], may_be_excerpt: bool) -> bool:
    limit = np.uint64(min(_limit(first), _limit(second)))
    sizes = [int(runs.searchsorted(limit, "right")) for runs in (first, second)]
    short, long = (first, second) if len(first) < len(second) else (second, first)
    shared = np.count_nonzero(long.take(long.searchsorted(short), mode="clip") == short)
    return bool(
        shared >= max(_FEWEST_SHARED_RUNS, SHARED * (min if may_be_excerpt else max)(sizes))
    )


def _limit(runs: NDArray[np.uint64]) -> int:
    """The hash up to which a signature holds every run of its document."""
    return 2**64 - 1 if len(runs) < _FEWEST_RUNS else max(int(runs[-1]), _ALWAYS_KEPT_BELOW)
