"""A verification as its users get it: in Python, and on the terminal."""

from typing import Any

import pyarrow as pa

from nld_dask.analyses.results import Results
from nld_dask.base.wording import printable
from nld_dask.engine.storage.results import ResultFolder
from nld_dask.pages.terminal import say, say_table

_MOST_ROWS = 12


class VerificationResults(Results):
    folder = ResultFolder(
        kind="verification",
        record="verification.json",
        format="nld-verification",
        format_version=1,
        optional_files=("answers.txt", "scores.csv"),
        optional_figures=("tippett-*",),
    )

    def for_python(self) -> Any:
        """The verdicts as a DataFrame, which also has the other tables, the notes and `write`."""
        verdicts = self._table("verdicts.csv")
        extras = {name: self.tables.get(name) for name in ("trials", "evidence", "rejected")}
        # Past pandas' own `__setattr__`, which would take a table for a new column.
        vars(verdicts).update(extras, tables=self.tables, notes=self.notes, write=self.write)
        return verdicts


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
    rows = [("questioned", "suspect", "ratio", "in words")]
    ranked = verdicts.sort_by([("log10_lr", "descending"), ("score", "descending")])
    for row in ranked[:_MOST_ROWS].to_pylist():
        ratio = "none"
        if row["reason"] is None:
            ratio = f"{'1/' * (row['log10_lr'] < 0)}{10 ** abs(row['log10_lr']):.3g}"
        words = row["reason"] or row["support"] + ", at the reference's limit" * row["bounded"]
        rows.append((printable(row["id"]), printable(row["label"]), ratio, printable(words)))
    say()
    say_table(rows, left=4)
    if len(verdicts) > _MOST_ROWS:
        refused = verdicts["log10_lr"].null_count
        say(f"and {len(verdicts) - _MOST_ROWS:,} more; {refused:,} in all have no ratio")
    say()
    if verdicts["log10_lr"].null_count < len(verdicts):
        say("A ratio says how much more probable the texts' likeness is if the suspect wrote the")
        say("questioned text than if someone like the reference's writers did. It is not the")
        say("probability that the suspect wrote it.")
