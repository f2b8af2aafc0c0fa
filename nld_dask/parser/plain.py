"""Sentences and tokens in any language, for the jobs that need no trees."""

import re
from collections.abc import Iterator
from itertools import pairwise

import sentencex

from nld_dask.base.scripts import MARKS, UNSPACED, with_word_breaks
from nld_dask.parser.sentences import split_sentences
from nld_dask.parser.tokens import tokenise
from nld_dask.syntax.trees import escape_token

PREFIX = "text:"
"""With a language's code after it, this stands where a parser's name would."""
ENGLISH, UNDETERMINED = "en", "und"
_FRENCH = ("fr", "fra", "fre", "french")
FLAT = "(ROOT (TEXT "
"""How the flat tree of a sentence's tokens starts."""

_TOKEN = re.compile(rf"[\w\u200c\u200d{MARKS}]+|\.{{2,}}|\S")
# A run of stops is tried only from its start, or the time would grow with its square.
_STOP = re.compile(
    r"""(?<![.!?])[.!?]++["')\]]*+[ ]+(?=["'(\[¿¡—]*+[ ]?(\w+))"""
    r"""|(?<![。！？।॥؟۔።։])[。！？।॥؟۔።։]++["'」』”）]*+[ ]*(?=\S)"""
    rf"""|(?<=[{UNSPACED}])[.!?]+["')\]]*+[ ]+|(?<=[\u0e01-\u0e4e])[ ]+(?=[\u0e01-\u0e4e])"""
)
_SPACE_BEFORE_A_MARK = re.compile(r"(?<=\S) (?=[;:!?]+(?![\w(]))")
_DASH = re.compile(" ?— ?")
_CONTEXT = 30


def respaced(text: str, language: str) -> str:
    """A cleaned text with the spaces that its language wants, whatever its edition had.

    French sets a space before `;:!?`, which editions keep or drop, so there it always goes. A dash
    gets spaces, since tokenisers for languages that mark dialogue with it expect them.

    >>> respaced("—Quoi ? dit-il—sans rire.", "fr")
    '— Quoi? dit-il — sans rire.'
    """
    if language == ENGLISH:
        return text
    if language in (*_FRENCH, UNDETERMINED):
        text = _SPACE_BEFORE_A_MARK.sub("", text)
    return "\n".join(_DASH.sub(" — ", line).strip() for line in text.split("\n"))


def plain_sentences(text: str, language: str) -> list[str]:
    """The sentences of a text, each with the white space after it. A line break always ends one."""
    if language == ENGLISH:
        return [sentence for sentence in split_sentences(text) if sentence.strip()]
    return [
        paragraph[start:stop]
        for paragraph in text.splitlines(keepends=True)
        if paragraph.strip()
        for start, stop in pairwise([0, *_sentence_starts(paragraph, language), None])
    ]


def _sentence_starts(paragraph: str, language: str) -> Iterator[int]:
    """Where sentences start. sentencex keeps a quotation whole, so it only judges abbreviations."""
    for stop in _STOP.finditer(paragraph):
        if (word := stop[1]) is None:
            yield stop.end()
        elif not word[0].islower():
            before = paragraph[max(stop.start() - _CONTEXT, 0) : stop.start()].rpartition(" ")[2]
            before = before.lstrip('("—')
            is_bare_stop = stop[0].rstrip() == "."
            probe = f"{before}. {word}"
            is_initial = len(before) == 1 and before.isupper()
            if not is_bare_stop or (not is_initial and len(sentencex.segment(language, probe)) > 1):
                yield stop.end()


def flat_tree(sentence: str, language: str) -> str:
    """The tokens of a sentence, stored as trees are."""
    is_english = language == ENGLISH
    tokens = tokenise(sentence) if is_english else _TOKEN.findall(with_word_breaks(sentence))
    return FLAT + " ".join(f"(W {escape_token(token)})" for token in tokens) + "))"
