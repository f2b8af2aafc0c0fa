"""Ctrl-C, and a scheduler's request to stop, both end a command tidily."""

import os
import signal
import time
from types import FrameType

_SECONDS_OF_ECHO = 3


class Stop:
    """Turns the signals that ask a process to end into KeyboardInterrupt."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self._since = 0.0
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number is not None and signal.getsignal(number) != signal.SIG_IGN:  # As by nohup.
                signal.signal(number, self._handle)

    @property
    def exit_code(self) -> int:
        return 128 + (self.signal or signal.SIGINT)

    def _handle(self, number: int, _: FrameType | None) -> None:
        if self.signal is None:
            self.signal, self._since = number, time.monotonic()
            raise KeyboardInterrupt
        # `make` and `timeout` pass a signal on, and that echo must not cut the shutdown short.
        if time.monotonic() - self._since > _SECONDS_OF_ECHO:
            os.write(2, b"nld: error: stopped at once; a cluster that it started may still run\n")
            os._exit(self.exit_code)
