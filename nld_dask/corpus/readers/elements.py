"""XML as lxml's elements."""

from typing import Any

from lxml import etree

from nld_dask.errors import NldError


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
