import csv
import io
from collections.abc import Mapping
from typing import Any

import click

from nld_dask.cli import options
from nld_dask.cli.terminal import say, say_table


@click.command()
@click.argument("corpus", required=False)
@click.option(
    "--out", "-o", default="runs/latest", show_default=True, metavar="DIR", help="The run's folder."
)
@click.option("--test", metavar="CORPUS", help="A second corpus, to test on.")
@options.quotes_option
@options.job_options
@options.seed_option
@options.max_sentences_option
@options.compute_options
@options.function_words_option
@options.parser_option
@options.corpus_options
def run(corpus: str | None, out: str, test: str | None, store: str | None, **shared: Any) -> None:
    """Evaluate a job's systems, train a model, and report.

    CORPUS is a folder, an archive or a table. With none here or in the job, the bundled sample of
    model-written essays is used.
    """
    job = options.job_from(shared, corpus=corpus and {"path": corpus}, test=test and {"path": test})
    from nld_dask.pipeline.commands.run import run as run_job

    _summarise(out, run_job(job, out, store))


def _summarise(out: str, record: Mapping[str, Any]) -> None:
    from nld_dask import files

    scores = csv.DictReader(io.StringIO(files.read_bytes(files.join(out, "scores.csv")).decode()))
    rows = [("system", "split", "accuracy", "balanced", "features")]
    for row in scores:
        shares = [
            f"{100 * float(row[name]):.1f}"
            + (f" ± {100 * float(row[f'{name}_sd']):4.1f}" if row[f"{name}_sd"] else "")
            for name in ("accuracy", "balanced_accuracy")
        ]
        rows.append(
            (row["system"], row["split"], shares[0], shares[1], f"{float(row['features']):,.0f}")
        )
    say()
    say_table(rows, left=2)
    say()
    say("Percentages: means over the folds, ± their standard deviation.")
    if record["sample"]:
        say("The sample's essays are model-written: these scores are no evidence of accuracy.")
    say(
        f"{record['texts']:,} texts ({record['sentences']:,} sentences) under "
        f"{len(record['labels'])} labels; {record['predicted']:,} unlabelled and predicted; "
        f"{record['rejected']:,} rejected" + (" (see rejected.csv)." if record["rejected"] else ".")
    )
    say(f"Results are in {out}: start with report.html.")
