"""The commands that describe a corpus, and need no model."""

import shutil
from typing import TYPE_CHECKING, Any

import click

from nld_dask.cli import options
from nld_dask.cli.terminal import printable, say, say_table, say_written

if TYPE_CHECKING:
    from nld_dask.search.concordance import Concordance, Line

_SENTENCE_TYPES = ("simple", "complex", "compound", "complex_compound", "loose", "periodic")
_MOST_STYLE_ROWS = 30

_LINES, _MOST_RATES, _LONGEST_SOURCE, _NARROWEST = 20, 60, 32, 100
_NO_LABEL = "(no label)"
_SHOWN_MEASURES = {
    **dict.fromkeys(_SENTENCE_TYPES, ".1%"),
    **dict.fromkeys(("dependency_distance", "tree_depth"), ".2f"),
    "head_first": ".1%",
}


@options.command()
@click.argument("corpus")
@click.option(
    "--show",
    multiple=True,
    metavar="ID",
    help="Print only this document, as the parser will see it: a sentence on each line.",
)
@options.parsing_options
def check(corpus: str, show: tuple[str, ...], store: str | None, **shared: Any) -> None:
    """Show what a corpus holds, and what is wrong with it.

    The exit status is 1 if it finds an error. A corpus with fewer than two labels passes with a
    warning, since only `nld run` and `nld train` need them.
    """
    job = options.job_from(shared)
    from nld_dask.pipeline.commands.check import check_corpus

    review, texts = check_corpus(corpus, job, store, show)
    if show:
        click.echo("\n\n\n".join(texts))
        return
    click.echo(review.render())
    review.raise_errors(labels=bool(review.labels))


@options.command()
@click.argument("texts")
@click.option(
    "--out",
    "-o",
    required=True,
    metavar="FILE",
    help="FILE.mrg has a tree a line. FILE.parquet also keeps ids, labels and groups, and so "
    "does FILE.conllu, for dependency trees.",
)
@click.option(
    "--tokenized",
    "--tokenised",
    is_flag=True,
    help="Each line is a sentence of space-separated tokens, and gives one tree.",
)
@options.keep_columns_option
@options.max_sentences_option
@options.parsing_options
def parse(texts: str, out: str, tokenized: bool, store: str | None, **shared: Any) -> None:
    """Parse texts into constituency or dependency trees."""
    job = options.uncapped_job_from(shared)
    from nld_dask.pipeline.commands.parse import parse_texts

    say_written(out, f"{parse_texts(texts, out, job, store, tokenized=tokenized):,} trees")


@options.command()
@click.argument("trees")
@click.option(
    "--method", required=True, type=click.Choice(["cfg", "2dop", "btsg"]), help="The grammar."
)
@click.option(
    "--out",
    "-o",
    required=True,
    metavar="FILE",
    help="FILE.tsv, in disco-dop's notation, or FILE.parquet.",
)
@click.option("--mask", is_flag=True, help="Replace content words by UNK first.")
@click.option("--binarise", "--binarize", is_flag=True, help="Binarise to the right first.")
@options.number("--sweeps", help="btsg: sweeps of each chain; 100 by default.")
@options.number("--chains", help="btsg: chains to pool; one by default.")
@click.option("--alpha", type=float, help="btsg: the concentration; 100 by default.")
@click.option(
    "--stop", type=float, help="btsg: the prior chance of a frontier node; 0.5 by default."
)
@click.option(
    "--trace", metavar="FILE.csv", help="btsg: write the log-likelihood after each sweep."
)
@options.seed_option
@options.function_words_option
@options.parsing_options
def fragments(
    trees: str,
    method: str,
    out: str,
    mask: bool,
    binarise: bool,
    trace: str | None,
    store: str | None,
    **shared: Any,
) -> None:
    """Extract a grammar of tree fragments, with counts.

    TREES is a file or folder of bracketed trees, or any corpus. For btsg a count is the number of
    uses in the last sample; otherwise it is the number of nodes at which the fragment matches.
    """
    sampler = {name: shared.pop(name) for name in ("sweeps", "chains", "alpha", "stop")}
    sampler = {name: value for name, value in sampler.items() if value is not None}
    if method != "btsg" and (sampler or trace):
        raise click.UsageError(f"--{next(iter(sampler), 'trace')} is only for --method btsg")
    settings = {
        "like": method,
        "mask": mask or bool(shared["function_words"]),
        "binarise": binarise,
    }
    job = options.uncapped_job_from(shared, features={"fragments": settings | sampler})
    from nld_dask.pipeline.commands.fragments import extract_fragments

    read, written = extract_fragments(trees, out, job, store, trace)
    say_written(out, f"{written:,} fragments from {read:,} trees")


@options.command()
@click.argument("corpus")
@click.option(
    "--family", required=True, metavar="NAME", help="A feature family, such as constructions."
)
@click.option("--out", "-o", required=True, metavar="FILE", help="FILE.csv or FILE.parquet.")
@click.option(
    "--form",
    type=click.Choice(["wide", "long"]),
    help="A column for each feature, or a row for each text and feature; "
    "by default long for over 1,000 features.",
)
@options.number("--min-texts", help="Leave out the features that fewer texts have.")
@click.option("--rates", is_flag=True, help="Give uses per 1,000 words in place of counts.")
@options.keep_columns_option
@options.seed_option
@options.max_sentences_option
@options.function_words_option
@options.parsing_options
def features(corpus: str, out: str, store: str | None, **shared: Any) -> None:
    """Write a table of feature counts, for R or a spreadsheet.

    The table has each text's id, label, group, topic, level and length, ready for R or a
    spreadsheet. --keep-columns adds any other columns of the corpus.
    """
    own = {name: shared.pop(name) for name in ("family", "form", "min_texts", "rates")}
    job = options.uncapped_job_from(shared)
    from nld_dask.pipeline.commands.features import FeatureSettings, write_features

    settings = FeatureSettings.checked(**own)
    texts, count, form, _ = write_features(corpus, out, job, settings, store)
    say_written(out, f"{count:,} features of {texts:,} texts, in {form} form")


@options.command()
@click.argument("corpus")
@click.option("--out", "-o", required=True, metavar="DIR", help="The folder for the tables.")
@click.option(
    "--dialogue-apart",
    is_flag=True,
    help="Measure narration, dialogue and sentences that mix them separately.",
)
@options.number("--top", help="Outlines and rules to list for each label; 10 by default.")
@options.number(
    "--sample-sentences", help="Measure variation on N sentences; by default the smallest label's."
)
@options.max_sentences_option
@options.quotes_option
@options.parsing_options
def style(corpus: str, out: str, store: str | None, **shared: Any) -> None:
    """Measure sentence types and tree shapes, by text and label.

    Gives sentence types, outlines, variation and tree shapes. A text with no label stands for
    itself.
    """
    own = {name: shared.pop(name) for name in ("dialogue_apart", "top", "sample_sentences")}
    job = options.uncapped_job_from(shared)
    from nld_dask.pipeline.commands.style import style as write_style
    from nld_dask.style.summary import StyleSettings

    settings = StyleSettings.checked(**own)
    tables = write_style(corpus, out, job, settings, store)
    _show_styles(tables.labels[:_MOST_STYLE_ROWS].to_pylist(), len(tables.labels))
    say(f"Wrote {out}: {len(tables.sentences):,} sentences. Start with report.html.")


def _show_styles(labels: list[dict[str, Any]], total: int) -> None:
    formats = {name: form for name, form in _SHOWN_MEASURES.items() if name in labels[0]}
    formats = formats or {"length": ".1f"}
    rows: list[tuple[str, ...]] = [("label", "voice", "sentences", *formats)]
    for row in labels:
        shares = ["" if row[it] is None else format(row[it], form) for it, form in formats.items()]
        rows.append((printable(row["label"]), row["voice"], f"{row['sentences']:,}", *shares))
    say()
    say_table(rows, left=2)
    if total > len(labels):
        say(f"and {total - len(labels):,} more rows")
    say()


@options.command()
@click.argument("corpus")
@click.option("--out", "-o", default="-", metavar="FILE.csv", help="Write here, as CSV or Parquet.")
@options.max_sentences_option
@options.parsing_options
def complexity(corpus: str, out: str, store: str | None, **shared: Any) -> None:
    """Measure each text's syntactic complexity, as L2SCA does.

    `nld style` gives them too, and also for each sentence, and for each label with intervals.
    """
    job = options.uncapped_job_from(shared)
    from nld_dask.pipeline.commands.complexity import complexity as measure
    from nld_dask.pipeline.storage.exports import check_output, export_table

    check_output(out)
    export_table(out, table := measure(corpus, job, store, out))
    say_written(out, f"{len(table):,} texts")


@options.command()
@click.argument("fragment", nargs=-1, metavar="[FRAGMENT]")
@click.argument("run")
@click.option("--tregex", metavar="PATTERN", help="Search by a Tregex pattern, as in 'NP !< DT'.")
@options.number(
    "--limit", "-n", least=0, help=f"The most lines; by default {_LINES}, or all with --out."
)
@click.option("--out", "-o", metavar="FILE.csv", help="Write the lines here, as CSV or Parquet.")
@click.option("--family", metavar="NAME", help="Read FRAGMENT as a feature of this family.")
@options.seed_option
@options.function_words_option
@options.parsing_options
def search(
    fragment: tuple[str, ...],
    run: str,
    tregex: str | None,
    limit: int | None,
    out: str | None,
    family: str | None,
    store: str | None,
    **shared: Any,
) -> None:
    """Find the sentences that have a construction or a pattern.

    FRAGMENT is in brackets, as in '(PP (IN of) (NP ))', is the name of a construction, as in
    'comma splice', or is any feature of the run's model. Paste it from the report or a table. With
    --tregex, leave it out. RUN is a run's folder, or a corpus.
    """
    if len(fragment) + (tregex is not None) != 1:
        raise click.UsageError(
            "give one FRAGMENT or --tregex PATTERN, in quotes, and then the run or the corpus"
        )
    job = options.uncapped_job_from(shared)
    from nld_dask.pipeline.commands.search import search as find
    from nld_dask.pipeline.storage.exports import STANDARD_OUTPUT, check_output, export_table
    from nld_dask.search.queries import FragmentQuery
    from nld_dask.tregex import Pattern

    query = fragment[0] if tregex is None else Pattern(tregex)
    if out is not None:
        check_output(out)
    elif limit is None:
        limit = _LINES
    found = find(query, run, job, store, family=family, limit=limit)
    total = sum(found.rates["count"].to_pylist())
    if out not in STANDARD_OUTPUT:
        _show_rates(found)
    if out is not None:
        export_table(out, found.line_table())
        say_written(out, f"{len(found.lines):,} of {total:,} matches")
    elif found.lines:
        _show_lines(found.lines)
        if len(found.lines) < total:
            shown = f"A sample of {len(found.lines):,} of {total:,} matches"
            say(f"{shown}; --limit N shows more, and --out all.")
    elif not total and tregex is not None:
        say("No sentence has it. Words match as they are spelt; /(?i)^the$/ takes any case.")
    elif not total and isinstance(found.query, FragmentQuery):
        say("No sentence has it. Give all of a node's children, or put ... for two or more.")
    elif not total:
        say("No sentence has it.")


def _show_rates(found: "Concordance") -> None:
    rates = found.rates.to_pylist()
    rows = [("label", "count", "per 1,000 words", "groups or texts")]
    for row in rates[:_MOST_RATES]:
        label = printable(row["label"] or _NO_LABEL) + " (test set)" * row["held_out"]
        users = f"{row['users']:,} of {row['writers']:,}"
        rows.append((label, f"{row['count']:,}", f"{row['rate']:.2f}", users))
    say(str(found.query))
    say()
    say_table(rows)
    if len(rates) > _MOST_RATES:
        say(f"and {len(rates) - _MOST_RATES:,} more labels; choose some with --labels")
    say()


def _show_lines(lines: "list[Line]") -> None:
    """Print a concordance with its matches aligned, and in brackets in case there is no colour."""
    from rich.cells import cell_len, set_cell_size

    sources = [printable(f"{line.text_id}:{line.sentence}")[-_LONGEST_SOURCE:] for line in lines]
    margin = max(map(cell_len, sources))
    room = max(shutil.get_terminal_size().columns, _NARROWEST) - margin - 5
    left = room * 2 // 5
    for at, (line, source) in enumerate(zip(lines, sources, strict=True)):
        if at == 0 or line.label != lines[at - 1].label:
            click.secho(printable(line.label or _NO_LABEL), bold=True)
        excerpt = line.excerpt.clipped(room - left)
        text = printable(excerpt.before)
        if excerpt.match:
            match = "".join(
                click.style(printable(part), fg="blue", bold=mark == "word")
                if mark
                else printable(part)
                for part, mark in excerpt.match
            )
            after = printable(excerpt.after)[: max(room - left - len(excerpt.matched) - 2, 0)]
            text = f"{set_cell_size(text[::-1], left)[::-1]}[{match}]{after}"
        click.echo(f"  {click.style(set_cell_size(source, margin), dim=True)}  {text}")
    say()
