"""What a page calls each label. A label is often a person: an author, a sender or a suspect."""

import logging
import re
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

import pyarrow as pa

from nld_dask.base.names import NONE_OF_THESE, OTHERS, PROBABILITY_PREFIX, natural_key
from nld_dask.syntax.trees import word_list

_LABEL_COLUMNS = ("label", "runner_up", "nearest", "predicted", "against")
_NO_LABELS = (None, "", NONE_OF_THESE, OTHERS)
_CEFR_LEVEL = re.compile(r"[abc][12]?\+?")
_MOST_TOLD = 50

_log = logging.getLogger(__name__)


class LabelNames:
    """The labels as they are or, for a page without quotes, numbered in natural order.

    They stay if all are languages or CEFR levels. One such label alone may be a surname.
    """

    def __init__(
        self, labels: Iterable[str | None], *, quotes: bool, are_suspects: bool = False
    ) -> None:
        names = sorted({label for label in labels if label}, key=natural_key)
        name_nobody = not are_suspects and len(names) > 1 and all(map(_is_impersonal, names))
        self._are_kept, noun = quotes or name_nobody, "Suspect" if are_suspects else "Label"
        self._numbered = {name: f"{noun} {at}" for at, name in enumerate(names, 1)}
        if names and not self._are_kept:
            key = ", ".join(f"{self._numbered[name]} is {name}" for name in names[:_MOST_TOLD])
            _log.info("on the page, %s%s", key, ", and so on" * (len(names) > _MOST_TOLD))

    def of(self, label: str) -> str:
        if self._are_kept or label in _NO_LABELS:
            return label
        return self._numbered.get(label, "another label")

    def in_row(self, row: Mapping[str, Any]) -> dict[str, Any]:
        return {
            self._column(name): self.of(value) if name in _LABEL_COLUMNS else value
            for name, value in row.items()
        }

    def in_table(self, table: pa.Table) -> pa.Table:
        if self._are_kept:
            return table
        for at, field in enumerate(table.schema):
            if field.name in _LABEL_COLUMNS:
                shown = pa.array(map(self.of, table[at].to_pylist()), field.type)
                table = table.set_column(at, field, shown)
        return table.rename_columns(list(map(self._column, table.column_names)))

    def _column(self, name: str) -> str:
        """A column's name without the label, after which a column of probabilities is named."""
        label = name.removeprefix(PROBABILITY_PREFIX)
        is_probability = label != name and label in self._numbered
        return PROBABILITY_PREFIX + self.of(label) if is_probability else name


def _is_impersonal(label: str) -> bool:
    return label.lower() in _LANGUAGES or _CEFR_LEVEL.fullmatch(label.lower()) is not None


_LANGUAGES = word_list(files(__package__).joinpath("languages.txt").read_text("utf-8"))
