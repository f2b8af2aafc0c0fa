"""Precision and recall of the named constructions, on the checked tags of MFTE.

    python benchmarks/constructions.py MFTE/evaluation [--part tuning] [--show NAME]

The workbooks (Le Foll and Shakir 2023) have a row for each token, with the tagger's tags and
people's corrections. Every second file, in order of name, is for tuning patterns; the others are
held out, and give the manual's figures.
"""

import argparse
import re
from pathlib import Path
from typing import NamedTuple

import openpyxl

from nld_dask.parser import load_parser
from nld_dask.syntax.measures.constructions import bundled_constructions
from nld_dask.syntax.trees import from_brackets


class Token(NamedTuple):
    word: str
    tags: frozenset[str]


def sentences_in(workbook):
    """Hyphenated words are joined, as the parser expects. The workbooks keep no line breaks."""
    sentences, is_joined = [[]], False
    rows = openpyxl.load_workbook(workbook, read_only=True).active.iter_rows(values_only=True)
    width = 10 if "CorrectedTag4" in next(rows) else 8
    for row in rows:
        if not row[0] or not (word := str(row[0]).rpartition("_")[0].strip()):
            continue
        pairs = zip(row[2:width:2], row[3:width:2], strict=False)
        tags = frozenset(str(checked or given).strip().upper() for given, checked in pairs)
        last = sentences[-1]
        if last and (is_joined or (word == "-" and "HYPH" in tags)):
            last[-1] = Token(last[-1].word + word, last[-1].tags | tags)
            is_joined = word == "-"
            continue
        has_ended = any("." in token.tags for token in last[-2:] if _closes(last[-1]))
        if has_ended and not _closes(Token(word, tags)):
            sentences.append([])
        sentences[-1].append(Token(word, tags))
    return sentences


def _closes(token):
    return bool(token.tags & {".", "''", "-RRB-"})


class Check(NamedTuple):
    """Constructions that together answer to some of MFTE's tags."""

    constructions: str
    tags: str
    carrier: str = ""
    """The tag, and perhaps the form, of the word that MFTE marks, sought from a hit's start."""
    words: str = r"\S+"
    """Where MFTE's tag is the wider, the words on which the two definitions agree."""
    backwards: bool = False


_NOT_QUANTIFIERS = "(?!(?:many|much|more|most|few|several|other|same|such|own|less|last|next) )\\S+"
CHECKS = {
    "passive": Check("passive without an agent|passive with a by-phrase", "PASS"),
    "past tense": Check("past tense", "VBD"),
    "perfect": Check("present perfect|past perfect|modal with a perfect", "PEAS"),
    "progressive": Check("progressive", "PROG", "VBG"),
    "be going to": Check("be going to", "GTO", "VBG"),
    "modal of possibility": Check("modal of possibility", "MDCA MDCO MDMM"),
    "modal of necessity": Check("modal of necessity", "MDNE", words="must|should|ought"),
    "modal of prediction": Check("modal of prediction", "MDWS MDWO"),
    "have to": Check("have to", "MDNE", "VB.? (?:ha|got)", "ha(?:ve|s|d|ving)|got"),
    "relative clause with that": Check("relative clause with that", "THRC"),
    "stranded preposition": Check("stranded preposition", "STPR"),
    "that left out": Check("that left out", "THATD", "VB|JJ", backwards=True),
    "clause of reason": Check("clause of reason", "CUZ", words="because(?! of )|cos|cause|coz|cuz"),
    "existential there": Check("existential there", "EX"),
    "wh-question": Check("wh-question", "WHQU", "W"),
    "imperative": Check("imperative", "VIMP", "VB"),
    "genitive with 's": Check("genitive with 's", "POS", "POS"),
    "attributive adjective": Check("attributive adjective", "JJAT", words=_NOT_QUANTIFIERS),
    "phrasal verb": Check("phrasal verb", "RP", "RP|RB (?:up|down|out|off|away|in|on|back)$"),
    "adverb after an auxiliary": Check(
        "adverb after an auxiliary", "SPLIT", "VB|MD", r"(?!to )\S+", backwards=True
    ),
    "negation with not": Check("negation with not", "XX0", words="not|n['’]?t"),
    "contraction": Check("contraction", "CONT"),
}


def marked_and_found(check, tokens, forest, catalogue):
    """The places of the tokens that people marked, and of those that the hits stand for."""

    def is_compared(at):
        """Nothing is known where the checkers could not tell, or where COCA blanks words with @."""
        words = "".join(f"{token.word.lower()} " for token in tokens[at : at + 2])
        is_known = "UNCLEAR" not in tokens[at].tags and not words.startswith("@")
        return is_known and re.match(f"(?:{check.words}) ", words)

    marked = {
        at
        for at, token in enumerate(tokens)
        if token.tags & set(check.tags.split()) and is_compared(at)
    }
    tags = [forest.labels[label] for label in forest.label[forest.word >= 0]]
    tagged = [f"{tag} {token.word.lower()}" for tag, token in zip(tags, tokens, strict=True)]
    offsets, found = forest.word_offsets(), set()
    for name in check.constructions.split("|"):
        for first in offsets[catalogue[name].compiled.matches(forest)].tolist():
            places = range(first - 1, -1, -1) if check.backwards else range(first, len(tags))
            found.add(next((at for at in places if re.match(check.carrier, tagged[at])), first))
    # MFTE marks a missing 'that' only after a verb.
    is_beyond = [check.tags == "THATD" and tag == "JJ" for tag in tags]
    return marked, {at for at in found if is_compared(at) and not is_beyond[at]}


def report(sentences, trees, catalogue, show=()):
    tokens, forest = [token for sentence in sentences for token in sentence], from_brackets(trees)
    print(f"{len(tokens):,} tokens\n")
    print("| Construction | Marked | Precision | Recall |\n|---|---|---|---|")
    for name, check in CHECKS.items():
        marked, found = marked_and_found(check, tokens, forest, catalogue)
        right = len(marked & found)
        precision, recall = right / max(len(found), 1), right / len(marked)
        print(f"| {name} | {len(marked):,} | {precision:.0%} | {recall:.0%} |")
        for at in sorted(marked ^ found) if name in show else ():
            before, after = (
                " ".join(token.word for token in part)
                for part in (tokens[max(at - 6, 0) : at], tokens[at : at + 5])
            )
            print("   ", "missed" if at in marked else "wrong ", before, "»", after)


def main():
    options = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    options.add_argument("workbooks", type=Path)
    options.add_argument("--part", choices=["tuning", "held-out"], default="held-out")
    options.add_argument("--show", nargs="*", default=(), help="List these checks' mistakes.")
    given = options.parse_args()
    workbooks = sorted(given.workbooks.glob("*.xlsx"))[given.part == "held-out" :: 2]
    sentences = [sentence for workbook in workbooks for sentence in sentences_in(workbook)]
    trees = load_parser(None).parse([[token.word for token in tokens] for tokens in sentences])
    report(sentences, trees, {entry.name: entry for entry in bundled_constructions()}, given.show)


if __name__ == "__main__":
    main()
