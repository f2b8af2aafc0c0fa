"""Make clean treebank sentences look like learners' essays and old novels, trees and all."""

from collections.abc import Callable
from random import Random

from nld_dask.parser.bracketing import Bracket, Bracketing, shifted
from nld_dask.parser.training.restyle import without_words

_Part = Bracketing | tuple[str, str]

_ARTICLES = {"a", "an", "the"}
_DOUBLE_QUOTES = {'"', "``", "''", "“", "”"}
_VOWELS = "aeiouy"
_SAID = ["said"] * 8 + [
    "replied", "cried", "answered", "asked", "exclaimed", "returned", "continued", "added",
    "observed", "whispered", "muttered", "thought", "repeated", "inquired", "rejoined", "shouted",
]  # fmt: skip
_MANNERS = ["quietly", "softly", "gravely", "eagerly", "coldly", "again", "hastily", "sadly"]
_JOINS = [
    [(",", ",")], [(",", ",")], [], [(";", ":")], [(";", ":")], [("--", ":")], [(":", ":")],
    [("and", "CC")], [(",", ","), ("and", "CC")], [(",", ","), ("but", "CC")],
    [(";", ":"), ("and", "CC")], [(";", ":"), ("but", "CC")],
]  # fmt: skip
_CLAUSES = {"S", "SQ", "SBARQ", "SINV"}


def misspelt(tree: Bracketing, random: Random, rate: float = 0.12) -> Bracketing:
    words = [
        _misspell(word, random)
        if len(word) > 3 and word.isalpha() and random.random() < rate
        else word
        for word in tree.words
    ]
    return tree._replace(words=words)


def without_articles(tree: Bracketing, random: Random, rate: float = 0.5) -> Bracketing:
    return _dropping(tree, [w.lower() in _ARTICLES and random.random() < rate for w in tree.words])


def without_punctuation(tree: Bracketing, random: Random, rate: float = 0.7) -> Bracketing:
    return _dropping(tree, [w in (",", ".", "?") and random.random() < rate for w in tree.words])


def in_capitals(tree: Bracketing, random: Random) -> Bracketing:
    return tree._replace(words=[word.upper() for word in tree.words])


def in_lower_case(tree: Bracketing, random: Random) -> Bracketing:
    return tree._replace(words=[word.lower() for word in tree.words])


def in_single_quotes(tree: Bracketing, random: Random) -> Bracketing:
    return tree._replace(words=["'" if word in _DOUBLE_QUOTES else word for word in tree.words])


def without_agreement(tree: Bracketing, random: Random, rate: float = 0.5) -> Bracketing:
    """Take the -s off some verbs and nouns. Tags follow the form, so that the error shows."""
    words, tags = list(tree.words), list(tree.tags)
    for place, (word, tag) in enumerate(zip(words, tags, strict=True)):
        is_regular = len(word) > 3 and word.endswith("s") and word[-2] not in "esiu"
        if tag in ("VBZ", "NNS") and is_regular and random.random() < rate:
            words[place], tags[place] = word[:-1], "VBP" if tag == "VBZ" else "NN"
    return Bracketing(words, tags, tree.brackets)


def run_on(first: Bracketing, second: Bracketing, random: Random) -> Bracketing:
    """Two sentences as the clauses of one."""
    if not (_is_plain_clause(first) and _is_plain_clause(second)):
        return first
    joins = [] if second.tags[0] == "CC" else random.choice(_JOINS)
    if second.tags[0] not in ("NNP", "NNPS") and second.words[0] != "I":
        second = second._replace(words=[second.words[0].lower(), *second.words[1:]])
    if second.tags[0] == "CC" and all(
        b.start or b.stop == len(second.words) for b in second.brackets
    ):
        joins = [random.choice([(",", ","), (";", ":")]), (second.words[0], "CC")]
        second = without_words(second, [place == 0 for place in range(len(second.words))])
    return _phrase("S", _clause(first), *joins, _clause(second), *_stop(second))


def as_dialogue(speech: Bracketing, other: Bracketing, random: Random) -> Bracketing:
    """A sentence in quotes, perhaps with a speaker and a gesture taken from another."""
    if "``" in speech.tags or "''" in speech.tags or len(speech.words) < 2:
        return speech
    opening, closing = ('"', "``"), ('"', "''")
    if random.random() < 0.3:
        inside = speech._replace(brackets=speech.brackets[1:])
        opens, closes = random.choice([(1, 1), (1, 1), (1, 0), (0, 1)])
        parts: list[_Part] = [*[opening] * opens, inside, *[closing] * closes]
        return _phrase(speech.brackets[0].label, *parts)
    ending = [mark for mark in _stop(speech) if mark[0] != "."] or [(",", ",")]
    quoted: list[_Part] = [opening, _clause(speech), *ending, closing]
    speaker = _speaker(other, random)
    said = (random.choice(_SAID), "VBD")
    manner: list[_Part] = []
    if random.random() < 0.2:
        manner.append(_phrase("ADVP", (random.choice(_MANNERS), "RB")))
    gestures = [b for b in other.brackets[1:] if b.label == "S" and other.tags[b.start] == "VBG"]
    if gestures:
        manner += [(",", ","), _subtree(other, random.choice(gestures))]
    rest: list[_Part] = [(".", ".")]
    if not gestures and _is_plain_clause(other) and random.random() < 0.3:
        pause = random.choice([(";", ":"), (",", ",")])
        rest = [pause, opening, _clause(other), *_stop(other), closing]
    if random.random() < (0.2 if speaker.tags[0] == "PRP" else 0.7):
        return _phrase("SINV", *quoted, _phrase("VP", said), speaker, *manner, *rest)
    return _phrase("S", *quoted, speaker, _phrase("VP", said, *manner), *rest)


_RATES: list[tuple[Callable[[Bracketing, Random], Bracketing], float]] = [
    (misspelt, 0.2),
    (without_articles, 0.08),
    (without_agreement, 0.06),
    (without_punctuation, 0.1),
    (in_single_quotes, 0.3),
    (in_lower_case, 0.06),
    (in_capitals, 0.04),
]


def noisy(tree: Bracketing, other: Bracketing, random: Random) -> Bracketing:
    """A training example: the tree, often unchanged, sometimes joined with the other."""
    draw = random.random()
    if draw < 0.13 and len(tree.words) + len(other.words) < 50:
        tree = run_on(tree, other, random)
    elif draw > 0.88 and len(tree.words) < 22:
        tree = as_dialogue(tree, other, random)
    for noise, rate in _RATES:
        if random.random() < rate:
            tree = noise(tree, random)
    return tree


def _misspell(word: str, random: Random) -> str:
    place = random.randrange(1, len(word))
    before, letter, after = word[:place], word[place], word[place + 1 :]
    return before + random.choice(
        [
            after,
            letter + letter + after,
            after[:1] + letter + after[1:],
            random.choice(_VOWELS if letter in _VOWELS else "cdklmnrst") + after,
            letter + random.choice(_VOWELS) + after,
        ]
    )


def _dropping(tree: Bracketing, dropped: list[bool]) -> Bracketing:
    if all(dropped):
        return tree
    tree = without_words(tree, dropped)
    return tree._replace(brackets=list(dict.fromkeys(tree.brackets)))


def _is_plain_clause(tree: Bracketing) -> bool:
    is_clause = tree.brackets[0].label in _CLAUSES and len(tree.words) > 2
    return is_clause and not {"``", "''", ":"}.intersection(tree.tags)


def _stop(tree: Bracketing) -> list[tuple[str, str]]:
    return [(tree.words[-1], ".")] if tree.tags[-1] == "." else []


def _clause(tree: Bracketing) -> Bracketing:
    """A sentence less its final stop."""
    last = len(tree.words) - 1
    return _dropping(tree, [place == last and tag == "." for place, tag in enumerate(tree.tags)])


def _subtree(tree: Bracketing, top: Bracket) -> Bracketing:
    inside = [b for b in tree.brackets[tree.brackets.index(top) :] if b.start < top.stop]
    span = slice(top.start, top.stop)
    return Bracketing(tree.words[span], tree.tags[span], shifted(inside, -top.start))


def _speaker(tree: Bracketing, random: Random) -> Bracketing:
    names = [
        bracket
        for bracket in tree.brackets
        if bracket.label == "NP"
        and list(tree.tags[bracket.start : bracket.stop])
        in (["NNP"], ["NNP", "NNP"], ["DT", "NN"], ["PRP$", "NN"], ["DT", "JJ", "NN"])
    ]
    if names and random.random() < 0.8:
        return _subtree(tree, random.choice(names))
    return _phrase("NP", (random.choice(["he", "she", "I"]), "PRP"))


def _phrase(label: str, *parts: _Part) -> Bracketing:
    """A phrase of subtrees and of (word, tag) pairs."""
    words: list[str] = []
    tags: list[str] = []
    brackets = []
    for part in parts:
        tree = part if isinstance(part, Bracketing) else Bracketing([part[0]], [part[1]], [])
        brackets += shifted(tree.brackets, len(words))
        words += tree.words
        tags += tree.tags
    return Bracketing(words, tags, [Bracket(0, len(words), label), *brackets])
