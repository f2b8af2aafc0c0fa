"""Text to trees: sentence splitting, tokenising, and parsing by our parser or by spaCy."""

import os
from importlib.metadata import version
from typing import TYPE_CHECKING

from nld_dask.base import files
from nld_dask.parser import folder, plain, spacy_models
from nld_dask.parser.sentences import split_sentences
from nld_dask.parser.tokens import tokenise

if TYPE_CHECKING:
    from nld_dask.parser.runtime import Parser

__all__ = [
    "is_folder",
    "load_parser",
    "parser_identity",
    "parsing_stamp",
    "split_sentences",
    "tokenise",
]

# Unless this is set before it is imported, onnxruntime makes a device id and reports to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def is_folder(parser: str | None) -> bool:
    """Whether a job's `parser` is one of ours, and not spaCy's or the stand-in for none."""
    return not (parser or "").startswith((plain.PREFIX, spacy_models.PREFIX))


def parser_identity(parser: str | None = None) -> str:
    """The name by which a model asks for the parser that made its training trees."""
    if parser is None or is_folder(parser):
        return folder.parser_identity(parser or folder.BUNDLED)
    return parser if parser.startswith(plain.PREFIX) else spacy_models.describe(parser).identity


def parsing_stamp(identity: str) -> str:
    """A name that changes whenever the same cleaned text could get other trees."""
    if identity.startswith(spacy_models.PREFIX):
        identity += f" {version('spacy')}"
    return files.digest(identity, folder.CODE_VERSION, folder.runtime_version())


def load_parser(url: str | None = None) -> "Parser":
    """The parser in a folder, or the bundled one. A process loads each once."""
    from nld_dask.parser.runtime import cached_parser  # A run on stored trees needs no onnxruntime.

    return cached_parser(url or folder.BUNDLED)
