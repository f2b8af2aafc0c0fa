"""The count of the words that clean-up takes out of a document."""

import re
from collections import Counter

KINDS = {
    "headers": "the headers of messages",
    "quoted": "quoted and forwarded mail",
    "signatures": "signatures and legal notices in mail",
    "pages": "page numbers and running heads",
    "headings": "headings of chapters and parts",
    "notes": "notes and their markers",
    "markup": "tags, code and the addresses of links",
    "placeholders": "placeholders, each of which became the name Anon",
    "edition": "front matter, licences and editors' additions",
    "stage": "stage directions and speakers' names",
    "hidden": "hidden and deleted text",
}
"""What each kind of clean-up removes."""

_WORD = re.compile(r"\w+")


class Removed:
    def __init__(self) -> None:
        self._words: list[tuple[str, int]] = []

    def count(self, kind: str, text: str, kept: str = "") -> None:
        """Record that `text` was replaced by `kept`, which holds some of its words."""
        self._words.append((kind, len(_WORD.findall(text)) - len(_WORD.findall(kept))))

    def cut(self, kind: str, pattern: re.Pattern[str], text: str, by: str = "") -> str:
        """The text with each match replaced, as by `re.sub`."""

        def replace(match: re.Match[str]) -> str:
            kept = match.expand(by)
            self.count(kind, match[0], kept if "\\" in by else "")
            return kept

        return pattern.sub(replace, text)

    def totals(self) -> tuple[tuple[str, int], ...]:
        """The kinds that removed any words, each with the number."""
        if not self._words:
            return ()
        totals = Counter[str]()
        for kind, words in self._words:
            totals[kind] += words
        return tuple((kind, totals[kind]) for kind in KINDS if totals[kind] > 0)
