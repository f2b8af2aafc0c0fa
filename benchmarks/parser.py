"""The parser's F1 by domain, its speed, and what noise costs it, on `parser-dev`.

python -m benchmarks.parser [PARSER]
"""

import re
import sys
import tempfile
from itertools import accumulate
from pathlib import Path
from random import Random
from statistics import mean

from threadpoolctl import threadpool_limits

from benchmarks.timing import DATA, NLD, command_cost, cpu_seconds, print_table
from nld_dask.parser import load_parser, split_sentences
from nld_dask.parser.bracketing import bracketings
from nld_dask.parser.scoring import bracket_score
from nld_dask.parser.training import noise
from nld_dask.syntax.trees import read_treebank, unescape_token

NOISES = {
    "12% of longer words misspelt": noise.misspelt,
    "half the articles missing": noise.without_articles,
    "half the -s endings missing": noise.without_agreement,
    "70% of commas and stops missing": noise.without_punctuation,
    "all capitals": noise.in_capitals,
    "all lower case": noise.in_lower_case,
    "single quotes for double": noise.in_single_quotes,
}
JOINS = {"two sentences run on": noise.run_on, "put in quotes as dialogue": noise.as_dialogue}
TYPINGS = {
    "as written": lambda sentence: sentence + " ",
    "no space after the sentence": lambda sentence: sentence,
    "all capitals": lambda sentence: sentence.upper() + " ",
    "all lower case": lambda sentence: sentence.lower() + " ",
}


def score(parser, gold):
    return bracket_score(gold, parser.bracketings([tree.words for tree in gold]))


def print_accuracy(parser, domains):
    scores = [score(parser, gold) for gold in domains.values()]
    rows = [
        [name, *(f"{100 * value:.1f}" for value in (*values, mean(values)))]
        for name, values in zip(scores[0]._fields, zip(*scores, strict=True), strict=True)
    ]
    print_table(["", *domains, "mean"], rows)


def print_speed(parser, sentences, is_bundled):
    with threadpool_limits(1):  # As in the commands. Idle BLAS threads would spin, and be counted.
        rows = [["Parser.parse", round(len(sentences) / cpu_seconds(parser.parse, sentences)), ""]]
    if is_bundled:
        with tempfile.TemporaryDirectory() as folder:
            text = Path(folder) / "tokens.txt"
            text.write_text("".join(" ".join(tokens) + "\n" for tokens in sentences), "utf-8")
            command = NLD, "parse", text, "--tokenized", "--workers", 1, "--out"
            costs = [command_cost(*command, Path(folder) / f"{run}.mrg") for run in range(3)]
        cost = min(costs, key=lambda cost: cost.cpu)
        rows.append(["nld parse", round(len(sentences) / cost.cpu), round(cost.megabytes)])
    print_table(["", "sentences a CPU-second", "peak MB"], rows)


def print_noise(parser, trees):
    # Noise merges repeated brackets, so the clean trees must lose theirs too.
    trees = [t._replace(brackets=list(dict.fromkeys(t.brackets))) for t in trees if t.brackets]
    random = Random(0)
    others = random.sample(trees, len(trees))
    noisy = {name: [spoil(tree, random) for tree in trees] for name, spoil in NOISES.items()}
    for name, join in JOINS.items():
        noisy[name] = [join(*pair, random) for pair in zip(trees, others, strict=True)]
    clean = score(parser, trees).f1
    rows = [
        [name, f"{100 * (score(parser, gold).f1 - clean):+.1f}"] for name, gold in noisy.items()
    ]
    print_table(["noise", "change in F1"], rows)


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
    url = sys.argv[1] if len(sys.argv) > 1 else None
    parser = load_parser(url)
    domains = {
        path.stem: list(bracketings(read_treebank(path.read_text("utf-8")).forest))
        for path in sorted((DATA / "parser-dev").glob("*.mrg"))
    }
    trees = [tree for gold in domains.values() for tree in gold]
    print_accuracy(parser, domains)
    print_noise(parser, trees)
    print_splitting(trees)
    print_speed(parser, [tree.words for tree in trees], url is None)


if __name__ == "__main__":
    main()
