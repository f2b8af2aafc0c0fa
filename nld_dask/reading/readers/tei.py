"""TEI: the body of a text as its author wrote it, whether the edition is plain or tokenised."""

import re
from typing import Any

from lxml import etree

from nld_dask.base.dictionary import english_words
from nld_dask.reading.cleaning import Kind, Removed, clean_paragraphs
from nld_dask.reading.readers.elements import JOIN, name_of, paragraphs_of, tags, text_in
from nld_dask.reading.readers.hands import keep_writers_text, other_hands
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
_EDITORS_DIVISIONS = {
    "notes",
    "footnotes",
    "endnotes",
    "contents",
    "toc",
    "index",
    "titlepage",
    "envelope",
    "postmark",
    "docket",
}
_WITHIN_A_WORD = re.compile("hyphen|shy|inword|worddiv", re.IGNORECASE)
_NOTE_MARKER = re.compile(r"\W*(?:\d{1,3}|[a-z])?\W*")
_SPEECH_MARK = re.compile("[\"'“”‘’„«»—–]")
_EMPTY_BRACKETS = re.compile(r"\(\s*\)|\[\s*\]")
_JOINED = re.compile(rf"(?<!\s)\s*+{JOIN}[\s{JOIN}]*")
_CONTINUED_WORD, _TAG = "\ufdd3", "\ufdd4"
_PHRASES = "persName placeName orgName roleName date term choice add unclear"
_ACROSS_TAGS = re.compile(rf"\b\w++[.,]?(?:{_TAG}++\w++)+")
# Some writers put the hyphen on both lines.
_BREAK_IN_A_WORD = re.compile(
    rf"(?<!\s)([-‐¬=\u00ad]?)\s*+{_CONTINUED_WORD}[\s{_CONTINUED_WORD}]*(?:[-=](?=\w))?"
)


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
    _mend_slips(top)
    for element in list(top.iter(*tags("div div1 div2 ab label"))):
        if _is_the_editors(element):
            removed.count("edition", text_in(element))
            element.clear(keep_tail=True)
    for element in top.iter(*tags("stage speaker space")):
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
    for element in top.iter(*tags("l s")):
        element.text = " " + (element.text or "")
    for element in top.iter(*tags("lb pb cb")):
        element.text = _CONTINUED_WORD if _is_within_a_word(element) else "\n"
    for hyphen in top.iterfind(".//{*}pc[@force='weak']"):
        hyphen.tag, hyphen.text = "seg", _CONTINUED_WORD
    _mark_speech(top)
    is_tokenised = _space_tokens(top)
    paragraphs = [_whole_words(text) for text in paragraphs_of(top, _PARAGRAPHS)]
    if is_tokenised:
        paragraphs = [_as_printed(text) for text in paragraphs]
    return Content(
        clean_paragraphs(paragraphs, removed, kind or "book"), fields, removed=removed.totals()
    )


def _mend_slips(top: Any) -> None:
    """Make good what transcribers of manuscripts often leave out or leave in."""
    for original in top.iter(*tags("orig sic abbr")):  # Some pairs lack their `choice`.
        following = next(original.itersiblings(), original)
        if not original.tail and name_of(following) in _EDITORIAL.split():
            following.clear(keep_tail=True)
    for gap in top.iter("{*}gap"):
        gap.tail = " " * gap.get("unit", "").startswith(("word", "line")) + (gap.tail or "")
    for addition in top.iter("{*}add"):  # A caret, or the end of a word that did not fit its line.
        text = (addition.text or "").replace("^", "")
        addition.text = _CONTINUED_WORD * bool(re.match("-[a-z]", text)) + text
    for phrase in top.iter(*tags(_PHRASES)):
        if next(phrase.iterancestors("{*}w"), None) is None:
            phrase.text, phrase.tail = _TAG + (phrase.text or ""), _TAG + (phrase.tail or "")


def _parted(run: re.Match[str]) -> str:
    """Letters with tags between them are one word, unless spelling shows that a space was lost."""
    parts, known = [part for part in run[0].split(_TAG) if part], english_words()
    are_words = all(len(part) > 1 and part.lower() in known for part in parts)
    has_name = parts[-1].istitle() and parts[0] not in ("Mc", "Mac")
    return (" " if (are_words or has_name) and "".join(parts).lower() not in known else "").join(
        parts
    )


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


def _is_the_editors(element: Any) -> bool:
    if name_of(element) == "label":  # A paragraph's number.
        return _NOTE_MARKER.fullmatch(text_in(element)) is not None
    return element.get("type", "").lower() in _EDITORS_DIVISIONS


def _is_within_a_word(milestone: Any) -> bool:
    """Whether a line or a page ends inside a word. If the file does not say, spelling does."""
    if milestone.get("break"):
        return bool(milestone.get("break") == "no")
    if name_of(milestone.getparent()) == "w":
        return True
    if _WITHIN_A_WORD.search(milestone.get("rend", "") + milestone.get("type", "")):
        return True
    previous = milestone.getprevious()
    before = (milestone.getparent().text if previous is None else previous.tail) or ""
    head = re.search(r"([\w'’]*)(\s*)\Z", before[-200:])
    tail = re.match(r"[a-z]+", milestone.tail or "")
    if not (head and head[1] and tail and (head[1] + tail[0]).lower() in english_words()):
        return False
    is_tight = name_of(milestone) != "lb" and not head[2]
    return is_tight or not {head[1].lower(), tail[0]} <= english_words().keys()


def _mark_speech(top: Any) -> None:
    """Many editions have an element in place of the quotation marks."""
    for speech in top.iter(*tags("said q")):
        text, after = text_in(speech).replace(_TAG, ""), (speech.tail or "").lstrip()
        words = text.strip()
        is_marked = _SPEECH_MARK.search(words[:1] + words[-1:] + after[:1].strip("—–"))
        blocks = [*speech.iter(*tags("p l lg sp")), *speech.iterancestors("{*}sp")]
        if words and not (is_marked or blocks or speech.get("direct") == "false"):
            speech.text = f"“{_CONTINUED_WORD}{speech.text or ''}"
            speech.tail = f"{_CONTINUED_WORD}”{' ' * text[-1].isspace()}{speech.tail or ''}"


def _is_note_marker(element: Any) -> bool:
    if element.tag.endswith("hi"):
        is_raised = "sup" in element.get("rend", "") + element.get("rendition", "")
        return is_raised and text_in(element).strip("[]() ").isdecimal()
    is_link = element.get("target", "").startswith("#") or "note" in element.get("type", "").lower()
    return is_link and _NOTE_MARKER.fullmatch(text_in(element)) is not None


def _whole_words(text: str) -> str:
    """`break="no"` leaves open whether a hyphen belongs to its word, which clean-up decides."""
    if _TAG in text:
        text = _ACROSS_TAGS.sub(_parted, text).replace(_TAG, "")
    if _CONTINUED_WORD in text:
        text = re.sub(rf"(?<=[a-z])-?\s+-(?={_CONTINUED_WORD})", "-", text)
        text = _BREAK_IN_A_WORD.sub(
            lambda match: match[1] and f"{match[1].replace('=', '-')}\n", text
        )
    return _EMPTY_BRACKETS.sub("", text).replace(_CONTINUED_WORD, "")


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
