"""The errors that users see: one line each, with no secret, and an exit code to act on."""

import errno
import re
from typing import Any

# A colon marks a login, since no bucket's name has one. The secret key may contain slashes.
_BUCKET_LOGIN = re.compile(r"(?i)\b((?:s3a?|gs|gcs)://)(?!arn:)[^\s/:@]*:(?!:)\S*@")
# A web address may have a token for its user name, but `abfs://container@account` has no secret.
_LOGIN = re.compile(r"(?i)(https?://)[^\s/]+@|(://)[^\s/:@]*:[^\s/]*@")
# What follows the colon is a password unless it is a port, a chained URL or a path on a drive.
_LOGIN_WITH_SLASH = re.compile(r"(://)(?![A-Za-z]:[/\\])[^\s/:@\[]+:(?!:|\d+/)[^\s@]{1,256}@")
_QUERY = re.compile(
    r"(?i)(https?://[^\s?]{1,2048}\?(?=[^\s'\"])|://[^\s?]{1,2048}\?(?=[^\s=?]{1,64}=))"
    r"[^\s'\"]*?(?=[:;,.)]?(?:[\s'\"]|\Z))"
)

_STORAGE_LIBRARIES = ("aiobotocore", "aiohttp", "azure", "botocore", "gcsfs", "google", "paramiko")
_TRANSIENT_NAMES = ("Connect", "Timeout")
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)


def has_bucket_login(url: str) -> bool:
    return _BUCKET_LOGIN.search(url) is not None


def redacted(value: Any) -> Any:
    """Text, or JSON-like values, with `***` for the login and the query of every URL."""
    if isinstance(value, dict):
        return {key: redacted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(redacted, value))
    if isinstance(value, str) and "://" in value:
        value = _LOGIN.sub(r"\1\2***@", _BUCKET_LOGIN.sub(r"\1***@", value))
        return _QUERY.sub(r"\1***", _LOGIN_WITH_SLASH.sub(r"\1***@", value))
    return value


class NldError(ValueError):
    """A fault in the input or the settings. Its message is one line that names the cause."""

    exit_code = 1

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))


class Misuse(NldError):
    """Arguments or options that do not go together."""

    exit_code = 2


class Damaged(NldError):
    """A file that nld wrote is missing, or is no longer as it was written."""

    def __init__(self, message: str, url: str = "") -> None:
        super().__init__(message)
        # It is kept out of `args`, which Dask logs, since a URL may hold a password.
        self.url = url


class Unavailable(NldError):
    """Nothing is wrong with the job, and it may succeed if it is tried again later."""

    exit_code = 75


class StorageFault(NldError):
    """A file could not be read or written: a full disk, or no permission."""

    exit_code = 74


class Bug(NldError):
    """A failure that nld did not foresee."""

    exit_code = 70


def root_cause(error: BaseException) -> str:
    """The innermost cause on one line, without wrappers such as "failed to start"."""
    while error.__cause__ is not None:
        error = error.__cause__
    return _one_line(error)


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__


def explained(error: Exception) -> NldError:
    """Any failure as an error with a one-line message and the right exit code."""
    if isinstance(error, NldError):
        return error
    if isinstance(error, MemoryError):
        return NldError("out of memory; use fewer workers, or a lower `max_trees`")
    text, name = _one_line(error), type(error).__name__
    if isinstance(error, OSError) or type(error).__module__.split(".")[0] in _STORAGE_LIBRARIES:
        if may_pass(error):
            return Unavailable(f"the storage cannot be reached: {text}")
        if isinstance(error, OSError) and error.filename:
            return StorageFault(f"{error.strerror}: {error.filename}")
        return StorageFault(text)
    where = "".join(f" {note}" for note in getattr(error, "__notes__", ())[-1:])
    return Bug(f"unexpected {name}{where}: {text}; `--log FILE` records the traceback")


def may_pass(error: BaseException) -> bool:
    """True if a failure of the storage, or one that it wraps, is worth another try."""
    if isinstance(error, OSError) and error.errno == errno.EBUSY and not error.filename:
        return True  # s3fs raises this when the server is overloaded or asks us to slow down.
    if getattr(error, "errno", None) == errno.ESTALE or http_status(error) in _TRANSIENT_STATUSES:
        return True
    # The storage libraries share no base class for transient faults, so names must tell.
    if any(word in kind.__name__ for kind in type(error).__mro__ for word in _TRANSIENT_NAMES):
        return True
    wrapped = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return wrapped is not None and may_pass(wrapped)


def http_status(error: BaseException) -> object:
    """The server's answer behind an error of botocore, aiohttp, Azure or gcsfs."""
    if isinstance(response := getattr(error, "response", None), dict):
        return response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    statuses = (getattr(error, name, None) for name in ("status", "status_code", "code"))
    return next(filter(None, statuses), None)
