"""Verification on the novelists, FCE's answers and PAN 2014's English essays.

    python -m benchmarks.verification --fce FCE_FOLDER --pan PAN_FOLDER [--job lexical] [PART ...]

PAN_FOLDER has `train` and `test`. Neither corpus is part of the project, and nothing of them is
kept but in `--work`, which spares parsing when it is given again.
"""

import argparse
import logging
import re
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from lxml import etree

import nld_dask
from benchmarks.timing import DATA, NLD, command_cost, print_table
from nld_dask.analyses.verify.ratios import validate

FCE_SCRIPTS, FCE_STEP = 200, 6
"""Every sixth script is measured. The method was chosen on those at odd places."""
HEADER = [
    *("", "Trials", "Same writer", "Refused", "AUC", "Equal error rate", "Cllr", "Least Cllr"),
    *("Strangers at 10 or more", "True pairs refused", "Equal error rate of those answered"),
]


class Bench:
    def __init__(self, work, job="default", fce=None, pan=None, store=None):
        self.work, self.fce_folder, self.pan = Path(work), fce, pan
        self.options = {
            "job": job,
            "store": store or self.work / "store",
            "workers": 1,
            "explained": 0,
        }
        self.novelists, self.fce = cache(self._novelists), cache(self._fce)

    def parsed(self, name, corpus):
        """A row for each sentence."""
        path = self.work / f"{name}.parquet"
        if not path.exists():
            command_cost(NLD, "parse", corpus, "--out", path, "--store", self.options["store"])
        return pd.read_parquet(path).drop(columns=["topic", "level"])

    def _novelists(self):
        return self.parsed("novelists", DATA / "novelists.csv")

    def _fce(self, count=FCE_SCRIPTS):
        """Each script is a writer, and each of its two answers a work."""
        sentences, scripts = self.parsed("fce", self.fce_folder), []
        paths = {path.stem: path for path in Path(self.fce_folder).rglob("doc*.xml")}
        for name, own in list(sentences.groupby("id"))[::FCE_STEP]:
            script = etree.parse(paths[name])
            etree.strip_elements(script, "c", with_tail=False)
            letters = len(re.findall(r"\w", "".join(script.find(".//coded_answer").itertext())))
            is_first = own.text.str.count(r"\w").cumsum() <= letters + 1
            if is_first.any() and not is_first.all():
                ids = np.where(is_first, f"{name}-1", f"{name}-2")
                scripts.append(own.assign(id=ids, group=ids, label=name))
        return pd.concat(scripts[:count])

    def saved(self, name, sentences):
        """Under a name for its content, so that the store knows it again."""
        digest = pd.util.hash_pandas_object(sentences[["id", "label"]], index=False).sum()
        path = self.work / f"{name}-{digest:x}.parquet"
        if not path.exists():
            sentences.to_parquet(path, index=False)
        return path

    def trials(self, suspects, reference):
        """Each work in turn is known, and every text of another work is questioned."""
        texts = suspects.drop_duplicates("id").set_index("id")
        known = suspects[suspects.id.isin(texts.groupby("group").head(2).index)]
        verdicts = nld_dask.verify(
            self.saved("known", texts_of(known.assign(label=known.group))),
            self.saved("questioned", texts_of(suspects)),
            reference=self.saved("reference", texts_of(reference)),
            **self.options,
        )
        writer_of_work = texts.groupby("group").label.first()
        verdicts["same_writer"] = verdicts.label.map(writer_of_work) == verdicts.id.map(texts.label)
        return verdicts[verdicts.label != verdicts.id.map(texts.group)]

    def both_ways(self, sentences):
        first, second = halves(sentences)
        return pd.concat([self.trials(second, first), self.trials(first, second)])


def texts_of(sentences):
    return sentences.groupby("id", as_index=False).agg(
        label=("label", "first"), group=("group", "first"), text=("text", "".join)
    )


def halves(sentences):
    """Writers in alphabetical order go by turns to the one and the other."""
    is_first = sentences.label.isin(np.unique(sentences.label)[::2])
    return sentences[is_first], sentences[~is_first]


def row_of(name, verdicts):
    """A refused trial counts as a ratio of 1."""
    ratios, same = verdicts.log10_lr.fillna(0).to_numpy(), verdicts.same_writer.to_numpy(bool)
    found = validate(ratios, same)
    is_refused = verdicts.log10_lr.isna().to_numpy()
    answered = validate(ratios[~is_refused], same[~is_refused])
    shares = is_refused.mean(), found.auc, found.equal_error_rate
    further = found.misleading_different_10, is_refused[same].mean(), answered.equal_error_rate
    return [
        *(name, f"{len(same):,}", f"{same.sum():,}", *(f"{100 * it:.1f}" for it in shares)),
        *(f"{found.cllr:.3f}", f"{found.least_cllr:.3f}"),
        *(f"{100 * it:.1f}" for it in further),
    ]


def novelists(bench):
    return {"novelists": bench.both_ways(bench.novelists())}


def fce(bench):
    return {"FCE": bench.both_ways(bench.fce())}


def pan(bench):
    test, train = Path(bench.pan, "test"), Path(bench.pan, "train")
    trimmed = {"trim_reference": True}
    return {"PAN": nld_dask.verify(test, reference=train, **trimmed, **bench.options)}


PARTS = {part.__name__: part for part in (novelists, fce, pan)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--fce", help="the folder of FCE's released dataset")
    parser.add_argument("--pan", help="the folder of PAN 2014's English essays")
    parser.add_argument("--job", default="default")
    parser.add_argument("--work", help="a folder in which parsed corpora and the store are kept")
    parser.add_argument("--store", help="another place for the store")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            arguments.work or scratch, arguments.job, arguments.fce, arguments.pan, arguments.store
        )
        rows = []
        for part in arguments.parts or PARTS:
            for name, verdicts in PARTS[part](bench).items():
                verdicts.to_csv(bench.work / f"{name}, {Path(arguments.job).stem}.csv", index=False)
                rows.append(row_of(name, verdicts))
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
