"""A sentence with a match marked in it, and how it is cut to fit a line."""

from typing import Literal, NamedTuple

from nld_dask.report.fragment import MORE

Mark = Literal["", "word", "slot"]
"""Outside the match, a word that the feature names, or words that fill one of its open places."""

_NEVER_CUT = 24


class Excerpt(NamedTuple):
    """A sentence, cut where a match begins and ends. With nothing marked, it is all `before`."""

    before: str
    match: list[tuple[str, Mark]]
    after: str

    @property
    def matched(self) -> str:
        return "".join(text for text, _ in self.match)

    def clipped(self, size: int) -> "Excerpt":
        """With about this many characters at most in each of its three parts."""
        if not self.match:
            return self._replace(before=_start_of(self.before, 3 * size))
        long = [len(text) for text, _ in self.match if len(text) > _NEVER_CUT]
        room = max((size - len(self.matched) + sum(long)) // max(len(long), 1), _NEVER_CUT)
        fits = len(self.matched) <= size
        match = [(text if fits else _ends_of(text, room), mark) for text, mark in self.match]
        return Excerpt(_end_of(self.before, size), match, _start_of(self.after, size))


def _start_of(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[:size].rsplit(' ', 1)[0]} {MORE}"


def _end_of(text: str, size: int) -> str:
    return text if len(text) <= size else f"{MORE} {text[-size:].split(' ', 1)[-1]}"


def _ends_of(text: str, size: int) -> str:
    if len(text) <= size + 8:
        return text
    return _start_of(text, size // 2) + _end_of(text, size // 2).removeprefix(MORE)
