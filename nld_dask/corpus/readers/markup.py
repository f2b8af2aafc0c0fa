"""XML files: TEI texts and the FCE scripts."""

import re
from typing import Any

from lxml import etree

from nld_dask.corpus.cleaning import clean_paragraphs
from nld_dask.corpus.readers.elements import name_of, parse_xml
from nld_dask.corpus.records import Content
from nld_dask.errors import NldError

# Unicode keeps these two out of texts, for a program's own use.
_BREAK, _JOIN = "\ufdd0", "\ufdd1"

_TEI_BLOCKS = "p ab lg sp u item div salute signed cell"
_TEI_SPACES = "l lb pb cb s w"
_TEI_OMITTED = (
    "teiHeader front back head note fw del figure speaker epigraph byline docAuthor trailer gap "
    "rdg desc"
)
_TEI_EDITORIAL = "corr reg expan"


def read(data: bytes) -> Content:
    root = parse_xml(data)
    if name_of(root) == "learner":
        return _fce(root)
    if name_of(root) in ("TEI", "TEI.2"):
        return _tei(root)
    raise NldError(
        f"XML that is neither one TEI text nor an FCE script: its root is <{name_of(root)}>"
    )


def _fce(root: Any) -> Content:
    """Both answers as the learner wrote them: `<c>` holds a correction."""
    fields = {
        "label": root.findtext(".//personnel/language", ""),
        "level": re.sub(r"\.0+\Z", "", root.findtext(".//candidate/score", "")),
    }
    text = _BREAK.join(_text(answer, "p", "c") for answer in list(root.iter("coded_answer")))
    return Content(clean_paragraphs(text.split(_BREAK)), fields)


def _tei(root: Any) -> Content:
    """The body as the author wrote it, without the editor's notes and corrections."""
    author = root.find("{*}teiHeader//{*}titleStmt/{*}author")
    fields = {} if author is None else {"label": " ".join(author.itertext())}
    for choice in list(root.iter("{*}choice")):
        for editorial in list(choice.iterchildren(*_tags(_TEI_EDITORIAL))):
            editorial.clear(keep_tail=True)
    for element in root.iter(*_tags(_TEI_SPACES)):
        element.text = " " + (element.text or "")
    for element in root.iterfind(".//*[@break='no']"):
        element.text = _JOIN
    *broken, last = _text(root, _TEI_BLOCKS, _TEI_OMITTED).split(_JOIN)
    text = "".join(part.strip().removesuffix("-") for part in broken) + last.lstrip()
    return Content(clean_paragraphs(text.split(_BREAK)), fields)


def _text(top: Any, blocks: str, omitted: str) -> str:
    """An element's text, with a break on each side of every block."""
    etree.strip_elements(top, *_tags(omitted), with_tail=False)
    for block in top.iter(*_tags(blocks)):
        block.text, block.tail = _BREAK + (block.text or ""), _BREAK + (block.tail or "")
    return str(etree.tostring(top, method="text", encoding="unicode", with_tail=False))


def _tags(names: str) -> list[str]:
    return [f"{{*}}{name}" for name in names.split()]
