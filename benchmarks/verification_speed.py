"""The speed of `nld verify`: beside the `lambdag` package, and for one case.

    python -m benchmarks.verification_speed [--peer PYTHON] [--trials 6] [--fce FCE_FOLDER]

PYTHON is that of an environment with `lambdag`. Neither side's parsing is timed in the
comparison. All times are CPU seconds.
"""

import argparse
import json
import re
import subprocess
import tempfile

import pandas as pd

from benchmarks.timing import NLD, command_cost, print_table
from benchmarks.verification import Bench, halves, texts_of
from nld_dask.syntax.trees import function_words

SUSPECTS, TEXTS, WRITERS = 25, 40, 100
PEER = """
import json, sys, time
from lambdag import LambdaGMethod
pairs, reference = json.load(sys.stdin)
trials = [(known, "suspect", questioned, "unknown") for known, questioned in pairs]
start = time.process_time()
method = LambdaGMethod(
    "tokens", 10, "kneser_ney", lowercasing=True, sentenize=True, num_references=30, random_seed=0
)
scores = method.lambdag(trials, reference)
print(json.dumps([time.process_time() - start, scores.tolist()]))
"""


def masked(sentences):
    """The texts for the peer, with each content word replaced by its tag."""
    kept = function_words()

    def mask(tree):
        words = re.findall(r"\(([^ ()]+) ([^ ()]+)\)", tree)
        return " ".join(it if it.lower() in kept or not it.isalnum() else tag for tag, it in words)

    return texts_of(sentences.assign(text=sentences.tree.map(mask) + "\n"))


def passages(sentences, places):
    """The passages at some places in each work."""
    texts = texts_of(sentences)
    return sentences[sentences.id.isin(texts.id[texts.groupby("group").cumcount().isin(places)])]


def verified(bench, known, questioned, reference, *options):
    out = tempfile.mkdtemp(dir=bench.work)
    arguments = known, questioned, "--reference", reference, "--out", out, *options
    cost = command_cost(NLD, "verify", *arguments, "--workers", 1, "--quiet")
    return cost.cpu, pd.read_csv(f"{out}/verdicts.csv")


def beside_the_peer(bench, peer, count):
    """A thousand trials by the whole command, with no store. The peer takes a sample of them."""
    reference, others = halves(bench.novelists())
    reference, works = passages(reference, [0, 1]), others.drop_duplicates("group")
    known_works = works.groupby("label").head(2).group[:SUSPECTS]
    known = passages(others[others.group.isin(known_works)], [0, 1])
    questioned = passages(others[~others.group.isin(known_works)], [0, 1])
    questioned = questioned[questioned.id.isin(questioned.id.unique()[:TEXTS])]
    sides = {"known": known.assign(label=known.group), "questioned": questioned, "ref": reference}
    seconds, ours = verified(bench, *(bench.saved(*side) for side in sides.items()))

    texts = masked(questioned).set_index("id")
    ours["same"] = ours.label.map(works.set_index("group").label) == ours.id.map(texts.label)
    kinds = (ours[ours.same], (count + 1) // 2), (ours[~ours.same], count // 2)
    sample = pd.concat(kind.sample(size, random_state=0) for kind, size in kinds)
    known_texts = masked(known).groupby("group").text.agg("\n".join)
    trials = list(zip(sample.label.map(known_texts), sample.id.map(texts.text), strict=True))
    by_writer = masked(reference).groupby("label").text.agg(list)
    answer = subprocess.check_output(
        [peer, "-c", PEER], input=json.dumps([trials, by_writer.to_dict()]), text=True
    )
    peer_seconds, sample["lambdag"] = json.loads(answer.splitlines()[-1])
    columns = ["label", "id", "same", "log10_lr", "lambdag"]
    print_table(columns, sample[columns].to_numpy().tolist())
    each = seconds / len(ours), peer_seconds / len(sample)
    row = [len(ours), seconds, 1000 * each[0], 1000 * each[1], round(each[1] / each[0])]
    print_table(["Trials", "nld, s", "nld, ms a trial", "lambdag, ms a trial", "Times"], [row])


def one_case(bench):
    """From raw text, and then another case with the same reference and store."""
    reference, others = map(texts_of, halves(bench.fce()))
    reference = reference[reference.label.isin(reference.label.unique()[:WRITERS])]
    paths = [bench.work / f"{name}.csv" for name in ("known", "questioned", "reference")]
    reference.to_csv(paths[2], index=False)
    # The two cases must be of one length of sample, or the reference is counted again.
    words = others.text.str.split().str.len()
    others, store, rows = others[words.between(160, 200)], tempfile.mkdtemp(dir=bench.work), []
    for at, name in enumerate(("from raw text", "with the reference in the store")):
        for side in range(2):
            others.iloc[[2 * at + side]].to_csv(paths[side], index=False)
        seconds, verdicts = verified(bench, *paths, "--store", store)
        rows.append([name, seconds, verdicts.log10_lr[0]])
    print_table([f"One case, {WRITERS} writers", "s", "log10_lr"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer", help="the Python that has lambdag")
    parser.add_argument("--trials", type=int, default=6, help="how many the peer takes")
    parser.add_argument("--fce", help="the folder of FCE's released dataset")
    parser.add_argument("--work", help="a folder in which parsed corpora are kept")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.work or scratch, fce=arguments.fce)
        if arguments.peer:
            beside_the_peer(bench, arguments.peer, arguments.trials)
        if arguments.fce:
            one_case(bench)


if __name__ == "__main__":
    main()
