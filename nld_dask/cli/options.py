"""A command's arguments and options, made from its settings."""

import os
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Annotated, Any, Literal, get_args, get_origin

import click
from pydantic import TypeAdapter, ValidationError

from nld_dask.analyses.command import Command, outputs_of
from nld_dask.analyses.job_file import bundled_jobs, nested
from nld_dask.base import files
from nld_dask.base.settings import Input, Option, Output, Setting, first_problem
from nld_dask.base.wording import pairs_in
from nld_dask.cli.process import log_to, start_logging
from nld_dask.engine.storage.overwriting import check_log, refuse_shared

_JOB_AND_LOG = "The job and the log"
_SHOWS_ALL = "nld_dask.shows_all_options"


def _show_all_options(ctx: click.Context, _: click.Parameter, is_given: bool) -> None:
    if is_given:
        ctx.meta[_SHOWS_ALL] = True
        click.echo(ctx.get_help())
        ctx.exit()


_HELP_ALL = click.Option(
    ["--help-all"],
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_all_options,
    help="Show every option: for reading the texts, for clusters and more.",
)


class _Option(click.Option):
    def __init__(self, *arguments: Any, heading: str, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.heading = heading


class CommandLine(click.Command):
    """Arguments in, one call of the Python interface, a summary out."""

    def __init__(self, command: Command[Any]) -> None:
        self._command = command
        parameters = [*_arguments(command), *_options(command), *_job_and_log(command)]
        if command.usual:
            parameters.append(_HELP_ALL)
        super().__init__(command.name, params=parameters, callback=self._run, help=command.__doc__)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The usual options or, for `--help-all`, the command's own and then the shared ones."""
        options = {option.name: option for option in self.get_params(ctx)}
        if self._command.usual and not ctx.meta.get(_SHOWS_ALL):
            names = [*self._command.usual, "job", "help_all"]
            options = {name: options[name] for name in names}
        sections: dict[str, list[tuple[str, str]]] = defaultdict(list, Options=[])
        for option in options.values():
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                heading = getattr(option, "heading", None) if ctx.meta.get(_SHOWS_ALL) else None
                sections[heading or "Options"].append(row)
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)

    def _run(self, quiet: bool, log: str | None, **options: Any) -> None:
        start_logging(quiet=quiet)
        job, changes = options.pop("job", None) or "default", options.pop("set", None) or ()
        options = {name: value for name, value in options.items() if value not in (None, ())}
        if {"workers", "scheduler"} <= options.keys():
            raise click.UsageError("give --workers or --scheduler, not both")
        if "workers" not in options and "scheduler" in self._command.keywords:
            options.setdefault("scheduler", os.environ.get("DASK_SCHEDULER_ADDRESS") or None)
        # The command line's own paths are all that is known where the job cannot be read.
        inputs = [*self._paths(options, Input).values(), str(bundled_jobs().get(job, job))]
        outputs = self._paths(options, Output)
        try:
            settings = self._command.load(
                job, *changes, self._command.in_tables(options, ExitStack())
            )
            inputs, outputs = self._command.inputs(settings, job), outputs_of(settings)
        finally:
            if log is not None:  # A job that cannot be read is logged too.
                _check_log_path(log, inputs, outputs)
                log_to(log)
        self._command.perform(settings, job).show()

    def _paths(self, options: dict[str, Any], mark: type) -> dict[str, str]:
        named = {name: self._command.keywords[name] for name in options}
        return {
            f"--{name.replace('_', '-')}": options[name]
            for name, setting in named.items()
            if isinstance(options[name], str)
            and (setting.mark(mark) or (setting.table and mark is Input))
        }


def _check_log_path(log: str, inputs: list[str], outputs: dict[str, str]) -> None:
    if "://" in log:
        raise click.UsageError("--log needs a local file")
    if log.lower().endswith(".toml"):  # It may be a job that the named one extends.
        raise click.UsageError("--log would write into a job file; end its name in .log")
    if not files.is_stream(log):
        check_log(log, inputs)
        refuse_shared({"--log": log} | outputs)


def _arguments(command: Command[Any]) -> Iterator[click.Argument]:
    for argument in command.arguments:
        if tuple in _kinds(command.keywords[argument.name].field.annotation):
            yield click.Argument([argument.name], nargs=-1, required=argument.required)
        elif not argument.required and command.arguments[-1].required:
            # Click can leave out an earlier argument only if that takes any number of values.
            metavar, convert = f"[{argument.name.upper()}]", partial(_converted, _only)
            yield click.Argument([argument.name], nargs=-1, metavar=metavar, callback=convert)
        else:
            yield click.Argument([argument.name], required=argument.required)


def _options(command: Command[Any]) -> Iterator[click.Option]:
    positional = [command.keywords[argument.name] for argument in command.arguments]
    inherited = command.settings.__mro__[1].model_fields  # type: ignore[attr-defined]
    # A command's own options come before those that it inherits.
    ranked = sorted(command.keywords.items(), key=lambda pair: pair[1].keys[0] in inherited)
    for name, setting in ranked:
        if (option := setting.mark(Option)) and setting not in positional:
            yield _option(name, setting, option)


def _option(name: str, setting: Setting, option: Option) -> click.Option:
    flag, kinds = f"--{name.replace('_', '-')}", _kinds(setting.field.annotation)
    make = partial(_Option, heading=option.heading, help=option.help)
    if bool in kinds and setting.field.default is True:
        return make([name, f"--{option.opposite}"], flag_value=False, default=None)
    if bool in kinds:
        flag += f"/--{option.opposite}" if option.opposite else ""
        return make([name, flag, *option.aliases], is_flag=True, default=None)
    choices = "|".join(kind for kind in kinds if isinstance(kind, str))
    usual = f"[{choices}]" if choices else "A,B" if tuple in kinds else "N" if int in kinds else "X"
    default: dict[str, Any] = {"default": [option.default]} if option.default else {}
    parse = option.parse or (_listed if tuple in kinds else _only)
    return make(
        [name, flag, *option.aliases],
        metavar=option.metavar or usual,
        multiple=True,
        required=option.required,
        callback=partial(_converted, lambda values: _checked(setting, parse(values))),
        **default,
    )


def _job_and_log(command: Command[Any]) -> Iterator[click.Option]:
    make = partial(_Option, heading=_JOB_AND_LOG)
    once: dict[str, Any] = {"multiple": True, "callback": partial(_converted, _only)}
    if command.settings.is_job:
        yield make(
            ["--job"],
            metavar="JOB",
            help="A TOML file, or a bundled job: default (no content words), lexical (all words), "
            "text (no parser), errors, swanson2012 or feng2012.",
            **once,
        )
        yield make(
            ["--set"],
            multiple=True,
            callback=partial(_converted, _tables),
            metavar="KEY=VALUE",
            help="Change a setting of the job, as in features.btsg.sweeps=200.",
        )
    yield make(["--quiet", "-q"], is_flag=True, help="Print only results, warnings and errors.")
    yield make(["--log"], metavar="FILE", help="Append a dated log to this file.", **once)


def _kinds(annotation: Any) -> list[Any]:
    """The types and the literal values that an annotation allows."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return list(arguments)
    if origin is Annotated:
        return _kinds(arguments[0])
    if origin in (None, tuple, dict):
        return [origin or annotation]
    return [kind for argument in arguments for kind in _kinds(argument)]


def _converted(
    convert: Callable[[Sequence[str]], Any],
    _: click.Context,
    __: click.Parameter,
    values: Sequence[str],
) -> Any:
    try:
        return convert(values) if values else None
    except ValidationError as error:
        raise click.BadParameter(first_problem(error)) from None
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _checked(setting: Setting, value: Any) -> Any:
    """A number or a choice that is out of range is a mistake on the command line."""
    if setting.table or str in _kinds(setting.field.annotation) or not isinstance(value, str):
        return value
    kind: Any = Annotated[setting.field.annotation, None, *setting.field.metadata]
    return TypeAdapter(kind).validate_python(value)


def _only(values: Sequence[str]) -> str:
    if len(values) > 1:
        raise ValueError(f"it takes one value, and is given {len(values)} times")
    return values[0]


def _listed(values: Sequence[str]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",")]


def _tables(values: Sequence[str]) -> list[dict[str, Any]]:
    tables = []
    for key, text in pairs_in(values, "KEY=VALUE"):
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text  # A bare word, which TOML would want in quotes.
        tables.append(nested(tuple(key.split(".")), value))
    return tables
