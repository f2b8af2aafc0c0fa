"""The text that a browser would show of some HTML."""

import re
from typing import Any

from lxml import etree

from nld_dask.base.errors import NldError
from nld_dask.reading.typography import visible

_BLOCKS = "p div li dt dd tr h1 h2 h3 h4 h5 h6 hr blockquote pre section article figcaption"
_NEVER_SHOWN = ("head", "title", "style", "script", "template", "rt")
_SPACE = re.compile(r"\s+")
# lxml reads these, as from `&#1;`, but will not write them back.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# An iPhone may put the whole text in a block that is named after the signature.
_SIGNATURE_BLOCK = re.compile("(?<!applemail)signature(?!.?prefix)")


def parse_html(markup: str) -> Any:
    """The tree without what is never shown, with line ends only where a browser has them."""
    markup = visible(markup).replace("\f", " ").replace("\v", " ")
    # Tags that are never closed nest. libxml2 stops at a depth of 256, or 2,048 in a huge tree.
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    root = etree.HTML(markup.encode(), parser)
    if any("Excessive depth" in error.message for error in parser.error_log):
        raise NldError("HTML whose tags are nested too deeply; save it as plain text")
    if root is None:
        return etree.Element("html")
    etree.strip_elements(root, *_NEVER_SHOWN, with_tail=False)
    preformatted = {inner for block in root.iter("pre") for inner in block.iter()}
    for element in list(root.iter()):
        if "display:none" in _style(element) or element.get("hidden") is not None:
            element.clear(keep_tail=True)
        text, tail = _writable(element.text), _writable(element.tail)
        text = text if element in preformatted else _SPACE.sub(" ", text)
        tail = tail if element.getparent() in preformatted else _SPACE.sub(" ", tail)
        edge = "\n" if element.tag in _BLOCKS.split() else " " * (element.tag in ("td", "th"))
        element.text, element.tail = edge + text, ("\n" if element.tag == "br" else edge) + tail
    return root


def _writable(text: str | None) -> str:
    return _NOT_XML.sub(lambda sign: " " * sign[0].isspace(), text or "")


def shown_text(root: Any) -> str:
    return re.sub(r"\n +", "\n", "".join(root.itertext()))


def mail_as_plain(markup: str) -> str:
    """The text as a mail program would write it, with `>` before each quotation."""
    root = parse_html(markup)
    for element in list(root.iter()):
        names = f"{element.get('class')} {element.get('id')}".lower()
        # Gmail indents the sender's text with a quotation that has no border.
        is_quoted = element.tag == "blockquote" and "40px;border:none" not in _style(element)
        if is_quoted or "yahoo_quoted" in names:
            element.text = f"\n> {' '.join(shown_text(element).split())}"
            del element[:]
        elif _SIGNATURE_BLOCK.search(names) and shown_text(element).strip():
            element.text = f"\n-- \n{element.text}"
    return shown_text(root)


def _style(element: Any) -> str:
    return str(element.get("style", "")).replace(" ", "").lower()
