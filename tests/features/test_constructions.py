import numpy as np
import pyarrow as pa
import pytest

from nld_dask.analyses.classify.learning import System, fit_model
from nld_dask.analyses.classify.learning.model import model_files, model_from
from nld_dask.base.errors import NldError
from nld_dask.base.planning import now
from nld_dask.features.bands import Band
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.finding.queries import read_query
from nld_dask.features.recipe import FAMILIES, Recipe
from nld_dask.syntax.trees import from_brackets
from tests.corpora import load_job

FAMILY = FAMILIES["constructions"]
TEXTS = ["The door was opened. ", "There is a cat. ", "But there is a dog."]
THERE = "(NP (EX {})) (VP (VBZ is) (NP (DT a) (NN {}))) (. .)"
TREES = [
    "(ROOT (S (NP (DT The) (NN door)) (VP (VBD was) (VP (VBN opened))) (. .)))",
    f"(ROOT (S {THERE.format('There', 'cat')}))",
    f"(ROOT (S (CC But) {THERE.format('there', 'dog')}))",
]


def documents(*starts):
    return ParsedDocuments(from_brackets(TREES), np.array(starts), TEXTS, frozenset())


def test_each_document_has_its_own_counts_even_an_empty_one():
    names = pa.array(["existential there", "passive without an agent", "it-cleft"], "large_string")
    counts = FAMILY.transform(documents(0, 1, 1, 3), names).matrix
    assert counts.toarray().tolist() == [[0, 1, 0], [0, 0, 0], [2, 0, 0]]
    assert FAMILY.count(documents(0, 3).take([])).matrix.shape[0] == 0


@pytest.mark.parametrize(
    ("query", "counts", "marked"),
    [
        ("Existential  THERE", [0, 2], [[("There", "word")], [("there", "word")]]),
        ("passive without an agent", [1, 0], [[("opened", "word")]]),
        ("genitive with ’s", [0, 0], []),
    ],
)
def test_a_construction_is_searched_for_by_name_and_marked(query, counts, marked):
    matches = read_query(query).find(documents(0, 1, 3))
    assert matches.by_document().tolist() == counts
    assert [matches.excerpt(at).match for at in range(len(matches.sentence))] == marked


def test_an_unknown_name_is_refused_with_the_nearest():
    with pytest.raises(NldError, match="the nearest is 'comma splice'"):
        read_query("coma splices", family="constructions")


def job_with(catalogue, folder):
    (folder / "mine.toml").write_text(catalogue, "utf-8-sig")
    (folder / "job.toml").write_text('[features.constructions]\nfile = "mine.toml"')
    return load_job(str(folder / "job.toml"))


def test_a_model_keeps_its_patterns_and_needs_the_file_no_more(tmp_path):
    job = job_with("bundled = false\n[pet]\npattern = 'NN < {cat dog}'", tmp_path)
    system = System(name="mine", features=("constructions",), classifier="delta")
    counts = job.family("constructions").count(documents(0, 1, 2, 3))
    about = pa.table({"label": list("abb"), "unit": list("xyz"), "words": [5, 5, 6]})
    band = Band({"constructions": counts}, np.arange(4))
    stored = model_files(
        fit_model(
            now,
            system,
            Recipe(features={"constructions": job.family("constructions")}),
            [band],
            about,
        )
    )
    (tmp_path / "mine.toml").unlink()

    model = model_from(stored)
    assert b"mine.toml" not in stored["model.json"]
    assert not model.recipe.features["constructions"].topic_blind
    features, matrix = model.count(documents(0, 1, 3)).counts["constructions"]
    assert (features.to_pylist(), matrix.toarray().tolist()) == (["pet"], [[0], [2]])


def test_a_faulty_file_is_named_when_the_job_is_loaded(tmp_path):
    with pytest.raises(NldError, match=r"mine\.toml: pet: "):
        job_with("[pet]\npattern = 'NN < ('", tmp_path)


def test_the_file_is_an_input_that_no_output_may_replace(tmp_path):
    job = job_with("[pet]\npattern = 'NN'", tmp_path)
    assert any(url.endswith("/mine.toml") for url in job.inputs)
