"""Bring treebanks of several styles to one: that of the classic Penn Treebank."""

from collections.abc import Sequence
from itertools import accumulate

from nld_dask.parser.bracketing import Bracket, Bracketing, in_preorder

_WRAPPERS = {"TITLE", "HEADING", "CAPTION"}
_NOT_WORDS = {"CODE", "SU"}
_LABELS = {"CIT": "PRN"}
_TAGS = {
    "HYPH": ":", "NFP": ":", "AFX": "JJ", "XX": "SYM", "ADD": "NN", "GW": "NN",
    "NP": "NN", "-LSB-": "-LRB-", "-RSB-": "-RRB-",
}  # fmt: skip
_TAGS_OF_WORDS = {
    ",": ",", "?": ".", "!": ".", ";": ":", ":": ":", "...": ":", "--": ":", "—": ":", "to": "TO",
}  # fmt: skip
_SEPARATORS = {",", ".", ":"}
_WH_TAGS = {"WDT", "WP", "WP$"}
_NOMINAL = {"NP", "NML", "WHNP", "NX", "NAC"}
_MODIFIERS = {"NML", "ADJP", "QP"}


def restyle(tree: Bracketing) -> Bracketing | None:
    """The tree in the classic style, or None if it does not then have one top phrase."""
    tree = _without_markup(tree)
    tree = _with_whole_words(tree)
    tags = [
        _TAGS_OF_WORDS.get(word.lower()) or _TAGS.get(tag, tag)
        for word, tag in zip(tree.words, tree.tags, strict=True)
    ]
    tree = tree._replace(tags=tags)
    for step in (_with_separators_raised, _with_classic_phrases):
        tree = tree._replace(brackets=in_preorder(step(tree)))
    # Dropping a trace or a word leaves chains such as NP over NP.
    brackets = list(dict.fromkeys(tree.brackets))
    if not brackets or brackets[0][:2] != (0, len(tree.words)):
        return None
    return tree._replace(brackets=brackets)


def without_words(tree: Bracketing, dropped: Sequence[bool]) -> Bracketing:
    """The tree less some words, and less the phrases that this empties."""
    place = list(accumulate((not drop for drop in dropped), initial=0))
    return Bracketing(
        [word for word, drop in zip(tree.words, dropped, strict=True) if not drop],
        [tag for tag, drop in zip(tree.tags, dropped, strict=True) if not drop],
        [
            Bracket(place[a], place[b], label)
            for a, b, label in tree.brackets
            if place[a] < place[b]
        ],
    )


def _parents(brackets: Sequence[Bracket]) -> list[Bracket]:
    stack, parents = [Bracket(0, 1 << 30, "")], []
    for bracket in brackets:
        while stack[-1].stop <= bracket.start:
            stack.pop()
        parents.append(stack[-1])
        stack.append(bracket)
    return parents


def _without_markup(tree: Bracketing) -> Bracketing:
    """The tree less transcribers' marks, false starts and the labels of a document's parts."""
    dropped = [tag in _NOT_WORDS for tag in tree.tags]
    for start, stop, label in tree.brackets:
        if label in ("EDITED", "CODE"):
            dropped[start:stop] = [True] * (stop - start)
    brackets = [
        Bracket(start, stop, _LABELS.get(label, label))
        for start, stop, label in tree.brackets
        if label not in _WRAPPERS
    ]
    return without_words(tree._replace(brackets=brackets), dropped)


def _with_whole_words(tree: Bracketing) -> Bracketing:
    """The tree with each hyphenated word as one token, less the phrases that end inside one."""
    words, tags = list(tree.words), list(tree.tags)
    joined = [False] * (len(words) + 1)
    for place in range(1, len(words) - 1):
        if tags[place] == "HYPH" and words[place - 1][-1].isalnum():
            joined[place] = True
            joined[place + 1] = words[place + 1][0].isalnum() and tags[place + 1] != "CC"
    if not any(joined):
        return tree
    brackets = [b for b in tree.brackets if not joined[b.start] and not joined[b.stop]]
    for start in range(len(words)):
        if joined[start] or not joined[start + 1]:
            continue
        stop = joined.index(False, start + 1)
        over_word = [b for b in brackets if b[:2] == (start, stop)]
        around = [b for b in brackets if b.start <= start and b.stop >= stop and b not in over_word]
        tags[start] = tags[stop - 1]
        if around and around[-1].label in _NOMINAL and around[-1].stop > stop:
            is_head = bool(over_word) and over_word[0].label == "NP"
            if not is_head and (over_word or not tags[start].startswith("NN")):
                brackets = [b for b in brackets if b not in over_word]
                tags[start] = "NNP" if tags[start] == "NNP" else "JJ"
        elif over_word and over_word[-1].label in ("ADJP", "ADVP"):
            tags[start] = "JJ" if over_word[-1].label == "ADJP" else "RB"
        words[start] = "".join(words[start:stop])
    return without_words(Bracketing(words, tags, brackets), joined[:-1])


def _with_separators_raised(tree: Bracketing) -> list[Bracket]:
    """Move commas, stops and dashes at a phrase's edge to the phrase above, save in a PRN."""
    brackets = []
    for (start, stop, label), parent in zip(tree.brackets, _parents(tree.brackets), strict=True):
        if not parent.label and all(tag in _SEPARATORS for tag in tree.tags[stop:]):
            stop = len(tree.words)
        elif parent.label:
            while start < stop and label != "PRN" and tree.tags[start] in _SEPARATORS:
                start += 1
            while start < stop and label != "PRN" and tree.tags[stop - 1] in _SEPARATORS:
                stop -= 1
        brackets.append(Bracket(start, stop, label))
    # A PRN keeps only the punctuation that the phrases round it have kept.
    for place, (start, stop, label) in enumerate(tree.brackets):
        if label == "PRN" and place:
            for outer, old in zip(brackets[:place], tree.brackets, strict=False):
                if old.stop >= tree.brackets[place].stop:
                    start, stop = max(start, outer.start), min(stop, outer.stop)
            brackets[place] = Bracket(start, stop, label)
    return [bracket for bracket in brackets if bracket.start < bracket.stop]


def _with_classic_phrases(tree: Bracketing) -> list[Bracket]:
    """Flat noun phrases with no NML, WHNP for a fronted wh-phrase, and a PRN adjoined."""
    parents = _parents(tree.brackets)
    brackets: list[Bracket] = []
    for bracket, parent in zip(tree.brackets, parents, strict=True):
        start, stop, label = bracket
        inner = [b for b, above in zip(tree.brackets, parents, strict=True) if above is bracket]
        if label == "NML" and parent.label not in _NOMINAL:
            label = "NP"
        elif label == "NML":
            if not any(child.label == "PP" for child in inner):
                continue
            label = "NAC"
        elif label == "NP" and parent.label == "NML":
            continue
        elif label == "ADJP" and stop == start + 1 < parent.stop and parent.label in _NOMINAL:
            if start == parent.start or tree.tags[stop].startswith("NN"):
                continue
        elif label in ("NP", "PP") and parent.label in ("SBAR", "SBARQ", "WHPP"):
            opening = tree.tags[start : start + 1 + (label == "PP")]
            label = label if _WH_TAGS.isdisjoint(opening) else f"WH{label}"
        if label == "NP" and brackets and brackets[-1][1:] == (stop, "WHPP"):
            label = "WHNP"
        brackets.append(Bracket(start, stop, label))
        if label == "NP" and inner and inner[-1][1:] == (stop, "PRN"):
            is_flat = all(child.label in _MODIFIERS for child in inner[:-1])
            if is_flat and inner[-1].start > start:
                brackets.append(Bracket(start, inner[-1].start, "NP"))
    return brackets
