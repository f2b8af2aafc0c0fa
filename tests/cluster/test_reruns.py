"""What a second run does and does not do again, and what a failed one leaves."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from nld_dask.analyses.classify.learning import load_model
from nld_dask.base import files
from nld_dask.engine.graph import Task
from nld_dask.parser import plain
from tests.cluster.helpers import contents, litter, results
from tests.cluster.small_tasks import leave_out_the_report

ANOTHER_CLASSIFIER = "systems=[{name='other', features=['btsg', '2dop'], weighting='tfidf'}]"


@pytest.fixture
def rerun(nld, tiny, small_tasks, performed):
    """Runs the tiny job into a copy of its finished folder, and gives the stages that worked."""
    shutil.copytree(tiny.reference, "run")

    def call(*arguments, corpus=tiny.corpus, out="run", status=0):
        performed.clear()
        command = "run", corpus, "--job", tiny.job, "--out", out, "--workers", 1
        call.result = nld(*command, *arguments, status=status)
        return {stage for stage, _ in performed}

    return call


def test_an_unchanged_job_does_nothing(rerun):
    before = {path: path.stat().st_mtime_ns for path in Path("run").rglob("*") if path.is_file()}
    assert not rerun()
    assert {path: path.stat().st_mtime_ns for path in before} == before
    assert len(contents("run")) == len(before)


def test_a_deleted_result_is_written_again_from_the_store(rerun, tiny):
    Path("run/scores.csv").unlink()
    assert not rerun()
    assert results("run") == results(tiny.reference)


def test_partitioning_changes_no_result(nld, tiny, monkeypatch):
    leave_out_the_report(monkeypatch)
    nld(*tiny.arguments("run"), "--workers", 1)
    assert len(contents("run/tables/trees")) < len(contents(Path(tiny.reference, "tables/trees")))
    assert results("run") == results(tiny.reference)


def test_only_added_and_edited_documents_are_parsed(rerun, tiny, monkeypatch):
    texts = sorted(Path(shutil.copytree(tiny.corpus, "corpus")).glob("*/*.txt"))
    edited, added = "We have changed this essay.", "This essay is quite new."
    texts[0].write_text(edited)
    texts[1].rename(texts[1].with_name("renamed.txt"))
    texts[2].touch()
    texts[-1].unlink()
    texts[-1].with_name("new.txt").write_text(added)
    parsed, split = [], plain.split_sentences
    monkeypatch.setattr(plain, "split_sentences", lambda text: parsed.append(text) or split(text))
    rerun(corpus="corpus")
    assert sorted(parsed) == [added, edited]
    rerun(corpus="corpus", out="fresh")
    assert results("run") == results("fresh") != results(tiny.reference)


def test_a_changed_classifier_reuses_trees_grammars_and_counts(rerun, tiny):
    stages = rerun("--set", ANOTHER_CLASSIFIER)
    assert "learn" in stages
    assert not stages & {"read", "parse", "trees", "select", "induce", "gather", "count"}
    assert len(list(Path("run/model").glob("weights-*"))) == 1
    assert not rerun()
    assert results("run") == results(tiny.reference)


def test_a_chain_resumes_from_its_checkpoint_to_the_same_sample(rerun, tiny, monkeypatch):
    run_task, advanced = Task.run, []

    def interrupted_once(task, *arguments):
        if task.stage == "induce":
            if task.arguments[-1] and None not in advanced:  # It starts from a checkpoint.
                advanced.append(None)
                raise KeyboardInterrupt
            advanced.append(task.key)
        return run_task(task, *arguments)

    monkeypatch.setattr(Task, "run", interrupted_once)
    rerun(out="new", status=130)
    assert len(contents("new/tables/chains")) == 1
    rerun(out="new")
    assert len(advanced) == len(set(advanced))
    assert contents("new/tables/chains") == contents(Path(tiny.reference, "tables/chains"))


def test_a_folder_that_is_not_ours_is_left_alone(rerun):
    for name in ("scores.csv", "download.partial"):
        (folder := Path(f"has-{name}")).mkdir()
        (folder / name).write_text("mine")
        for arguments, out in (((), folder), (("--store", folder), "new")):
            rerun(*arguments, out=out, status=1)
            assert "nld did not make it" in rerun.result.err
        assert contents(folder) == {name: b"mine"}


@pytest.mark.parametrize("where", ["tables/held-out", "tables/models", "model", "last"])
def test_a_full_disk_leaves_the_earlier_model_and_scores_whole(rerun, tiny, monkeypatch, where):
    count = len(files.read_json("run/run.json")["files"]) + 1

    def fills_up(descriptor):
        partials = [path for path in litter("run") if path.suffix == ".partial"]
        published = [path for path in partials if "tables" not in path.parts]
        if any(path.parent == Path("run", where) for path in partials) or len(published) == count:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fills_up)
        rerun("--set", ANOTHER_CLASSIFIER, status=74)
    line = rerun.result.err.splitlines()[-1]
    assert line.startswith(f"nld: error: No space left on device: {Path('run').resolve()}")
    assert results("run") == results(tiny.reference)
    assert not litter("run")

    rerun("--set", ANOTHER_CLASSIFIER)
    assert load_model("run").system.name == "other"


def test_clean_deletes_stale_tables_and_no_others(rerun, nld, tiny):
    Path("run/tables/notes.txt").write_text("mine")
    rerun("--seed", 1)
    rerun()
    everything = contents("run")
    assert "Would delete" in nld("clean", "run", "--dry-run").out
    assert contents("run") == everything

    nld("clean", "run/tables")
    needed = contents(Path(tiny.reference, "tables"))
    assert contents("run/tables") == needed | {"notes.txt": b"mine"}
    nld("clean", "run", "--all")
    assert set(contents("run/tables")) == {".nld", "notes.txt"}
    assert results("run") == results(tiny.reference)
    assert "parse" in rerun()


def test_clean_removes_the_text_of_a_deleted_document(rerun, nld, tiny):
    def stored():
        tables = (files.read_table(str(path)) for path in Path("run").rglob("*.parquet"))
        return "".join(str(table.to_pylist()) for table in tables)

    deleted = sorted(Path(shutil.copytree(tiny.corpus, "corpus")).glob("*/*.txt"))[1]
    opening = " ".join(deleted.read_text().split()[:8])
    deleted.unlink()
    assert "parse" not in rerun(corpus="corpus")
    assert opening in stored()
    nld("clean", "run")
    assert opening not in stored()
    assert not rerun("--seed", 1, corpus="corpus") & {"parse", "copy"}


def test_clean_keeps_what_any_run_needs_of_a_shared_store(rerun, nld):
    shutil.move("run/tables", "store")
    rerun("--store", "store", out="one")
    of_one = contents("store")
    rerun("--store", "store", "--seed", 1, out="two")
    of_both = contents("store")
    assert "shared store" in nld("clean", "two", "--all").out
    assert "Deleted 0 files" in nld("clean", "store").out
    assert contents("store") == of_both != of_one
    assert "knows no run" in nld("clean", "store", "--forget", "three", status=1).err
    nld("clean", "store", "--forget", "two")
    assert contents("store") == of_one


def test_an_interrupted_clean_must_be_finished_before_the_store_is_used(rerun, nld, monkeypatch):
    filesystem = type(files.locate("run")[0])

    def interrupt(self, path):
        Path(path).unlink()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(filesystem, "rm_file", interrupt)
        nld("clean", "run", "--all", status=130)
    rerun("--seed", 1, status=1)
    assert "`nld clean` was interrupted" in rerun.result.err
    nld("clean", "run")
    assert set(contents("run/tables")) == {".nld"}


def test_clean_refuses_other_folders_and_unfinished_runs(rerun, nld, tiny):
    assert "neither a run's folder nor a store" in nld("clean", tiny.corpus, status=1).err
    Path("run/run.json").unlink()
    assert "never finished" in nld("clean", "run", status=1).err
