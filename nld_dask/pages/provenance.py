"""What closes every page: the notes on the corpus, what was rejected, and the settings to cite."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from nld_dask.base import files
from nld_dask.base.notes import SEVERITIES, Note
from nld_dask.corpus.reading import SAMPLE

_UNNAMED = "a corpus"
"""What a page without quotes calls the corpus, whose file may be named after someone."""
_MOST_REJECTIONS, _MOST_REASONS, _MOST_NOTES, _MOST_SETTINGS = 50, 12, 40, 1500
_PATHS = ("path", "metadata", "function_words", "parser")
_DESCRIBE_FILES = ("corpus", "test", "reference", "other")
_CHOICES = frozenset({
    "by", "classifier", "dependencies", "divide", "features", "language", "layout", "like", "model",
    "name", "redundancy", "shape", "splits", "vote", "weighting",
})  # fmt: skip
"""The settings whose text is a method's name. Any other text may be a person's."""
_WITHHELD = "…"
_OWN_PARSER = re.compile(r"[0-9a-f]{8,}")
_PARSER_IDENTITY = re.compile(
    _OWN_PARSER.pattern
    + r"|spacy:[a-z]{2}_(?:core|dep)_[a-z]{3,4}_[a-z]{2,3}-[0-9.]+|text:[a-z]{2,3}"
)


def provenance(
    record: Mapping[str, Any],
    corpus: str,
    notes: Sequence[Note],
    rejected: pa.Table,
    *,
    quotes: bool,
) -> dict[str, Any]:
    """The corpus's name, the notes on it, what was rejected, and the settings to cite."""
    reasons = Counter(
        zip(rejected["reason"].to_pylist(), rejected["lost"].to_pylist(), strict=True)
    )
    notes = sorted(notes, key=lambda note: SEVERITIES.index(note.severity))
    said = [(note.severity == "warning", _sentence(note, quotes)) for note in notes]
    settings = record.get("job") or {name: record[name] for name in ("corpus", "settings")}
    if "recipe" in record:
        settings = settings | {"features": record["recipe"]["features"]}
    # In a table of ready-made trees, the parser's name is the user's text, so it is a quote.
    parsers = (
        parser if quotes or _PARSER_IDENTITY.fullmatch(parser) else "unknown"
        for parser in record["parsers"]
    )
    return {
        "record": record,
        "quotes": quotes,
        "is_sample": "://" not in corpus and files.same_place(corpus, SAMPLE),
        "corpus": name_of(corpus) if quotes else _UNNAMED,
        "parsers": list(dict.fromkeys(parsers)),
        "is_own_parser": all(map(_OWN_PARSER.fullmatch, record["parsers"])),
        "notes": list(dict.fromkeys(said))[:_MOST_NOTES],
        "warnings": sum(is_warning for is_warning, _ in set(said)),
        "rejected": len(rejected),
        "rejections": rejected[:_MOST_REJECTIONS].to_pylist(),
        "reasons": reasons.most_common(_MOST_REASONS),
        "settings": list(_flattened(settings if quotes else _withheld(settings)))[:_MOST_SETTINGS],
    }


def name_of(path: str) -> str:
    """The last part of a path. Pages are shared, and the rest may name a person or hold a key."""
    return re.split(r"[/\\]", path.partition("?")[0].rstrip("/\\"))[-1].rpartition("@")[2]


def _sentence(note: Note, quotes: bool) -> str:
    text = note.message if quotes else note.sentence
    return text[:1].upper() + text[1:].removesuffix(".") + "."


def _withheld(value: Any, key: str = "", table: str = "") -> Any:
    """Some settings without the paths, headers, labels and values that come from the user."""
    if isinstance(value, dict) and table not in _DESCRIBE_FILES:
        return {name: _withheld(inner, name, key) for name, inner in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [_withheld(item, key, table) for item in value]
    is_choice = key in _CHOICES and table != "contrast"  # There, `by` names the user's column.
    return value if not value or isinstance(value, int | float) or is_choice else _WITHHELD


def _flattened(table: Mapping[str, Any], place: str = "") -> Iterator[tuple[str, str]]:
    """A row for each table, with those of its settings that have a value."""
    assignments, inner = [], []
    for key, value in table.items():
        if isinstance(value, dict):
            inner.append((value, f"{place}.{key}".lstrip(".")))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            inner += [(item, key) for item in value]
        elif value not in (None, []):
            shown = name_of(value) if key in _PATHS and isinstance(value, str) else value
            assignments.append(f"{key}\xa0=\xa0{json.dumps(shown, ensure_ascii=False)}")
    if assignments:
        yield place or "job", ", ".join(assignments)
    for value, name in inner:
        yield from _flattened(value, name)
