"""Work that is written once, and then either run on the spot or laid out as tasks.

Such code never calls its heavy functions itself. It hands each to a `Call`, and passes what it gets
back, unopened, to later calls: as an argument, or in a list that is one.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

from nld_dask.base.errors import NldError

Item = TypeVar("Item")

Deferred: TypeAlias = Item | Any
"""What a `Call` gives: the function's result, or a stand-in for it until its task has run."""

_PARTS_A_MERGE = 4


class Call(Protocol):
    def __call__(self, function: Callable[..., Item], /, *arguments: Any) -> Deferred[Item]: ...


def now(function: Callable[..., Item], /, *arguments: Any) -> Item:
    """The `Call` that runs each function at once."""
    return function(*arguments)


def reduced(
    call: Call, merge: Callable[[list[Item]], Item], parts: list[Deferred[Item]]
) -> Deferred[Item]:
    """Merge any number of parts in a tree, so that no call takes more than a few."""
    while len(parts) > 1:
        groups = (parts[at : at + _PARTS_A_MERGE] for at in range(0, len(parts), _PARTS_A_MERGE))
        parts = [call(merge, group) if len(group) > 1 else group[0] for group in groups]
    return parts[0]


def summed(parts: list[Any]) -> Any:
    """The merge for arrays that add up."""
    return sum(parts[1:], parts[0])


def concatenated(parts: list[Any]) -> Any:
    """The merge for arrays that belong below each other."""
    return np.concatenate(parts)


def task_size(usual: int) -> int:
    """How much of something one task takes: the usual amount, times `NLD_TASK_SIZE` if set."""
    text = os.environ.get("NLD_TASK_SIZE") or "1"
    if not re.fullmatch(r"\d*\.?\d+", text) or not float(text):
        raise NldError(f"NLD_TASK_SIZE is {text!r}; give a number above 0, such as 0.5")
    return max(round(usual * float(text)), 1)


def batches(items: Sequence[Item], sizes: Sequence[float], size: float) -> Iterator[Sequence[Item]]:
    """Runs of items, each of which stops as soon as it reaches the size."""
    first, total = 0, 0.0
    for index, item_size in enumerate(sizes, start=1):
        total += item_size
        if total >= size or index == len(items):
            yield items[first:index]
            first, total = index, 0.0
