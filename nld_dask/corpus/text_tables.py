"""Tables under a text file's name, as Excel saves "Unicode Text" and "Text (Tab delimited)"."""

from itertools import islice, pairwise

from nld_dask.corpus.column_names import key_of
from nld_dask.corpus.columns import header_score
from nld_dask.corpus.options import CorpusOptions
from nld_dask.corpus.readers.headers import HEADER_ROWS
from nld_dask.corpus.storage import READ_ERRORS, File, Opener, UnreachableError, plain_text
from nld_dask.errors import NldError

_LONGEST_TITLE = 200


def is_table(data: bytes, options: CorpusOptions, delimiter: str = "\t") -> bool:
    """Whether a row of columns' names comes before any prose."""
    if delimiter.encode() not in data:
        return False
    named = {key_of(name) for name in (options.text_column, options.tree_column) if name}
    lines = filter(str.strip, plain_text(data).split("\n"))
    for line, below in pairwise(islice(lines, HEADER_ROWS + 1)):
        cells = line.strip().split(delimiter)
        if max(map(len, cells)) > _LONGEST_TITLE:
            break
        is_prose = delimiter != "\t" and f"{delimiter} " in line
        if is_prose or len(cells) < 2 or delimiter not in below:
            continue
        if header_score(cells, options) > 1 or named.intersection(map(key_of, cells)):
            return True
    return False


def as_table(file: File) -> File:
    if file.format.kind != "text":
        return file
    return file._replace(format=file.format._replace(kind="csv"))


def by_content(file: File, options: CorpusOptions) -> File:
    """The file, as a table if it is one. If it cannot be opened, reading will say why."""
    if file.format.kind != "text":
        return file
    try:
        with Opener() as opener:
            data = opener.read(file)
        return as_table(file) if any(is_table(data, options, it) for it in "\t,;") else file
    except UnreachableError:
        raise
    except (NldError, *READ_ERRORS):
        return file
