"""Split text into sentences, as learners and old novelists punctuate it.

The rules work on tokens, so the tokeniser alone decides what is an abbreviation. sentencex is
asked only whether a word after one opens a sentence: by itself it keeps a speech of many
sentences whole, and takes "me." and "ill." for abbreviations.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import sentencex

from nld_dask.base.dictionary import english_words
from nld_dask.parser.cuts import best_cuts
from nld_dask.parser.lists import find_items
from nld_dask.parser.tokens import EMOJI, TITLES, token_spans
from nld_dask.syntax.trees import function_words

_PARAGRAPH = re.compile(r"[^\n]+")
_LEADS_ON = re.compile(rf"(?:{TITLES}|e\.g|i\.e|v)\.", re.IGNORECASE)
_ITEM_NUMBER = re.compile(r"\d{1,2}|[a-h]|[IVX]{1,4}|[ivx]{1,4}")
_QUOTES = {'"', "'", "”", "’"}
_CLOSERS = _QUOTES | {")", "]", "_"}
_DASHES = {"—", "--"}
_SPEECH_VERBS = {
    "said", "says", "say", "asked", "asks", "cried", "cries", "replied", "replies", "answered",
    "exclaimed", "shouted", "screamed", "yelled", "whispered", "muttered", "murmured", "thought",
    "inquired", "enquired", "demanded", "repeated", "added", "continued", "returned", "wondered",
}  # fmt: skip
_NEW_SUBJECTS = {"He", "She", "They", "We", "The", "It", "You", "Then", "And", "But"}
_OPENERS = _NEW_SUBJECTS | {"My", "Our", "Your", "His", "Her", "Their"}
_PREPOSITIONS = {"in", "at", "on", "of", "for", "from", "with", "by", "as"}
_BEFORE_A_NAME = _PREPOSITIONS | {"I", "We", "we", "to", "the", "a", "my", "and"}
_LONGEST_ASIDE = 40
_LONGEST_EXCLAMATION = 3


def split_sentences(text: str) -> list[str]:
    """The sentences of a text, each with the white space after it. Blank text has none.

    A line break always ends a sentence, and an over-long one is cut at its best punctuation.

    >>> split_sentences('"Why?" said Mr. Li. i was ill.then i left')
    ['"Why?" said Mr. Li. ', 'i was ill.', 'then i left']
    """
    starts = [
        line.start() + start
        for line in _PARAGRAPH.finditer(text)
        for start in _Paragraph(line[0]).sentence_starts()
    ]
    return [text[a:b] for a, b in pairwise([0, *starts[1:], len(text)])] if starts else []


class _Paragraph:
    def __init__(self, text: str) -> None:
        self.spans = list(token_spans(text))
        self.tokens = [text[start:stop] for start, stop in self.spans]

    def sentence_starts(self) -> Iterator[int]:
        """The offset of each sentence's first character."""
        for first, stop in pairwise([0, *self._boundaries(), len(self.tokens)]):
            if first < stop:
                for cut in best_cuts(self.tokens[first:stop])[:-1]:
                    yield self.spans[first + cut][0]

    def _boundaries(self) -> Iterator[int]:
        first = aside_until = 0
        in_quotes = has_word = False
        items = find_items(self.tokens)
        for place, token in enumerate(self.tokens):
            if token.isalpha() and place not in items.openings:
                has_word = True
                continue
            if place in items.openings and has_word:
                yield place
                first, has_word = place, False
            if token == '"':
                in_quotes = not self._closes(place, in_quotes)
            elif token in ("(", "[") and has_word:
                aside_until = max(aside_until, self._end_of_aside(place))
            has_word = has_word or token[0].isalnum()
            may_end = token[-1] in ".!?…" or self._starts_emoji(place)
            if may_end and has_word and place >= aside_until and place not in items.stops:
                following = self._past_closers(place, in_quotes)
                if following < len(self.tokens) and self._ends(first, place, following):
                    yield following
                    first, has_word = following, False

    def _starts_emoji(self, place: int) -> bool:
        """Whether a run of emoji starts here. Trying each of them would take quadratic time."""
        is_emoji = EMOJI.fullmatch(self.tokens[place]) is not None
        return is_emoji and not (place and EMOJI.fullmatch(self.tokens[place - 1]))

    def _touches_previous(self, place: int) -> bool:
        return 0 < place < len(self.spans) and self.spans[place - 1][1] == self.spans[place][0]

    def _closes(self, place: int, in_quotes: bool) -> bool:
        """Whether a quote closes: it touches the word before or, if in doubt, one is open."""
        left, right = self._touches_previous(place), self._touches_previous(place + 1)
        if left and right and not self.tokens[place + 1][0].isalnum():
            return True
        return in_quotes if left == right else left

    def _end_of_aside(self, opening: int) -> int:
        """Where a short bracket closes. One that ends in a full stop may end its sentence."""
        for place, token in enumerate(self.tokens[opening : opening + _LONGEST_ASIDE], opening):
            if token in (")", "]"):
                return place - (self.tokens[place - 1] == ".")
        return 0

    def _past_closers(self, mark: int, in_quotes: bool) -> int:
        """The first token after a mark, the quotes and brackets it closes, any emoji or dash."""
        place = mark + 1
        while place < len(self.tokens) and self.tokens[place] in _CLOSERS:
            if self.tokens[place] in _QUOTES and not self._closes(place, in_quotes):
                break
            if self.tokens[place] == "_" and not self._touches_previous(place):
                break
            in_quotes = in_quotes and self.tokens[place] != '"'
            place += 1
        while place < len(self.tokens) and EMOJI.fullmatch(self.tokens[place]):
            place += 1
        is_dash = self._touches_previous(place) and self.tokens[place] in _DASHES
        return place + is_dash

    def _ends(self, first: int, mark: int, following: int) -> bool:
        """Whether the sentence that began at `first` stops before `following`."""
        token, ahead = self.tokens[mark], self.tokens[following : following + 6]
        word = next((word for word in ahead if word.strip("_")[:1].isalnum()), "").strip("_")
        if not word or ahead[0][0] in ",;:.!?…":
            return False
        if token[-1] not in ".!?…":  # People write an emoji in place of a stop.
            recent = self.tokens[max(mark - 9, 0) : mark]
            before = next((earlier for earlier in reversed(recent) if earlier[0].isalnum()), "")
            return _opens_sentence(word) or (word[0].isupper() and before not in _BEFORE_A_NAME)
        if token[0].isalnum() or token[0] == "&":
            return not _LEADS_ON.fullmatch(token) and _opens_sentence(word)
        is_quoted = not _QUOTES.isdisjoint(self.tokens[mark + 1 : following])
        if is_quoted and _names_speaker(ahead):
            return False
        if self.tokens[following - 1] in (")", "]") and word[0].islower():
            return False
        if token == ".":
            if self._lies_in_a_name(mark):
                return False
            if self._is_spaced_ellipsis(mark):
                return word[0].isupper() and word != "I"
            if self._is_initial_i(first, mark):
                return _opens_sentence(word) or not word[0].isupper()
            return not (mark == first + 1 and _ITEM_NUMBER.fullmatch(self.tokens[first]))
        if token[0] in ".…":
            return word[0].isupper() and word != "I"
        if not word[0].islower():
            return True
        is_interjection = token == "!" and mark - first <= _LONGEST_EXCLAMATION
        # A name may end in an exclamation mark, as those of some firms and musicals do.
        is_name = token == "!" and self.tokens[mark - 1].istitle() and word in _PREPOSITIONS
        is_closed = following > mark + 1 and not EMOJI.fullmatch(self.tokens[mark + 1])
        return not (is_closed or is_interjection or is_name or word in _SPEECH_VERBS)

    def _lies_in_a_name(self, mark: int) -> bool:
        """Whether a stop with no space around it is part of `draft.docx`, `os.path` or `v.2.1`.

        Learners leave out that space between sentences, which then open as sentences do.
        """
        before, after = self.tokens[mark - 1], self.tokens[mark + 1]
        is_tight = self._touches_previous(mark) and self._touches_previous(mark + 1)
        if not (is_tight and before[-1].isalnum() and after[0].isalnum()):
            return False
        is_call = self._touches_previous(mark + 2) and self.tokens[mark + 2] == "("
        if is_call or "_" in before + after:
            return True
        if after[0].isdigit():
            return len(before) == 1 or before.lower() not in english_words()
        if not after[0].islower() or after in function_words():
            return False
        return not all(len(word) > 3 and word in english_words() for word in (before, after))

    def _is_spaced_ellipsis(self, mark: int) -> bool:
        return self.tokens[max(mark - 2, 0) : mark] == [".", "."]

    def _is_initial_i(self, first: int, mark: int) -> bool:
        """Whether a stop follows an `I` that follows a name, as in `Mary I. Jones`."""
        if mark < first + 3 or self.tokens[mark - 1] != "I":
            return False
        return self.tokens[mark - 2].istitle()


@lru_cache(maxsize=4096)
def _opens_sentence(word: str) -> bool:
    if word in _OPENERS:
        return True
    return word[0].isupper() and len(sentencex.segment("en", f"And so etc. {word.title()} is")) > 1


def _names_speaker(tokens: list[str]) -> bool:
    """Whether some tokens open like `said he`, `I asked` or `Mrs. Bennet cried`."""
    for token in tokens[:4]:
        if token.lower() in _SPEECH_VERBS:
            return True
        if token in _NEW_SUBJECTS or not (token[0].isupper() or token in ("he", "she", "they")):
            return False
    return False
