"""Documents that were made for reading: PDF, RTF, OpenDocument, web pages and EPUB."""

import posixpath
import re
from threading import Lock
from typing import Any
from urllib.parse import unquote
from zipfile import ZipFile

from bs4.dammit import EncodingDetector
from lxml import etree

from nld_dask.base.errors import NldError
from nld_dask.reading.cleaning import Kind, Removed, clean, clean_paragraphs
from nld_dask.reading.formats import MAX_DOCUMENT_BYTES
from nld_dask.reading.html import parse_html, shown_text
from nld_dask.reading.opening import ZIP_ERRORS, decode, open_package
from nld_dask.reading.readers.elements import paragraphs_of, parse_xml, tags, text_in
from nld_dask.reading.readers.text import read_prose
from nld_dask.reading.records import Content

_PDFIUM = Lock()
"""PDFium is not safe in threads, even for different files."""
_EDITORS_ROLES = {
    *("toc", "cover", "titlepage", "halftitlepage", "imprint", "colophon", "copyright-page"),
    *("footnote", "footnotes", "endnote", "endnotes", "noteref", "pagebreak", "epigraph"),
    "pagenum",
}
# A browser shows what follows these, as in pages that were joined. libxml2 drops it.
_END_OF_PAGE = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)


def read_pdf(data: bytes, kind: Kind | None) -> Content:
    import pypdfium2

    try:
        with _PDFIUM, pypdfium2.PdfDocument(data) as document:
            pages = [page.get_textpage().get_text_range() for page in document]
    except pypdfium2.PdfiumError:
        raise NldError("a damaged or password-protected PDF") from None
    if not (blank := [not page.strip() for page in pages]) or all(blank):
        raise NldError("a PDF with no text layer, such as a scan; recognise its text (OCR) first")
    # PDFium puts this character in place of a hyphen and the line end after it.
    content = read_prose("\f".join(pages).replace("\ufffe", "-\n"), kind)
    return content._replace(notices=["has pages with no text, which may be scans"] * any(blank))


def read_rtf(data: bytes, kind: Kind | None) -> Content:
    from striprtf.striprtf import rtf_to_text

    try:
        text = rtf_to_text(decode(data), errors="replace")
    except (LookupError, TypeError, ValueError):
        raise NldError("a damaged RTF file; save it again") from None
    # RTF spells an emoji as the two halves of a surrogate pair.
    return read_prose(text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore"), kind)


def read_odt(data: bytes, kind: Kind | None) -> Content:
    package, removed = open_package(data, MAX_DOCUMENT_BYTES), Removed()
    root = parse_xml(_member(package, "content.xml"))
    for rule, names in (("hidden", "tracked-changes annotation ruby-text"), ("notes", "note")):
        removed.count(rule, " ".join(map(text_in, root.iter(*tags(names)))))
        etree.strip_elements(root, *tags(f"{names} frame table-of-content"), with_tail=False)
    for element in root.iter(*tags("s tab line-break")):
        element.text = "\n" if element.tag.endswith("break") else " "
    text = clean("\n".join(paragraphs_of(root, "p h")), removed, kind)
    return Content(text, removed=removed.totals())


def read_html(data: bytes, kind: Kind | None) -> Content:
    if b'<meta name="generator" content="nld_dask' in data[:2000]:
        raise NldError("a page that nld wrote, which quotes other texts")
    removed = Removed()
    text = _page_text(data, removed, ["nav", "footer", "aside", "button"], _EDITORS_ROLES)
    return Content(clean(text, removed, kind), removed=removed.totals())


def read_epub(data: bytes, kind: Kind | None) -> Content:
    package, removed = open_package(data, MAX_DOCUMENT_BYTES), Removed()
    if {"META-INF/rights.xml", "META-INF/sinf.xml"} & set(package.namelist()):
        raise NldError("an EPUB that is locked against copying")
    container = parse_xml(_member(package, "META-INF/container.xml"))
    path = container.xpath("string(//*[local-name()='rootfile']/@full-path)")
    book = parse_xml(_member(package, path))
    places = {item.get("id"): unquote(item.get("href", "")) for item in book.iter("{*}item")}
    kind, paragraphs = kind or "book", []
    roles = _EDITORS_ROLES | {"pg-boilerplate"}
    omitted = ["nav", *(f"h{level}" for level in range(1, 7) if kind == "book")]
    for item in book.iter("{*}itemref"):
        if item.get("linear") != "no":
            name = posixpath.join(posixpath.dirname(path), places.get(item.get("idref"), ""))
            page = _member(package, posixpath.normpath(name))
            paragraphs += _page_text(page, removed, omitted, roles).split("\n\n")
    author = book.findtext(".//{*}creator", "")
    return Content(
        clean_paragraphs(paragraphs, removed, kind), {"label": author}, removed=removed.totals()
    )


def _page_text(data: bytes, removed: Removed, omitted: list[str], roles: set[str]) -> str:
    """A page's text without the elements that have one of these names or roles."""
    markup = decode(data, EncodingDetector.find_declared_encoding(data, is_html=True))
    root = parse_html(_END_OF_PAGE.sub("", markup))
    for element in list(root.iter()):
        if element.tag in omitted or not roles.isdisjoint(_roles(element)):
            removed.count("edition", shown_text(element))
            for inner in list(element.iter()):
                inner.clear(keep_tail=inner is element)
    return shown_text(root)


def _roles(element: Any) -> list[str]:
    names = " ".join(element.get(name, "") for name in ("epub:type", "role", "class"))
    return names.replace("doc-", "").split()


def _member(package: ZipFile, name: str) -> bytes:
    try:
        return package.read(name)
    except (KeyError, *ZIP_ERRORS):
        raise NldError(f"damaged, as its part {name!r} cannot be read; save it again") from None
