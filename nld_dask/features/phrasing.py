"""Tags, words and pieces of trees as English phrases. The readings of features are made of them."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from nld_dask.syntax.trees import MASK, unescape_token
from nld_dask.syntax.trees.tags import meaning_of

_NOUNS = {
    "ROOT": "sentence",
    "SBARQ": "wh-question",
    "SQ": "clause in question order",
    "SINV": "clause with its verb before its subject",
    "FRAG": "incomplete clause",
    "NAC": "modifier inside a noun phrase",
    "NML": "group of modifying words",
    "NX": "core of a noun phrase",
    "PRN": "parenthetical remark",
    "UCP": "coordination of unlike phrases",
    "WHADJP": "phrase like “how big”",
    "WHADVP": "phrase like “when” or “how”",
    "WHNP": "phrase like “who” or “which”",
    "WHPP": "phrase like “in which”",
    "IN": "preposition or subordinating conjunction",
    "NN": "singular noun",
    "PDT": "word like “all” before a determiner",
    "PRP$": "possessive like “my”",
    "RP": "verb particle",
    "VB": "base-form verb",
    "VBD": "past-tense verb",
    "VBG": "-ing verb",
    "VBP": "plain present-tense verb",
    "VBZ": "third-person present-tense verb",
    "WDT": "word like “which”",
    "WP": "word like “who” or “what”",
    "WRB": "word like “when” or “how”",
    ".": "final mark (. ? or !)",
}
_WITH_ONE_WORD = {"EX": "existential “there”", "TO": "“to”", "WP$": "“whose”"}
_ROLES = {
    "WDT": "a relative or question word",
    "WP": "a relative or question word",
    "WRB": "a relative or question word",
    "PDT": "a word before a determiner",
    "PRP$": "a possessive",
    "ADVP": "an adverbial",
    "EX": "a dummy subject",
    "WHNP": "a relative or question phrase",
    "WHADVP": "a relative or question phrase",
}
"""How to go on after “which” as…, where the usual noun would only give an example."""
_IN_WITHIN = {"PP": "preposition", "WHPP": "preposition", "SBAR": "subordinating conjunction"}
_PARTLY_FUNCTION_WORDS = re.compile("RB|VB.?")
_MODIFIERS = {"PP": "a prepositional phrase", "SBAR": "a clause", "VP": "a participle phrase"}
_NO_SUBJECT = "a clause with no subject"
CLAUSES = ("S", "SINV", "SQ", "SBARQ")
MARKS = {
    ",": "a comma",
    ".": "a full stop",
    ":": "a colon",
    ";": "a semicolon",
    "?": "a question mark",
    "!": "an exclamation mark",
    "-": "a hyphen",
    "--": "a dash",
    "—": "a dash",
    "...": "an ellipsis",
    "``": "an opening quotation mark",
    "''": "a closing quotation mark",
    "`": "an opening single quotation mark",
    "'": "an apostrophe or a closing single quotation mark",
    '"': "a quotation mark",
    "/": "a slash",
    "–": "a dash",
    "…": "an ellipsis",
    "(": "an opening bracket",
    ")": "a closing bracket",
}
_MOST_SAID_WITH_THEN = 3
_QUALIFIED = re.compile(" (?:that|with|made of|modified by) ")
_ARTICLE = re.compile("^(?:an?|the) ")
_SPACE_BEFORE_CLITIC = re.compile(r" (?=n't\b|'(?:s|m|d|ll|re|ve)\b)")


class Phrase(NamedTuple):
    """A node of a tree, with as much of what lies below it as a feature fixes."""

    label: str
    word: str | None = None
    parts: Sequence["Phrase"] = ()
    goes_on: bool = False
    """True if two or more parts, of any kind, follow those given."""


def with_article(noun: str) -> str:
    return f"{'an' if noun.lstrip('-')[0] in 'aeiou' else 'a'} {noun}"


def without_article(phrase: str) -> str:
    return _ARTICLE.sub("", phrase)


def thing(label: str, within: str = "", *, is_masked: bool = False) -> str:
    """What a tag or a phrase's label stands for, with its article.

    A masked verb or adverb is called lexical, since it is never `was` or `also`.

    >>> thing("ADVP"), thing("IN", within="PP"), thing("VBD", is_masked=True)
    ('an adverb phrase', 'a preposition', 'a lexical past-tense verb')
    """
    if label in _WITH_ONE_WORD:
        return _WITH_ONE_WORD[label]
    noun = (label == "IN" and _IN_WITHIN.get(within)) or _NOUNS.get(label) or meaning_of(label)
    is_lexical = is_masked and _PARTLY_FUNCTION_WORDS.fullmatch(label)
    return with_article("lexical " * bool(is_lexical) + (noun or f"part labelled “{label}”"))


def role(label: str, within: str = "") -> str:
    """What a known word serves as."""
    return _ROLES.get(label) or thing(label, within)


def word(token: str, tag: str = "") -> str:
    """A word in quotation marks, or a punctuation mark by its name."""
    if token == '"' and tag in ("``", "''"):
        return MARKS[tag]
    written = unescape_token(token)
    return MARKS.get(written) or f"“{'I' if written == 'i' else written}”"


def tagged_word(token: str, tag: str, within: str = "") -> str:
    """A word and its class, where the class tells the reader something."""
    if token == MASK:
        return thing(tag, within, is_masked=True)
    is_plain = unescape_token(token) in MARKS or tag in ("TO", "WP$")
    return word(token, tag) if is_plain else f"{word(token)} as {role(tag, within)}"


def in_order(parts: Sequence[str]) -> str:
    joined = _with_words_joined(parts)
    return ", then ".join(joined) if len(joined) <= _MOST_SAID_WITH_THEN else chained(joined)


def chained(parts: Sequence[str]) -> str:
    """Parts as a grammar book strings them together: `“the” + adjective + noun`.

    After a part that has a description of its own, a plus would seem to go on with that.
    """
    first, *rest = joined = _with_words_joined(parts)
    if any(map(_QUALIFIED.search, joined[:-1])):
        return ", then ".join(joined)
    return " + ".join([first, *map(without_article, rest)])


def _with_words_joined(parts: Sequence[str]) -> list[str]:
    joined: list[str] = []
    for are_words, run in groupby(parts, lambda part: bool(re.fullmatch("“[^“”]*”", part))):
        if are_words:
            joined.append(_SPACE_BEFORE_CLITIC.sub("", " ".join(run).replace("” “", " ")))
        else:
            joined += run
    return joined


def pieces_of(phrase: Phrase) -> list[list[str]]:
    """Each of a phrase's parts, as the words and phrases that a reader meets in the sentence."""
    labels = [part.label for part in phrase.parts]
    said = []
    for at, part in enumerate(phrase.parts):
        pieces = _pieces(part, phrase.label)
        following = [label for label in labels[at + 1 :] if label != "ADVP"]
        if phrase.label == "S" and part.label == "NP" and following[:1] == ["VP"]:
            pieces = [_serving_as("a subject", part, pieces)]
        said.append(pieces)
    return said


def spelt_out(phrase: Phrase) -> str:
    """The parts that a phrase is known to hold, in a chain."""
    return chained([piece for run in pieces_of(phrase) for piece in run])


def is_modified(phrase: Phrase) -> bool:
    """Whether it is a noun phrase with one modifier after it."""
    labels = [phrase.label, *(part.label for part in phrase.parts)]
    return labels[:-1] == ["NP", "NP"] and labels[-1] in _MODIFIERS and not phrase.goes_on


def modified(phrase: Phrase) -> str:
    (head, modifier), (head_pieces, pieces) = phrase.parts, pieces_of(phrase)
    said = chained(pieces) if modifier.parts else _MODIFIERS[modifier.label]
    is_relative = modifier.parts and modifier.parts[0].label in ("WHNP", "WHADVP", "WHPP")
    if is_relative and pieces[1:] in (["a clause"], [_NO_SUBJECT]):
        said = f"a relative clause with {pieces[0]}" + " as subject" * (pieces[1] == _NO_SUBJECT)
    return f"{chained(head_pieces)}{',' * (len(head.parts) + head.goes_on > 1)} modified by {said}"


def _serving_as(function: str, part: Phrase, pieces: Sequence[str]) -> str:
    if not part.parts:
        return function
    if part.goes_on:
        return f"a longer {without_article(function)} that starts with {spelt_out(part)}"
    if len(_with_words_joined(pieces)) == 1:
        return f"{chained(pieces)} as {without_article(function)}"
    return f"{function} made of {chained(pieces)}"


def _pieces(part: Phrase, within: str) -> list[str]:
    """A phrase inside a phrase gives way to its parts, since the drawn tree shows the nesting."""
    if part.word not in (None, MASK):
        return [word(part.word or "", part.label)]
    if not part.parts:
        return [thing(part.label, within, is_masked=part.word == MASK)]
    if is_modified(part) and not part.parts[1].parts:
        return [modified(part)]
    pieces, first = [piece for run in pieces_of(part) for piece in run], part.parts[0]
    if part.goes_on or part.label.islower():  # A dependency relation is a function.
        return [_serving_as(thing(part.label), part, pieces)]
    if len(part.parts) == 1 and not first.parts:
        if (part.label, first.label) == ("S", "VP"):
            return [_NO_SUBJECT]
        if (part.label, first.label) == ("SBAR", "S"):
            return ["a clause with no linking word"]
    return pieces
