"""The store is a cache: whatever happens to a table, the same command makes it again."""

import shlex
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nld_dask.base import files
from nld_dask.base.errors import Damaged
from nld_dask.engine import worker
from nld_dask.engine.graph import Task
from tests.cluster.helpers import results
from tests.cluster.small_tasks import leave_out_the_report
from tests.corpora import write_folders

HERE = ("--workers", 1, "--quiet")
JOB = """
redundancy = ["btsg"]
features.btsg = { sweeps = 2, chains = 1 }
evaluation = { folds = 2, splits = ["grouped-80"] }
systems = [{ name = "btsg", features = ["btsg"] }]
"""


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


HARMS = flip, truncate, Path.unlink
each_harm = pytest.mark.parametrize("harm", HARMS)


def tables(store):
    paths = Path(store).glob("*/**/*")
    return sorted(path for path in paths if path.is_file() and path.parent.name != "runs")


@pytest.fixture
def run(nld, tmp_path, monkeypatch):
    """Runs a small job into a folder, on one store."""
    leave_out_the_report(monkeypatch)
    write_folders(tmp_path / "corpus", each=5, sentences=4)
    shutil.copy(tmp_path / "corpus/Plain/Plain0.mrg", tmp_path / "new.mrg")
    (tmp_path / "job.toml").write_text(JOB)

    def call(out, **expected):
        arguments = "--job", "job.toml", "--store", "store", "--out", out, *HERE
        return nld("run", "corpus", *arguments, **expected)

    call("first")
    return call


@each_harm
def test_a_run_makes_every_table_again(run, harm):
    before = tables("store")
    for path in before:
        harm(path)
    run("second")
    assert results("second") == results("first")
    assert tables("store") == before


def test_a_run_makes_any_one_table_again(run):
    kinds = {(path.parts[1], path.name[24:], path.suffix): path for path in tables("store")}
    for number, path in enumerate(kinds.values()):
        saved = path.read_bytes()
        HARMS[number % 3](path)
        run(f"run{number}")
        assert results(f"run{number}") == results("first"), path
        path.write_bytes(saved)  # The run may have had no need of it.


@pytest.mark.parametrize(
    "command",
    [
        "check corpus",
        "parse corpus --out -",
        "parse text.txt --out -",
        "parse text.txt --tokenized --out -",
        "fragments corpus --method cfg --out -",
        "fragments corpus --method btsg --sweeps 2 --out - --trace trace.csv",
        "search '(DT the)' corpus",
        "style corpus --out style",
        "train corpus --job job.toml --out model",
        "predict first new.mrg",
    ],
)
def test_every_command_mends_its_store(nld, run, command, monkeypatch):
    monkeypatch.setenv("NLD_TASK_SIZE", "0.0016")  # Partitions of 400 words.
    monkeypatch.setattr("nld_dask.analyses.style.page.style_files", lambda *_, **__: {})
    Path("text.txt").write_text("It is the text that we have to parse .")
    arguments = *shlex.split(command), "--store", "own", *HERE
    expected = nld(*arguments).out
    for path in tables("own"):
        flip(path)
    again = nld(*arguments)
    assert again.out == expected
    assert "making it again" in again.err
    assert "making it again" not in nld(*arguments).err


def test_no_tree_is_printed_twice(nld, run, monkeypatch):
    monkeypatch.setenv("NLD_TASK_SIZE", "0.0016")  # Partitions of 400 words.
    command = "parse", "corpus", "--out", "-", "--store", "own", *HERE
    expected, trees = nld(*command).out, list(Path("own/trees").iterdir())
    assert len(trees) > 1
    for path in trees:
        flip(path)
        assert nld(*command).out == expected


@each_harm
def test_a_search_makes_a_run_s_trees_again_without_the_corpus(nld, run, harm):
    command = "search", "(DT the)", "first", *HERE
    expected = nld(*command).out
    shutil.rmtree("corpus")
    for stage in ("trees", "documents"):
        harm(next(Path("store", stage).iterdir()))
        assert nld(*command).out == expected


def test_a_search_that_has_lost_the_texts_too_names_a_cure_that_works(nld, run):
    command = "search", "(DT the)", "first", *HERE
    expected = nld(*command).out
    for path in tables("store"):
        truncate(path)
    assert "repeat the run" in nld(*command, status=1).err.splitlines()[-1]
    run("first")
    assert nld(*command).out == expected


def test_storage_that_damages_all_that_is_written_ends_the_command(nld, corpus, monkeypatch):
    monkeypatch.setattr(files, "write_table", lambda url, _: files.write_bytes(url, b"PAR1"))
    *_, line = nld("check", corpus, "--store", "store", status=74).err.splitlines()
    assert "store/stretches/" in line
    assert "check the storage" in line


@each_harm
@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("model/weights-*", ("predict", "first", "new.mrg")),
        ("documents.parquet", ("search", "(DT the)", "first")),
    ],
)
def test_a_damaged_result_is_named_and_left_alone(nld, run, harm, name, command):
    [path] = Path("first").glob(name)
    if harm is flip and name == "documents.parquet":
        path.write_bytes(path.read_bytes()[:40] + bytes(40) + path.read_bytes()[80:])
    else:
        harm(path)
    [line] = nld(*command, *HERE, status=1).err.splitlines()
    assert path.name in line
    assert path.exists() == (harm is not Path.unlink)


def test_a_user_s_damaged_parquet_is_named(nld, tmp_path):
    write_folders(tmp_path / "corpus", each=2, sentences=4)
    nld("parse", "corpus", "--out", "trees.parquet", *HERE)
    path = Path("trees.parquet")
    data = path.read_bytes()
    start = pq.read_metadata(path).row_group(0).column(7).data_page_offset
    for damaged in (data[:-100], data[:start] + bytes(9) + data[start + 9 :]):
        path.write_bytes(damaged)
        [line] = nld("check", path, *HERE, status=1).err.splitlines()
        assert "trees.parquet" in line
        assert "Parquet file" in line


def test_a_damaged_list_of_a_run_s_tables_stops_cleaning(nld, run):
    [entry], before = Path("store/runs").iterdir(), tables("store")
    truncate(entry)
    assert entry.name in nld("clean", "store", status=1).err
    assert tables("store") == before
    nld("clean", "store", "--all")
    assert not tables("store")


def test_no_changed_byte_gives_another_table(tmp_path):
    path, table = tmp_path / "table.parquet", pa.table({"a": [1, 2, 3], "b": ["x", "y", None]})
    files.write_table(str(path), table)
    assert pq.read_table(path) == table
    data, harmless = path.read_bytes(), 0
    for place in range(len(data)):
        path.write_bytes(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :])
        try:
            assert files.read_table(str(path)) == table
            harmless += 1
        except Damaged:
            pass
    assert harmless == len("nld-crc32")


def test_the_url_comes_back_from_a_worker_but_stays_out_of_its_log():
    url = "memory://me:hunter2@store/trees/lost.parquet"
    task = Task("count-0", "count", files.read_table, (url,), (), (), 1)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool, pytest.raises(Damaged) as failure:
        pool.submit(worker.perform, None, task, {}).result()
    assert failure.value.url == url
    assert "hunter2" not in f"{failure.value!r}{failure.value.__notes__}"
