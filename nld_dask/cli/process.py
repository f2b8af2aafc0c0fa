"""The process around a command: its streams, its log, and the signals that stop it."""

import io
import logging
import os
import re
import shlex
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import FrameType

from nld_dask import __version__
from nld_dask.base.errors import redacted
from nld_dask.base.wording import printable

# The value of `--set cluster.options...` may be a secret, so it is kept out of the log.
_CLUSTER_OPTION = re.compile(r"(cluster(?:\.options[^=]*)?=).*", re.DOTALL)

_SECONDS_TO_IGNORE_REPEATS = 3


def allow_any_character() -> None:
    """Redirected output is UTF-8, as our files are. A terminal escapes what it cannot show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record) if self.formatter else printable(record.getMessage())
        print(text, file=sys.stderr, flush=True)


class _Dated(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = [record.getMessage()]
        if record.exc_info:
            lines += self.formatException(record.exc_info).splitlines()
        head = f"{self.formatTime(record, '%Y-%m-%dT%H:%M:%S%z')} [{record.process}]"
        return "\n".join(f"{head} {printable(line)}" for line in lines)


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A log on a full disk is no reason to stop, nor to print tracebacks."""


def _is_standard_error(path: Path) -> bool:
    return path.exists() and os.path.samestat(path.stat(), os.fstat(2))


def start_logging(*, quiet: bool) -> None:
    log, terminal = logging.getLogger("nld_dask"), _Handler()
    terminal.setLevel(logging.WARNING if quiet else logging.INFO)
    log.handlers, log.propagate = [terminal], False
    log.setLevel(terminal.level)


def log_to(file: str) -> None:
    """Append a dated log to a local file, once logging has started."""
    from nld_dask.base import files

    log, path = logging.getLogger("nld_dask"), Path(file).expanduser()
    if _is_standard_error(path):
        # A second writer would repeat each line, and overwrite the first where it is a file.
        log.handlers[0].setLevel(logging.DEBUG)
    else:
        files.make_folder(path.parent)
        with suppress(FileExistsError):
            files.create_file(path)
        log.addHandler(_LogFile(path, encoding="utf-8"))
    log.handlers[-1].setFormatter(_Dated())
    log.setLevel(logging.DEBUG)
    words = (_CLUSTER_OPTION.sub(r"\1***", redacted(word)) for word in sys.argv[1:])
    log.debug("nld %s: %s", __version__, shlex.join(words))


class Stop:
    """Turns the signals that ask a process to end into KeyboardInterrupt."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self._since = 0.0
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            # A signal that is ignored, as under nohup, stays so.
            if number is not None and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._handle)

    @property
    def exit_code(self) -> int:
        return 128 + (self.signal or signal.SIGINT)

    def _handle(self, number: int, _: FrameType | None) -> None:
        if self.signal is None:
            self.signal, self._since = number, time.monotonic()
            raise KeyboardInterrupt
        # `make` and `timeout` forward a signal, so it arrives twice. Only a later one means "now".
        if time.monotonic() - self._since > _SECONDS_TO_IGNORE_REPEATS:
            os.write(2, b"nld: error: stopped at once; a cluster that it started may still run\n")
            os._exit(self.exit_code)
