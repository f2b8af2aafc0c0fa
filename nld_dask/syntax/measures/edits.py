"""The edits that lead from what a learner wrote to its correction, found by aligning the two."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from nld_dask.base.dictionary import english_words
from nld_dask.syntax.trees import function_words, word_list
from nld_dask.syntax.trees.transforms import folded

ARTICLES = ("a", "an", "the")
_TOKEN = re.compile(r"\w+|[^\w\s]")
_ENDING = re.compile(r"(?<=\w\w)[eiy]?(?:e[sdr]|est|(?<![su])s|ing|ly)?$")
_FARTHEST_MOVE, _LEAST_LIKENESS = 8, 0.6
FINITE_TAGS = ("VBD", "VBP", "VBZ", "MD")
_AGREEING = [
    set(forms.split()) for forms in ("am is are 'm 's 're", "was were", "has have", "does do")
]
_OF_TENSE = ("have", "has", "had", "'ve", "will", "would", "'ll")
_PREPOSITIONS = word_list(
    """about across after against among at before between by during for from in into of off on onto
    over since through to towards under until upon with within without"""
)
KINDS = (
    *("article", "preposition", "agreement", "tense", "verb form", "noun number", "word form"),
    *("word order", "function word", "word choice", "spelling", "capitals", "punctuation"),
)
_OTHER_LEMMAS = {
    "would": "will", "'d": "will", "could": "can", "might": "may", "the": "a", "lives": "life",
    "gone": "go", "broke": "break", "drunk": "drink", "felt": "feel", "left": "leave",
    "thought": "think", "won": "win",
}  # fmt: skip
"""Forms that the lemmatiser takes for words of their own."""


class Edit(NamedTuple):
    """A change to one word. `written` is empty if it was missing, and `corrected` if unnecessary.

    If the two are the same, the word was moved.
    """

    at: int
    """The place of the learner's word or, for a missing one, of the word that follows."""
    written: str
    corrected: str


def corrected_sentences(sentences: Sequence[str], text: str, corrected: str) -> list[str]:
    """Cut a text's correction where its sentences end. They may be only the first of the text."""
    sizes = [len(_TOKEN.findall(sentence)) for sentence in sentences]
    found = list(_TOKEN.finditer(corrected))
    tokens = [token[0] for token in found]
    ends = carried_over(list(accumulate(sizes)), _TOKEN.findall(text), tokens)
    starts = [*(token.start() for token in found), len(corrected)]
    return [corrected[starts[first] : starts[stop]] for first, stop in pairwise([0, *ends])]


def carried_over(places: Sequence[int], source: list[str], target: list[str]) -> list[int]:
    """The places between the target's tokens that answer to some between the source's.

    Tokens that are inserted at a place come after it, unless they close what went before.
    """
    if source == target:
        return [min(place, len(target)) for place in places]
    answering = [0] * len(source) + [len(target)]
    blocks = Levenshtein.opcodes(source, target, score_hint=len(source) // 8)
    for kind, first, stop, start, end in reversed(blocks.as_list()):
        if kind != "insert":
            answering[first:stop] = [start] * (stop - first) if start == end else range(start, end)
        elif first < len(source):
            ends = [at + 1 for at in range(start, end) if target[at] in ".!?"]
            answering[first] = max(ends, default=start + (target[start] in ",;:)"))
    return [answering[min(place, len(source))] for place in places]


@lru_cache(maxsize=100_000)
def _lemma_of(word: str) -> str:
    import simplemma

    word = folded(word)
    return _OTHER_LEMMAS.get(word) or simplemma.lemmatize(word, lang="en").lower()


@lru_cache(maxsize=100_000)
def stem_of(word: str) -> str:
    """What the forms of an English word share, even `buyed`. The articles count as one word."""
    return re.sub(r"(\w)\1$", r"\1", _ENDING.sub("", _lemma_of(word)))


def ending_of(word: str) -> str:
    """A regular ending such as `-S` or `-ING`, or else `IRREGULAR` or `BASE`."""
    word = word.lower()
    if _lemma_of(word) == word and not word.endswith("ly"):
        return "BASE"
    ending = re.search(r"(?<=\w\w)(?:(?<!wa)s|ed|ing|ly|er|est)$", word)
    return f"-{ending[0].upper()}" if ending else "IRREGULAR"


def _start_of(word: str) -> str:
    return word[:2].lower()


def _class_of(word: str) -> str:
    is_word = any(map(str.isalnum, word))
    return "function" if word.lower() in function_words() else "content" if is_word else "mark"


def edits_between(written: Sequence[str], corrected: Sequence[str]) -> list[Edit]:
    """The edits of one sentence, in order.

    Equal words are paired first; between those, forms of one word; then words that start alike, as
    a misspelling mostly does; and last, words of one class.

    >>> edits_between("I buy new cars".split(), "I bought a new car".split())[:2]
    [Edit(at=1, written='buy', corrected='bought'), Edit(at=2, written='', corrected='a')]
    """
    edits = list(_aligned(written, corrected, 0, (str, stem_of, _start_of, _class_of)))
    for dropped in [edit for edit in edits if not edit.corrected]:
        near = (edit for edit in edits if abs(edit.at - dropped.at) <= _FARTHEST_MOVE)
        added = (edit for edit in near if not edit.written and edit.corrected == dropped.written)
        if _class_of(dropped.written) != "mark" and (moved := next(added, None)):
            edits[edits.index(dropped)] = dropped._replace(corrected=dropped.written)
            edits.remove(moved)
    return edits


def _aligned(
    written: Sequence[str], corrected: Sequence[str], at: int, keys: Sequence[Callable[[str], str]]
) -> Iterator[Edit]:
    if not (keys and written and corrected):
        yield from (Edit(at, "", word) for word in corrected)
        yield from (Edit(place, word, "") for place, word in enumerate(written, at))
        return
    done = taken = 0
    blocks = Indel.opcodes([*map(keys[0], written)], [*map(keys[0], corrected)])
    for first, start, size in blocks.as_matching_blocks():  # The last block is empty.
        yield from _aligned(written[done:first], corrected[taken:start], at + done, keys[1:])
        done, taken = first + size, start + size
        pairs = enumerate(zip(written[first:done], corrected[start:taken], strict=True), at + first)
        yield from (Edit(place, old, new) for place, (old, new) in pairs if old != new)


def kind_of(edit: Edit, tags: Sequence[str]) -> str:
    """Which of `KINDS` an edit is, given the tags of the learner's words and of their end."""
    old, new = folded(edit.written), folded(edit.corrected)
    if old == new:
        return "word order" if edit.written == edit.corrected else "capitals"
    if _class_of(old + new) == "mark":
        return "punctuation"
    is_unknown = old.isalpha() and old not in english_words()
    if is_unknown and Indel.normalized_similarity(old, new) >= _LEAST_LIKENESS:
        return "spelling"
    if old in ARTICLES or new in ARTICLES:
        return "article"
    if any({old, new} <= forms for forms in _AGREEING):
        return "agreement"
    if old and new and stem_of(old) == stem_of(new):
        return _kind_of_inflection({ending_of(old), ending_of(new)}, tags[edit.at])
    if old + new in _OF_TENSE:
        return "tense"
    if old + new == "to" and tags[min(edit.at + bool(old), len(tags) - 1)].startswith("VB"):
        return "verb form"
    if {old, new} <= {"", *_PREPOSITIONS}:
        return "preposition"
    return "word choice" if "content" in (_class_of(old), _class_of(new)) else "function word"


def _kind_of_inflection(endings: set[str], tag: str) -> str:
    if tag in ("VB", "VBP", "VBZ") and endings == {"BASE", "-S"}:
        return "agreement"
    if tag.startswith(("VB", "MD")):
        return "tense" if tag in FINITE_TAGS and "-ING" not in endings else "verb form"
    is_number = tag.startswith("NN") and endings <= {"BASE", "-S", "IRREGULAR"}
    return "noun number" if is_number else "word form"
