"""Job files: finding one by name, extending another, and overriding settings."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nld_dask import files
from nld_dask.corpus import read_text
from nld_dask.errors import NldError
from nld_dask.pipeline.settings.job import Job
from nld_dask.settings import first_problem, unknown

_PACKAGE = Path(__file__).parents[2]
SAMPLE = str(_PACKAGE / "sample" / "essays.csv")

_PATHS = (("corpus", "path"), ("test", "path"), ("function_words",), ("parser",))
_TLS_FILES = tuple(("cluster", f"tls_{name}") for name in ("ca_file", "cert", "key"))


def bundled_jobs() -> dict[str, Path]:
    # A wheel has the repository's `jobs/` inside the package.
    folder = _PACKAGE / "jobs" if (_PACKAGE / "jobs").is_dir() else _PACKAGE.parent / "jobs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_job(job: str = "default", *overrides: Mapping[str, Any]) -> Job:
    """A bundled job or a TOML file, with any tables of settings laid over it."""
    settings = _read(job, ())
    for override in overrides:
        settings = merged(settings, _with_full_paths(dict(override), "."))
    try:
        return Job.model_validate(settings)
    except ValidationError as error:
        raise NldError(f"job {job}: {first_problem(error)}") from None


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key; any other value replaces the one beneath."""
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if both else value
    return result


def _read(job: str, extending: tuple[str, ...], folder: str = ".") -> dict[str, Any]:
    url = str(bundled_jobs().get(job) or _full_path(job, folder))
    if url in extending:
        raise NldError(f"job {job} extends itself")
    if not files.exists(url):
        hint = "" if "." in job else f" ({unknown('job', job, bundled_jobs())})"
        raise NldError(f"the job file {job} does not exist{hint}")
    try:
        settings = tomllib.loads(read_text(url))
    except tomllib.TOMLDecodeError as error:
        raise NldError(f"job {job} is not valid TOML: {error}") from None
    folder = url.rpartition("/")[0]
    base = settings.pop("extends", None if "systems" in settings else "default")
    settings = _with_full_paths(settings, folder)
    return merged(_read(str(base), (*extending, url), folder), settings) if base else settings


def _with_full_paths(settings: dict[str, Any], folder: str) -> dict[str, Any]:
    for *tables, key in _PATHS + _TLS_FILES:
        table = settings.get(tables[0]) if tables else settings
        if isinstance(table, dict) and isinstance(table.get(key), str):
            table[key] = _full_path(table[key], folder)
    return settings


def _full_path(path: str, folder: str) -> str:
    is_full = "://" in path or Path(path).expanduser().is_absolute()
    return files.absolute(path if is_full else files.join(folder, path))
