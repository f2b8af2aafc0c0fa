"""Features in plain English, for readers who have never seen a treebank.

Each function reads one family's notation. Pages and tables get them through `Family.describe`.
"""

import re
from collections.abc import Sequence

from nld_dask.features.phrasing import (
    CLAUSES,
    Phrase,
    chained,
    in_order,
    is_modified,
    modified,
    pieces_of,
    role,
    spelt_out,
    tagged_word,
    thing,
    without_article,
    word,
)
from nld_dask.syntax.trees import BINARISED, MASK, NO_WORD, Forest, from_brackets
from nld_dask.syntax.trees.forest import ROOT
from nld_dask.syntax.trees.tags import meaning_of

_MEASURES = {
    "simple": "the share of sentences with one clause",
    "complex": "the share of sentences with a main clause and subordinate ones",
    "compound": "the share of sentences with several main clauses and no subordinate one",
    "complex_compound": "the share of sentences with several main clauses and a subordinate one",
    "loose": "the share of sentences in which other clauses follow the main verb",
    "periodic": "the share of sentences in which another clause comes before the main verb",
    "leaf_height": "how deeply words are nested in phrases, on average",
    "furcation_height": "how many levels of nesting lie within a phrase, on average",
    "level_width": "how many phrases stand side by side at each level of nesting",
    "horizontal_imbalance": "how much the parts of a phrase differ in depth of nesting",
    "vertical_imbalance": "how much the parts of a phrase differ in length",
}
_SLIPS = {
    "SWAPPED": "swaps two neighbouring letters",
    "HAPLOGRAPHY": "writes a repeated pair of letters only once",
    "DOUBLED": "doubles a letter",
    "UNDOUBLED": "writes a double letter as a single one",
    "VOWEL → VOWEL": "writes the wrong vowel",
    "CONSONANT → CONSONANT": "writes the wrong consonant",
}
_FAMILIES = {
    "btsg": "pieces of sentence structure",
    "2dop": "recurring pieces of sentence structure",
    "cfg": "phrases and their parts",
    "function-rules": "phrases, their parts and their setting",
    "function-ngrams": "runs of function words and word classes",
    "function-pairs": "pairs of function words or word classes, with a gap",
    "spelling": "slips of spelling",
    "errors": "errors that were corrected",
    "punctuation": "punctuation, spacing and capitals",
    "constructions": "named constructions",
    "token-ngrams": "runs of words and marks",
    "word-ngrams": "runs of words",
    "words": "words",
    "char-ngrams": "runs of characters",
    "char-4grams": "runs of four characters",
    "l2sca": "measures of complexity",
    "style11": "sentence types and depth of nesting",
    "types": "sentence types",
    "arcs": "words and their heads",
    "morphology": "inflection and agreement",
    "morphology-ngrams": "runs of function words and inflections",
}
_USUAL_ROLES = {
    ("S", "NP"): " (usually as its subject)",
    ("VP", "NP"): " (usually as an object)",
    ("VP", "VP"): " (usually after an auxiliary or “to”)",
    ("NP", "SBAR"): " (usually as a relative clause)",
}
_GOES_ON = ", and has at least two more parts"
_NOTHING, _EDGE = "∅", "#"
_EDIT = re.compile(r"(\S+) → (\S+)(?: / (\w|#)?_(\w|#)?)?")
_TAG_AND_ENDING = re.compile(r"([A-Z][A-Z$]*)(?:-([a-z]+))?")
_TAKES_ENDINGS = re.compile("NNS?|JJ.?|RB.?|VB.?")
_QUOTED_WORD = re.compile(r'"(.+)"')


def of_family(name: str) -> str:
    """What the features of a family are. One that a job has named is known only by that name."""
    is_of_feng = re.fullmatch(r"(pr\^?|syn_[a-z0+]+)\*?", name)
    return "phrases and their neighbours in the tree" if is_of_feng else _FAMILIES.get(name, name)


def of_fragment(name: str) -> str:
    """A fragment, binarised or not.

    >>> of_fragment("(S (ADVP (RB )) (S|<> (, ,) (S|<> )))")
    'a clause that opens with an adverb, then a comma'
    """
    tree = from_brackets([name])
    top = _phrase_at(tree, 0)
    if top.label == ROOT and len(top.parts) == 1 and not top.goes_on:
        return _of_phrase(top.parts[0], is_sentence=True)
    return _of_phrase(top, starts_earlier=tree.labels[tree.label[0]].endswith(BINARISED))


def _phrase_at(tree: Forest, node: int) -> Phrase:
    """With the nodes that binarising added undone."""
    label = tree.labels[tree.label[node]].removesuffix(BINARISED)
    if tree.word[node] != NO_WORD:
        return Phrase(label, tree.words[tree.word[node]])
    parts, child, goes_on = [], node + 1, False
    while child < tree.end[node]:
        if tree.labels[tree.label[child]].endswith(BINARISED):
            goes_on, child = bool(tree.end[child] == child + 1), child + 1
        else:
            parts.append(_phrase_at(tree, child))
            child = int(tree.end[child])
    return Phrase(label, None, parts, goes_on)


def _of_phrase(
    phrase: Phrase, *, is_sentence: bool = False, starts_earlier: bool = False, within: str = ""
) -> str:
    whole = _sentence(phrase.label) if is_sentence else thing(phrase.label, within)
    setting = _setting([within] if within else []) + _USUAL_ROLES.get((within, phrase.label), "")
    if phrase.word is not None:
        return tagged_word(phrase.word, phrase.label, within) + setting
    if not phrase.parts:
        return whole if phrase.label != "S" else "a sentence in the form of an ordinary clause"
    if is_sentence or phrase.label in CLAUSES:
        return _of_clause(phrase, whole, is_sentence, starts_earlier) + setting
    if starts_earlier:
        parts = spelt_out(phrase)
        place = "in the middle of" if phrase.goes_on else "at the end of a longer"
        return f"{parts}, {place} {whole if phrase.goes_on else whole.partition(' ')[2]}"
    if phrase.goes_on:
        return f"{whole} that starts with {spelt_out(phrase)}{_GOES_ON}"
    if is_modified(phrase):
        return modified(phrase) + setting
    is_alone = len(phrase.parts) == 1
    if is_alone and (phrase.label, phrase.parts[0].label) == ("SBAR", "S"):
        inside = f": just {spelt_out(phrase)}" if phrase.parts[0].parts else ""
        return f"{whole} with no linking word{inside}{setting}"
    if is_alone and not phrase.parts[0].parts:
        return f"{spelt_out(phrase)} alone as {role(phrase.label)}{setting}"
    return f"{whole} made of {spelt_out(phrase)}{setting}"


def _of_clause(phrase: Phrase, whole: str, is_sentence: bool, starts_earlier: bool) -> str:
    parts, last = [chained(run) for run in pieces_of(phrase)], phrase.parts[-1]
    if phrase.goes_on and starts_earlier:
        return f"{in_order(parts)}, in the middle of {whole}"
    if phrase.goes_on:
        # After an opener, two more parts are just a subject and a verb phrase, and need no mention.
        is_telling = last.label in ("VP", "S") or (last.label == "NP" and not is_sentence)
        return f"{whole} that opens with {in_order(parts)}{_GOES_ON * is_telling}"
    no_stop = ", with no final stop" * (is_sentence and last.label == "VP")
    if starts_earlier:
        return f"{whole} that ends with {in_order(parts)}{no_stop}"
    if phrase.label == "S" and len(parts) == 1 and last.label == "VP":
        return f"{whole} with no subject: just {parts[0]}"
    return f"{whole} made of just {in_order(parts)}{no_stop}"


def _sentence(label: str) -> str:
    return (
        "a sentence" if label in ("S", "root") else f"a stand-alone {without_article(thing(label))}"
    )


def _setting(above: Sequence[str], *, reaches_top: bool = False) -> str:
    """The phrases around a node, given from the outermost in."""
    names = [thing(label) for label in above]
    if reaches_top and names:
        names[0] = _sentence(above[0])
    return f", directly in {' in '.join(reversed(names))}" if names else ""


def of_outline(name: str) -> str:
    """The labels of a sentence's parts.

    >>> of_outline("NP VP")
    'a sentence made of just a subject, then a verb phrase, with no final stop'
    """
    return _of_phrase(
        Phrase("S", None, [Phrase(label) for label in name.split()]), is_sentence=True
    )


def of_traversal(name: str, *, ancestors: int, lists_children: bool) -> str:
    """One of Feng's features. An arrow leads to a node's children, or else to its neighbour.

    A path with fewer than `ancestors` phrases above its node starts at the whole sentence.

    >>> of_traversal("S ← VP → MD VP", ancestors=1, lists_children=True)
    'a verb phrase made of a modal verb + verb phrase, directly in a clause'
    """
    path, _, tail = name.partition(" → ")
    *above, head = path.split(" ← ")
    within, reaches_top = "".join(above[-1:]), len(above) < ancestors
    if tail and not lists_children:
        return f"{_symbol(head)} just before {_symbol(tail)}, in the same phrase"
    if (token := _QUOTED_WORD.fullmatch(head)) and above:  # A word's parent is its tag.
        said = tagged_word(token[1], above[-1], "".join(above[-2:-1]))
        return said + _setting(above[:-1], reaches_top=reaches_top)
    is_sentence, setting = reaches_top and not above, _setting(above, reaches_top=reaches_top)
    whole = _sentence(head) if is_sentence else _symbol(head, within)
    if not tail:
        return f"{thing(head)} as the whole sentence" if is_sentence else whole + setting
    is_set = tail.startswith("{") and tail.endswith("}")
    tail = tail[1:-1] if is_set else tail
    if token := _QUOTED_WORD.fullmatch(tail):
        return _of_phrase(Phrase(head, token[1]), within=within)
    if is_set:
        *others, last = (thing(label, head) for label in tail.split(" "))
        if not others:
            return f"{whole} made of just {last}, or several{setting}"
        listed = f"{', '.join(others)} and {last}"
        return f"{whole} made of just {listed} (in any order or number){setting}"
    phrase = Phrase(head, None, [Phrase(label) for label in tail.split(" ")])
    return _of_phrase(phrase, is_sentence=is_sentence, within=within)


def _symbol(text: str, within: str = "") -> str:
    if not (quoted := _QUOTED_WORD.fullmatch(text)):
        return thing(text, within)
    return "a content word" if quoted[1] == MASK else word(quoted[1])


def _word_or_class(symbol: str, has_endings: bool) -> str:
    """Where endings are counted, a bare tag stands only for the words that have none."""
    tagged = _TAG_AND_ENDING.fullmatch(symbol)
    if not tagged or (len(symbol) == 1 and not meaning_of(symbol)):
        return word(symbol)
    tag, ending = tagged.groups()
    if ending:
        return thing(tag) + f" in -{ending}" * (symbol != "VBG-ing")
    lacks_ending = has_endings and bool(_TAKES_ENDINGS.fullmatch(tag))
    return thing(tag, is_masked=True) + " (no common suffix)" * lacks_ending


def of_run(
    symbols: Sequence[str], edges: tuple[str, str], *, has_tags: bool, has_endings: bool = False
) -> str:
    """Tokens in a row, among which may be the symbols for a sentence's two edges.

    >>> of_run(["<s>", "RB-ly", ","], ("<s>", "</s>"), has_tags=True)
    'a sentence that opens with an adverb in -ly, then a comma'
    """
    opens, closes = symbols[0] == edges[0], symbols[-1] == edges[1]
    # A sentence's first word has a capital, and so has no ending recorded.
    parts = [
        _word_or_class(symbol, has_endings and not (opens and at == 0))
        if has_tags
        else word(symbol)
        for at, symbol in enumerate(symbols[opens : len(symbols) - closes])
    ]
    return placed(parts, opens, closes)


def placed(parts: Sequence[str], opens: bool, closes: bool) -> str:
    """Some tokens in words, and whether they open or close their sentence."""
    if not parts:
        return f"the {'start' if opens else 'end'} of a sentence (frequent where they are short)"
    place = ["", "that ends with", "that opens with", "made of just"][2 * opens + closes]
    return f"a sentence {place} {in_order(parts)}" if place else in_order(parts)


def of_pair(first: str, second: str, gap: int, *, has_endings: bool) -> str:
    between = {1: "one word or mark", 2: "one or two words or marks"}.get(gap)
    between = between or f"one to {gap} words or marks"
    first, second = (_word_or_class(symbol, has_endings) for symbol in (first, second))
    return f"{first}, then {second}, with {between} between"


def of_characters(name: str, space: str) -> str:
    inner, opens, closes = name.strip(space), name.startswith(space), name.endswith(space)
    if not inner:
        return "a space"
    places = "", " before a space", " after a space", " between spaces"
    return f"the characters “{inner.replace(space, ' ')}”{places[2 * opens + closes]}"


def of_slip(name: str) -> str:
    """A kind of spelling slip.

    >>> of_slip("∅ → n / o_")
    'adds an extra “n” after “o”'
    """
    if name in _SLIPS or not (edit := _EDIT.fullmatch(name)):
        return _SLIPS.get(name, name)
    meant, written, before, after = edit.groups()
    meant, written = (
        f"a {side.lower()}" if side.isupper() else f"“{side}”" for side in (meant, written)
    )
    if edit[1] == _NOTHING:
        slip = f"adds an extra {written.removeprefix('a ')}"
    elif edit[2] == _NOTHING:
        slip = f"leaves out {meant}"
    else:
        slip = f"writes {written} for {meant}"
    if before:
        return f"{slip} " + ("at the start of a word" if before == _EDGE else f"after “{before}”")
    if after:
        return f"{slip} " + ("at the end of a word" if after == _EDGE else f"before “{after}”")
    return f"{slip} in a word"


def of_measure(name: str) -> str:
    return _MEASURES.get(name.replace("-", "_"), name)
