"""Making a command's settings, once: from a job's file, and what is laid over it."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from nld_dask.analyses import COMMANDS, load_command
from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.base.settings import (
    Input,
    Output,
    Setting,
    Settings,
    first_problem,
    settings_in,
    unknown,
)
from nld_dask.reading import read_text

Model = TypeVar("Model", bound=Settings)
Keys = tuple[str, ...]


def bundled_jobs() -> dict[str, Path]:
    # A wheel has the repository's `jobs/` inside the package.
    package = Path(__file__).parents[1]
    folder = package / "jobs" if (package / "jobs").is_dir() else package.parent / "jobs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_settings(model: type[Model], command: str, job: str, *given: Mapping[str, Any]) -> Model:
    """A command's settings: what it uses of a job's file, with any tables laid over that.

    A file serves every command. But a setting that is given directly, and not used, is refused.
    """
    is_job = model.is_job
    settings = _read(model, job, ()) if is_job else {}
    for tables in given:
        for keys in _strangers(model, tables):
            _require_known(keys, model, job)
            raise NldError(
                f"nld {command} does not use the setting `{'.'.join(keys)}`; leave it out"
            )
        settings = _overlaid(settings, _with_full_paths(model, tables, "."))
    if is_job:
        settings["given"] = [".".join(keys) for tables in given for keys in _leaves(tables)]
        if settings["given"].count("corpus.path") > 1:
            raise NldError("the corpus is named twice; leave out `corpus.path`")
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        raise NldError(f"job {job}: " * is_job + first_problem(error)) from None


def files_named_by(job: str) -> list[str]:
    """A job's file and the inputs that it names, whichever command reads them."""
    if job in bundled_jobs():
        return [str(bundled_jobs()[job])]
    widest = load_command("run").settings
    tables = _read(widest, job, ())
    paths = [
        _value_at(tables, setting.keys) for setting in settings_in(widest) if setting.mark(Input)
    ]
    return [job, *(path for path in paths if isinstance(path, str))]


def nested(keys: Keys, value: Any) -> dict[str, Any]:
    """A value inside the tables that lead to it."""
    return {keys[0]: nested(keys[1:], value) if keys[1:] else value}


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key; any other value replaces the one beneath."""
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if both else value
    return result


def _overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A job's settings with some changed. Whoever names the systems gets just those."""
    replaced = ("adapt",) if "systems" in changes else ()
    return merged({key: value for key, value in base.items() if key not in replaced}, changes)


def _read(
    model: type[Settings], job: str, extending: tuple[str, ...], folder: str = "."
) -> dict[str, Any]:
    """The settings of a job's file, and of those that it extends, that a model has."""
    url = str(bundled_jobs().get(job) or files.full_path(job, folder))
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
    for keys in list(_strangers(model, settings, in_file=True)):
        if job not in bundled_jobs():  # The check imports other commands, which takes time.
            _require_known(keys, model, job, in_file=True)
        _drop(settings, keys)
    settings = _with_full_paths(model, settings, folder)
    if not base:
        return settings
    return _overlaid(_read(model, str(base), (*extending, url), folder), settings)


def _by_keys(model: type[Settings], *, in_file: bool = False) -> dict[Keys, Setting]:
    return {
        setting.keys: setting
        for setting in settings_in(model)
        if setting.keys != ("given",) and not (in_file and setting.field.exclude)
    }


def _strangers(
    model: type[Settings], tables: Mapping[str, Any], *, in_file: bool = False
) -> Iterator[Keys]:
    """The keys of the settings that a model lacks."""
    known = _by_keys(model, in_file=in_file)
    for keys in _leaves(tables):
        reached = [known[keys[:size]] for size in range(1, len(keys) + 1) if keys[:size] in known]
        if not reached or (reached[-1].table and reached[-1].keys != keys):
            yield keys


def _require_known(keys: Keys, model: type[Settings], job: str, *, in_file: bool = False) -> None:
    """Refuse a key that no command has, and name the nearest."""
    known = list(_by_keys(model, in_file=in_file))
    for name in COMMANDS:
        other = load_command(name).settings
        if not any(_strangers(other, nested(keys, True), in_file=in_file)):
            return
        if not in_file and keys in [(setting.keyword,) for setting in settings_in(other)]:
            return
        known += _by_keys(other, in_file=in_file)
    depth = next(size for size in range(len(keys)) if keys[: size + 1] not in known)
    beside = [other[-1] for other in known if other[:-1] == keys[:depth] or not (in_file or depth)]
    table = f"{'.'.join(keys[:depth])}: " if depth else ""
    raise NldError(f"job {job}: {table}{unknown('key', keys[depth], beside)}")


def _leaves(tables: Mapping[str, Any]) -> Iterator[Keys]:
    for key, value in tables.items():
        if isinstance(value, dict) and value:
            yield from ((key, *keys) for keys in _leaves(value))
        elif value is not None:
            yield (key,)


def _drop(tables: dict[str, Any], keys: Keys) -> None:
    """Take a setting out, with any table that it leaves empty."""
    if keys[1:]:
        _drop(tables[keys[0]], keys[1:])
    if not keys[1:] or not tables[keys[0]]:
        del tables[keys[0]]


def _with_full_paths(
    model: type[Settings], tables: Mapping[str, Any], folder: str
) -> dict[str, Any]:
    """Paths are relative to the job's file. Those of one call stay as they were typed."""
    result = dict(tables)
    for setting in settings_in(model):
        source, value = setting.mark(Input), _value_at(tables, setting.keys)
        if isinstance(value, str | os.PathLike) and (source or setting.mark(Output)):
            resolve = (source and source.resolve) or files.full_path
            path = os.fspath(value) if setting.field.exclude else resolve(os.fspath(value), folder)
            result = merged(result, nested(setting.keys, path))
    families = tables.get("features")
    for name in families if isinstance(families, dict) else ():
        keys = "features", name, "file"
        if isinstance(file := _value_at(tables, keys), str | os.PathLike):
            result = merged(result, nested(keys, files.full_path(os.fspath(file), folder)))
    return result


def _value_at(tables: Any, keys: Keys) -> Any:
    for key in keys:
        tables = tables.get(key) if isinstance(tables, Mapping) else None
    return tables
