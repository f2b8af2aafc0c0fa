"""What closes a page: notes on the corpus, what was rejected, and the settings to cite."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

_MOST_REJECTIONS, _MOST_REASONS, _MOST_NOTES, _MOST_SETTINGS = 50, 12, 40, 1500
_PATHS = ("path", "metadata", "function_words", "parser")


def provenance(
    record: Mapping[str, Any], notes: Sequence[str], rejected: pa.Table
) -> dict[str, Any]:
    reasons = Counter(
        zip(rejected["reason"].to_pylist(), rejected["lost"].to_pylist(), strict=True)
    )
    said = [(note.startswith("warning: "), _sentence(note)) for note in notes]
    said.sort(key=lambda note: not note[0])
    settings = record.get("job") or {name: record[name] for name in ("corpus", "settings")}
    if "recipe" in record:
        settings = settings | {"features": record["recipe"]["features"]}
    return {
        "record": record,
        "notes": said[:_MOST_NOTES],
        "warnings": sum(is_warning for is_warning, _ in said),
        "rejected": len(rejected),
        "rejections": rejected[:_MOST_REJECTIONS].to_pylist(),
        "reasons": reasons.most_common(_MOST_REASONS),
        "settings": list(_flattened(settings))[:_MOST_SETTINGS],
    }


def name_of(path: str) -> str:
    """A page travels, and a path may name its owner or hold a key."""
    return re.split(r"[/\\]", path.partition("?")[0].rstrip("/\\"))[-1].rpartition("@")[2]


def _sentence(note: str) -> str:
    note = note.removeprefix("warning: ").removeprefix("notice: ")
    return note[:1].upper() + note[1:].removesuffix(".") + "."


def _flattened(table: Mapping[str, Any], place: str = "") -> Iterator[tuple[str, str]]:
    """A row for each table, with those of its settings that have a value."""
    own, inner = [], []
    for key, value in table.items():
        if isinstance(value, dict):
            inner.append((value, f"{place}.{key}".lstrip(".")))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            inner += [(item, key) for item in value]
        elif value not in (None, []):
            shown = name_of(value) if key in _PATHS and isinstance(value, str) else value
            own.append(f"{key}\xa0=\xa0{json.dumps(shown, ensure_ascii=False)}")
    if own:
        yield place or "job", ", ".join(own)
    for value, name in inner:
        yield from _flattened(value, name)
