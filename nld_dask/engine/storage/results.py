"""The folder of results that an analysis such as `nld verify` writes, with its record."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from nld_dask.base import files
from nld_dask.engine.storage import folder
from nld_dask.engine.storage.record import new_record


class ResultFolder(NamedTuple):
    """What one command's folders have in common."""

    kind: str
    record: str
    """The name of the file that says how the results were made."""
    format: str
    format_version: int
    optional_files: Sequence[str]
    """The files that only some corpora give. An earlier result's would pass for this one's."""
    optional_figures: Sequence[str]
    """Likewise, as patterns for the figures' names."""

    def new_record(self, **entries: Any) -> dict[str, Any]:
        return new_record(format=self.format, format_version=self.format_version, **entries)

    def publish(
        self,
        url: str,
        contents: Mapping[str, bytes],
        record: Mapping[str, Any],
        inputs: Sequence[str],
    ) -> None:
        """Replace any earlier results, unless one of them is among the command's `inputs`."""
        folder.claim(url, self.kind)
        with folder.locked(url) as lock:
            figures = filter(self._is_optional_figure, files.names_in(files.join(url, "figures")))
            earlier = [*self.optional_files, *(f"figures/{name}" for name in figures)]
            contents = {**contents, self.record: files.json_bytes(record)}
            folder.publish(lock, contents, earlier, inputs)

    def _is_optional_figure(self, name: str) -> bool:
        stem, _, suffix = name.rpartition(".")
        is_ours = any(fnmatchcase(stem, pattern) for pattern in self.optional_figures)
        return is_ours and suffix in ("pdf", "svg")
