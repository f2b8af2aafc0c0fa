"""What the readers of XML share."""

from typing import Any

from lxml import etree

from nld_dask.base.errors import NldError

# Unicode keeps these two out of texts, for a program's own use.
_BREAK, JOIN = "\ufdd0", "\ufdd1"


def parse_xml(data: bytes) -> Any:
    """Nothing outside the file is read, and libxml2 refuses nesting deeper than 256."""
    parser = etree.XMLParser(
        resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        return etree.fromstring(data.lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        raise NldError(f"not well-formed XML: {' '.join(error.msg.split())}") from None


def name_of(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def tags(names: str) -> list[str]:
    """Some names in any namespace."""
    return [f"{{*}}{name}" for name in names.split()]


def text_in(element: Any) -> str:
    return str(etree.tostring(element, method="text", encoding="unicode", with_tail=False))


def paragraphs_of(top: Any, names: str) -> list[str]:
    """An element's text, cut on each side of every element with one of the names."""
    for paragraph in top.iter(*tags(names)):
        paragraph.text = _BREAK + (paragraph.text or "")
        paragraph.tail = _BREAK + (paragraph.tail or "")
    return [text for text in text_in(top).split(_BREAK) if text.strip()]
