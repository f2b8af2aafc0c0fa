"""Names of labels and texts, ordered and shortened for people to read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from typing import Any

NONE_OF_THESE, OTHERS = "none of these", "the other labels"
"""What results and pages put in the place of a label."""
PROBABILITY_PREFIX = "p_"
"""Begins the name of a label's column of probabilities."""


def natural_key(name: str) -> tuple[list[tuple[int, str]], str]:
    """Sorts without regard to case, and numbers by their value.

    >>> sorted(["ch10", "Ch2", "ch1"], key=natural_key)
    ['ch1', 'Ch2', 'ch10']
    """
    parts = re.split(r"([0-9]+)", name.casefold())
    parts[1::2] = (digits.lstrip("0") for digits in parts[1::2])
    return [(len(part) * (at % 2), part) for at, part in enumerate(parts)], name


def largest_labels(labels: Iterable[str], most: int, first: str | None = None) -> list[str]:
    """The `most` commonest labels, in natural order. `first` is always among them."""
    sizes = Counter(labels)
    ranked = sorted(sizes, key=lambda label: (label != first, -sizes[label], label))
    return sorted(ranked[:most], key=natural_key)


def anonymous(number: int) -> str:
    """What a page without quotes calls a text, whose id may be a writer's name or a title."""
    return f"Text {number}"


def clip(text: Any, size: int = 80) -> str:
    """A name cut to `size` characters. Names often differ at their ends, so the middle goes."""
    text = "" if text is None else str(text)
    return text if len(text) <= size else f"{text[: size // 2]}…{text[1 - size // 2 :]}"


def shortened(names: Iterable[str], size: int) -> dict[str, str]:
    """Each name in at most `size` characters, and no two alike.

    The middle goes, unless that is where the names differ.

    >>> names = ["Learners of Czech in year one", "Learners of Dutch in year one"]
    >>> list(shortened(names, 16).values())
    ['Lear…Czech in y…', 'Lear…Dutch in y…']
    """
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[clip(name, size)].append(name)
    shown: dict[str, str] = {}
    taken: set[str] = set()
    for cut, similar in alike.items():
        differs = len(commonprefix(similar))  # noqa: RUF071
        for name in similar:
            text = cut if len(similar) == 1 else _from(name, differs, size)
            wanted, number = text, 1
            while text in taken:
                number += 1
                text = f"{wanted[: size - len(str(number)) - 3]} ({number})"
            taken.add(shown.setdefault(name, text))
    return shown


def _from(name: str, differs: int, size: int) -> str:
    """A name's opening, and then the word in which it first differs from the others."""
    start = max(name.rfind(" ", 0, differs) + 1, differs - size // 3)
    text = f"{name[: size // 4]}…{name[start:]}"
    return text if len(text) <= size else f"{text[: size - 1]}…"
