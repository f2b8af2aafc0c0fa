"""The parser's F1 by domain, its sentence boundaries and its speed, on `parser-dev`.

python -m benchmarks.parser [PARSER]
"""

import re
import sys
from itertools import accumulate
from statistics import mean

from threadpoolctl import threadpool_limits

from benchmarks.timing import DATA, cpu_seconds, print_table
from nld_dask.parser import load_parser, split_sentences
from nld_dask.parser.bracketing import bracketings
from nld_dask.parser.scoring import bracket_score
from nld_dask.syntax.trees import read_treebank, unescape_token

TYPINGS = {
    "as written": lambda sentence: sentence + " ",
    "no space after the sentence": lambda sentence: sentence,
    "all capitals": lambda sentence: sentence.upper() + " ",
    "all lower case": lambda sentence: sentence.lower() + " ",
}


def print_accuracy(parser, domains):
    scores = [
        bracket_score(gold, parser.bracketings([tree.words for tree in gold]))
        for gold in domains.values()
    ]
    rows = [
        [name, *(f"{100 * value:.1f}" for value in (*values, mean(values)))]
        for name, values in zip(scores[0]._fields, zip(*scores, strict=True), strict=True)
    ]
    print_table(["", *domains, "mean"], rows)


def print_speed(parser, sentences):
    with threadpool_limits(1):  # As in the commands. Idle BLAS threads would spin, and be counted.
        seconds = cpu_seconds(parser.parse, sentences)
    print(f"{len(sentences) / seconds:,.0f} sentences a CPU-second")


def untokenised(tree):
    text = "".join(
        ("" if tag in ("''", "POS") else " ") + unescape_token(word) + "\0" * (tag == "``")
        for word, tag in zip(tree.words, tree.tags, strict=True)
    )
    return re.sub(r"\0 ?|(?<=[(\[$]) | (?=[.,;:!?)\]%]|n't|'[a-z]{1,2}\b)", "", text).strip()


def print_splitting(trees):
    """Join the sentences that end in a stop, five to a paragraph, and split them again."""
    sentences = [text for text in map(untokenised, trees) if re.search(r"[.!?]['\")]*$", text)]
    rows = []
    for name, typed in TYPINGS.items():
        right = found = wanted = 0
        for first in range(0, len(sentences), 5):
            gold = [typed(sentence) for sentence in sentences[first : first + 5]]
            true_ends = set(accumulate(map(len, gold[:-1])))
            ends = set(accumulate(map(len, split_sentences("".join(gold))[:-1])))
            right, found, wanted = (
                right + len(ends & true_ends),
                found + len(ends),
                wanted + len(true_ends),
            )
        rows.append([name, f"{100 * right / found:.1f}", f"{100 * right / wanted:.1f}"])
    print_table(["sentence boundaries", "precision", "recall"], rows)


def main():
    parser = load_parser(sys.argv[1] if len(sys.argv) > 1 else None)
    domains = {
        path.stem: list(bracketings(read_treebank(path.read_text("utf-8")).forest))
        for path in sorted((DATA / "parser-dev").glob("*.mrg"))
    }
    trees = [tree for gold in domains.values() for tree in gold]
    print_accuracy(parser, domains)
    print_splitting(trees)
    print_speed(parser, [tree.words for tree in trees])


if __name__ == "__main__":
    main()
