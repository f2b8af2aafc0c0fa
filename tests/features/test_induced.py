"""A family that only this file knows needs no change to the pipeline or to the transformers."""

from dataclasses import dataclass

import numpy as np
import pytest

import nld_dask
from nld_dask.features.fragments import InducedGrammar, Step
from nld_dask.features.recipe import FAMILIES
from nld_dask.syntax.grammar.table import grammar_table, most_frequent
from tests.corpora import write_folders

JOB = """
[features.common]
size = 12

[evaluation]
folds = 2

[[systems]]
name = "common"
features = ["common"]
"""


@dataclass(frozen=True)
class CountHalf(Step):
    """The rules of every second node."""

    half: int

    def run(self, trees, previous):
        counts = np.bincount(trees.of_node[self.half :: 2], minlength=len(trees.names))
        return grammar_table(trees.names, counts)


@dataclass(frozen=True)
class Double(Step):
    def run(self, trees, previous):
        return grammar_table(trees.names, 2 * previous["count"].to_numpy())


class CommonRules(InducedGrammar):
    """The commonest rules, by a plan that has steps both side by side and in series."""

    size: int = 5

    def plan(self, trees, seed):
        return [[CountHalf(half), Double()] for half in (0, 1)]

    def merge(self, parts, sizing=None):
        return most_frequent(super().merge(parts), self.size)


@pytest.mark.usefixtures("plain_figures")
def test_a_new_family_counts_the_same_in_a_job_and_as_a_transformer(tmp_path, monkeypatch):
    monkeypatch.setitem(FAMILIES, "common", CommonRules())
    counted = []

    def match(family, documents, matcher):
        counted.append(InducedGrammar.match(family, documents, matcher))
        return counted[-1]

    monkeypatch.setattr(CommonRules, "match", match)
    corpus = write_folders(tmp_path / "corpus", each=6)
    (tmp_path / "job.toml").write_text(JOB)
    run = nld_dask.run(corpus, out=tmp_path / "run", job=tmp_path / "job.toml")
    in_job = list(counted)

    table = nld_dask.read_corpus(corpus).set_index("id").loc[run.documents["id"]]
    transformer = nld_dask.Features("common", settings={"size": 12})
    matrix = transformer.fit_transform(table["text"]).toarray()
    names = transformer.get_feature_names_out().tolist()
    assert len(names) == 12
    assert run.fragments["fragment"].tolist() == names
    assert run.fragments["count"].tolist() == (2 * matrix.sum(0)).tolist()
    final = [
        counts.matrix.toarray().tolist()
        for counts in in_job
        if counts.features.to_pylist() == names
    ]
    assert matrix.tolist() in final
    findings = run.transfer.query("family == 'common'")
    assert len(findings)
    for row in findings.itertuples():
        assert row.count == matrix[table["label"] == row.label, names.index(row.feature)].sum()
