"""L2SCA and Tregex patterns on ten copies of the `words` trees, beside Stanford's Tregex.

Tregex is run as a separate program, where TREGEX_CLASSPATH names its jar or its classes. Its
command line takes one pattern, so it gets all the units as the alternatives of one. It then reads
the trees only once, and stops at the first unit that a node is, which both favour it.
"""

import csv
import gzip
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import DATA, NLD, command_cost, cpu_seconds, print_table
from nld_dask.syntax.measures.complexity import PATTERNS
from nld_dask.syntax.trees import from_brackets
from nld_dask.syntax.tregex import Pattern

COPIES = 10
TREGEX = "edu.stanford.nlp.trees.tregex.TregexPattern"


def patterns(text):
    with (DATA / "tregex/patterns.tsv").open(encoding="utf-8") as lines:
        compiled = [Pattern(row["pattern"]) for row in csv.DictReader(lines, delimiter="\t")]
    forest = from_brackets(text.decode().splitlines())
    copies = [forest.take(range(len(forest))) for _ in range(3)]  # Each pays for its own index.
    seconds = cpu_seconds(lambda: [it.matches(own) for own in [copies.pop()] for it in compiled])
    print_table(["patterns", "trees", "CPU s"], [[len(compiled), len(forest), seconds]])


def commands(text, folder):
    one, trees = folder / "one.mrg", folder / "trees.mrg"
    one.write_bytes(text[: text.index(b"\n")])
    trees.write_bytes(text * COPIES)
    own = {"nld complexity": ("complexity", "--out", folder / "complexity.csv")}
    if "style" in sys.argv:
        own["nld style"] = "style", "--out", folder / "style"
    costs = {}
    for name, command in own.items():
        for corpus in one, trees:  # The first compiles any kernel that the cache lacks.
            costs[name] = command_cost(NLD, *command, corpus, "--workers", 1, "--quiet")
    peer = None
    if classes := os.environ.get("TREGEX_CLASSPATH"):
        units = " | ".join(
            f"({it})" if unit in ("CT", "CP") else it for unit, it in PATTERNS.items()
        )
        java = "java", "-XX:ActiveProcessorCount=1", "-cp", classes, TREGEX
        peer = costs["Tregex"] = command_cost(*java, "-C", "-o", " ".join(units.split()), trees)
    rows = [
        [name, cost.cpu, round(cost.megabytes), peer.cpu / cost.cpu if peer else ""]
        for name, cost in costs.items()
    ]
    print_table(["command", "CPU s", "MB", "times as fast as Tregex"], rows)


def main():
    text = gzip.decompress((DATA / "fragments/words.mrg.gz").read_bytes())
    patterns(text)
    with tempfile.TemporaryDirectory() as folder:
        commands(text, Path(folder))


if __name__ == "__main__":
    main()
