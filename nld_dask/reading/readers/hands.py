"""A manuscript in TEI as its main hand left it, without what other hands added or struck out."""

from collections import Counter
from typing import Any

from lxml import etree

from nld_dask.reading.cleaning import Removed
from nld_dask.reading.readers.elements import name_of, text_in

_XML_ID = "{http://www.w3.org/XML/1998/namespace}id"


def other_hands(root: Any) -> tuple[set[str], set[str]]:
    """The hands that are not the writer's, and those of them that the header calls minor.

    The writer's is the hand that the header calls major or the author's, or that wrote most.
    """
    notes = {f"#{note.get(_XML_ID)}": note for note in root.iter("{*}handNote")}
    minor = {hand for hand, note in notes.items() if note.get("scope") == "minor"}
    main = {hand for hand, note in notes.items() if note.get("scope") in ("major", "sole")}
    main |= {hand for hand, note in notes.items() if note.get("scribe") == "author"}
    sizes = Counter[str]()
    for element in root.iterfind(".//*[@hand]"):
        sizes[element.get("hand")] += len(text_in(element)) * (name_of(element) != "del")
    whole = sum(len(text_in(text)) for text in root.iterchildren("{*}text")) if sizes else 0
    main = main or {hand for hand, size in sizes.items() if 2 * size > whole}
    return (sizes.keys() | minor) - main, minor - main


def keep_writers_text(top: Any, others: set[str], minor: set[str], removed: Removed) -> None:
    """Undo the other hands' deletions, and take out their words and the writer's deleted spans."""
    if not others and top.find(".//{*}delSpan") is None:
        return
    ids = {f"#{element.get(_XML_ID)}": element for element in top.iter() if element.get(_XML_ID)}
    ends: set[Any] = set()  # Nothing is kept until all of these have closed.
    is_shifted = False
    for event, element in etree.iterwalk(top, events=("start", "end")):
        name, is_others = name_of(element), element.get("hand") in others
        if event == "end":
            ends.discard(element)
        elif name == "handShift":
            is_shifted = element.get("new") in minor
        elif name == "del" and is_others:
            element.tag = "seg"
        elif is_others != (name == "delSpan"):
            ends.add(ids.get(element.get("spanTo"), element))
        place = "text" if event == "start" else "tail"
        if (ends or is_shifted) and (text := getattr(element, place)):
            removed.count("hidden", text)
            setattr(element, place, " " * (text != text.strip()))
