"""A parser on disk: a manifest, and the files whose hashes it lists."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nld_dask.base import files
from nld_dask.base.errors import NldError

FORMAT = 1
_IDENTITY_SALT = 2
"""Part of the identities that stored models record, so it must never change."""
CODE_VERSION = 5
"""Raise it when splitting, tokenising, encoding or decoding changes: stored parses go stale."""

BUNDLED = str(Path(__file__).parent / "weights")
MANIFEST = "parser.json"
NETWORK = "network.onnx"
PIECES = "pieces.npz"
LABELLER = "labeller.npz"
VOCABULARY = "vocabulary.txt"


def parser_identity(url: str) -> str:
    """A digest of a parser's weights, from its manifest alone. A model asks for the same one."""
    manifest = read_manifest(url)
    return files.digest(_IDENTITY_SALT, manifest["files"], manifest["tags"], manifest["chains"])


@cache
def runtime_version() -> str:
    """onnxruntime's version, without its slow import. Its arithmetic can tip a close decision."""
    return version("onnxruntime")


def read_manifest(url: str) -> dict[str, Any]:
    try:
        manifest = json.loads(_read(url, MANIFEST))
    except (json.JSONDecodeError, UnicodeDecodeError):
        manifest = None
    if isinstance(manifest, dict) and manifest.get("format", FORMAT) != FORMAT:
        raise NldError(
            f"The parser at {url} has format {manifest['format']} and this version of nld_dask "
            f"reads format {FORMAT}: train it again, or use the version that trained it."
        )
    if not isinstance(manifest, dict) or {"format", "files", "tags", "chains"} - manifest.keys():
        raise NldError(f"{MANIFEST} of the parser at {url} is damaged: copy the folder again.")
    return manifest


def read_part(url: str, manifest: Mapping[str, Any], name: str) -> bytes:
    data = _read(url, name)
    if name == VOCABULARY:  # Git for Windows changes the line ends of what it takes for text.
        data = data.replace(b"\r\n", b"\n")
    if hashlib.sha256(data).hexdigest() != manifest["files"].get(name):
        raise NldError(
            f"{name} of the parser at {url} is damaged or belongs to another parser: "
            "copy the folder again."
        )
    return data


def check_folder(url: str) -> None:
    """Refuse a folder in which a parser's files would replace anything but a parser's."""
    taken = {NETWORK, PIECES, LABELLER, VOCABULARY, MANIFEST}.intersection(files.names_in(url))
    with suppress(NldError):
        taken -= {MANIFEST, *read_manifest(url)["files"]}
    if taken:
        raise NldError(f"{url} is no parser, and its {min(taken)} would be replaced: name another.")


def write_folder(url: str, parts: Mapping[str, bytes], description: Mapping[str, Any]) -> None:
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in parts.items()}
    manifest = files.json_bytes({"format": FORMAT, "files": hashes, **description})
    for name in (*parts, MANIFEST):
        files.remove_partials_of(files.join(url, name))
    files.publish(url, {**parts, MANIFEST: manifest})


def _read(url: str, name: str) -> bytes:
    try:
        return files.read_bytes(files.join(url, name))
    except (FileNotFoundError, NotADirectoryError):
        raise NldError(
            f"{url} is not a parser, as it has no {name}: name a folder that "
            "`nld train-parser` wrote."
        ) from None
