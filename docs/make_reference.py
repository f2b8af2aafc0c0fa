"""Write `docs/reference.md` from the commands, their settings, and each analysis's `outputs.toml`.

python -m docs.make_reference
"""

import json
import re
import tomllib
from collections import defaultdict
from inspect import cleandoc
from pathlib import Path

import click

from nld_dask import analyses
from nld_dask.analyses import COMMANDS, load_command
from nld_dask.analyses.job_file import bundled_jobs
from nld_dask.base.settings import Option, settings_in
from nld_dask.cli.options import CommandLine
from nld_dask.features.recipe import FAMILIES
from nld_dask.syntax.measures.constructions import bundled_constructions

PAGE = Path(__file__).with_name("reference.md")
OPENING = """# Reference

`python -m docs.make_reference` makes this page from the code. It lists the [commands](#commands)
with the files and columns that they write, their [shared options](#shared-options), the
[settings of a job](#settings), the [feature families](#feature-families) and the
[constructions](#constructions). In Python, an option such as `--label-column` is the keyword
`label_column`."""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def outputs():
    """For each command, its files: what each is `about`, its `columns`, and what it is `like`."""
    files = defaultdict(dict)
    for path in sorted(Path(analyses.__file__).parent.glob("*/outputs.toml")):
        for name, described in tomllib.loads(path.read_text("utf-8")).items():
            files[name] |= described
    return files


def options_of(name):
    """A command's options by heading, each as a row of its help."""
    command_line = CommandLine(load_command(name))
    context, rows = click.Context(command_line), defaultdict(list)
    for option in command_line.params:
        if hasattr(option, "heading"):
            flags, meaning = option.get_help_record(context)
            rows[option.heading].append((f"`{flags}`", meaning))
    return rows


def commands():
    yield "## Commands"
    for name, (place, _) in COMMANDS.items():
        command_line, options = CommandLine(load_command(name)), options_of(name)
        arguments = " ".join(command_line.collect_usage_pieces(click.Context(command_line))[1:])
        yield f"### nld {name}"
        yield f"`nld {name} {arguments}`, or `nld_dask.{place.partition(':')[2]}` in Python."
        yield command_line.help
        yield table(["Option", "Meaning"], options["Options"])
        yield from written_by(name)


def written_by(name):
    files = outputs()[name]
    if files:
        yield table(["Writes", "Which is"], [(f"`{file}`", files[file]["about"]) for file in files])
    for file, described in files.items():
        if like := described.get("like"):
            command, other = like.split(": ")
            yield f"`{file}` has the columns of `{other}` under [nld {command}](#nld-{command})."
        if columns := described.get("columns"):
            rows = [(code(names.split(", ")), meaning) for names, meaning in columns.items()]
            yield table([f"{'Further column' if like else 'Column'} of `{file}`", "Holds"], rows)


def shared_options():
    yield "## Shared options"
    yield "`nld COMMAND --help-all` shows which of these a command takes."
    sections = defaultdict(dict)
    for name in COMMANDS:
        for heading, rows in options_of(name).items():
            sections[heading] |= dict(rows)
    del sections["Options"]
    for heading, rows in sections.items():
        yield table([heading, "Meaning"], rows.items())


def meaning_of(field):
    option = next((mark for mark in field.metadata if isinstance(mark, Option)), None)
    return field.description or (option.help if option else "")


def shown(value):
    """A default as a job's file would have it."""
    parts = value if isinstance(value, tuple) else [value]
    is_plain = parts and all(isinstance(part, int | float | str) and part != "" for part in parts)
    return f"`{json.dumps(value, ensure_ascii=False)}`" if is_plain else ""


def job_settings():
    """The field of each dotted key that a job's file may have."""
    fields = {}
    for command in map(load_command, COMMANDS):
        every = settings_in(command.settings) if command.settings.is_job else ()
        of_one_call = [setting.keys for setting in every if setting.field.exclude]
        for setting in every:
            # These tables have the keys of `[corpus]`.
            is_repeat = len(setting.keys) > 1 and setting.keys[0] in ("test", "reference", "other")
            if not is_repeat and not any(setting.keys[: len(keys)] == keys for keys in of_one_call):
                fields.setdefault(setting.keys, setting)
    systems = load_command("run").settings.model_fields["systems"].annotation.__args__[0]
    return fields | {("systems", *setting.keys): setting for setting in settings_in(systems)}


def settings():
    yield "## Settings"
    yield (
        "These are the keys of a [job](jobs.md)'s file, and of `--set`. The defaults are the "
        "code's, which a bundled job may change. `[test]` and `[reference]` have the keys of "
        "`[corpus]`."
    )
    tables = defaultdict(list)
    for (*outer, key), setting in job_settings().items():
        if not setting.table:
            row = f"`{key}`", shown(setting.field.default), meaning_of(setting.field)
            tables[".".join(outer)].append(row)
    for name, rows in tables.items():
        where = "`[[systems]]`" if name == "systems" else f"`[{name}]`" if name else "the top level"
        yield table([f"Key in {where}", "Default", "Meaning"], rows)
    comments = {name: path.read_text("utf-8") for name, path in sorted(bundled_jobs().items())}
    rows = [(f"`{name}`", first_comment(text)) for name, text in comments.items()]
    yield table(["Bundled job", "Is"], rows)


def first_comment(toml):
    return re.sub(r"^# ?", "", re.match(r"(?:# .*\n)+", toml)[0], flags=re.MULTILINE)


def families():
    yield "## Feature families"
    yield "A job changes a family's settings in `[features.NAME]`."
    by_class = defaultdict(dict)
    for name, family in FAMILIES.items():
        by_class[type(family)][name] = family
    for kind, named in by_class.items():
        yield f"**{code(named)}**. {' '.join(cleandoc(kind.__doc__).split(chr(10) * 2)[0].split())}"
        rows = []
        for key, field in kind.model_fields.items():
            defaults = dict.fromkeys(shown(getattr(family, key)) for family in named.values())
            default = "by name" if len(defaults) > 1 else next(iter(defaults))
            rows.append((f"`{key}`", default, meaning_of(field)))
        if rows:
            yield table(["Setting", "Default", "Meaning"], rows)


def constructions():
    yield "## Constructions"
    yield "Each name is a [query](search.md), and a feature of the family `constructions`."
    rows = [(entry.name, entry.explanation, entry.example) for entry in bundled_constructions()]
    yield table(["Name", "Is", "Example"], rows)


def reference():
    parts = [OPENING, *commands(), *shared_options(), *settings(), *families(), *constructions()]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
