"""Keeping a command's outputs off its inputs.

An input is the URL of anything that the command reads: a file, a corpus's folder, or a model, a
run, a parser or a store.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations
from pathlib import Path

from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.engine.storage.record import OWN_STORE, RECORD
from nld_dask.reading import OUTPUT_MARKER
from nld_dask.reading.formats import format_of, is_litter
from nld_dask.reading.listing import files_at, list_files
from nld_dask.reading.opening import UnreachableError

_MANIFESTS = (RECORD, "model.json", "parser.json")
_TABLE = re.compile(r"/[0-9a-f]{24}(?![0-9a-f])")
_RECEIPT = ".nld-output"
"""Ends the name of a hidden file that tells which command wrote the file beside it."""


@contextmanager
def sparing(inputs: Sequence[str], command: str, outputs: Mapping[str, str]) -> Iterator[None]:
    """Let a command write some files, given by their options, unless one would replace an input.

    An output in a corpus's folder looks like one of its texts or tables. So it gets a receipt, by
    which the same command may replace it for as long as nobody has changed it.
    """
    refuse_shared(outputs)
    for option, url in outputs.items():
        _refuse_named(option, url, inputs)
        if _in_corpora([url], inputs) and not _has_receipt(url, command):
            raise NldError(
                f"{option} would overwrite {url}, which lies in the corpus and is not as "
                f"`nld {command}` wrote it; choose another name, or delete it first"
            )
        files.remove_partials_of(url)
    try:
        yield
    finally:
        # This must not hide what ended the command, and a lost receipt only makes a rerun refuse.
        with suppress(OSError, NldError):
            for url in _in_corpora(list(outputs.values()), inputs):
                files.write_json(_receipt_url(url), _receipt(url, command))


def refuse_shared(outputs: Mapping[str, str]) -> None:
    for (first, one), (second, other) in combinations(outputs.items(), 2):
        if files.same_place(one, other):
            raise NldError(f"{second} would overwrite {first}, in {one}; choose another name")


def refuse_replacing(urls: Sequence[str], inputs: Sequence[str]) -> None:
    """Refuse to replace or delete those files of an output folder that were also read."""
    named = [url for url in urls if any(_is_file_of(url, source) for source in inputs)]
    if lost := named or _in_corpora(urls, inputs):
        raise NldError(f"--out would overwrite the input {lost[0]}; choose another folder")


def check_log(url: str, inputs: Sequence[str]) -> None:
    """Refuse a log that would be appended to an input, or be read as one."""
    _refuse_named("--log", url, inputs)
    name = Path(url).name
    is_read = format_of(name).kind != "other" and not is_litter(name)
    joins = is_read and any(files.is_within(url, folder) for folder in _corpus_folders(url, inputs))
    if joins or _in_corpora([url], inputs):
        raise NldError(f"--log would write into the corpus, at {url}; end its name in .log")


def _refuse_named(option: str, url: str, inputs: Sequence[str]) -> None:
    for source in _beside(url, inputs):
        if _is_file_of(url, source):
            raise NldError(f"{option} would overwrite the input {source}; choose another name")
        if files.exists(url) and _is_part_of(url, source):
            raise NldError(f"{option} would overwrite a part of {source}; choose another name")


def _beside(url: str, inputs: Sequence[str]) -> list[str]:
    """The inputs on the same kind of storage as a URL. `zip://a::b.zip` is stored in `b.zip`."""
    stored = [
        source.rpartition("::")[2] if "://" in source else source
        for source in inputs
        if source.strip()
    ]
    protocol = files.locate(url)[0].protocol
    return [
        source for source in dict.fromkeys(stored) if files.locate(source)[0].protocol == protocol
    ]


def _is_file_of(url: str, source: str) -> bool:
    return any(files.same_place(url, stored) for stored in _beside(url, [source]))


def _is_part_of(url: str, folder: str) -> bool:
    """Whether a file belongs to a model, a run, a parser or a store, and was not just put there."""
    if not files.is_folder(folder):
        return False
    stores = folder, files.join(folder, OWN_STORE)
    if _TABLE.search(files.canonical(url)) and any(files.is_within(url, store) for store in stores):
        return files.exists(files.join(folder, OUTPUT_MARKER))
    names = [OUTPUT_MARKER, *_MANIFESTS]
    for manifest in _MANIFESTS:
        with suppress(FileNotFoundError, ValueError, TypeError, AttributeError):
            listed = files.read_json(files.join(folder, manifest))
            names += [*listed.get("files", ()), listed.get("table", manifest)]
            names.append(listed.get("fingerprints") or manifest)
    return any(files.same_place(url, files.join(folder, str(name))) for name in names)


def _corpus_folders(url: str, inputs: Sequence[str]) -> list[str]:
    signs = (OUTPUT_MARKER, *_MANIFESTS)
    return [
        folder
        for folder in _beside(url, inputs)
        if files.is_folder(folder)
        and not any(files.exists(files.join(folder, sign)) for sign in signs)
    ]


def _in_corpora(urls: Sequence[str], inputs: Sequence[str]) -> list[str]:
    """Those of some files that would be read with a corpus's folder, through any link."""
    urls, found = list(filter(files.is_file, urls)), []
    for folder in _corpus_folders(urls[0], inputs) if urls else ():
        try:
            listed, _ = list_files(folder)
        except UnreachableError:
            raise
        except NldError:
            continue  # The command stops with the same error, if it reads this corpus at all.
        # A lone file is read whatever its name, unless that is a log's.
        is_lone = len(listed) == 1 and not listed[0].name.endswith(".log")
        found += [file for file in listed if is_lone or file.format.kind != "other"]
    return [url for url in urls if files_at(url, found)]


def _receipt_url(url: str) -> str:
    folder, _, name = files.canonical(url).rpartition("/")
    return f"{folder}/.{name}{_RECEIPT}"


def _receipt(url: str, command: str) -> dict[str, str]:
    filesystem, path = files.locate(url)
    checksum = hashlib.sha256()
    with filesystem.open(path, "rb") as stream:
        while block := stream.read(1 << 20):
            checksum.update(block)
    return {"command": command, "sha256": checksum.hexdigest()}


def _has_receipt(url: str, command: str) -> bool:
    try:
        return bool(files.read_json(_receipt_url(url)) == _receipt(url, command))
    except (FileNotFoundError, ValueError):
        return False
