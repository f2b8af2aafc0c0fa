"""Small parsed corpora whose labels differ in syntax, and a quick job for them."""

import csv
import random

import nld_dask

QUICK_JOB = """
[features.btsg]
sweeps = 5
chains = 2

[evaluation]
folds = 3

[[systems]]
name = "btsg"
features = ["btsg"]

[[systems]]
name = "baseline/majority"
classifier = "majority"
"""


def sentence(rng, label):
    """`Terse` writers leave out most articles, and `Wordy` ones add prepositional phrases."""

    def noun_phrase(depth):
        article = "(DT the) " if rng.random() < (0.2 if label == "Terse" else 0.9) else ""
        phrase = f"(NP {article}(NN n{rng.randrange(10_000)}))"
        if depth and rng.random() < (0.7 if label == "Wordy" else 0.1):
            return f"(NP {phrase} (PP (IN {rng.choice(['of', 'in'])}) {noun_phrase(depth - 1)}))"
        return phrase

    verb = f"(MD would) (VB v{rng.randrange(10_000)}) (RB not)"
    return f"(ROOT (S {noun_phrase(1)} (VP {verb} {noun_phrase(2)}) (CC and) (PRP it) (. .)))"


def documents(labels=("Plain", "Terse", "Wordy"), each=9, sentences=12, seed=0):
    rng = random.Random(seed)
    return [
        (f"{label}{number}", label, [sentence(rng, label) for _ in range(sentences)])
        for label in labels
        for number in range(each)
    ]


def write_folders(folder, **options):
    for name, label, trees in documents(**options):
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / f"{name}.mrg").write_text("\n".join(trees))
    return folder


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def load_job(job="default", *tables):
    """The settings that `nld run` makes of a job, with some tables laid over it."""
    return nld_dask.run.load(job, {"out": "unused"}, *tables)


def perform(command, out, *tables, job="default"):
    """What a command's function returns for some tables of settings."""
    return command.perform(command.load(job, {"out": str(out)}, *tables), job).result()
