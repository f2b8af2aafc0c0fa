"""Documents in XML: the FCE scripts, and TEI texts by way of their own reader."""

import re
from typing import Any

from lxml import etree

from nld_dask.base.errors import NldError
from nld_dask.reading.cleaning import Kind, Removed, clean_paragraphs
from nld_dask.reading.readers.corrections import fce_corrected
from nld_dask.reading.readers.elements import name_of, paragraphs_of, parse_xml
from nld_dask.reading.readers.tei import read_tei, read_tei_corpus
from nld_dask.reading.records import KEPT, Content


def read_xml(data: bytes, kind: Kind | None) -> Content:
    root = parse_xml(data)
    if name_of(root) == "learner":
        return _fce(root)
    if name_of(root) in ("TEI", "TEI.2"):
        return read_tei(root, kind)
    if name_of(root) in ("teiCorpus", "teiCorpus.2"):
        return read_tei_corpus(root, kind)
    raise NldError(f"XML that is neither TEI nor an FCE script: its root is <{name_of(root)}>")


def _fce(root: Any) -> Content:
    """Both answers as the learner wrote them: `<c>` holds a correction."""
    fields = {
        "label": root.findtext(".//personnel/language", ""),
        "level": re.sub(r"\.0+\Z", "", root.findtext(".//candidate/score", "")),
        f"{KEPT}age": root.findtext(".//personnel/age", ""),
    }
    corrected, removed = clean_paragraphs(_answers(fce_corrected(root)), Removed()), Removed()
    etree.strip_elements(root, "c", with_tail=False)
    text = clean_paragraphs(_answers(root), removed)
    return Content(text, fields, removed=removed.totals(), corrected=corrected)


def _answers(root: Any) -> list[str]:
    answers = list(root.iter("coded_answer"))
    return [" ".join(text.split()) for answer in answers for text in paragraphs_of(answer, "p")]
