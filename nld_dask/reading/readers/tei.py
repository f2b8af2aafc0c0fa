"""TEI: the body of a text as its author wrote it, whether the edition is plain or tokenised."""

import re
from copy import deepcopy
from typing import Any

from lxml import etree

from nld_dask.reading.cleaning import Kind, Removed, clean_paragraphs
from nld_dask.reading.readers.elements import JOIN, name_of, paragraphs_of, tags, text_in
from nld_dask.reading.readers.hands import keep_writers_text, other_hands
from nld_dask.reading.readers.seams import CONTINUED, LINE_END, TAG, whole_words
from nld_dask.reading.records import Content, Part

_PARAGRAPHS = "p ab lg sp u item div salute signed cell opener closer addrLine"
_OMITTED = {
    "edition": "front back figure epigraph byline docAuthor trailer argument gap desc figDesc "
    "facsimile standOff dateline listBibl index metamark formula spanGrp interpGrp witDetail "
    "wit am stamp",
    "stage": "stage speaker castList set",
    "headings": "head",
    "notes": "note",
    "pages": "fw",
    "hidden": "del",
}
"""The elements that each kind of clean-up removes."""
_EDITORIAL = "corr reg expan rdg rdgGrp"
_EDITORS_TYPES = re.compile(
    "(?:foot|end)?notes|contents|toc|index|titlepage|envelope|postmark|docket|catch", re.IGNORECASE
)
_WITHIN_A_WORD = re.compile("hyphen|shy|inword|worddiv", re.IGNORECASE)
_NOTE_MARKER = re.compile(r"\W*(?:\d{1,3}|[a-z])?\W*")
_NO_WORD = re.compile(r"[\W\d]*+(?:[a-z]\W*)?")
_AFTER_A_LOST_SPACE = re.compile(r"(?:a|at|in|is|or|[a-z]{4,}|\d+)\b")
_SPEECH_MARK = re.compile("[\"'“”‘’„«»—–]")
_EMPTY_BRACKETS = re.compile(r"\(\s*\)|\[\s*\]")
_JOINED = re.compile(rf"(?<!\s)\s*+{JOIN}[\s{JOIN}]*")
_PHRASES = "persName placeName orgName roleName date term choice add unclear"


def read_tei_corpus(root: Any, kind: Kind | None) -> Content:
    """A text for each `TEI` element. One with no author has that of the nearest corpus."""
    parts = []
    for number, text in enumerate(list(root.iter(*tags("TEI TEI.2"))), 1):
        author = next(filter(None, map(_author, [text, *text.iterancestors()])), "")
        content = read_tei(text, kind)._replace(fields={"label": author})
        parts.append(Part(str(number), text.sourceline, content))
    return Content("", parts=parts)


def read_tei(top: Any, kind: Kind | None) -> Content:
    """The author's words in a `TEI` element, which loses the editor's in the process."""
    fields, removed, hands = {"label": _author(top)}, Removed(), other_hands(top)
    etree.strip_elements(top, "{*}teiHeader", with_tail=False)
    keep_writers_text(top, *hands, removed)
    for choice in list(top.iter(*tags("choice app rdgGrp subst"))):
        _choose(choice)
    _keep_marginal_notes(top)
    for original in top.iter(*tags("orig sic abbr choice")):  # Some pairs lack their `choice`.
        following = next(original.itersiblings(), original)
        is_second = name_of(following) in _EDITORIAL.split() and not original.tail
        if is_second and any(map(str.isalpha, text_in(following))):
            following.clear(keep_tail=True)
    for element in list(top.iter(*tags("div div1 div2 ab seg label add"))):
        if _is_the_editors(element):
            removed.count("edition", text_in(element))
            element.clear(keep_tail=True)
    for element in top.iter(*tags("stage speaker space gap")):
        if name_of(element) != "gap" or element.get("unit", "").startswith(("word", "line")):
            element.tail = " " + (element.tail or "")
    for rule, names in _OMITTED.items():
        for element in list(top.iter(*tags(names))):
            if next(element.iterancestors(*tags(names)), None) is None:
                removed.count(rule, text_in(element))
        etree.strip_elements(top, *tags(names), with_tail=False)
    for element in list(top.iter(*tags("ref hi"))):
        if _is_note_marker(element):
            removed.count("notes", text_in(element))
            element.clear(keep_tail=True)
    _mark_phrases(top)
    for element in top.iter(*tags("l s")):
        element.text = " " + (element.text or "")
    for element in top.iter(*tags("lb pb cb")):
        element.text = CONTINUED if _is_within_a_word(element) else LINE_END
    for hyphen in top.iterfind(".//{*}pc[@force='weak']"):
        hyphen.tag, hyphen.text = "seg", CONTINUED
    _mark_speech(top)
    is_tokenised = _space_tokens(top)
    paragraphs = [
        _EMPTY_BRACKETS.sub("", whole_words(text)) for text in paragraphs_of(top, _PARAGRAPHS)
    ]
    if is_tokenised:
        paragraphs = [_as_printed(text) for text in paragraphs]
    return Content(
        clean_paragraphs(paragraphs, removed, kind or "book"), fields, removed=removed.totals()
    )


def _mark_phrases(top: Any) -> None:
    """Mark the tags beside which transcribers lose a space, or add one."""
    for addition in top.iter("{*}add"):  # A caret, or the end of a word that did not fit its line.
        text = re.sub("[˄‸^]", "", addition.text or "")
        addition.text = CONTINUED * bool(re.match("-[a-z]", text)) + text
    for name in top.iter(*tags("persName placeName")):
        after = name.xpath("string(following::text()[1])")
        name.tail = " " * bool(_AFTER_A_LOST_SPACE.match(after)) + (name.tail or "")
    for phrase in top.iter(*tags(_PHRASES)):
        if next(phrase.iterancestors("{*}w"), None) is None:
            phrase.text, phrase.tail = TAG + (phrase.text or ""), TAG + (phrase.tail or "")
    for raised in top.iter("{*}hi"):  # As in `Dr` with a raised `r`, but not `Mc`.
        is_title = "sup" in raised.get("rend", "") and raised.text != "c"
        if is_title and (raised.tail or "")[:1].isupper():
            raised.tail = f" {raised.tail}"


def _choose(choice: Any) -> None:
    """Keep one of some alternatives: the author's or the edition's own, or else the first."""
    options = [
        option for option in choice if name_of(option) not in ("note", "wit", "witDetail", "del")
    ]
    if not (choice.text or "").strip():  # This white space only lays out the file.
        choice.text = None
    for option in choice:
        option.tail = option.tail if (option.tail or "").strip() else None
    options.sort(
        key=lambda option: name_of(option) in _EDITORIAL.split() and option.find("{*}lem") is None
    )
    for other in options[1:] if name_of(choice) != "subst" else ():
        other.clear(keep_tail=True)


def _is_in_margin(element: Any) -> bool:
    return bool(element.get("place", "").startswith(("margin", "inspace")))


def _keep_marginal_notes(top: Any) -> None:
    """A note in a margin that is not said to be an editor's becomes a last paragraph."""
    # Clearing a note leaves any note within it with no parent.
    for note, parent in [(note, note.getparent()) for note in top.iter("{*}note")]:
        is_marginal = any(map(_is_in_margin, (note, parent, *note[:1])))
        if is_marginal and not (note.get("resp") or note.get("type", "").startswith("edit")):
            paragraph = deepcopy(note)
            paragraph.tag, paragraph.tail = "p", None
            top.append(paragraph)
            note.clear(keep_tail=True)


def _is_the_editors(element: Any) -> bool:
    """Whether an element has such a type, or is a paragraph's number or an archive's."""
    is_apart = name_of(element) in ("label", "ab") or _is_in_margin(element)
    if is_apart and _NO_WORD.fullmatch(text_in(element)):
        return True
    return _EDITORS_TYPES.fullmatch(element.get("type", "")) is not None


def _is_within_a_word(milestone: Any) -> bool:
    """Whether the file says that a line or a page ends inside a word."""
    if milestone.get("break"):
        return bool(milestone.get("break") == "no")
    is_hyphenated = _WITHIN_A_WORD.search(milestone.get("rend", "") + milestone.get("type", ""))
    return bool(is_hyphenated) or name_of(milestone.getparent()) == "w"


def _mark_speech(top: Any) -> None:
    """Many editions have an element in place of the quotation marks."""
    for speech in top.iter(*tags("said q")):
        text, after = (
            text_in(speech).replace(TAG, "").replace(LINE_END, " "),
            (speech.tail or "").lstrip(),
        )
        words = text.strip()
        is_marked = _SPEECH_MARK.search(words[:1] + words[-1:] + after[:1].strip("—–"))
        blocks = [*speech.iter(*tags("p l lg sp")), *speech.iterancestors("{*}sp")]
        if words and not (is_marked or blocks or speech.get("direct") == "false"):
            speech.text = f"“{CONTINUED}{speech.text or ''}"
            speech.tail = f"{CONTINUED}”{' ' * text[-1].isspace()}{speech.tail or ''}"


def _is_note_marker(element: Any) -> bool:
    if element.tag.endswith("hi"):
        is_raised = "sup" in element.get("rend", "") + element.get("rendition", "")
        return is_raised and text_in(element).strip("[]() ").isdecimal()
    is_link = element.get("target", "").startswith("#") or "note" in element.get("type", "").lower()
    return is_link and _NOTE_MARKER.fullmatch(text_in(element)) is not None


def _space_tokens(top: Any) -> bool:
    """Put a space around each token, or a sign of none where it says so. True if tokenised.

    Other editions put `w` only around a word that is broken or damaged, and keep their spaces.
    """
    tokens = [
        token for token in top.iter(*tags("w pc")) if name_of(token.getparent()) not in ("w", "pc")
    ]
    spelt = sum(len("".join(text_in(token).split())) for token in tokens)
    if not tokens or 2 * spelt < len("".join(text_in(top).split())):
        for word in top.iter("{*}w"):
            for inner in word.iter():
                inner.text = inner.text and inner.text.strip(" \t\r\n")
                inner.tail = inner.tail if inner is word else inner.tail and inner.tail.strip()
        return False
    for token in tokens:
        is_hyphen = token.text in ("-", "‐")
        join = token.get("join", "both" if is_hyphen else "no")
        before, after = (JOIN if join in (side, "both") else " " for side in ("left", "right"))
        token.text, token.tail = before + (token.text or ""), after + (token.tail or "")
    return True


_BEFORE_CLOSING = re.compile(
    r" (?=[,.;:!?…)\]}%”]|[’](?!\w)|n['’]t\b|['’](?:s|m|d|re|ve|ll)\b(?!['’]\w))", re.IGNORECASE
)
_AFTER_OPENING = re.compile(r"(?<=[(\[{“‘$£]) ")
_STRAIGHT_QUOTE = re.compile(r"""( ?)("|(?<!\w)'|'(?!\w))( ?)""")


def _as_printed(paragraph: str) -> str:
    """Tokens with spaces between them, spaced as in print, so that quotation marks lean."""
    text = " ".join(_JOINED.sub("", paragraph).replace(JOIN, "").split())
    text = _AFTER_OPENING.sub("", _BEFORE_CLOSING.sub("", text))
    is_open = {'"': False, "'": False}

    def lean(match: re.Match[str]) -> str:
        """A straight mark that stands alone opens and closes by turns."""
        before, mark, after = match.groups()
        left = bool(before) or match.start() == 0 or text[match.start() - 1] in "([—"
        right = bool(after) or not text[match.end() : match.end() + 1].isalnum()
        if left != right:
            is_open[mark] = left
            return match[0]
        is_possessive = mark == "'" and text.endswith("s", 0, match.start())
        is_open[mark] = not (is_open[mark] or is_possessive)
        return before + mark if is_open[mark] else mark + after

    return _STRAIGHT_QUOTE.sub(lean, text)


_NOT_OF_A_NAME = "idno date birth death floruit note affiliation email address ptr roleName"
_AFTER_A_NAME = re.compile(
    r"\s*(?:https?://\S+|\([^()]*\d[^()]*\)|\[[^\[\]]*\]|\((?i:pseud)[^()]*\)"
    r"|,? (?:(?:b|d|c|ca|fl)\.? ?|approximately |active )?\d{3,4}\??(?: ?[-–].*)?(?=\.?\Z))\.?"
)


def _author(root: Any) -> str:
    """The first author's name, without the identifiers and dates that only some files give."""
    author = root.find("{*}teiHeader//{*}titleStmt/{*}author")
    if author is None:
        return ""
    etree.strip_elements(author, *tags(_NOT_OF_A_NAME), with_tail=False)
    name = next(author.iterchildren(*tags("persName orgName name")), author)
    text = " ".join(" ".join(name.itertext()).split()).replace(" ,", ",")
    return _EMPTY_BRACKETS.sub("", _AFTER_A_NAME.sub("", text)).strip(" ,;(-–)")
