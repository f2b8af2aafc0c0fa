"""A failure to look is never taken to mean that nothing is there."""

import errno
import http.server
import os
import threading
from pathlib import Path

import pytest
from botocore.exceptions import ClientError
from fsspec.implementations.local import LocalFileSystem
from s3fs import S3FileSystem
from s3fs.errors import translate_boto_error

from nld_dask.base import files
from nld_dask.engine.storage.store import Table, held_store, keep_for
from nld_dask.reading.listing import list_files


def failing(monkeypatch, method, ending):
    original = getattr(LocalFileSystem, method)

    def fail(self, path, *arguments, **options):
        if str(path).endswith(ending):
            raise OSError(errno.EIO, "Input/output error", path)
        return original(self, path, *arguments, **options)

    monkeypatch.setattr(LocalFileSystem, method, fail)


@pytest.mark.parametrize(
    ("method", "ending"), [("info", "/runs"), ("ls", "/runs"), ("ls", "/trees"), ("info", "/.nld")]
)
def test_clean_deletes_nothing_where_it_could_not_look(nld, monkeypatch, method, ending):
    with held_store("store") as lock:
        name = f"trees/{'0' * 24}.parquet"
        files.write_bytes(table := Table(lock.folder, name).url, b"")
        keep_for("run", lock.folder, [name])
    failing(monkeypatch, method, ending)
    assert "Input/output error" in nld("clean", "store", status=74).err
    assert Path(table).exists()


def test_folders_whose_inodes_are_zero_are_all_listed_once(tmp_path, monkeypatch):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "essay.txt").write_text("An essay.")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    original = Path.stat

    def without_inode(path, **options):
        status = original(path, **options)
        return os.stat_result((status.st_mode, 0, *status[2:]))

    monkeypatch.setattr(Path, "stat", without_inode)
    assert [file.name for file in list_files(str(tmp_path))[0]] == ["a/essay.txt", "b/essay.txt"]
    assert not files.same_place(str(tmp_path / "a"), str(tmp_path / "b"))


@pytest.mark.parametrize("method", ["_info", "_lsdir", "_cat_file"])
@pytest.mark.parametrize(("code", "status"), [("SlowDown", 503), ("InternalError", 500)])
def test_a_busy_bucket_is_worth_another_try(nld, on_s3, monkeypatch, method, code, status):
    files.write_bytes(f"{on_s3}/a.txt", b"An essay.")

    async def busy(*_, **__):
        response = {"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status}}
        raise translate_boto_error(ClientError(response, "GetObject"))

    monkeypatch.setattr(S3FileSystem, method, busy)
    monkeypatch.setattr(
        S3FileSystem, "_cache", {}
    )  # An instance binds its methods when it is made.
    nld("check", on_s3, "--workers", 1, status=75)


@pytest.mark.parametrize(("answer", "status"), [(404, 1), (403, 74), (503, 75)])
def test_only_a_web_servers_404_means_no_such_file(nld, answer, status):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(answer)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        said = nld("check", f"http://127.0.0.1:{server.server_port}/a.csv", status=status).err
        server.shutdown()
    assert ("no such file" in said) == (answer == 404)


def test_an_output_in_a_bucket_is_told_from_the_inputs_beside_it(nld, on_s3):
    files.write_bytes(f"{on_s3}/a.mrg", b"(ROOT (S (NP (PRP It)) (VP (VBD rained))))")
    command = "fragments", on_s3, "--method", "cfg", "--workers", 1, "--out"
    assert "would overwrite" in nld(*command, f"{on_s3}/a.mrg", status=1).err
    first, second = (nld(*command, f"{on_s3}/g.tsv") for _ in range(2))
    assert first.out == second.out
