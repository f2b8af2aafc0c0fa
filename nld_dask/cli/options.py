"""The options that commands share, and the job that they describe.

Each option overrides a setting of the job. No command may write over what it reads, so an argument
that names a file must be listed in `_READ` or `_WRITTEN`.
"""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import click

from nld_dask.cli import help_layout
from nld_dask.cli.terminal import log_to, start_logging

if TYPE_CHECKING:
    from nld_dask.pipeline.job import Job

Command = TypeVar("Command", bound=Callable[..., Any])


class _Command(help_layout.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse a second value for an option that takes one. Click would drop the first."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if takes_one and count > 1:
                name = max(option.opts, key=len)
                raise click.UsageError(f"{name} takes one value, and is given {count} times", ctx)
        return super().parse_args(ctx, args)


command = partial(click.command, cls=_Command)
_job_option = partial(click.option, cls=help_layout.SharedOption, heading="The job and the log")
_compute_option = partial(click.option, cls=help_layout.SharedOption, heading="Where the work runs")
_corpus_option = partial(click.option, cls=help_layout.SharedOption, heading="Reading the texts")

_COLUMNS = {
    "id": "each text's id",
    "text": "the texts",
    "tree": "bracketed trees",
    "label": "what is to be told apart, such as the native language or the author",
    "group": "the writer or the book, whose texts are never split between training and testing",
    "topic": "the prompt or topic, which findings then allow for",
    "level": "the level of proficiency, which findings then allow for",
}

_CORPORA = ("corpus", "known", "questioned", "texts", "trees", "test", "reference")
_READ = (*_CORPORA, "model", "run", "store")
_READ_AS_SETTINGS = ("metadata", "function_words", "parser", "tls_ca_file", "tls_cert", "tls_key")
_WRITTEN = ("out", "explain", "trace", "performance_report")


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def number(*names: str, help: str, least: int = 1) -> Callable[[Command], Command]:
    """An option that takes a whole number."""
    return click.option(*names, type=click.IntRange(least), metavar="N", help=help)


def _listed(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",")]


def _pairs(values: tuple[str, ...], form: str) -> list[tuple[str, str]]:
    if bad := [value for value in values if "=" not in value]:
        raise click.BadParameter(f"{bad[0]!r} is not of the form {form}")
    return [(key.strip(), value) for key, value in (value.split("=", 1) for value in values)]


def _filters(
    _: click.Context, __: click.Parameter, values: tuple[str, ...]
) -> dict[str, list[str]]:
    """Comparisons of one column must all hold, as in `age>=18` with `age<30`."""
    listed: dict[str, list[str]] = {}
    compared: dict[str, str] = {}
    for value in values:
        if found := re.fullmatch(r"([^=<>]+)([<>].+)", value):
            column = found[1].strip()
            compared[column] = f"{compared.get(column, '')} {found[2]}".strip()
        else:
            ((column, kept),) = _pairs((value,), "COLUMN=VALUE, COLUMN=LOW..HIGH or COLUMN>=LOW")
            listed.setdefault(column, []).extend(kept.split(","))
    if both := sorted(listed.keys() & compared.keys()):
        raise click.BadParameter(f"give {both[0]!r} either values or comparisons, not both")
    return listed | {column: [limits] for column, limits in compared.items()}


def _new_names(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    names: dict[str, str] = {}
    for old, new in _pairs(values, "OLD=NEW"):
        if names.setdefault(old, new) != new:
            raise click.BadParameter(f"{old!r} is given two new names")
    return names


def _settings(
    _: click.Context, __: click.Parameter, values: tuple[str, ...]
) -> list[dict[str, Any]]:
    tables = []
    for key, text in _pairs(values, "KEY=VALUE"):
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text  # A bare word, which TOML would want in quotes.
        for name in reversed(key.split(".")):
            value = {name: value}
        tables.append(value)
    return tables


job_options = _together(
    _job_option(
        "--job",
        default="default",
        metavar="JOB",
        help="A TOML file, or a bundled job: default (no content words), lexical (all words), "
        "text (no parser), swanson2012 or feng2012.",
    ),
    _job_option(
        "--set",
        "settings",
        multiple=True,
        callback=_settings,
        metavar="KEY=VALUE",
        help="Change a setting of the job, as in features.btsg.sweeps=200.",
    ),
    _job_option("--quiet", "-q", is_flag=True, help="Print only results, warnings and errors."),
    _job_option("--log", metavar="FILE", help="Append a dated log to this file."),
)
corpus_options = _together(
    _corpus_option(
        "--labels", multiple=True, callback=_listed, metavar="A,B", help="Keep only these labels."
    ),
    _corpus_option(
        "--rename",
        multiple=True,
        callback=_new_names,
        metavar="OLD=NEW",
        help="Give a label another name, or merge it with another; repeat for more.",
    ),
    _corpus_option(
        "--where",
        multiple=True,
        callback=_filters,
        metavar="COLUMN=A,B",
        help="Keep only the documents with one of these values, or in a range such as age=18..25.",
    ),
    _corpus_option(
        "--layout",
        metavar="NAME",
        help="Where a folder's files get their labels: folders, names, metadata, senders or "
        "unlabelled. It is recognised by default.",
    ),
    _corpus_option(
        "--pattern", metavar="REGEX", help="Take labels from paths, as in '(?P<label>[^_]+)_'."
    ),
    _corpus_option("--metadata", metavar="TABLE", help="A table with a row for each file."),
    *(
        _corpus_option(
            f"--{name}",
            multiple=True,
            callback=_listed,
            metavar="A,B",
            help=f"Keep only these {name} of a TEI play.",
        )
        for name in ("speakers", "acts", "scenes")
    ),
    _corpus_option(
        "--divide",
        type=click.Choice(["act", "scene", "speaker"]),
        help="Make a text of each such division of a TEI play.",
    ),
    _corpus_option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    *(
        _corpus_option(f"--{column}-column", metavar="NAME", help=f"The column of {content}.")
        for column, content in _COLUMNS.items()
    ),
    _corpus_option(
        "--language",
        metavar="CODE",
        help="The texts' language, if it is not English; see --parser.",
    ),
)
compute_options = _together(
    _compute_option(
        "--workers",
        type=click.IntRange(1),
        metavar="N",
        help="Worker processes; by default one for each core, and none for a small job.",
    ),
    _compute_option(
        "--scheduler", metavar="ADDRESS", help="A running Dask scheduler [DASK_SCHEDULER_ADDRESS]."
    ),
    _compute_option(
        "--tls-ca-file", metavar="FILE", help="A tls:// scheduler's certificate authority."
    ),
    _compute_option("--tls-cert", metavar="FILE", help="A certificate that it signed."),
    _compute_option("--tls-key", metavar="FILE", help="That certificate's key."),
    _compute_option(
        "--performance-report",
        metavar="FILE.html",
        help="Save Dask's report on where the time went.",
    ),
    _compute_option(
        "--store",
        metavar="URL",
        help="Keep parsed texts and counts here, so that later commands can reuse them.",
    ),
)
parser_option = _corpus_option(
    "--parser",
    metavar="NAME",
    help="In place of the bundled English parser: a spaCy model, as in spacy:es_core_news_md, "
    "or a folder from `nld train-parser`.",
)
max_sentences_option = number(
    "--max-sentences", least=0, help="Use only the first N sentences of each text; 0 for all."
)
seed_option = number("--seed", least=0, help="The random seed; 0 by default.")
quotes_option = click.option(
    "--no-quotes", is_flag=True, help="Keep the corpus's own words out of the page and its figures."
)
keep_columns_option = click.option(
    "--keep-columns",
    multiple=True,
    callback=_listed,
    metavar="A,B",
    help="Further columns of the corpus to write with each text.",
)
allow_for_option = click.option(
    "--allow-for",
    multiple=True,
    callback=_listed,
    metavar="A,B",
    help="Columns to allow for, besides level and topic, in testing what marks a label.",
)
function_words_option = click.option(
    "--function-words",
    metavar="FILE",
    help="A list of the words to keep when content words are masked.",
)
training_options = _together(
    seed_option,
    max_sentences_option,
    function_words_option,
    corpus_options,
    parser_option,
    job_options,
    compute_options,
)
parsing_options = _together(corpus_options, parser_option, job_options, compute_options)
"""What every command takes that may have to parse a corpus."""


def job_from(options: dict[str, Any], **tables: Any) -> "Job":
    """The job that a command's shared options describe, with some tables laid over it.

    This also starts the log, and keeps the command's outputs off its inputs.
    """
    from nld_dask.pipeline.job import inputs_of

    options = {name: value for name, value in options.items() if value not in (None, [], {})}
    start_logging(quiet=options.pop("quiet", False))
    log, inputs = options.pop("log", None), _named_inputs()
    try:
        job = _loaded_job(options, tables)
        inputs = inputs_of(job, *inputs)
    finally:
        if log is not None:  # A job that cannot be read is logged too.
            _check_log_path(log, inputs)
            log_to(log)
    _spare_inputs(inputs)
    return job


def _loaded_job(options: dict[str, Any], tables: dict[str, Any]) -> "Job":
    from nld_dask.pipeline.job_file import in_tables, load_job

    if {"workers", "scheduler"} <= options.keys():
        raise click.UsageError("give --workers or --scheduler, not both")
    if "workers" not in options and (address := os.environ.get("DASK_SCHEDULER_ADDRESS")):
        options.setdefault("scheduler", address)
    job, settings = options.pop("job", "default"), options.pop("settings", [])
    if options.pop("no_quotes", False):
        settings.append({"report": {"quotes": False}})
    return load_job(job, *settings, in_tables(options), tables)


def uncapped_job_from(options: dict[str, Any], **tables: Any) -> "Job":
    """As `job_from`, but whole texts are read: the default job's cap suits only a classifier."""
    if options["job"] == "default":
        options["settings"].insert(0, {"pieces": {"max_sentences": 0}})
    return job_from(options, **tables)


def _given(names: tuple[str, ...]) -> dict[str, str]:
    given = click.get_current_context().params
    return {name: given[name] for name in names if isinstance(given.get(name), str) and given[name]}


def _named_inputs() -> list[str]:
    """The inputs on the command line. They are all that is known where the job cannot be read."""
    from nld_dask.pipeline.job_file import bundled_jobs

    job = _given(("job",)).get("job", "default")
    return [*_given(_READ + _READ_AS_SETTINGS).values(), str(bundled_jobs().get(job, job))]


def _named_outputs() -> dict[str, str]:
    from nld_dask.pipeline.storage.exports import STANDARD_OUTPUT

    return {
        f"--{name.replace('_', '-')}": url
        for name, url in _given(_WRITTEN).items()
        if url not in STANDARD_OUTPUT
    }


def _is_stream(url: str) -> bool:
    """True for a device such as `/dev/null` or a terminal, where writing overwrites nothing."""
    from nld_dask import files

    return (files.info(url) or {}).get("type") == "other"


def _check_log_path(log: str, inputs: list[str]) -> None:
    from nld_dask.pipeline.storage.overwriting import check_log, refuse_shared

    if "://" in log:
        raise click.UsageError("--log needs a local file")
    if log.lower().endswith(".toml"):  # It may be a job that the named one extends.
        raise click.UsageError("--log would write into a job file; end its name in .log")
    if not _is_stream(log):
        check_log(log, inputs)
        refuse_shared({"--log": log} | _named_outputs())


def _spare_inputs(inputs: list[str]) -> None:
    """Keep the current command from writing over its inputs, until it ends.

    An output folder is checked when it is published, since only then are its files known.
    """
    from nld_dask import files
    from nld_dask.pipeline.storage.overwriting import sparing

    context = click.get_current_context()
    outputs = {
        option: url
        for option, url in _named_outputs().items()
        if not (files.is_folder(url) or _is_stream(url))
    }
    context.with_resource(sparing(inputs, context.command.name or "", outputs))
