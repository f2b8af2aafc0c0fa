"""Split a sentence into tokens in the Penn Treebank's way, with every character as written."""

import re
from collections.abc import Iterator
from functools import lru_cache

TITLES = (
    "mr|mrs|ms|messrs|mme|mlle|dr|prof|rev|revd|st|mt|capt|col|gen|lt|lieut|sgt|maj|gov|sen|hon"
    "|vs|viz|cf|approx"
)
"""Abbreviations that lead into the next word, and so end no sentence."""

_MAY_END = (
    "etc|ect|inc|ltd|co|corp|bros|jr|sr|esq|dept|govt|univ|ave|rd|blvd|ibid|incl|esp|ph\\.d"
    "|feb|apr|aug|sept|oct|nov|dec|lbs|oz|ft|hrs"
)
_BEFORE_NUMBER = (
    "no|nos|nr|n°|nº|p|pp|fig|figs|vol|vols|art|ch|chap|sec|para|ca|c|tel|jan|mar|jun|jul|sep"
)
_LETTER = r"[\w\u0300-\u036f\u00ad\u200c\u200d]"
_PICTURE = "[\u2600-\u27bf\u2b50\u2b55\u231a\u231b\u23e9-\u23fa\U0001f000-\U0001faff]"
# A flag is two letters of its own. Any other picture may have a style, a skin tone or tags.
_EMOJI = (
    rf"[\U0001f1e6-\U0001f1ff]{{2}} | {_PICTURE}"
    rf"(?:[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]|\u200d{_PICTURE})*"
)
_EMOTICON = r"(?<!\S) (?:[:;]'?-?(?:\)+|\(+|[DPp](?!\S))|<3(?!\S)|\^_?\^) (?!\w)"
EMOJI = re.compile(f"{_EMOJI} | {_EMOTICON}", re.VERBOSE)
"""One emoji, or a face made of punctuation."""

_TOKEN = re.compile(
    rf"""
      [A-Za-z]++ (?=[\ ,])  # Most tokens, which none of the special cases below could match.
    | (?i:https?://|www\.) [^\s"<>()—]* [^\s"'<>()—.,;:!?]
    | \w[\w.+-]{{0,63}} @ [\w-]+ (?:\.[a-z0-9-]+)+
    | \w[\w-]{{0,63}} \.(?:com|org|net|edu|gov|co\.uk|html|pdf|txt|docx?|xlsx?|pptx?|zip|js|py)\b
    | (?i:{TITLES}|{_MAY_END}) \.(?!\.)
    | (?i:{_BEFORE_NUMBER}) \.(?=\ ?\d)
    | (?<=et\ )al\. | v\.(?=\ \w) | &c\b\.?
    | [A-Za-z] (?:\.[A-Za-z](?![\w'’]))+ (?:\.(?!\.))?
    | [A-HJ-Z]\.(?=\ ?[A-Za-z0-9]|[,;]|['’]s) | I\.(?=\ [A-Z]\.)
    | (?<!\w) ['’] (?: (?i:t)(?=(?i:is|was|were|will|would)\b) | (?:em|til|un|\d0s)\b )
    | o['’](?=\ )
    | {_LETTER}+ (?: (?: [-‐‑'’/&] | (?<=\d)[.,:–](?=\d) ) {_LETTER}+ )*
    | (?<=[\w.)]\ ) ['’](?:s|re|ve|ll|m)(?=\ ) | (?<=[.)]) ['’]s\b
    | {_EMOJI} | {_EMOTICON}
    | \.{{2,}} | [!?]+ | -{{2,}} | —+ | \*+ | `` | \S\ufe0f?
    """,
    re.VERBOSE,
)
_CLITICS = re.compile(
    r"(?<=[^\W_])(?:n['’]t|['’](?:s|re|ve|ll|d|m))(?=(?:['’]ve)?_?$)"
    r"|(?<=^can)not$|(?<=^gon|^wan)na$|(?<=^got)ta$",
    re.IGNORECASE,
)


def tokenise(sentence: str) -> list[str]:
    """The tokens of a sentence. Joined, they are the sentence less its white space.

    >>> tokenise('"Mr. Li doesn\\'t like well-known hotels,"she said.')
    ['"', 'Mr.', 'Li', 'does', "n't", 'like', 'well-known', 'hotels', ',', '"', 'she', 'said', '.']
    """
    return [sentence[start:stop] for start, stop in token_spans(sentence)]


def token_spans(text: str) -> Iterator[tuple[int, int]]:
    for token in _TOKEN.finditer(text):
        start, stop = token.span()
        for offset in _clitic_starts(token[0]):
            cut = token.start() + offset
            yield start, cut
            start = cut
        yield start, stop


@lru_cache(maxsize=1 << 14)
def _clitic_starts(token: str) -> tuple[int, ...]:
    return tuple(clitic.start() for clitic in _CLITICS.finditer(token))
