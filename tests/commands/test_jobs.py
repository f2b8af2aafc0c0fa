import pytest

from nld_dask.analyses.job_file import bundled_jobs
from tests.corpora import load_job


@pytest.mark.parametrize("name", ["default", "lexical", "errors", "swanson2012", "feng2012"])
def test_bundled_jobs_load(name):
    assert name in bundled_jobs()
    assert not load_job(name).chosen_systems.final.name.startswith("baseline/")


@pytest.mark.parametrize("name", ["default", "lexical"])
def test_our_jobs_face_the_ngrams_with_our_own_classifier(name):
    job = load_job(name)
    systems = {system.name: system for system in job.systems}
    ngrams, ours = systems["baseline/ngram-ridge-lda"], job.chosen_systems.final
    assert ngrams.features == systems["baseline/ngram-svm"].features
    assert (ngrams.classifier, ngrams.cost) == (ours.classifier, ours.cost)


def test_the_job_for_errors_adds_one_family_to_the_default():
    default, ours = (load_job(name).chosen_systems.final for name in ("default", "errors"))
    assert ours.features == (*default.features, "errors")
    assert ours.weights == default.weights | {"errors": ours.weights["errors"]}


def test_the_default_sees_no_content_word():
    job = load_job()
    assert all(job.family(name).topic_blind for name in job.chosen_systems.final.features)


def test_a_job_extends_another_and_its_paths_are_its_own(tmp_path):
    (tmp_path / "mine.toml").write_text(
        'extends = "swanson2012"\n[corpus]\npath = "essays"\n[features.btsg]\nsweeps = 7'
    )
    job = load_job(str(tmp_path / "mine.toml"), {"features": {"btsg": {"chains": 2}}})
    assert job.corpus.path == str(tmp_path / "essays")
    btsg = job.family("btsg")
    assert (btsg.alpha, btsg.sweeps, btsg.chains) == (100, 7, 2)
    assert job.systems == load_job("swanson2012").systems


def test_a_job_without_systems_has_the_defaults(tmp_path):
    (tmp_path / "mine.toml").write_text("seed = 3")
    assert (
        load_job(str(tmp_path / "mine.toml")).model_dump()
        == load_job("default", {"seed": 3}).model_dump()
    )
