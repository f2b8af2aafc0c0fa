"""JSON: an object on each line, an array of objects, or one object of columns."""

import json
from typing import Any

from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.storage import plain_text, reason_of
from nld_dask.corpus.tables import Table, as_cell
from nld_dask.errors import NldError


def read(data: bytes, options: CorpusOptions) -> Table:
    items = _numbered_items(plain_text(data))
    records = {at: item for at, item in items if isinstance(item, dict)}
    if not records:
        raise NldError("neither a JSON object on each line nor an array of objects")
    names = list(dict.fromkeys(name for record in records.values() for name in record))

    def cells(index: int) -> list[str]:
        # JSON can spell half of a surrogate pair, which no file can hold.
        strings = (as_cell(record.get(names[index])) for record in records.values())
        return [string.encode(errors="ignore").decode() for string in strings]

    faults = [(at, "not a valid JSON object") for at, _ in items if at not in records]
    return Table(names, list(records), cells, faults)


def _numbered_items(text: str) -> list[tuple[int, Any]]:
    if not text.strip():
        raise NldError("empty")
    whole = _parsed(text)
    if isinstance(whole, list):
        return list(enumerate(whole, 1))
    if text.lstrip().startswith("["):
        raise NldError(f"not valid JSON: {reason_of(whole)}")
    if isinstance(whole, dict) and (records := _transposed(whole)):
        return list(enumerate(records, 1))
    return [(at, _parsed(line)) for at, line in enumerate(text.split("\n"), 1) if line.strip()]


def _parsed(source: str) -> Any:
    """The value, or else the error."""
    try:
        return json.loads(source.rstrip().removesuffix(","), parse_int=str, strict=False)
    except (ValueError, RecursionError) as error:
        return error


def _transposed(whole: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows, if each value is a column: a list, or the object that pandas writes by default."""
    columns = [dict(enumerate(it)) if isinstance(it, list) else it for it in whole.values()]
    if not all(isinstance(it, dict) and it.keys() == columns[0].keys() for it in columns):
        return []
    rows = columns[0] if columns else ()
    return [{name: it[row] for name, it in zip(whole, columns, strict=True)} for row in rows]
