"""A small parsed corpus with markup in it, and ways to read a page."""

import random

from bs4 import BeautifulSoup

from nld_dask.base.arrays import offsets_of
from nld_dask.features.family import ParsedDocuments
from nld_dask.syntax.trees import from_brackets, function_words
from tests.commands.test_verify import text, write
from tests.corpora import sentence

MARKUP = "<img src=x onerror=alert`1`>"
MARKUP_LABEL = "<b>$a_b$&amp;{{7}}"
MARKUP_WORD = '"><script>alert`1`</script>'
PAGES = "run", "style", "explanation", "verification", "comparison", "contrast"
JOB = {
    "systems": [
        {"name": "ours", "features": ["btsg", "function-ngrams"]},
        {"name": "baseline/majority", "classifier": "majority"},
    ],
    "features": {"btsg": {"sweeps": 5, "chains": 2}},
    "redundancy": ["btsg"],
    "evaluation": {"folds": 2},
    "pieces": {"sentences": 10},
    "cluster": {"workers": 1},
}


def write_corpus(folder, each=6):
    """Every label has a pet noun, and half the articles have a capital."""
    rng = random.Random(0)
    styles = {"Terse": "Terse", "Wordy": "Wordy", MARKUP_LABEL: "Plain", "unlabelled": "Wordy"}
    for label, style in styles.items():
        (folder / label).mkdir(parents=True)
        for number in range(each if label != "unlabelled" else 1):
            trees = [
                sentence(rng, style)
                .replace("(DT the)", "(DT The)", 1)
                .replace("(PRP it)", f"(NN zebra{style}) (NN {MARKUP_WORD})")
                for _ in range(24)
            ]
            (folder / label / f"{MARKUP}{number}.mrg").write_text("\n".join(trees))
    return folder


def write_case(folder):
    """The known, the questioned and the reference texts of a verification."""
    writers = [f"writer {letter}" for letter in "abcdefghijklmnopqrstuvwx"]
    known, reference = (
        {f"{it}/{work}": text(it, work) for it in own for work in "xy"}
        for own in ([MARKUP_LABEL], writers)
    )
    questioned = {"theirs": text(MARKUP_LABEL, "z"), "strangers": text("Eve", "z")}
    sides = {"known": known, "questioned": questioned, "reference": reference}
    return [write(folder / name, texts) for name, texts in sides.items()]


def one_document(trees, texts=None):
    forest = from_brackets(trees)
    texts = texts or [" ".join(words) for words in forest.tokens()]
    return ParsedDocuments(forest, offsets_of([len(trees)]), texts, function_words())


def soup(path):
    return BeautifulSoup(path.read_text("utf-8"), "lxml")
