"""The commands that train, evaluate and apply models, and clear what they leave in the store."""

import csv
import io
import logging
from collections.abc import Mapping
from typing import Any

import click

from nld_dask.cli import options
from nld_dask.cli.terminal import printable, say, say_table, say_written, start_logging
from nld_dask.report.leads import row_with_lead

_MOST_VERDICTS = 10

_COUNT = click.IntRange(min=1)
_POSITIVE = click.FloatRange(min=0, min_open=True)

_closed_set_option = click.option(
    "--closed-set/--open-set",
    default=None,
    help="Whether every text is sure to have one of the labels. By default it may have none.",
)
_reference_option = click.option(
    "--reference",
    metavar="CORPUS",
    help='Texts by other writers, from which the model learns "none of these".',
)


@options.command()
@click.argument("corpus", required=False)
@click.option(
    "--out", "-o", default="runs/latest", show_default=True, metavar="DIR", help="The run's folder."
)
@click.option("--test", metavar="CORPUS", help="A second corpus, to test on.")
@options.allow_for_option
@_reference_option
@_closed_set_option
@options.quotes_option
@options.training_options
def run(
    corpus: str | None,
    out: str,
    test: str | None,
    reference: str | None,
    store: str | None,
    **shared: Any,
) -> None:
    """Train and test a model, and show what marks each label.

    CORPUS is a table with a text and a label in each row, a folder with a folder for each label, or
    files with names such as Austen_Emma.txt. With none here or in the job, the bundled sample of
    model-written essays is used.

    Running it again into the same folder parses only what is new, and a run that fails leaves the
    last results in place. The exit status is 0 for success, 1 for a fault in the corpus or the job,
    74 if a file cannot be read or written, and 75 if it is worth trying again later.
    """
    job = options.job_from(shared, **_tables(corpus=corpus, test=test, reference=reference))
    from nld_dask.pipeline.commands.run import run as run_job

    record = run_job(job, out, store)
    scores = _rows(out, "scores.csv")
    _show_scores(scores)
    _show_leads(scores, record["system"])
    if record["sample"]:
        say("The sample's essays are model-written: these scores are no evidence of accuracy.")
    if 0 < record["predicted"] <= _MOST_VERDICTS:
        _show_verdicts([row for row in _rows(out, "predictions.csv") if row["label"]])
    if record["predicted"]:
        say(record["question"])
    _show_counts(record)
    say(f"Results are in {out}: start with report.html.")
    if "transfer.csv" in record["files"]:
        say("It shows what marks each label, and transfer.csv has more.")


def _tables(**paths: str | None) -> dict[str, dict[str, str]]:
    return {table: {"path": path} for table, path in paths.items() if path is not None}


def _rows(out: str, name: str) -> list[dict[str, str]]:
    from nld_dask import files

    return list(csv.DictReader(io.StringIO(files.read_bytes(files.join(out, name)).decode())))


def _show_scores(scores: list[dict[str, str]]) -> None:
    rows = [("system", "split", "accuracy", "balanced", "features")]
    for row in scores:
        accuracy, balanced = (
            f"{100 * float(row[name]):.1f}"
            + (f" ± {100 * float(row[f'{name}_sd']):4.1f}" if row[f"{name}_sd"] else "")
            for name in ("accuracy", "balanced_accuracy")
        )
        features = f"{float(row['features']):,.0f}"
        rows.append((row["system"], row["split"], accuracy, balanced, features))
    say()
    say_table(rows, left=2)
    say()
    say("Percentages: means over the folds, ± their standard deviation.")


def _show_leads(scores: list[dict[str, str]], system: str) -> None:
    for split in dict.fromkeys(row["split"] for row in scores):
        if not (row := row_with_lead(scores, system, split)):
            continue
        lead, low, high = (
            f"{100 * float(row[f'difference{end}']):+.1f}" for end in ("", "_low", "_high")
        )
        doubt = "" if float(row["p_value"]) < 0.05 else ", which could be chance"
        terms = ""
        if row["system"] != system:
            size = float(row["training_documents"])
            terms = f"with both trained on the same {size:,.0f} documents, "
        say(
            f"{split}: {terms}{printable(system)} is {lead} balanced points from the best "
            f"baseline, {printable(row['baseline'])} (95% interval {low} to {high}){doubt}."
        )


def _show_verdicts(verdicts: list[dict[str, str]]) -> None:
    from nld_dask.learn.recognition import TRAINING_WORDS, is_trimmed
    from nld_dask.learn.verdicts import P_NONE

    columns = {"probability": "probability"}
    columns |= {P_NONE: "none of these"} if P_NONE in verdicts[0] else {}
    rows = [("unlabelled", "best guess", "decided", *columns.values())]
    for row in verdicts:
        decided = "yes" if row["decided"] == "True" else f"no: {row['reason']}"
        if is_trimmed(row | {TRAINING_WORDS: int(row.get(TRAINING_WORDS) or 0)}):
            decided += f" (without {row[TRAINING_WORDS]} words from the training texts)"
        figures = (f"{float(row[name]):.2f}" for name in columns)
        rows.append((printable(row["id"]), printable(row["label"]), decided, *figures))
    say()
    say_table(rows, left=3)
    say()


def _show_counts(record: Mapping[str, Any]) -> None:
    counts = (
        f"{record['texts']:,} texts ({record['sentences']:,} sentences) under "
        f"{len(record['labels'])} labels; {record['predicted']:,} unlabelled and predicted; "
        f"{record['rejected']:,} rejected" + (" (see rejected.csv)." if record["rejected"] else ".")
    )
    # The counts are logged too, since a scheduled run may keep no other output.
    logging.getLogger("nld_dask").debug("%s", counts)
    say(counts)


@options.command()
@click.argument("corpus")
@click.option("--out", "-o", required=True, metavar="MODEL", help="The model's folder.")
@_reference_option
@_closed_set_option
@options.training_options
def train(corpus: str, out: str, reference: str | None, store: str | None, **shared: Any) -> None:
    """Train a model as `nld run` does, without testing it."""
    job = options.job_from(shared, **_tables(corpus=corpus, reference=reference))
    from nld_dask.learn.verdicts import answered
    from nld_dask.pipeline.commands.train import train as train_job

    model = train_job(job, out, store)
    say(f"Wrote {out}: {len(model.labels)} labels and {model.feature_count:,} features.")
    flags = zip(model.labels, model.calibration.calibrated, strict=True)
    if doubtful := [label for label, calibrated in flags if not calibrated]:
        say(f"Its probabilities are uncalibrated, for want of texts, for: {', '.join(doubtful)}.")
    say(answered(model, model.closed_set))


@options.command()
@click.argument("model")
@click.argument("texts")
@click.option(
    "--out", "-o", default="-", metavar="FILE.csv", help="Write here, and not to standard output."
)
@click.option("--pieces", is_flag=True, help="Give a verdict for each piece of a long text.")
@options.number("--step", help="As --pieces, with a piece that moves N sentences at a time.")
@click.option("--segments", is_flag=True, help="Find where the label changes within each text.")
@click.option(
    "--precision",
    type=click.FloatRange(0, 1),
    help="The least probability at which a text is decided; by default the model's.",
)
@click.option(
    "--explain", metavar="FILE.html", help="Also write a page of the evidence for each verdict."
)
@_closed_set_option
@options.max_sentences_option
@options.quotes_option
@options.parsing_options
def predict(
    model: str,
    texts: str,
    out: str,
    pieces: bool,
    step: int | None,
    segments: bool,
    precision: float | None,
    explain: str | None,
    store: str | None,
    **shared: Any,
) -> None:
    """Say which of a model's labels each new text has.

    MODEL is a model's folder or a run's. TEXTS is a file, a folder or a table.
    """
    job = options.job_from(shared)
    from nld_dask.pipeline.commands.predict import predict as predict_texts
    from nld_dask.pipeline.stages.passages import cut_of
    from nld_dask.pipeline.storage.exports import export_table

    cut = cut_of(pieces=pieces, step=step, segments=segments)
    verdicts = predict_texts(
        model, texts, job, store, cut=cut, precision=precision, explain=explain, out=out
    )
    export_table(out, verdicts)
    decided, unread = sum(verdicts["decided"].to_pylist()), verdicts["label"].null_count
    summary = f"{len(verdicts) - unread:,} labelled, of which {decided:,} decided"
    say_written(out, summary + f"; {unread:,} empty or unreadable" * bool(unread))


@options.command("train-parser")
@click.argument("treebanks", nargs=-1, required=True)
@click.option("--out", required=True, metavar="FOLDER", help="Where to write the parser.")
@click.option(
    "--share",
    "shares",
    type=_POSITIVE,
    multiple=True,
    help="How often to draw from each treebank: one for each, in order.  [default: its size]",
)
@click.option("--minutes", type=_POSITIVE, help="How long to train.  [default: 80]")
@click.option("--steps", type=_COUNT, help="A budget in place of minutes, for a repeatable result.")
@click.option("--encoder", metavar="NAME", help="An uncased BERT: a folder or a Hugging Face name.")
@click.option("--layers", type=_COUNT, help="How many of the encoder's lower layers to use.")
@click.option("--heads", type=_COUNT, help="The attention heads to keep, over all layers.")
@click.option("--neurons", type=_COUNT, help="The feed-forward neurons to keep, over all layers.")
@click.option("--checkpoint", metavar="FILE", help="[default: checkpoint.pt in the output folder]")
@click.option("--threads", type=_COUNT, default=1, show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
def train_parser(
    treebanks: tuple[str, ...],
    out: str,
    shares: tuple[float, ...],
    minutes: float | None,
    steps: int | None,
    checkpoint: str | None,
    threads: int,
    seed: int,
    **network: Any,
) -> None:
    """Train a parser on files or folders of Penn-style trees.

    Run the same command again to resume after an interruption.
    """
    from nld_dask.parser import training

    if minutes and steps:
        raise click.UsageError("Give --minutes or --steps, not both.")
    logging.basicConfig(format="%(message)s")
    logging.getLogger(training.__name__).setLevel(logging.INFO)
    training.train_parser(
        treebanks,
        out,
        shares=shares or None,
        minutes=minutes or training.DEFAULT_MINUTES,
        steps=steps,
        seed=seed,
        threads=threads,
        settings=training.TrainingSettings(
            **{name: value for name, value in network.items() if value}
        ),
        checkpoint=checkpoint,
    )
    click.echo(f"Wrote the parser to {out}")


@options.command()
@click.argument("folder")
@click.option(
    "--all", "everything", is_flag=True, help="Delete every table, the parsed texts included."
)
@click.option(
    "--forget",
    multiple=True,
    metavar="RUN",
    help="Stop keeping a shared store's tables for this run.",
)
@click.option("--dry-run", "-n", is_flag=True, help="Say what would go, and delete nothing.")
def clean(folder: str, everything: bool, forget: tuple[str, ...], dry_run: bool) -> None:
    """Delete stale tables from a run's folder or a store.

    Results always stay. So do the tables behind the last finished run into each folder that uses
    the store.
    """
    start_logging(quiet=False)
    from nld_dask.pipeline.commands.clean import clean as clean_folder

    cleared = clean_folder(folder, everything=everything, forget=forget, dry_run=dry_run)
    say(
        f"{'Would delete' if dry_run else 'Deleted'} {cleared.files:,} files "
        f"({cleared.size / 1e6:,.1f} MB) from {cleared.store}, leaving {cleared.kept:,}."
    )
    for run in cleared.runs:
        say(f"Kept for {run}")
    if cleared.shared:
        say(f"This run's tables are in the shared store {cleared.shared}; name that to clear it.")
