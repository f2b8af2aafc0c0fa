"""Files at any fsspec URL: finding, reading and writing them."""

# All that is imported here is for others to use.
# ruff: noqa: F401
# mypy: implicit-reexport

from nld_dask.base.files.contents import (
    NO_ROOM,
    check_table,
    digest,
    is_partial,
    json_bytes,
    parquet_bytes,
    partial_name,
    partials_in,
    publish,
    read_batches,
    read_bytes,
    read_json,
    read_table,
    remove_partials_of,
    write_bytes,
    write_json,
    write_table,
    writing,
)
from nld_dask.base.files.private import (
    close_folder,
    create_file,
    make_folder,
    remove_abandoned_folders,
    temporary_folder,
)
from nld_dask.base.files.urls import (
    absolute,
    canonical,
    exists,
    files_under,
    full_path,
    info,
    is_file,
    is_folder,
    is_local,
    is_stream,
    is_within,
    join,
    locate,
    names_in,
    remove,
    remove_empty_folders,
    same_place,
)
