"""LOCNESS, whose files each hold many essays."""

import re
from itertools import count

FILE_NAME = r"(?i:(?:alevels\d|brsur\d|usarg|usmixed)\.txt)"

_WITHOUT_CODES = re.compile(r"(?:^|/)alevels([1-5])\.txt", re.IGNORECASE)
_HEADING = re.compile(
    rb"^(?:(?:Transport|Parliamentary system|Fox hunting|Boxing)[ A-Z-]+\d\d|\d{3})[ \t]*(?=\r?$)",
    re.MULTILINE,
)
_LOST_ESSAY = re.compile(rb"(?<=>)(\s+)lost(?=\s+<ICLE)")


def with_codes(data: bytes, name: str) -> bytes:
    """A file of LOCNESS with a code above each essay. Any other file is left as it is.

    Five files have headings such as `Boxing - B01` instead, and one essay is only the word `lost`.
    """
    if file := _WITHOUT_CODES.search(name):
        numbers = count(1)
        return _HEADING.sub(lambda _: f"<ICLE-ALEV-{next(numbers):04}.{file[1]}>".encode(), data)
    return _LOST_ESSAY.sub(rb"\1", data) if re.search(FILE_NAME, name) else data
