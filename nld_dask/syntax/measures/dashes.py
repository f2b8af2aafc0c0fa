"""Dialogue that is marked by dashes or guillemets, as it is in many languages."""

import re
from collections.abc import Sequence

_OPENING_DASH = re.compile(r"[—–―]\s*|--?\s")
_GUILLEMETS = str.maketrans("«»「」『』", "“”“”“”")
_GERMAN_MARKS = str.maketrans("»«„“", "“”“”")


def with_english_quotes(texts: Sequence[str]) -> list[str]:
    """Sentences with “ and ” around their speech, from which `voices` can tell it.

    A dash that opens a paragraph opens a speech, and each later dash in it changes the voice, as
    in Spanish. A French `dit-il` has no mark, and so counts as speech. Where the paragraphs are not
    known, a sentence that opens with a dash is speech to its end.

    >>> with_english_quotes(["— Sí — dijo. ", "Y salió.\\n"])
    ['“Sí ” dijo. ', 'Y salió.\\n']
    """
    rewritten, starts_paragraph, has_dashes, is_speech = [], True, False, False
    for text in texts:
        is_german = "„" in text or 0 <= text.find("»") < text.find("«")
        text = text.translate(_GERMAN_MARKS if is_german else _GUILLEMETS)
        if starts_paragraph:
            has_dashes = is_speech = False
        if opening := _OPENING_DASH.match(text):
            is_alone = not (starts_paragraph or has_dashes)
            text = "“" + text[opening.end() :] + "”" * is_alone
            has_dashes = is_speech = not is_alone
        if has_dashes:
            first, *rest = text.split("—")
            for part in rest:
                is_speech = not is_speech
                first += ("“" if is_speech else "”") + part
            text = first
        rewritten.append(text)
        starts_paragraph = "\n" in text
    return rewritten
