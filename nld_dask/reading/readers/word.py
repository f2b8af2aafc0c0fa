"""Word files: the text as it would be printed, with all changes accepted."""

from typing import Any

from lxml import etree

from nld_dask.base.errors import NldError
from nld_dask.reading.cleaning import Kind, Removed, clean
from nld_dask.reading.formats import MAX_DOCUMENT_BYTES
from nld_dask.reading.opening import ZIP_ERRORS, open_package
from nld_dask.reading.readers.elements import name_of, parse_xml
from nld_dask.reading.records import Content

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
_OMITTED = frozenset({"moveFrom", "pPr", "drawing", "pict", "rt", "AlternateContent"})
_CHARACTERS = {
    "tab": " ",
    "ptab": " ",
    "br": "\n",
    "cr": "\n",
    "noBreakHyphen": "-",
    "softHyphen": "\u00ad",
}
_RAISED_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_STYLES = "word/styles.xml"
_LONGEST_CHAIN = 32


def read_word(data: bytes, kind: Kind | None) -> Content:
    package = open_package(data, MAX_DOCUMENT_BYTES)
    parts = [name for name in package.namelist() if name.startswith("word/document")]
    if not parts:
        raise NldError("not a Word document; save it again as .docx or as text")
    try:
        xml = package.read(min(parts))
        styles = package.read(_STYLES) if _STYLES in package.namelist() else b""
    except ZIP_ERRORS:
        raise NldError("a damaged Word document; save it again") from None
    root, removed = parse_xml(xml), Removed()
    hiding = _hiding_styles(parse_xml(styles)) if b"vanish" in styles else set()
    notices = [message for tags, message in _NOTICES if next(root.iter(*tags), None) is not None]
    # Text pasted into a word processor keeps its hard wraps, so a paragraph counts as a line.
    text = clean(_printed(root, hiding, removed), removed, kind)
    return Content(text, notices=notices, removed=removed.totals())


def _printed(root: Any, hiding: set[str], removed: Removed) -> str:
    pieces = []
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        name = name_of(element)
        if event == "end":
            # Deleting or hiding the mark at the end of a paragraph joins it to the next.
            if name == "p" and not _lacks_its_mark(element):
                pieces.append("\n")
        elif name in _OMITTED:
            walk.skip_subtree()
        elif _is_unseen(element, name, hiding):
            removed.count("hidden", "".join(element.itertext("{*}t", "{*}delText")))
            walk.skip_subtree()
        elif name == "t":
            text = element.text or ""
            position = _value(element.getparent().find("{*}rPr/{*}vertAlign"))
            pieces.append(text.translate(_RAISED_DIGITS) if position == "superscript" else text)
        else:
            pieces.append(_CHARACTERS.get(name, ""))
    return "".join(pieces)


def _value(element: Any, attribute: str = "val") -> str | None:
    values = () if element is None else element.items()
    return next((value for key, value in values if key.rpartition("}")[2] == attribute), None)


def _switch(element: Any) -> bool | None:
    """An on/off property, or None if it is not set. With no value it is on (ECMA-376, ST_OnOff)."""
    if element is None:
        return None
    return (_value(element) or "on").strip().lower() not in ("0", "false", "off")


def _lacks_its_mark(paragraph: Any) -> bool:
    is_deleted = paragraph.find("{*}pPr/{*}rPr/{*}del") is not None
    return is_deleted or bool(_switch(paragraph.find("{*}pPr/{*}rPr/{*}vanish")))


def _is_unseen(element: Any, name: str, hiding: set[str]) -> bool:
    if name == "sdt":  # A form's field that still shows its prompt.
        return bool(_switch(element.find("{*}sdtPr/{*}showingPlcHdr")))
    if name != "r":
        return name == "del"
    is_hidden = _switch(element.find("{*}rPr/{*}vanish"))
    if is_hidden is not None or not hiding:
        return bool(is_hidden)
    paragraph = next(element.iterancestors("{*}p"), element)
    styles = element.find("{*}rPr/{*}rStyle"), paragraph.find("{*}pPr/{*}pStyle")
    # In styles the property toggles, so two that hide cancel out.
    return sum(_value(style) in hiding for style in styles) == 1


def _hiding_styles(root: Any) -> set[str]:
    """The styles that hide text, by themselves or through those on which they are based."""
    styles = {_value(style, "styleId") or "": style for style in root.iter("{*}style")}

    def hides(name: str | None) -> bool:
        for _ in range(_LONGEST_CHAIN):
            if name is None or name not in styles:
                break
            if (is_hidden := _switch(styles[name].find("{*}rPr/{*}vanish"))) is not None:
                return is_hidden
            name = _value(styles[name].find("{*}basedOn"))
        return False

    return set(filter(hides, styles))
