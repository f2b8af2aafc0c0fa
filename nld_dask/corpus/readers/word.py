"""Word files."""

from lxml import etree

from nld_dask.corpus.cleaning import clean
from nld_dask.corpus.formats import MAX_DOCUMENT_BYTES
from nld_dask.corpus.readers.elements import name_of, parse_xml
from nld_dask.corpus.readers.office import open_package
from nld_dask.corpus.records import Content
from nld_dask.corpus.storage import ZIP_ERRORS
from nld_dask.errors import NldError

_NOTICES = (
    (
        ("{*}ins", "{*}del", "{*}moveFrom", "{*}moveTo"),
        "has tracked changes, read as if accepted; reject any that are not the writer's",
    ),
    (
        ("{*}txbxContent", "{*}footnoteReference", "{*}endnoteReference"),
        "has text boxes or notes, which are not read",
    ),
)
_OMITTED = frozenset({"del", "moveFrom", "pPr", "drawing", "pict", "AlternateContent"})
_CHARACTERS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def read(data: bytes) -> Content:
    """The text as it would be with all changes accepted."""
    package = open_package(data, MAX_DOCUMENT_BYTES)
    parts = [name for name in package.namelist() if name.startswith("word/document")]
    if not parts:
        raise NldError("not a Word document; save it again as .docx or as text")
    try:
        xml = package.read(min(parts))
    except ZIP_ERRORS:
        raise NldError("a damaged Word document; save it again") from None
    root = parse_xml(xml)
    pieces = []
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        name = name_of(element)
        if event == "end":
            # Deleting the mark at the end of a paragraph joins it to the next.
            if name == "p" and element.find("{*}pPr/{*}rPr/{*}del") is None:
                pieces.append("\n")
        elif name in _OMITTED or element.find("{*}rPr/{*}vanish") is not None:
            walk.skip_subtree()
        else:
            pieces.append((element.text or "") if name == "t" else _CHARACTERS.get(name, ""))
    notices = [message for tags, message in _NOTICES if next(root.iter(*tags), None) is not None]
    # Text pasted into a word processor keeps its hard wraps, so a paragraph counts as a line.
    return Content(clean("".join(pieces)), notices=notices)
