"""Notes the local files that Python opens, lists, makes, moves or deletes in a Dask process.

An audit hook sees only Python's own calls, which is enough while fsspec opens every table.
"""

import os
import sys
from pathlib import Path

_WRITING = os.O_WRONLY | os.O_RDWR
_CHANGES = {"os.mkdir", "os.remove", "os.rename", "os.link", "os.symlink"}
_EVENTS = {"open", "os.listdir", "os.scandir", *_CHANGES}
_notes = set()


def start():
    sys.addaudithook(_note)


def used():
    """This process's folder, and each path so far with whether it was changed."""
    return Path.cwd(), {(Path(path).resolve(), is_changed) for path, is_changed in _notes.copy()}


def _note(event, arguments):
    if event in _EVENTS:
        is_changed = bool(arguments[2] & _WRITING) if event == "open" else event in _CHANGES
        for path in arguments[: 2 if event in _CHANGES else 1]:
            if isinstance(path, str | bytes | os.PathLike) and path != os.devnull:
                _notes.add((os.fsdecode(path), is_changed))
