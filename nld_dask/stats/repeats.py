"""Dropping the features of a ranked list that are only another form of a higher one."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def without_repeats(ranked: Iterable[T], repeats: Callable[[T, T], bool]) -> Iterator[T]:
    """The features, in order, that repeat none of those already given."""
    kept: list[T] = []
    for candidate in ranked:
        if not any(repeats(candidate, earlier) for earlier in kept):
            kept.append(candidate)
            yield candidate
