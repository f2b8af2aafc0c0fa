from typing import Any

import click

from nld_dask.cli import options
from nld_dask.cli.terminal import printable, say, say_table

_SHOWN = ("simple", "complex", "compound", "complex_compound", "loose", "periodic")
_MOST_ROWS = 30


@click.command()
@click.argument("corpus")
@click.option("--out", "-o", required=True, metavar="DIR", help="The folder for the tables.")
@click.option(
    "--dialogue-apart",
    is_flag=True,
    help="Measure narration, dialogue and sentences that mix them separately.",
)
@click.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    help="Outlines and rules to list for each label; 10 by default.",
)
@click.option(
    "--sample-sentences",
    type=click.IntRange(1),
    metavar="N",
    help="Measure variation on N sentences; by default the smallest label's.",
)
@options.max_sentences_option
@options.quotes_option
@options.job_options
@options.compute_options
@options.parser_option
@options.corpus_options
def style(corpus: str, out: str, store: str | None, **shared: Any) -> None:
    """Measure style by sentence, document and label.

    Gives sentence types, outlines, variation and tree shapes. A text with no label stands for
    itself.
    """
    own = {name: shared.pop(name) for name in ("dialogue_apart", "top", "sample_sentences")}
    job = options.uncapped_job_from(shared)
    from nld_dask.pipeline.commands.style import style as write_style
    from nld_dask.style.summary import StyleSettings

    settings = StyleSettings(**{name: value for name, value in own.items() if value})
    tables = write_style(corpus, out, job, settings, store)
    _summarise(tables.labels[:_MOST_ROWS].to_pylist(), len(tables.labels))
    say(f"Wrote {out}: {len(tables.sentences):,} sentences. Start with report.html.")


def _summarise(labels: list[dict[str, Any]], total: int) -> None:
    rows: list[tuple[str, ...]] = [("label", "voice", "sentences", *_SHOWN)]
    for row in labels:
        shares = [f"{row[name]:.1%}" if row["sentences"] else "" for name in _SHOWN]
        rows.append((printable(row["label"]), row["voice"], f"{row['sentences']:,}", *shares))
    say()
    say_table(rows, left=2)
    if total > len(labels):
        say(f"and {total - len(labels):,} more rows")
    say()
