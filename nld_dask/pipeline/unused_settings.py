"""Which settings each command uses. One that would change nothing is refused, not ignored."""

from collections.abc import Iterable, Sequence

from nld_dask.corpus import CorpusOptions, Source
from nld_dask.corpus.formats import TABLES
from nld_dask.corpus.layouts import AUTO, LAYOUTS
from nld_dask.errors import NldError
from nld_dask.pipeline.job import Job

# A job's file serves every command, so this concerns only options, `--set` and keywords.
_READING = ("cluster", "language", *(f"corpus.{name}" for name in CorpusOptions.model_fields))
_PARSING = (*_READING, "parser", "pieces.max_sentences")
_TRAINING = ("corpus", "test", "largest_labels", "function_words", "seed", "pieces", "features")
_MODEL = ("systems", "adapt", "model", "reference")
_VERDICTS = ("evaluation.precision", "closed_set")
_CASE = ("test", "reference", "verification")
_USES = {
    "nld check": (*_READING, "parser", "largest_labels"),
    "nld parse": _PARSING,
    "nld parse --tokenized": ("cluster", "parser"),
    "nld style": (*_PARSING, "function_words", "seed", "report"),
    "nld compare": (*_PARSING, "function_words", "seed", "features", "systems", "model", "report"),
    "nld complexity": _PARSING,
    "nld fragments": (*_PARSING, "function_words", "seed", "features.fragments"),
    "nld features": (*_PARSING, "function_words", "seed", "features"),
    "nld search": (*_PARSING, "function_words", "seed", "features"),
    "nld search on a run": ("cluster", "corpus.labels", "seed"),
    "nld train": (*_PARSING, *_TRAINING, *_MODEL, *_VERDICTS),
    "nld verify": (*_PARSING, *_CASE, "function_words", "seed", "features", "report"),
    "nld predict": (*_PARSING, *_VERDICTS, "pieces.sentences", "report"),
}


def refuse_unused(job: Job, command: str) -> None:
    unused = [key for key in job.given if not _is_among(key, _USES[command])]
    if not job.pieces.max_sentences:  # No cap is what every command does anyway.
        unused = [key for key in unused if key != "pieces.max_sentences"]
    if unused:
        raise NldError(f"{command} does not use the setting `{unused[0]}`; leave it out")


def refuse_idle_families(job: Job, used: Iterable[str] | None = None) -> None:
    """Settings for a family that no system reads would change nothing."""
    families = [f"features.{name}" for name in (job.families_in_use if used is None else used)]
    for key in () if "systems" in job.given else job.given:
        if key.startswith("features.") and not _is_among(key, families):
            raise NldError(f"`{key}` is for a family that none of the job's systems reads")


def refuse_idle_reading(job: Job, sources: Sequence[Source]) -> None:
    """Settings for a table's columns need a table, and those for a folder's files need a folder."""
    kinds = {source.file.format.kind for source in sources}
    is_lone_table = kinds <= TABLES.keys() and all(source.alone for source in sources)
    kinds |= {file.format.kind for source in sources for file in source.described_by}
    has_columns = not kinds.isdisjoint([*TABLES, "conllu"])  # Its comments are read as columns.
    for name, value in job.corpus:
        if not value or f"corpus.{name}" not in job.given:
            continue
        if (name == "sheet" or name.endswith("_column")) and not has_columns:
            raise NldError(f"`corpus.{name}` is for a table, and the corpus has none")
        if name in ("speakers", "acts", "scenes", "divide") and "xml" not in kinds:
            raise NldError(f"`corpus.{name}` is for TEI plays, and the corpus has none")
        if name == "sheet" and "xlsx" not in kinds:
            raise NldError("`corpus.sheet` is for an Excel workbook, and the corpus has none")
        is_for_paths = name == "layout" and value != AUTO and not LAYOUTS[value].whole
        if (name in ("pattern", "metadata") or is_for_paths) and is_lone_table:
            raise NldError(f"`corpus.{name}` is for a folder's files, and the corpus is one table")


def _is_among(key: str, tables: Iterable[str]) -> bool:
    return any(key == table or key.startswith(f"{table}.") for table in tables)
