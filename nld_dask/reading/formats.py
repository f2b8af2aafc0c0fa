"""What a file's name says about it, and how large a file of each kind may be."""

import re
from typing import NamedTuple

MEGABYTE = 1 << 20
MAX_DOCUMENT_BYTES = 64 * MEGABYTE
"""For a file, or a cell, of one raw document. The longest novels have under 10 MB."""
MAX_TABLE_BYTES = 1024 * MEGABYTE
"""For a table, a file of trees, an M2 file or a mailbox, unpacked."""
MAX_ARCHIVE_BYTES = 16 * 1024 * MEGABYTE
MAX_FILES = 2_000_000
MAX_FOLDER_DEPTH = 64


class Reader(NamedTuple):
    module: str
    """In `readers/`. It is imported when the first such file is read."""
    suffixes: str
    function: str = "read"


DOCUMENTS = {
    "text": Reader("text", "txt text cha srt vtt sbv ass vrt vert", "read_plain"),
    "markdown": Reader("text", "md markdown", "read_markdown"),
    "mail": Reader("mail", "eml mbox mbx", "read_mail"),
    "trees": Reader("text", "mrg ptb tree trees penn psd parse parsed brackets", "read_treebank"),
    "m2": Reader("corrections", "m2", "read_m2"),
    "conllu": Reader("conllu", "conllu conll conllx conllup"),
    "docx": Reader("word", "docx", "read_word"),
    "xml": Reader("markup", "xml tei", "read_xml"),
    "pdf": Reader("documents", "pdf", "read_pdf"),
    "rtf": Reader("documents", "rtf", "read_rtf"),
    "odt": Reader("documents", "odt", "read_odt"),
    "html": Reader("documents", "html htm xhtml", "read_html"),
    "epub": Reader("documents", "epub", "read_epub"),
}
"""The kinds of file that hold one document, or a series of them.

Each reader is `read(data, kind) -> Content`, where `kind` is that of the corpus if it is known.
CoNLL-U has none in `readers/`: its comments are read as a table is, by `conllu.py` beside this.
"""
TABLES = {
    "csv": Reader("spreadsheets", "csv tsv tab", "read_delimited"),
    "xlsx": Reader("spreadsheets", "xlsx xlsm", "read_workbook"),
    "jsonl": Reader("datasets", "jsonl ndjson", "read_json"),
    "json": Reader("datasets", "json", "read_json"),
    "parquet": Reader("datasets", "parquet pq", "read_parquet"),
}
"""The kinds of file that hold rows. Each reader is `read(data, options) -> CellTable`."""
ARCHIVES = ("zip", "tar")
FOREIGN = "foreign"
"""The kind of file that may well hold a user's text, and so is rejected and not passed over."""

_FOREIGN_SUFFIXES = "doc pages wps xls ods numbers rar 7z zst msg pst"
_KIND_OF_SUFFIX = {
    **dict.fromkeys(_FOREIGN_SUFFIXES.split(), FOREIGN),
    **{kind: kind for kind in ARCHIVES},
    **{
        suffix: kind
        for kind, reader in (DOCUMENTS | TABLES).items()
        for suffix in reader.suffixes.split()
    },
}
_COMPRESSIONS = {"gz": "gzip", "bz2": "bz2", "xz": "xz"}
_SUFFIX = re.compile(r"\.(?=\d*[A-Za-z])(\w{1,8})\Z")

_LISTSERV_LOG = re.compile(r"log\d{4}[a-e]?")
_IN_A_MAILDIR = re.compile(r"((?:\A|.*/)(?:cur|new)/\d{9,}\.[^/:;!]+)(?:[:;!]2,\w*)?")

_LITTER = re.compile(
    # A maildir keeps sent mail in a folder that is named like a hidden one.
    r"\.(?!(?:INBOX\.)?Sent\b).*|~\$.*|.*~|#.*#|.*\.(bak|swp|tmp|orig|lnk|wbk|crdownload)|.*Zone\.Identifier"
    r"|thumbs\.db|ehthumbs\.db|desktop\.ini|Icon\r?|_SUCCESS|_(common_)?metadata"
    r"|__MACOSX|__pycache__|\$RECYCLE\.BIN|System Volume Information|@eaDir|lost\+found",
    re.IGNORECASE,
)
_ABOUT_THE_CORPUS = re.compile(
    r"(\d*_*read[-_ ]?me|licen[cs]e)([-_.].*)?|copying|citation|changelog|makefile"
    r"|LOCNESSdescription\w*",
    re.IGNORECASE,
)


class Format(NamedTuple):
    stem: str
    """The path without the suffixes that tell the format."""
    kind: str
    """One of those above, or `other`."""
    compression: str | None


def format_of(name: str) -> Format:
    stem, suffix = _split(name)
    if suffix not in _KIND_OF_SUFFIX and ("cur/" in name or "new/" in name):
        message = _IN_A_MAILDIR.fullmatch(name)
        if message:  # Its name ends in a host's name and in flags, which change as it is read.
            return Format(message[1], "mail", None)
    if _LISTSERV_LOG.fullmatch(suffix):
        return Format(name, "mail", None)
    if suffix == "tgz":
        return Format(stem, "tar", "gzip")
    compression = _COMPRESSIONS.get(suffix)
    if compression:
        stem, suffix = _split(stem)
    return Format(stem, _KIND_OF_SUFFIX.get(suffix, "other") if suffix else "text", compression)


def _split(name: str) -> tuple[str, str]:
    match = _SUFFIX.search(name)
    return (name[: match.start()], match[1].lower()) if match else (name, "")


def size_limit(kind: str) -> int:
    return (
        MAX_TABLE_BYTES
        if kind in TABLES or kind in ("trees", "conllu", "mail", "m2")
        else MAX_DOCUMENT_BYTES
    )


def is_litter(name: str) -> bool:
    """Whether an operating system or an editor left this file or folder."""
    return _LITTER.fullmatch(name) is not None


def is_about_the_corpus(stem: str) -> bool:
    return _ABOUT_THE_CORPUS.fullmatch(stem.rpartition("/")[2]) is not None
