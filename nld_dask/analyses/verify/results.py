"""A verification as its users get it: in Python, and on the terminal."""

from typing import Any

import pyarrow as pa

from nld_dask.analyses.results import Results
from nld_dask.base.wording import printable
from nld_dask.engine.storage.results import ResultFolder
from nld_dask.pages.terminal import say, say_table

PATTERNS = "patterns.json"
_MOST_ROWS = 12


class VerificationResults(Results):
    folder = ResultFolder(
        kind="verification",
        record="verification.json",
        format="nld-verification",
        format_version=2,
        optional_files=("answers.txt", "scores.csv", PATTERNS),
        optional_figures=("tippett-*",),
    )

    def for_python(self) -> Any:
        """The verdicts as a DataFrame, which also has the other tables, the notes and `write`."""
        verdicts = self._table("verdicts.csv")
        names = "trials", "evidence", "rejected", "exhibits", "known_texts"
        extras = {name: self.tables.get(name) for name in names}
        # Past pandas' own `__setattr__`, which would take a table for a new column.
        vars(verdicts).update(extras, tables=self.tables, notes=self.notes, write=self.write)
        return verdicts


def odds(ratio: float) -> str:
    """A log10 ratio as a number or its inverse, to two figures."""
    times = f"{float(f'{10 ** abs(ratio):.2g}'):g}"
    return f"1/{times}" if ratio < 0 and times != "1" else times


def by_falling_ratio(verdicts: pa.Table) -> pa.Table:
    return verdicts.sort_by([("log10_lr", "descending"), ("score", "descending")])


def show_verification(verdicts: pa.Table, scores: pa.Table | None, out: str | None) -> None:
    _show_verdicts(verdicts)
    for row in scores.to_pylist() if scores else ():
        say(
            f"Against the truth of {row['problems']:,} problems: AUC {row['auc']:.1%}, "
            f"c@1 {row['c_at_1']:.1%}, equal error rate {row['equal_error_rate']:.1%}, "
            f"Cllr {row['cllr']:.2f}."
        )
    say(f"Results are in {out}: start with report.html.")


def _show_verdicts(verdicts: pa.Table) -> None:
    rows = [("questioned", "suspect", "ratio", "90% interval", "in words")]
    for row in by_falling_ratio(verdicts)[:_MOST_ROWS].to_pylist():
        ratio, interval, words = "none", "", row["reason"]
        if words is None:
            ratio = odds(row["log10_lr"])
            interval = f"{odds(row['log10_lr_low'])} to {odds(row['log10_lr_high'])}"
            words = row["support"] + "; the ratio is at the reference's limit" * row["bounded"]
            words += f"; but {row['caution']}" if row["caution"] else ""
        rows.append(
            (printable(row["id"]), printable(row["label"]), ratio, interval, printable(words))
        )
    say()
    say_table(rows, left=5)
    if len(verdicts) > _MOST_ROWS:
        refused = verdicts["log10_lr"].null_count
        say(f"and {len(verdicts) - _MOST_ROWS:,} more; {refused:,} in all have no ratio")
    say()
    if verdicts["log10_lr"].null_count < len(verdicts):
        say("A ratio says how much more probable the texts' likeness is if the suspect wrote the")
        say("questioned text than if someone like the reference's writers did. It is not the")
        say("probability that the suspect wrote it.")
