"""How often the word that a slip is taken for is the word in a corpus's corrections."""

import argparse
import re
from pathlib import Path

from benchmarks.timing import print_table
from nld_dask.base.dictionary import english_words, is_rare_word
from nld_dask.features.respelling import likeliest_word
from nld_dask.features.spelling import correction

ONE_WORD = re.compile(r"<NS type=\"\w+\"><i>([a-z]{3,25})</i><c>([a-z]+)</c></NS>")


def fce_corrections(folder):
    for path in sorted(folder.glob("dataset/*/*.xml")):
        yield from ONE_WORD.findall(path.read_text("utf-8"))


def m2_corrections(folder):
    for path in sorted(folder.glob("m2/[ABC].*.m2")):
        for line in path.read_text("utf-8").splitlines():
            if line.startswith("S "):
                tokens = line.split()[1:]
            elif line:
                span, _, meant, *_ = line[2:].split("|||")
                start, stop = map(int, span.split())
                if stop == start + 1 and re.fullmatch(
                    "[a-z]{3,25} [a-z]+", f"{tokens[start]} {meant}"
                ):
                    yield tokens[start], meant


def measured(corrections):
    pairs = [
        (written, meant)
        for written, meant in corrections
        if written not in english_words() and not is_rare_word(written) and correction(written)
    ]
    named = [(word, meant) for written, meant in pairs if (word := likeliest_word(written))]
    counted = sum(correction(written).word == meant for written, meant in pairs)
    right = sum(word == meant for word, meant in named)
    shares = counted / len(pairs), len(named) / len(pairs), right / len(named)
    return f"{len(pairs):,}", *(f"{share:.1%}" for share in shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fce", type=Path, help="FCE's released folder")
    parser.add_argument("wi", type=Path, help="the folder wi+locness")
    folders = parser.parse_args()
    rows = [
        ("Write & Improve", *measured(m2_corrections(folders.wi))),
        ("FCE", *measured(fce_corrections(folders.fce))),
    ]
    print_table(["Corpus", "Slips", "Counted for the right word", "Named", "Named rightly"], rows)


if __name__ == "__main__":
    main()
