"""Whether a corpus of plain text is essays, mail or books. This is decided once for all of it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import median

from nld_dask.reading.cleaning import Kind, mail
from nld_dask.reading.opening import File, Opener
from nld_dask.reading.readers.text import is_prose
from nld_dask.reading.records import CellTable, Notice

_SAMPLE_SIZE, _SAMPLE_BYTES = 40, 16 << 20
_BOOK_LENGTH = 60_000
"""In characters: about 10,000 words."""


def kind_of(sample: Iterable[str], source: str = "") -> tuple[Kind | None, list[Notice]]:
    """The kind that some texts show, if it is not essays, and what the user should know of it.

    Pupils type headers too, so those count only with a time of day, or if every text has them.
    """
    texts = [text[:_BOOK_LENGTH].replace("\r\n", "\n") for text in sample if text.strip()]
    if not texts:
        return None, []
    marked = sum(map(mail.has_a_programs_marks, texts))
    if marked >= max(min(2, len(texts)), len(texts) / 4) or all(map(mail.opens_with_sender, texts)):
        return "mail", [Notice(source, "cleaned as mail; --kind essay keeps every word")]
    if median(map(len, texts)) > 0.95 * _BOOK_LENGTH and all(map(is_prose, texts)):
        return "book", [Notice(source, "cleaned as books; --kind essay keeps every word")]
    doubt = "some texts look like mail; to remove quoted messages and signatures, give --kind mail"
    return None, [Notice(source, doubt)] * bool(marked)


def sample_of_cells(table: CellTable, column: int) -> Iterator[str]:
    return islice(table.scan(column), 0, None, len(table.lines) // _SAMPLE_SIZE + 1)


def sample_of_files(found: Sequence[File]) -> Iterator[str]:
    """Some of the text files, evenly spread. Any other format shows its kind by itself."""
    plain = [file for file in found if file.format.kind == "text"]
    sample = sorted(plain[:: len(plain) // _SAMPLE_SIZE + 1], key=lambda file: file.position)
    size = 0
    with Opener() as opener:
        for file in sample:
            yield opener.glance(file, 4 * _BOOK_LENGTH)
            if (size := size + file.size) > _SAMPLE_BYTES:
                return
