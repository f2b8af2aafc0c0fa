"""What `files` and the workers' checks need of fsspec, s3fs and pyarrow, on a disk and on S3."""

import fsspec
import pyarrow as pa
import pytest
from botocore.exceptions import ClientError
from s3fs.errors import translate_boto_error

from nld_dask.base import files
from nld_dask.base.errors import StorageFault, Unavailable, explained
from nld_dask.engine.storage.folder import check_ours
from nld_dask.engine.worker import signature


def test_a_name_is_never_a_pattern(folder):
    names = ["a*", "a1", "a?", "a[1]"]
    for name in names:
        files.write_bytes(f"{folder}/{name}/bytes", name.encode())
        with files.writing(f"{folder}/{name}/{name}") as file:
            file.write(files.parquet_bytes(pa.table({name: [1]})))
    for name in names[:]:
        assert files.names_in(folder) == names
        assert files.read_bytes(f"{folder}/{name}/bytes") == name.encode()
        assert files.read_table(f"{folder}/{name}/{name}").column_names == [name]
        files.remove(f"{folder}/{name}/{name}")
        assert files.names_in(f"{folder}/{name}") == ["bytes"]
        files.remove(f"{folder}/{name}/bytes")
        files.remove_empty_folders(f"{folder}/{name}")
        names.remove(name)


def test_a_failed_write_leaves_the_earlier_file(folder):
    def fail_half_way():
        with files.writing(f"{folder}/table") as file:
            file.write(b"half")
            raise KeyboardInterrupt

    files.write_bytes(f"{folder}/table", b"earlier")
    with pytest.raises(KeyboardInterrupt):
        fail_half_way()
    assert files.read_bytes(f"{folder}/table") == b"earlier"
    assert files.names_in(folder) == ["table"]


@pytest.mark.parametrize("size", [1, 100_000])
def test_a_signature_is_of_the_start_of_a_file(on_s3, size):
    def signed(content):
        files.write_bytes(on_s3, content)
        return signature(on_s3, files.locate(on_s3)[1])

    assert signed(b"a" * size) == signed(b"a" * size) != signed(b"b".ljust(size, b"a"))


def test_a_listing_that_a_notebook_made_earlier_hides_no_file(on_s3):
    elsewhere = fsspec.filesystem("s3", skip_instance_cache=True)
    elsewhere.pipe_file(f"{on_s3}/old", b"")
    elsewhere.clear_instance_cache()  # So that the notebook comes before nld.
    fsspec.filesystem("s3").ls(on_s3)
    elsewhere.pipe_file(f"{on_s3}/new", b"")
    assert files.names_in(on_s3) == ["new", "old"]


def test_a_folder_made_in_a_web_console_is_empty(on_s3):
    filesystem, path = files.locate(on_s3)
    bucket, key = path.split("/")
    filesystem.call_s3("put_object", Bucket=bucket, Key=f"{key}/")
    assert check_ours(on_s3, "run")
    assert check_ours(f"{on_s3}/", "run")
    files.write_bytes(f"{on_s3}/{key}", b"")
    assert files.names_in(on_s3) == [key]


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("SlowDown", Unavailable),
        ("ServiceUnavailable", Unavailable),
        ("AccessDenied", StorageFault),
    ],
)
def test_a_busy_object_store_is_worth_another_try(code, fault):
    error = translate_boto_error(ClientError({"Error": {"Code": code}}, "PutObject"))
    assert type(explained(error)) is fault
