"""Keeping the passwords and tokens in URLs out of all that is printed or recorded."""

import re
from typing import Any

# A web address may have a token for its user name, but `abfs://container@account` has no secret.
_LOGIN = re.compile(r"(?i)(https?://)[^\s/]+@|(://)[^\s/:@]*:[^\s/]*@")
_QUERY = re.compile(r"(://[^\s?]{1,2048}\?)[^\s=?]{1,64}=[^\s'\"]*?(?=[:;,.)]?(?:[\s'\"]|\Z))")


def redacted(value: Any) -> Any:
    """Text, or JSON-like values, with `***` for the login and the query of every URL."""
    if isinstance(value, dict):
        return {key: redacted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(redacted, value))
    if isinstance(value, str) and "://" in value:
        return _QUERY.sub(r"\1***", _LOGIN.sub(r"\1\2***@", value))
    return value
