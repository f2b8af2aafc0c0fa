import csv
import gzip
from itertools import islice

import numpy as np
import pyarrow as pa
import pytest

from nld_dask.analyses.style.measure import measure
from nld_dask.analyses.style.statistics import Blocks, label_ratios
from nld_dask.analyses.style.summary import StyleSettings, summarise
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.recipe import FAMILIES
from nld_dask.syntax.measures.complexity import INDICES, UNITS, unit_counts
from nld_dask.syntax.needs import CorpusTraits
from nld_dask.syntax.trees import from_brackets

CAME = "(S (NP (PRP I)) (VP (VBD came)))"
PLAIN = f"(ROOT {CAME})"
COMPOUND = f"(ROOT (S {CAME} (CC and) {CAME} (. .)))"
REPORTED = f"(ROOT (S (NP (PRP He)) (VP (VBZ knows) (SBAR (IN that) {CAME})) (. .)))"
PHRASE = "(ROOT (NP (JJ Hot) (NN tea) (CC and) (NN toast)))"


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (PLAIN, {"W": 2, "VP": 1, "C": 1, "T": 1}),
        (COMPOUND, {"W": 5, "VP": 2, "C": 2, "T": 2}),
        (REPORTED, {"W": 5, "VP": 2, "C": 2, "T": 1, "DC": 1, "CT": 1, "CN": 1}),
        (PHRASE, {"W": 4, "CP": 1, "CN": 1}),
        ("(ROOT (S (VP (VB Go)) (. !)))", {"W": 1, "VP": 1, "C": 1, "T": 1}),
        ("(ROOT (FRAG (NP (PRP$ My) (NN turn)) (. .)))", {"W": 2, "C": 1, "T": 1}),
        ("(ROOT (SQ (VBZ Is) (NP (PRP it)) (ADJP (JJ so))))", {"W": 3, "VP": 1, "C": 1, "T": 1}),
        (
            "(ROOT (S (S (VP (VBG Waiting))) (VP (VP (VBZ hurts)) (CC and) (VP (VBZ tires)))))",
            {"W": 4, "VP": 2, "C": 1, "T": 1, "CP": 1, "CN": 1},
        ),
    ],
)
def test_units(tree, expected):
    counts = unit_counts(from_brackets([PLAIN, tree, REPORTED]))
    assert {unit: row[1] for unit, row in counts.items() if row[1]} == expected | {"S": 1}


def test_every_count_is_that_of_stanfords_tregex(shared):
    with gzip.open(shared / "fragments/words.mrg.gz", "rt", encoding="utf-8") as lines:
        counts = unit_counts(from_brackets(list(islice(lines, 5000))))
    with (shared / "tregex/l2sca-first-5000.tsv").open(encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    for unit in UNITS.keys() - {"S"}:
        assert counts[unit].tolist() == [int(row[unit]) for row in rows], unit


def test_the_tables_and_the_family_divide_totals():
    forest = from_brackets([COMPOUND, REPORTED, PLAIN, PHRASE])
    about = pa.table({"id": ["a", "b", "c"], "label": ["x", "x", "y"]})
    tables = summarise(
        [measure(forest, ["."] * 4, ["a", "a", "b", "c"], CorpusTraits())], about, StyleSettings()
    )
    first, _, phrase = tables.complexity.to_pylist()
    assert tables.complexity.column_names[-23:] == [*UNITS, *INDICES]
    assert (first["id"], first["MLC"], first["C/T"], first["DC/C"]) == ("a", 2.5, 4 / 3, 0.25)
    assert (phrase["MLS"], phrase["MLT"], phrase["CN/C"]) == (4, None, None)
    x, y = tables.labels.to_pylist()
    assert x["C/T_low"] < x["C/T"] == pytest.approx((4 / 3 + 1) / 2)
    assert x["C/T"] < x["C/T_high"]
    assert x["CP/T"] == 0
    assert x["CP/T_high"] is y["C/T"] is None

    documents = ParsedDocuments(forest, np.array([0, 2, 3, 4]), ["."] * 4, frozenset())
    names, matrix = FAMILIES["l2sca"].count(documents)
    rows = tables.complexity.select(names.to_pylist()).to_pylist()
    expected = [[value or 0 for value in row.values()] for row in rows]
    np.testing.assert_allclose(matrix.toarray(), expected, rtol=1e-6)


@pytest.mark.parametrize("groups", [3, 30])
def test_intervals_of_ratios_cover_the_truth(groups):
    random, labels, sentences = np.random.default_rng(0), 600, 25
    habit = np.repeat(random.gamma(10, 0.1, labels * groups), sentences)
    clauses = 1 + random.poisson(1, len(habit))
    blocks = Blocks(np.arange(labels * groups + 1) * sentences, np.arange(labels + 1) * groups)
    counts = random.poisson(0.3 * habit * clauses)
    _, low, high = label_ratios(counts, clauses, blocks.starts, blocks)
    assert np.mean((low <= 0.3) & (high >= 0.3)) > 0.93
    assert np.median(high / low) < (8 if groups == 3 else 1.5)
