"""From lines to paragraphs, whatever their width and spacing and wherever words were broken."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from nld_dask.base.dictionary import english_words

BREAK_SIGN = "¬"
"""At a line's end, a hyphen that is no part of its word, unless the text has it so elsewhere."""
SOFT_BREAK = re.compile("\u00ad(?=[ \t]*[\r\n\f])")

_ENDS_SENTENCE = re.compile(r"""[.!?:…]["'”’»)\]]*\Z""")
_ENDS_IN_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|St|Prof|Rev|Capt|[A-HJ-Z]|e\.g|i\.e|vs|cf)\.\Z")
_FAR_RARER = 4
_USUAL_WIDTHS = range(30, 161)
_SURELY_A_FULL_LINE = 50
_ENDS_A_SPEECH = tuple(mark + quote for mark in "?!" for quote in "\"'”’")
_ENDS_NO_SENTENCE = (" the", " an", " and", " or", " of", " with", " by", " my", " our", " their")
_SMALL_WORD = r"(?:a|an|and|at|by|de|for|from|in|of|on|or|the|to|with|et|al\.?)"
_TITLE = re.compile(rf"""\s*(?![a-z"'“‘])(?:(?:[^\sa-z]\S*+|{_SMALL_WORD})(?:\s++|\Z))++""")
_LONGEST_TITLE = 120


def lines_of(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n")]


def is_title(line: str) -> bool:
    """Whether a line is short and in capitals or title case."""
    return len(line) <= _LONGEST_TITLE and _TITLE.fullmatch(line) is not None


def ends_sentence(line: str) -> bool:
    if line[-1:].isalpha():
        return False
    end = line[-6:]
    return _ENDS_SENTENCE.search(end) is not None and _ENDS_IN_TITLE.search(end) is None


def _goes_on(line: str, after: str) -> bool:
    """Whether the next line continues this one's sentence, to judge by its case or by the words."""
    if after.lstrip()[0].islower():
        return not ends_sentence(line) or line.endswith(_ENDS_A_SPEECH)
    return line.endswith(_ENDS_NO_SENTENCE)


def _is_cut(line: str, after: str) -> bool:
    """`_goes_on`, also for text in capitals, where a long line with no stop is all the evidence."""
    is_shouted = len(line) >= _SURELY_A_FULL_LINE and line[-1].isupper() and after.isupper()
    return is_shouted or _goes_on(line, after)


def single_spaced(lines: list[str]) -> list[str]:
    """Wrapped text with blank lines after each line, as if it had none but between paragraphs."""
    filled = [at for at, line in enumerate(lines) if line]
    if len(filled) < 2 or 2 * len(filled) > 1.2 * (filled[-1] - filled[0] + 2):
        return lines  # Too few lines are blank.
    steps = [b - a for a, b in pairwise(filled) if b > a + 1 and _is_cut(lines[a], lines[b])]
    step = min(steps, default=1)
    # A page break has a line of its own, of one character, right above the next.
    if len(steps) <= sum(b - a < step and len(lines[a]) > 1 for a, b in pairwise(filled)):
        return lines
    closed = [lines[filled[0]]]
    for at, later in pairwise(filled):
        closed += [""] * (later - at > step) + [lines[later]]
    width = _wrap_width(closed)
    cut = [pair for pair in _full_lines(closed, width) if _is_cut(*pair)] if width else []
    is_plain = any(len(a) >= _SURELY_A_FULL_LINE and b.lstrip()[0].islower() for a, b in cut)
    return closed if is_plain or len(cut) > 1 else lines


def unwrapped(lines: Sequence[str]) -> list[str]:
    """Gather lines into paragraphs.

    A line goes on in the next if that plainly continues its sentence, or if the text was
    wrapped and the next word would hardly have fitted. So `Dear Sir,` stays on its own. If both
    hold, it goes on over blank lines too, which the end of a page or a column leaves.
    """
    width = _wrap_width(lines)
    paragraphs: list[list[str]] = []
    previous, is_apart = "", True
    for line in lines:
        if not line:
            is_apart = True
            continue
        if not previous:
            is_joined = False
        elif _goes_on(previous, line):
            is_wrapped = len(paragraphs[-1]) > 1 or len(previous) >= _SURELY_A_FULL_LINE
            is_cut = _is_broken(previous) or (is_wrapped and _is_full(previous, line, width))
            is_joined = is_cut or not is_apart
        else:
            is_joined = not is_apart and (
                _is_broken(previous)
                or (_is_full(previous, line, width) and not _starts_anew(previous, line))
            )
        if is_joined:
            if len(previous) == width and _is_cut_in_a_word(previous, line):
                paragraphs[-1][-1] += BREAK_SIGN
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
        previous, is_apart = line, False
    return ["\n".join(paragraph) for paragraph in paragraphs]


def _wrap_width(lines: Sequence[str]) -> int | None:
    """The width at which the text was wrapped: most full lines then stop within a sentence."""
    lengths = sorted(map(len, filter(None, lines)))
    if len(lengths) < 2:
        return None
    width = lengths[int(0.95 * len(lengths))]
    full = _full_lines(lines, width)
    unfinished = sum(not ends_sentence(line) for line, _ in full)
    if width < _USUAL_WIDTHS.start:  # Lists, addresses and verse have short lines too.
        unfinished = sum(_goes_on(*pair) for pair in full)
        return width if unfinished > 2 and 3 * unfinished >= len(full) else None
    if width not in _USUAL_WIDTHS:  # One long line with no stop may be a whole paragraph.
        is_sure = unfinished > 1 or "" in lines[:-1] or any(_goes_on(*pair) for pair in full)
        return width if unfinished and is_sure and 2 * unfinished >= len(full) else None
    return width if 2 * unfinished >= len(full) else None


def _full_lines(lines: Sequence[str], width: int) -> list[tuple[str, str]]:
    """Each full line, with the line right under it."""
    return [(a, b) for a, b in pairwise(lines) if a and b and _is_full(a, b, width)]


def _is_full(line: str, after: str, width: int | None) -> bool:
    if width is None:
        return False
    if len(line) > 0.9 * width:
        return True
    needed = len(line) + 1 + len(after.split(maxsplit=1)[0])
    # Wrapping by eye or in a proportional font is ragged; a sentence's end needs better evidence.
    is_ragged = width < _USUAL_WIDTHS.stop and not ends_sentence(line)
    return needed > (0.7 if is_ragged else 0.9) * width


def spell_one_word(head: str, tail: str) -> bool:
    """Whether two parts make a word, and either is no word or, unless a name, a far rarer one."""
    ranks, parts = english_words(), (head.lower(), tail)
    if (rank := ranks.get("".join(parts))) is None:
        return False
    limit = _FAR_RARER * rank if head.islower() else len(ranks)
    return any(part not in ranks or ranks[part] > limit for part in parts)


def _is_cut_in_a_word(line: str, after: str) -> bool:
    """Some programs end a line at its last column, wherever that falls."""
    parts = re.search(r" ([A-Za-z][a-z]+)\n([a-z]{2,})", f"{line[-_LONGEST_WORD:]}\n{after}")
    return parts is not None and spell_one_word(*parts.groups())


def _starts_anew(previous: str, line: str) -> bool:
    return line[0].isspace() and not previous[0].isspace() and ends_sentence(previous)


def _is_broken(line: str) -> bool:
    return line[-1] in f"-‐{BREAK_SIGN}" and line[-2:-1].isalnum()


_PARAGRAPH_END = "\0"
"""No legible text holds one."""
_HYPHEN_AT_END = re.compile(rf"[-‐{BREAK_SIGN}](?<=[^\W_].)(?:[^\S\n]*\n\s*| )(?=[^\W_])")
_LAST_WORD, _FIRST_WORD = re.compile(r"(?<![^\W_])[^\W_]+\Z"), re.compile(r"[^\W_]+")
_LONGEST_WORD = 40
_MARKS_AS_SPACES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "-" else 32 for byte in range(256)
)
_AFTER_A_HANGING_HYPHEN = {"and", "or", "to"}


def joined(paragraphs: Iterable[str]) -> str:
    """The paragraphs, one on each line, with the words that were broken at a line's end mended."""
    text = _PARAGRAPH_END.join(paragraphs)
    if ("-" in text or "‐" in text or BREAK_SIGN in text) and _HYPHEN_AT_END.search(text):
        words = _spellings(text)
        text = _HYPHEN_AT_END.sub(lambda hyphen: _mended(hyphen, words), text)
    return text.replace("\n", " ").replace(_PARAGRAPH_END, "\n")


def _spellings(text: str) -> Counter[bytes]:
    """How often each word occurs in lower case, and each two that a hyphen joins."""
    plain = text.replace("--", " ").encode(errors="replace").lower()
    words = Counter(plain.translate(_MARKS_AS_SPACES).split())
    for word in [word for word in words if not word.isascii() or word.count(b"-") > 1]:
        count = words.pop(word)
        spelt = unicodedata.normalize("NFKC", word.decode()).lower().replace("‐", "-")
        for run in re.findall(r"[\w-]+", spelt):
            for pair in map("-".join, pairwise(run.split("-"))) if "-" in run else [run]:
                words[pair.encode()] += count
    return words


def _mended(hyphen: re.Match[str], words: Counter[bytes]) -> str:
    """What stands between two parts of a word: nothing, a hyphen, or a hyphen and a space.

    The text's own habit decides, and then the dictionary. Two words make a compound, and anything
    else is taken for one word, since the writer may have misspelt it.
    """
    text, start, stop = hyphen.string, hyphen.start(), hyphen.end()
    is_soft = hyphen[0][0] == BREAK_SIGN
    before = _LAST_WORD.search(text[max(start - _LONGEST_WORD, 0) : start])
    after = _FIRST_WORD.match(text, stop, stop + _LONGEST_WORD)
    if before is None or after is None:
        return "" if is_soft else hyphen[0]
    head, tail = (unicodedata.normalize("NFKC", part[0]).lower() for part in (before, after))
    whole, compound = (words[f"{head}{link}{tail}".encode()] for link in ("", "-"))
    if is_soft:
        return "-" * (compound > whole)
    known = english_words()
    is_word, are_words = head + tail in known, head in known and tail in known
    if "\n" not in hyphen[0]:  # Someone has run the lines together, or else this is a dash.
        is_fragment = len(head) > 1 and head not in known and tail.isalpha()
        return "" if is_fragment and (whole or is_word) else hyphen[0]
    if whole != compound:
        return "" if whole > compound else "-"
    if not (head + tail).isalpha() or (after[0][0].isupper() and not before[0].isupper()):
        return "-"
    is_in_compound = text.endswith("-", 0, start - len(before[0])) or text.startswith(
        "-", after.end()
    )
    if tail in _AFTER_A_HANGING_HYPHEN and not (is_word or is_in_compound):
        return "- "
    is_part = is_in_compound and not spell_one_word(head, tail)
    return "-" if are_words and (is_part or not is_word) else ""
