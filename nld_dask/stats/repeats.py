"""Dropping the features of a ranked list that are only another form of a higher one."""

from collections.abc import Callable, Iterable, Iterator, Set
from typing import TypeVar

_OVERLAP = 0.6

T = TypeVar("T")


def without_repeats(ranked: Iterable[T], repeats: Callable[[T, T], bool]) -> Iterator[T]:
    """The features, in order, that repeat none of those already given."""
    kept: list[T] = []
    for candidate in ranked:
        if not any(repeats(candidate, earlier) for earlier in kept):
            kept.append(candidate)
            yield candidate


def in_same_places(places: Set[object], others: Set[object]) -> bool:
    """Whether two features lie in much the same sentences."""
    return len(places & others) > _OVERLAP * len(places | others)
