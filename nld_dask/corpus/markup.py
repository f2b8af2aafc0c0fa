"""The paragraphs of Word files, TEI and the FCE scripts."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from lxml import etree

from nld_dask.corpus.formats import MAX_DOCUMENT_BYTES
from nld_dask.corpus.storage import ZIP_ERRORS, open_package
from nld_dask.errors import NldError

_BREAK = "\0"  # XML cannot hold this character.

_WORD_NOTICES = (
    (
        ("{*}ins", "{*}del", "{*}moveFrom", "{*}moveTo"),
        "has tracked changes, read as if accepted; reject any that are not the writer's",
    ),
    (
        ("{*}txbxContent", "{*}footnoteReference", "{*}endnoteReference"),
        "has text boxes or notes, which are not read",
    ),
)
_WORD_OMITTED = frozenset({"del", "moveFrom", "pPr", "drawing", "pict", "AlternateContent"})
_WORD_CHARACTERS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}

_TEI_BLOCKS = frozenset({"p", "ab", "lg", "sp", "u", "item", "div", "salute", "signed", "cell"})
_TEI_SPACES = frozenset({"l", "lb", "pb", "cb", "s", "w"})
_TEI_OMITTED = frozenset(
    {"teiHeader", "front", "back", "head", "note", "fw", "del", "figure", "speaker", "epigraph"}
    | {"byline", "docAuthor", "trailer", "gap", "rdg", "desc"}
)
_TEI_EDITORIAL = frozenset({"corr", "reg", "expan"})


class Marked(NamedTuple):
    paragraphs: list[str]
    fields: dict[str, str]
    """What the file itself says about its document."""
    notices: list[str]


def read_xml(data: bytes) -> Marked:
    root = _parse(data)
    if _name(root) == "learner":
        return _fce(root)
    if _name(root) in ("TEI", "TEI.2"):
        return _tei(root)
    raise NldError(
        f"XML that is neither one TEI text nor an FCE script: its root is <{_name(root)}>"
    )


def read_docx(data: bytes) -> Marked:
    """The text as it would be with all changes accepted."""
    package = open_package(data, MAX_DOCUMENT_BYTES)
    parts = [name for name in package.namelist() if name.startswith("word/document")]
    if not parts:
        raise NldError("not a Word document; save it again as .docx or as text")
    try:
        xml = package.read(min(parts))
    except ZIP_ERRORS:
        raise NldError("a damaged Word document; save it again") from None
    root = _parse(xml)
    pieces = []
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        name = _name(element)
        if event == "end":
            # Deleting the mark at the end of a paragraph joins it to the next.
            if name == "p" and element.find("{*}pPr/{*}rPr/{*}del") is None:
                pieces.append("\n")
        elif name in _WORD_OMITTED or element.find("{*}rPr/{*}vanish") is not None:
            walk.skip_subtree()
        else:
            pieces.append((element.text or "") if name == "t" else _WORD_CHARACTERS.get(name, ""))
    notices = [
        message for tags, message in _WORD_NOTICES if next(root.iter(*tags), None) is not None
    ]
    return Marked("".join(pieces).split("\n"), {}, notices)


def _parse(data: bytes) -> Any:
    """Nothing outside the file is read, and libxml2 refuses nesting deeper than 256."""
    parser = etree.XMLParser(
        resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        return etree.fromstring(data.lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        raise NldError(f"not well-formed XML: {' '.join(error.msg.split())}") from None


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _paragraphs(top: Any, blocks: Collection[str], omitted: Collection[str]) -> list[str]:
    pieces = []
    walk = etree.iterwalk(top, events=("start", "end"))
    for event, element in walk:
        name = _name(element)
        if name in blocks:
            pieces.append(_BREAK)
        if event == "end":
            pieces.append(element.tail or "")
        elif name in omitted or (name in _TEI_EDITORIAL and _name(element.getparent()) == "choice"):
            walk.skip_subtree()
        elif element.get("break") == "no":
            pieces[-1] = pieces[-1].rstrip().removesuffix("-")
            element.tail = (element.tail or "").lstrip()
        else:
            pieces.append(" " * (name in _TEI_SPACES) + (element.text or ""))
    return "".join(pieces).split(_BREAK)


def _fce(root: Any) -> Marked:
    """Both answers as the learner wrote them: `<c>` holds a correction."""
    paragraphs = [
        paragraph
        for answer in root.iter("coded_answer")
        for paragraph in _paragraphs(answer, {"p"}, {"c"})
    ]
    fields = {
        "label": root.findtext(".//personnel/language", ""),
        "level": re.sub(r"\.0+\Z", "", root.findtext(".//candidate/score", "")),
    }
    return Marked(paragraphs, fields, [])


def _tei(root: Any) -> Marked:
    """The body as the author wrote it, without the editor's notes and corrections."""
    fields = {}
    author = root.find("{*}teiHeader//{*}titleStmt/{*}author")
    if author is not None:
        fields["label"] = " ".join(author.itertext())
    return Marked(_paragraphs(root, _TEI_BLOCKS, _TEI_OMITTED), fields, [])
