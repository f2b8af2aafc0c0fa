"""Cells of metadata as numbers, and the values and ranges that `where` keeps."""

import math
import operator
import re
from collections.abc import Callable, Iterable
from datetime import date
from functools import cache
from typing import NamedTuple

from nld_dask.base.errors import NldError
from nld_dask.reading.typography import value_key

_NUMBER = re.compile(r"[-+]?(?:\d{1,18}(?:\.\d*)?|\.\d+)(?:e[-+]?\d\d?)?")
# Three digits after a comma may as well be thousands.
_DECIMAL_COMMA = re.compile(r"[-+]?\d{1,18},(?:\d\d?|\d{4,})")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d)(?:[t ]\d.*)?")
_COMPARISON = re.compile(r"\s*([<>]=?)\s*([^<>]+)")
_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_BAND = re.compile(r"(.{1,20}?) ?(?:[-–—/]|to) ?(.{1,20})")

_CEFR = "CEFR level"
_LEVELS = {"a0": 0, "pre-a1": 0, "a1": 1, "a2": 2, "b1": 3, "b2": 4, "c1": 5, "c2": 6}
_LEVEL = re.compile(rf"({'|'.join(_LEVELS)})(?:[-_. ]?([0-9]|i{{1,3}})| ?([-+]))?")
# A level's steps are hundredths above it: a minus, then those with a number, then a plus.
_MINUS, _FIRST_STEP, _LAST_STEP, _PLUS = 0, 1, 10, 11
_LIKE_A_LEVEL = re.compile(r"(?<![a-z])[abc][0-2]|beginner|elementary|intermediate|advanced")


class AmbiguousValue(NldError):
    """A value that may or may not lie in a range. It stops the command, and not just its file."""


def number_in(cell: str) -> float | None:
    """The number that a cell holds, with a decimal point or a decimal comma."""
    key = value_key(cell).replace("−", "-")
    if _DECIMAL_COMMA.fullmatch(key):
        key = key.replace(",", ".")
    return float(key) if _NUMBER.fullmatch(key) else None


class _Span(NamedTuple):
    """The stretch of an ordered scale that a value covers: a point, or a band such as `16-20`."""

    scale: str
    low: float
    high: float


class _Limit(NamedTuple):
    scale: str
    relation: str
    position: float

    def admits(self, position: float) -> bool:
        return bool(_RELATIONS[self.relation](position, self.position))


def _level_span(key: str, with_signs: bool) -> _Span | None:
    """`B2` covers `B2.i` and `B2_1`. With signs, as at a range's end, it also covers `B2+`."""
    if key in ("a", "b", "c"):
        return _Span(_CEFR, 100 * _LEVELS[f"{key}1"], 100 * _LEVELS[f"{key}2"] + _PLUS)
    if not (found := _LEVEL.fullmatch(key)):
        return None
    level, step, sign = found.groups()
    if step:
        low = high = _FIRST_STEP + (int(step) if step.isdigit() else len(step))
    elif sign:
        low = high = _PLUS if sign == "+" else _MINUS
    else:
        low, high = (_MINUS, _PLUS) if with_signs else (_FIRST_STEP, _LAST_STEP)
    return _Span(_CEFR, 100 * _LEVELS[level] + low, 100 * _LEVELS[level] + high)


def _value_span(value: str, with_signs: bool = False) -> _Span | None:
    """The span of one number, date or level."""
    if (number := number_in(value)) is not None:
        return _Span("number", number, number)
    if found := _DATE.fullmatch(key := value_key(value)):
        try:
            day = date.fromisoformat(found[1]).toordinal()
        except ValueError:
            return None
        return _Span("date", day, day)
    return _level_span(key.replace("−", "-"), with_signs)


def _cell_span(cell: str) -> _Span | None:
    """The span of one value, or of a band: `16-20`, `B1/B2`, `<16` or `60+`."""
    if span := _value_span(cell):
        return span
    key = value_key(cell)
    if found := _BAND.fullmatch(key):
        first, last = map(_value_span, found.groups())
        if first and last and first.scale == last.scale and first.low < last.low:
            return first._replace(high=last.high)
    limits = _limits_in(f">={key[:-1]}" if key.endswith("+") else key)
    if len(limits) != 1:
        return None
    [(scale, relation, position)] = limits
    beyond = math.inf if ">" in relation else -math.inf
    nearest = position if "=" in relation else math.nextafter(position, beyond)
    return _Span(scale, min(nearest, beyond), max(nearest, beyond))


def _ends_of(value: str) -> list[tuple[str, str]]:
    """The relation and the text of each end of a range such as `20..30`, `B2..` or `>=20 <30`."""
    low, dots, high = value.partition("..")
    if dots:
        return [(relation, end) for relation, end in ((">=", low), ("<=", high)) if end.strip()]
    return [] if _COMPARISON.sub("", value) else _COMPARISON.findall(value)


def _limits_in(value: str) -> list[_Limit]:
    """The limits of a range. A plain value has none."""
    ends = _ends_of(value)
    limits = [
        _Limit(span.scale, relation, span.low if relation in (">=", "<") else span.high)
        for relation, end in ends
        if (span := _value_span(end, with_signs=True))
    ]
    return limits if len(limits) == len(ends) else []


def check_range(value: str) -> None:
    """Refuse a range that nothing could lie in."""
    ends = [end.strip() for _, end in _ends_of(value)]
    if 0 < len(unread := [end for end in ends if not _value_span(end)]) < len(ends):
        raise ValueError(f"in the range {value!r}, {unread[0]!r} is no number, CEFR level or date")
    limits = _limits_in(value)
    if len(scales := sorted({limit.scale for limit in limits})) > 1:
        raise ValueError(f"the range {value!r} has a {scales[0]} and a {scales[1]} as its ends")
    lows, highs = ([end.position for end in limits if sign in end.relation] for sign in "><")
    if lows and highs and max(lows) > min(highs):
        raise ValueError(f"the range {value!r} is empty; put its lower end first")


def _lies_within(cell: str, limits: list[_Limit]) -> bool | None:
    """Whether a cell lies in a range, or None if that cannot be told.

    A cell with no sign of a place on the range's scale, such as a blank or `native`, lies outside.
    """
    span, scale = _cell_span(cell), limits[0].scale
    if span is None:
        sign = _LIKE_A_LEVEL if scale == _CEFR else re.compile(r"\d")
        return None if sign.search(value_key(cell)) else False
    if span.scale != scale:
        return None
    admitted = [(limit.admits(span.low), limit.admits(span.high)) for limit in limits]
    if not all(map(any, admitted)):
        return False
    return True if all(map(all, admitted)) else None


def passes(values: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether a cell is one of these values, or lies in one of these ranges.

    A cell that is spelt like the range also passes, since an age may be recorded as `<16`. The test
    refuses a cell that may or may not lie in a range, since dropping it would skew the corpus.
    """
    limits_of = {value: _limits_in(value) for value in values}
    keys = set(map(value_key, limits_of))

    @cache
    def test(cell: str) -> bool:
        if value_key(cell) in keys:
            return True
        within = {value: _lies_within(cell, ends) for value, ends in limits_of.items() if ends}
        if any(within.values()):
            return True
        if doubtful := [value for value, answer in within.items() if answer is None]:
            raise AmbiguousValue(
                f"`where` cannot tell whether {cell.strip()[:80]!r} lies in the range "
                f"{doubtful[0]!r}; list the values to keep, move the range's ends, "
                "or correct the value"
            )
        return False

    return test
