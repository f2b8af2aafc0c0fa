"""What holds users' text is closed to others, and does not outlive a killed command for long."""

import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from nld_dask.base import files
from nld_dask.base.errors import NldError, redacted
from nld_dask.engine.storage import folder
from nld_dask.engine.storage.scratch import scratch_store
from nld_dask.engine.storage.store import held_store

TREE = "(ROOT (S (NP (PRP It)) (VP (VBD rained)) (. .)))\n"
CFG = "fragments", "a.mrg", "--method", "cfg", "--workers", 1


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


@pytest.mark.parametrize(
    ("around", "of_files", "of_folders"),
    [(0o777, 0o600, 0o700), (0o2755, 0o600, 0o700), (0o2775, 0o660, 0o770)],
)
def test_only_a_team_folder_shares_what_is_written(nld, around, of_files, of_folders):
    Path("a.mrg").write_text(TREE)
    Path("work").mkdir()
    Path("work").chmod(around)
    nld(*CFG, "--store", "work/store", "--out", "work/new/g.tsv", "--log", "work/nld.log")
    made = list(Path("work").rglob("*"))
    assert {mode(path) for path in made if path.is_file()} == {of_files}
    assert {mode(path) & 0o777 for path in made if path.is_dir()} == {of_folders}


def test_a_store_that_was_open_to_all_is_closed(tmp_path):
    (tmp_path / "store").mkdir(0o755)
    with held_store(str(tmp_path / "store")):
        assert mode(tmp_path / "store") == 0o750


@pytest.mark.parametrize("earlier", [0o600, 0o640, 0o644])
def test_a_rewritten_file_keeps_its_mode(tmp_path, earlier):
    (path := tmp_path / "out.csv").write_text("old")
    path.chmod(earlier)
    os.utime(path, (1, 1))
    with files.writing(str(path)) as file:
        file.write(b"new")
        assert [mode(it) for it in files.partials_in(str(tmp_path), "*")] == [0o600]
    assert (mode(path), path.read_text()) == (earlier, "new")
    assert path.stat().st_mtime > 1


def test_the_next_command_deletes_the_texts_of_a_killed_one(tmp_path, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    (temporary / "nld-notes").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    script = (
        "import os\nfrom nld_dask.base import files\n"
        "with files.temporary_folder() as folder:\n"
        "    files.write_bytes(folder + '/killed', b'An essay.')\n"
        "    os._exit(0)"
    )
    with scratch_store(None) as living:
        files.write_bytes(f"{living.folder}/living", b"An essay.")
        environment = {**os.environ, "TMPDIR": str(temporary)}
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
        assert list(temporary.rglob("killed"))
        with held_store(str(tmp_path / "store")):
            assert not list(temporary.rglob("killed"))
            assert list(temporary.rglob("living"))
    assert [path.name for path in temporary.iterdir()] == ["nld-notes"]


def test_the_next_command_deletes_half_written_results(nld, tmp_path):
    Path("a.mrg").write_text(TREE)
    Path("run/figures").mkdir(parents=True)
    names = "run", "run/figures"
    left = [Path(name, files.partial_name()) for name in names] + [
        Path(files.partial_name("g.tsv"))
    ]
    of_another = Path(files.partial_name("other.tsv"))
    for path in (*left, of_another):
        path.touch()
    with folder.locked(str(tmp_path / "run")):
        nld(*CFG, "--out", "g.tsv")
    assert list(Path().rglob("*.partial")) == [of_another]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("s3://key:SE/CR+ET@bucket/a", "s3://***@bucket/a"),
        ("gs://key:12/SECRET@bucket/a", "gs://***@bucket/a"),
        ("sftp://me:SE/CRET@host/a", "sftp://***@host/a"),
        ("https://host/a.csv?SECRET", "https://host/a.csv?***"),
        ("http://host:8080/a@b.csv", None),
        ("zip://a::/home/me@work/b.zip", None),
        ("file://C:/me@work/a.csv", None),
    ],
)
def test_a_secret_of_any_shape_is_hidden(text, shown):
    assert redacted(text) == (shown or text)


@pytest.mark.parametrize(
    "command", ["check URL", "run --out URL", "parse a --out b --store URL", "clean URL"]
)
def test_keys_in_a_buckets_url_are_refused_and_not_shown(nld, command):
    said = nld(*command.replace("URL", "s3://key:SEC/RET@bucket/a").split(), status=1).err
    assert "takes no keys" in said
    assert "SEC" not in said
    assert "RET@" not in said


def test_an_error_in_a_notebook_shows_no_secret():
    assert str(NldError("no https://me:SECRET@host/a")) == "no https://***@host/a"
