"""Keeping what nld writes on a disk private: permissions, and temporary folders.

Nearly all of it holds users' text or names, so it is closed to other accounts. The exception is a
team's folder, which has the set-group-id bit and which its group may write to. What is made there
is open to that group, whatever each member's umask. Workers apply the same rule unprompted.

The temporary folders that a killed command leaves are deleted by the next command.
"""

import os
import re
import shutil
import socket
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_TEAM = stat.S_ISGID | stat.S_IWGRP

_PREFIX, _LOCK, _HOST, _CONTENTS = "nld-", "in-use.lock", "host", "contents"
_SECONDS_FOR_OTHER_HOSTS = 30 * 24 * 3600
"""Another host's locks may be invisible here, so its folders are kept for this long."""


def _is_team_folder(folder: Path) -> bool:
    return folder.stat().st_mode & _TEAM == _TEAM


def _set_mode(path: Path, mode: int) -> None:
    with suppress(OSError):  # FAT and some network mounts have no modes, and refuse to set any.
        path.chmod(mode)


def create_file(path: Path) -> None:
    """Make an empty file, which must not exist."""
    path.touch(0o600, exist_ok=False)
    _set_mode(path, 0o660 if _is_team_folder(path.parent) else 0o600)


def make_folder(path: Path) -> None:
    """Make a folder, and those above it. One that exists is left as it is."""
    if path.is_dir():
        return
    if path.parent != path:
        make_folder(path.parent)
    try:
        path.mkdir(0o700)
    except FileExistsError:
        if not path.is_dir():
            raise
    else:
        if _is_team_folder(path.parent):
            _set_mode(path, stat.S_ISGID | 0o770)


def close_folder(path: Path) -> None:
    """Take all rights to a folder from those who are neither its owner nor in its group."""
    if (mode := stat.S_IMODE(path.stat().st_mode)) & stat.S_IRWXO:
        _set_mode(path, mode & ~stat.S_IRWXO)


def keep_permissions(earlier: Path, replacement: Path) -> None:
    """Give a file the mode, group and access list of the one that it replaces, if there is one."""
    try:
        status = earlier.stat()
    except FileNotFoundError:
        return
    if hasattr(os, "chown"):
        for owner in (-1, status.st_uid):  # Any member may keep the group, and root the owner too.
            with suppress(OSError):
                os.chown(replacement, owner, status.st_gid)
    with suppress(OSError):
        shutil.copystat(earlier, replacement)
    with suppress(OSError):
        os.utime(replacement)  # The dates were copied too.
    if replacement.stat().st_gid != status.st_gid:
        _set_mode(replacement, stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)


@contextmanager
def temporary_folder() -> Iterator[str]:
    remove_abandoned_folders()
    with ExitStack() as cleanup:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        cleanup.callback(_remove, folder)
        with suppress(NotImplementedError):  # The file system has no locks.
            cleanup.enter_context(FileLock(folder / _LOCK))
            # Only a folder with this file can count as abandoned, so it is written under the lock.
            (folder / _HOST).write_bytes(socket.gethostname().encode())
        (folder / _CONTENTS).mkdir(0o700)
        yield (folder / _CONTENTS).as_posix()


def remove_abandoned_folders() -> None:
    """Delete the temporary folders of commands that no longer run."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        # A folder that is in use, another user's or not ours at all raises one of these.
        with suppress(OSError, NotImplementedError):
            is_from_here = (folder / _HOST).read_bytes() == socket.gethostname().encode()
            is_old = time.time() - (folder / _HOST).stat().st_mtime > _SECONDS_FOR_OTHER_HOSTS
            if (is_from_here or is_old) and _is_temporary_folder(folder):
                with FileLock(folder / _LOCK, timeout=0):
                    pass
                _remove(folder)


def _is_temporary_folder(folder: Path) -> bool:
    """Whether nld made the folder. A user's `nld-notes` may have a file called `host` too."""
    names = {path.name for path in folder.iterdir()}
    is_named_so = re.fullmatch(rf"{_PREFIX}[a-z0-9_]{{8}}", folder.name) is not None
    return is_named_so and names <= {_LOCK, _HOST, _CONTENTS} and not folder.is_symlink()


def _remove(folder: Path) -> None:
    # The host file goes last, so that the next command can finish an interrupted removal.
    shutil.rmtree(folder / _CONTENTS, ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)
