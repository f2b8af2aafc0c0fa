"""What `nld run`, `nld train` and `nld predict` print."""

import csv
import io
import logging
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from nld_dask.analyses.classify.doubts import has_probabilities, is_unusual
from nld_dask.analyses.classify.learning import Model
from nld_dask.analyses.classify.learning.recognition import TRAINING_WORDS, is_trimmed
from nld_dask.analyses.classify.learning.verdicts import P_NONE, answered
from nld_dask.analyses.classify.report.leads import row_with_lead
from nld_dask.base import files
from nld_dask.base.wording import printable
from nld_dask.pages.terminal import say, say_table, say_written

_MOST_VERDICTS = 10


def show_run(record: Mapping[str, Any], out: str) -> None:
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


def show_model(model: Model, out: str) -> None:
    say(f"Wrote {out}: {len(model.labels)} labels and {model.feature_count:,} features.")
    flags = zip(model.labels, model.calibration.calibrated, strict=True)
    if doubtful := [label for label, calibrated in flags if not calibrated]:
        say(f"Its probabilities are uncalibrated, for want of texts, for: {', '.join(doubtful)}.")
    say(answered(model, model.closed_set))


def show_predictions(verdicts: pa.Table, out: str | None) -> None:
    decided, unread = sum(verdicts["decided"].to_pylist()), verdicts["label"].null_count
    summary = f"{len(verdicts) - unread:,} labelled, of which {decided:,} decided"
    say_written(out, summary + f"; {unread:,} empty or unreadable" * bool(unread))


def _rows(out: str, name: str) -> list[dict[str, str]]:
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
            terms = f"with both classifiers fitted to the same {size:,.0f} documents, "
        say(
            f"{split}: {terms}{printable(system)} is {lead} balanced points from the best "
            f"baseline, {printable(row['baseline'])} (95% interval {low} to {high}){doubt}."
        )


def _show_verdicts(verdicts: list[dict[str, str]]) -> None:
    columns = {"probability": "probability"}
    columns |= {P_NONE: "none of these"} if P_NONE in verdicts[0] else {}
    rows = [("unlabelled", "best guess", "decided", *columns.values())]
    for row in verdicts:
        is_decided = row["decided"] == "True"
        decided = "yes" if is_decided else f"no: {row['reason']}"
        decided += " (an unusual text)" * is_unusual(row)
        if is_trimmed(row | {TRAINING_WORDS: int(row.get(TRAINING_WORDS) or 0)}):
            decided += f" (without {row[TRAINING_WORDS]} words from the training texts)"
        is_shown = has_probabilities(row | {"decided": is_decided})
        figures = (f"{float(row[name]):.2f}" if is_shown else "" for name in columns)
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
