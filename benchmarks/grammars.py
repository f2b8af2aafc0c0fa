"""DoubleDOP beside disco-dop, the sampler, and the bracket reader beside NLTK's.

disco-dop is run as a separate program, where DISCODOP names it or it is on the PATH.
"""

import gzip
import os
import shutil
import tempfile
from pathlib import Path

from nltk import Tree

from benchmarks.timing import DATA, NLD, command_cost, cpu_seconds, print_table
from nld_dask.syntax.grammar.bayesian import BayesianTsg
from nld_dask.syntax.grammar.doubledop import DoubleDop
from nld_dask.syntax.trees import from_brackets, productions_of, read_treebank

SIDE_BY_SIDE = 10_000


def trees(name):
    return gzip.decompress((DATA / f"fragments/{name}.mrg.gz").read_bytes()).decode().splitlines()


def doubledop_command(folder, masked):
    rows, peer = [], os.environ.get("DISCODOP") or shutil.which("discodop")
    for size in (1000, SIDE_BY_SIDE, len(masked)):
        source, ours, theirs = (folder / f"{size}.{end}" for end in ("mrg", "tsv", "peer.tsv"))
        source.write_text("\n".join(masked[:size]) + "\n", "utf-8")
        command = NLD, "fragments", source, "--method", "2dop", "--workers", 1, "-q", "--out", ours
        cost = min(command_cost(*command) for _ in range(3))
        grammar = ours.read_text("utf-8").splitlines()
        against = ["", ""]
        if peer and size == SIDE_BY_SIDE:
            arguments = "fragments", source, "--debin", "--quiet", "-o", theirs
            slow = command_cost(peer, *arguments, env=os.environ | {"LC_ALL": "C.UTF-8"})
            assert set(theirs.read_text("utf-8").splitlines()) == set(grammar)
            against = [slow.cpu, slow.cpu / cost.cpu]
        rows.append([size, len(grammar), cost.wall, cost.cpu, round(cost.megabytes), *against])
    header = "trees", "fragments", "wall s", "CPU s", "MB", "disco-dop CPU s", "ratio"
    print_table(header, rows)


def doubledop_kernel(masked):
    sentence = max(masked[:200], key=len)
    parts = sentence.split(" UNK)")
    edited = [
        " UNK)".join(parts[: 1 + n % (len(parts) - 1)])
        + f" w{n % 97})"
        + " UNK)".join(parts[1 + n % (len(parts) - 1) :])
        for n in range(SIDE_BY_SIDE)
    ]
    inputs = {
        "10,000 masked trees": masked[:SIDE_BY_SIDE],
        "10,000 copies of a long sentence": [sentence] * SIDE_BY_SIDE,
        "10,000 copies with one word changed": edited,
        "10,000 trees under one root": ["(ALL " + " ".join(masked[:SIDE_BY_SIDE]) + ")"],
    }
    rows = [
        [
            name,
            cpu_seconds(
                lambda forest: list(DoubleDop(productions_of(forest)).fragments()),
                from_brackets(own),
            ),
        ]
        for name, own in inputs.items()
    ]
    print_table(["DoubleDOP's search on", "CPU s"], rows)


def sampler(masked, sweeps=50):
    forest = from_brackets(masked[:SIDE_BY_SIDE])
    model = BayesianTsg(productions_of(forest), alpha=100, stop=0.5)
    sample, rows = model.first_sample(0), []
    for span in (range(sweeps), range(sweeps, 2 * sweeps)):
        seconds = cpu_seconds(model.advance, sample, span, 0, repeats=2)
        rows.append([f"{span.start + 1} to {span.stop}", len(forest.end) * sweeps / seconds / 1e6])
        sample, _ = model.advance(sample, span, 0)
    print_table(["sweeps", "million nodes a CPU-second"], rows)


def reader(words):
    ours = cpu_seconds(read_treebank, "\n".join(words))
    theirs = cpu_seconds(lambda: all(Tree.fromstring(line) for line in words), repeats=2)
    row = [round(len(words) / ours), round(len(words) / theirs), theirs / ours]
    print_table(["trees read a CPU-second", "by NLTK", "ratio"], [row])


def main():
    masked = trees("masked")
    reader(trees("words"))
    sampler(masked)
    doubledop_kernel(masked)
    with tempfile.TemporaryDirectory() as folder:
        doubledop_command(Path(folder), masked)


if __name__ == "__main__":
    main()
