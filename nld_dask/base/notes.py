"""What a command has to tell its user about a corpus or an evaluation."""

from typing import Literal, NamedTuple

SEVERITIES = ("error", "warning", "notice")


class Note(NamedTuple):
    severity: Literal["error", "warning", "notice"]
    kind: str
    sentence: str
    """Our own words and figures alone, since a page without quotes shows it."""
    about_labels: bool = False
    """Commands that need no labels leave such notes out."""
    examples: str = ""
    """All that comes from the user: names, ids, labels, headers and paths."""

    @property
    def message(self) -> str:
        return f"{self.sentence}: {self.examples}" if self.examples else self.sentence

    def about(self, subject: str) -> "Note":
        """The note, opening with which split or which of several corpora it concerns."""
        return self._replace(sentence=f"{subject}: {self.sentence}")

    def __str__(self) -> str:
        return f"{self.severity}: {self.message}"
