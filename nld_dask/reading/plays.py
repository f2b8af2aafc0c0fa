"""The acts, scenes and speeches of a TEI play, as runs of its file's characters.

A part that is not chosen is overwritten with spaces, so that the rest keeps its offsets.
"""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from nld_dask.reading.typography import value_key

ACT, SCENE, SPEAKER = "act", "scene", "speaker"

_HIDDEN = re.compile(r"<!--.*?-->|<!\[CDATA\[.*?\]\]>", re.DOTALL)
_TAG = re.compile(r"<(/?)(?:\w+:)?(sp|div[1-7]?)(?=[\s/>])([^<>]*)>")
_ATTRIBUTE = re.compile(r"""([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_CAST = re.compile(
    r"<(?:person|personGrp|role)(\s[^<>]*)>\s*(?:<(?:persName|name)\b[^<>]*>)?([^<>]*)"
)
_HEADING = re.compile(r"\s*<(?:\w+:)?speaker\b[^<>]*>(.*?)</(?:\w+:)?speaker>", re.DOTALL)
_MARKUP_OR_WORDS = re.compile(rf"({_HIDDEN.pattern}|<[^<>]*>)|[^<]+", re.DOTALL)
_OUTSIDE_ACTS = ("prologue", "epilogue", "induction", "chorus")


class Division(NamedTuple):
    kind: str
    name: str
    """As in `2` for an act, `2.1` for a scene, and the name in the cast for a speaker."""
    keys: frozenset[str]
    """All by which a user may choose it."""
    start: int
    stop: int


def divisions(xml: str) -> list[Division]:
    """The acts, scenes and speeches of well-formed XML, in order of their starts."""
    xml = _HIDDEN.sub(lambda hidden: " " * len(hidden[0]), xml)
    cast = {_attributes(tag).get("xml:id"): _plain(name) for tag, name in _CAST.findall(xml)}
    found, numbers = [], Counter[str]()
    opened: list[Division | None] = []
    for tag in _TAG.finditer(xml):
        is_end, name, attributes = tag.groups()
        if is_end:
            if opened and (division := opened.pop()):
                found.append(division._replace(stop=tag.end()))
        elif not attributes.endswith("/"):
            act = next((outer.name for outer in opened if outer and outer.kind == ACT), None)
            opened.append(_speech(tag, cast) if name == "sp" else _part(tag, act, numbers))
    return sorted(found, key=lambda division: division.start)


def _attributes(text: str) -> dict[str, str]:
    return {name: _plain(double or single) for name, double, single in _ATTRIBUTE.findall(text)}


def _plain(markup: str) -> str:
    return " ".join(html.unescape(re.sub("<[^<>]*>", "", markup)).split())


def _division(kind: str, names: Iterable[str], tag: re.Match[str]) -> Division:
    names = list(filter(None, names)) or ["?"]
    return Division(kind, names[0], frozenset(map(value_key, names)), tag.start(), tag.end())


def _speech(tag: re.Match[str], cast: Mapping[str | None, str]) -> Division:
    ids = [who.removeprefix("#") for who in _attributes(tag[3]).get("who", "").split()]
    heading = _HEADING.match(tag.string, tag.end())
    names = [cast.get(who) or who for who in ids]
    written = _plain(heading[1]).rstrip(".:") if heading else ""
    return _division(SPEAKER, [" and ".join(names), written, *names, *ids], tag)


def _part(tag: re.Match[str], act: str | None, numbers: Counter[str]) -> Division | None:
    """An act or a scene. One with no `n` is numbered by its place."""
    attributes = _attributes(tag[3])
    kind = attributes.get("type", "").lower()
    if kind in _OUTSIDE_ACTS:
        return (
            _division(SCENE, [f"{act}.{kind}", kind], tag) if act else _division(ACT, [kind], tag)
        )
    if kind not in (ACT, SCENE):
        return None
    numbers[series := f"{kind} {act}"] += 1
    name = attributes.get("n") or str(numbers[series])
    is_full = kind == ACT or act is None or name.startswith(f"{act}.")
    return _division(kind, [name if is_full else f"{act}.{name}"], tag)


def speeches(found: Sequence[Division]) -> Iterator[dict[str, Division]]:
    """Each speech, with the act and scene that it lies in. A prologue is a scene as well."""
    latest: dict[str, Division] = {}
    for division in found:
        latest[division.kind] = division
        if division.kind == SPEAKER:
            around = {kind: outer for kind, outer in latest.items() if outer.stop >= division.stop}
            yield ({SCENE: around[ACT]} if ACT in around else {}) | around


def chosen_parts(
    xml: str, wanted: Mapping[str, Sequence[str]], divide: str | None
) -> dict[str, str] | None:
    """The XML with the wanted speeches alone; once for each division, if a kind is named.

    None if it has no speeches. `wanted` has the names to keep for any kinds of division.
    """
    if not (every := list(speeches(divisions(xml)))):
        return None
    keys = {kind: set(map(value_key, names)) for kind, names in wanted.items() if names}
    parts = defaultdict(list)
    for speech in every:
        if all(kind in speech and speech[kind].keys & names for kind, names in keys.items()):
            name = "" if divide is None else speech[divide].name if divide in speech else "?"
            parts[name].append(speech[SPEAKER])
    spoken = [speech[SPEAKER] for speech in every]
    return {name: _only(xml, set(kept), spoken) for name, kept in parts.items()}


def _only(xml: str, kept: set[Division], spoken: Sequence[Division]) -> str:
    """The XML with only the kept speeches' words. Tags between speeches stay, since they nest."""
    done = max(xml.find("</teiHeader>", 0, spoken[0].start), 0)
    parts = [xml[:done]]
    for speech in spoken:
        if speech.start >= done:  # A speech inside another goes with that one.
            markup = xml[speech.start : speech.stop]
            parts.append(_without_words(xml[done : speech.start]))
            parts.append(markup if speech in kept else " " * len(markup))
            done = speech.stop
    return "".join([*parts, _without_words(xml[done:])])


def _without_words(xml: str) -> str:
    return _MARKUP_OR_WORDS.sub(lambda match: match[1] or " " * len(match[0]), xml)
