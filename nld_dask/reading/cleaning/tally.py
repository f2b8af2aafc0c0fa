"""The count of the words that clean-up takes out of a document."""

import re
from collections import Counter
from collections.abc import Iterable

from nld_dask.base.notes import Note
from nld_dask.base.wording import counted

KINDS = {
    "headers": "the headers of messages",
    "quoted": "quoted and forwarded mail",
    "signatures": "signatures, legal notices and lists' footers in mail",
    "pages": "page numbers and running heads",
    "headings": "headings of chapters and parts",
    "notes": "notes and their markers",
    "markup": "tags, code and the addresses of links",
    "placeholders": "placeholders, each of which became the name Anon",
    "edition": "front matter, licences and editors' additions",
    "stage": "stage directions and speakers' names",
    "hidden": "hidden and deleted text, and what other hands added",
}
"""What each rule of clean-up removes."""

_WORD = re.compile(r"\w+")


class Removed:
    def __init__(self) -> None:
        self._words = Counter[str]()

    def count(self, kind: str, text: str, kept: str = "") -> None:
        """Record that `text` was replaced by `kept`, which holds some of its words."""
        self._words[kind] += len(_WORD.findall(text)) - len(_WORD.findall(kept))

    def cut(self, kind: str, pattern: re.Pattern[str], text: str, by: str = "") -> str:
        """The text with each match replaced, as by `re.sub`."""

        def replace(match: re.Match[str]) -> str:
            kept = match.expand(by)
            self.count(kind, match[0], kept if "\\" in by else "")
            return kept

        return pattern.sub(replace, text)

    def totals(self) -> tuple[tuple[str, int], ...]:
        """The kinds that removed any words, each with the number."""
        return tuple((kind, self._words[kind]) for kind in KINDS if self._words[kind] > 0)


def removal_note(tallies: Iterable[Counter[str]]) -> Note:
    """How many words were taken out of a corpus, and by which rules."""
    words = sum(tallies, Counter[str]())
    rules = ", ".join(f"{kind} {words[kind]:,}" for kind in KINDS if words[kind])
    message = f"clean-up removed {counted(words.total(), 'word')}" + f" ({rules})" * bool(rules)
    return Note("notice", "removed", message)
