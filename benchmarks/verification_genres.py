"""Verification over the suite of genres: the guard, the stated error, intervals and mixed genres.

    python -m benchmarks.verification_genres TABLES --work FOLDER [PART ...]

TABLES is the folder that `benchmarks.genres` writes. `--work` keeps the parses, the counts and each
part's pairs. A third of a genre's writers are suspects, and the others are its reference.
"""

import argparse
import logging
import textwrap
from functools import cache, partial
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import nld_dask
from benchmarks.genres import AUTHORS, choose
from benchmarks.timing import print_table
from nld_dask.analyses.job import CorpusSettings
from nld_dask.analyses.verify import guard
from nld_dask.analyses.verify.answers import MISFIT, Answers, Weigher
from nld_dask.analyses.verify.command import verify
from nld_dask.analyses.verify.layout import without_layout
from nld_dask.analyses.verify.ratios import validate
from nld_dask.analyses.verify.reference import Reference, Work
from nld_dask.analyses.verify.samples import method_for, texts_of
from nld_dask.corpus.intake import open_corpus
from nld_dask.corpus.reading import list_corpus
from nld_dask.engine.runner import with_runner

LEARNERS = {"fce": None, "fce-korean": "Korean", "fce-spanish": "Spanish"}
MODELS = ["outfox-chatgpt", "outfox-davinci", "outfox-flan"]
REFERENCES = [genre for genre in (*AUTHORS, *LEARNERS) if genre != "federalist"]
CASES = [*REFERENCES, "federalist", *MODELS]
CMCC = [genre for genre in AUTHORS if genre.startswith("cmcc")]
WRITERS, TEXTS_A_WRITER, NAMES_A_MODEL = 60, 6, 6
SUSPECTS_IN_THE_GRID, WORDS_IN_THE_GRID = 12, 135
SIGNS = ["shortfall", "excess"]
MOST_TRUE_REFUSED = 0.075


def chosen_texts(tables, genre):
    """A seeded choice of a genre's texts. A language model's are dealt to several names."""
    name = "fce" if genre in LEARNERS else genre
    texts = pd.read_csv(tables / f"{name}.csv", dtype=str, keep_default_na=False)
    if genre in MODELS:
        return name, texts[:30].assign(writer=[f"name {at % NAMES_A_MODEL}" for at in range(30)])
    if genre in LEARNERS:
        others = ~texts.first_language.isin(list(LEARNERS.values()))
        texts = texts[texts.first_language == LEARNERS[genre] if LEARNERS[genre] else others]
    disguised, texts = texts[texts.role == "obfuscation"], texts[texts.role == "ordinary"]
    texts = texts[texts.writer.isin(choose(texts.writer, 150 if genre == "fce" else WRITERS))]
    texts = texts.assign(turn=texts.groupby("work").cumcount()).sort_values(["turn", "id"])
    return name, pd.concat([texts.groupby("writer").head(TEXTS_A_WRITER), disguised])


class Suite:
    def __init__(self, tables, job, runner, store):
        self.tables, self.job, self.runner, self.store = tables, job, runner, store
        self.texts = cache(self._texts)

    def _texts(self, genre):
        """The chosen rows, with each one's parsed `text` and the `third` of its writer."""
        name, rows = chosen_texts(self.tables, genre)
        options = CorpusSettings(label_column="writer", group_column="work")
        listing = list_corpus(str(self.tables / f"{name}.csv"), options)
        corpus = open_corpus(self.runner, [listing], self.job.tools)
        self.method = method_for(
            self.job.weighed_families().adapted_to_corpus(corpus.traits)[0], corpus
        )
        kept = corpus.texts.filter(np.isin(corpus.texts["id"].to_pylist(), rows.id))
        parsed = corpus.with_texts(without_layout(self.runner, kept)).parse_whole(0)
        texts = {text.id: text for text in texts_of(parsed, [""] * len(kept))}
        rows = rows[rows.id.isin(list(texts))]
        thirds = {writer: at % 3 for at, writer in enumerate(choose(rows.writer, None))}
        return rows.assign(text=[texts[name] for name in rows.id], third=rows.writer.map(thirds))

    def questions(self, genre, third):
        """Two texts of a suspect's are known, and those of the other works are questioned."""
        texts = self.texts(genre)
        texts = texts if genre in ("federalist", *MODELS) else texts[texts.third == third]
        ordinary = texts[texts.role != "obfuscation"]
        known = ordinary[ordinary.duplicated("writer", keep="last")].groupby("writer").head(2)
        questioned = ordinary[~ordinary.work.isin(known.work)].groupby("writer").head(3)
        questioned = pd.concat([questioned, texts[texts.role == "obfuscation"]])
        known = known.groupby("writer").text.agg(tuple).rename_axis("suspect").rename("known")
        pairs = questioned.merge(known.reset_index(), how="cross")
        pairs = pairs.assign(case=genre, same=pairs.writer == pairs.suspect)
        return pairs[~pairs.same] if genre in MODELS else pairs

    def reference(self, genre, third):
        texts = self.texts(genre)
        return texts[(texts.third != third) & (texts.role == "ordinary")]

    def weighed(self, pairs, reference, intervals=False):
        """The pairs with their results. `ratio` is 0 where one is refused, and `raw` is not."""
        numbers = [pd.factorize(reference[column])[0] for column in ("writer", "work")]
        parts = reference.text.groupby([*numbers, [text.genre for text in reference.text]])
        works = [Work(int(writer), int(work), list(texts)) for (writer, work, _), texts in parts]
        settings = self.job.verification
        (texts, questioned), (suspects, known) = map(
            pd.factorize, (pairs.text.map(lambda text: (text,)), pairs.known)
        )
        answers = Answers(list(questioned), list(known), np.column_stack([texts, suspects]))
        weigher = Weigher(
            self.runner, Reference(works, settings.min_writers), self.method, settings, 0
        )
        weigher.weigh(answers, intervals=intervals)
        stated = np.array([*(found.validation.cllr for found in answers.calibrations), np.nan])
        return pairs[["case", "id", "writer", "role", "suspect", "same"]].assign(
            reason=[reason or "" for reason in answers.reasons],
            raw=answers.ratios,
            ratio=np.where(answers.open, answers.ratios, 0),
            low=answers.lows,
            high=answers.highs,
            stated=stated[answers.calibration],
            caution=answers.typicality.min(axis=1) < guard.UNUSUAL_TYPICALITY,
            **dict(
                zip(SIGNS, guard.signs_of_misfit(answers.z_scores, answers.excess).T, strict=True)
            ),
        )


def fewer(pairs):
    """Some of a genre's suspects, each with two questioned texts, so that the grid is cheap."""
    writers = choose(pairs.suspect, SUSPECTS_IN_THE_GRID)
    pairs = pairs[pairs.suspect.isin(writers) & pairs.writer.isin(writers)]
    is_long = [text.words >= WORDS_IN_THE_GRID for text in pairs.text]
    return pairs[is_long].query("role != 'obfuscation'").groupby(["suspect", "writer"]).head(2)


def grid(suite):
    """Each genre as the case, against each other as the reference."""
    cases = pd.concat(fewer(suite.questions(genre, 0)) for genre in CASES)
    return pd.concat(
        suite.weighed(cases, suite.reference(genre, 0))
        .assign(reference=genre)
        .query("case != reference")
        for genre in REFERENCES
    )


def suited(suite):
    """Each third of each genre, against the genre's other writers."""
    return pd.concat(
        suite.weighed(suite.questions(genre, third), suite.reference(genre, third)).assign(
            reference=genre
        )
        for genre in REFERENCES
        for third in range(3)
    )


def redrawn(suite):
    """The same pairs with each half of a reference, in four genres that have writers enough."""
    found = []
    for genre in ("brennan-greenstadt", "enron", "pan-essays", "fce"):
        pairs, texts = suite.questions(genre, 0), suite.reference(genre, 0)
        halves = [suite.weighed(pairs, half, intervals=True) for _, half in texts.groupby("third")]
        for one, other in permutations(halves):
            found.append(one.assign(fresh=other.ratio.where(other.reason == "")))
    return pd.concat(found).query("reason == '' and role == 'ordinary'").dropna(subset="fresh")


def across(suite):
    """CMCC's texts on three subjects are known, and another genre's on the rest questioned."""
    texts = pd.concat(map(suite.texts, CMCC))
    parsed = [
        text._replace(genre=genre) for text, genre in zip(texts.text, texts.genre, strict=True)
    ]
    texts, found = texts.assign(text=parsed, work=texts.writer + texts.subject), []
    for third in range(3):
        suspects, pairs = texts[texts.third == third], []
        is_known = suspects.subject.isin(sorted(set(texts.subject))[:3])
        for one, other in permutations(CMCC, 2):
            known = suspects[is_known & (suspects.genre == one)].groupby("writer").text.agg(tuple)
            known = known.rename_axis("suspect").rename("known").reset_index()
            both = suspects[~is_known & (suspects.genre == other)].merge(known, how="cross")
            pairs.append(both.assign(case=f"{one} {other}", same=both.writer == both.suspect))
        found.append(suite.weighed(pd.concat(pairs), texts[texts.third != third]))
    return pd.concat(found)


def laid_out(suite):
    """CMCC's mail through the whole command, in three layouts, against a flattened reference."""
    texts = suite.texts("cmcc-emails")[["id", "writer", "third", "subject"]]
    texts = texts.merge(pd.read_csv(suite.tables / "cmcc-emails.csv")[["id", "text"]])
    texts = texts.rename(columns={"writer": "label"})
    flat = texts.assign(text=texts.text.str.split().str.join(" "))
    is_asked = (texts.third == 0) & texts.subject.isin(sorted(set(texts.subject))[3:])
    layouts = {
        "as sent": texts,
        "flattened": flat,
        "wrapped": texts.assign(
            text=texts.text.map(partial(textwrap.fill, break_on_hyphens=False))
        ),
    }
    found = []
    for name, table in layouts.items():
        known, questioned = table[(texts.third == 0) & ~is_asked], table[is_asked]
        verdicts = nld_dask.verify(
            known[["id", "label", "text"]],
            questioned[["id", "text"]],
            reference=flat[flat.third != 0][["id", "label", "text"]],
            store=suite.store,
            workers=1,
            explained=0,
        )
        same = verdicts.label == verdicts.id.map(texts.set_index("id").label)
        found.append(verdicts[["id", "label", "log10_lr"]].assign(layout=name, same=same))
    return pd.concat(found)


def fit_guard(pairs):
    """The guard's weights and threshold, from the pairs that it would judge.

    It tells strangers who get 10 or more from a wrong reference from true pairs with a right one.
    """
    judged = pairs.reason.isin(["", MISFIT]) & (pairs.raw > 0)
    true = pairs.same & (pairs.case == pairs.reference)
    rows = pairs[
        judged & (true | (~pairs.same & (pairs.case != pairs.reference) & (pairs.raw >= 1)))
    ]
    shares = 1 / rows.groupby(["case", "same"]).same.transform("size")
    weights = LogisticRegression().fit(rows[SIGNS], ~rows.same, shares / shares.mean()).coef_[0]
    doubt = (pairs[SIGNS] @ weights).where(judged, -np.inf).mask(is_unlike(pairs), np.inf)[true]
    shares = 1 / pairs[true].groupby("case").same.transform("size")
    return weights, np.quantile(doubt, 1 - MOST_TRUE_REFUSED, weights=shares, method="inverted_cdf")


def is_unlike(pairs):
    return pairs.reason.str.startswith("the reference is unlike the")


def family_of(genres):
    """Genres from one corpus are left out together."""
    return genres.str.partition("-")[0]


def guarded(pairs, training):
    """The pairs with the ratios and refusals of a guard that is fitted to others."""
    weights, most = fit_guard(training)
    judged = pairs.reason.isin(["", MISFIT])
    misfit = judged & (pairs[SIGNS] @ weights > most) & (pairs.raw > 0)
    answered = judged & ~misfit
    return pairs.assign(
        ratio=pairs.raw.where(answered, 0), answered=answered, refused=misfit | is_unlike(pairs)
    )


def with_corpora(results):
    """The pairs that the guard is fitted to, with the corpora of their case and reference."""
    pairs = pd.concat([results("grid"), results("suited")], ignore_index=True)
    pairs = pairs.query("role != 'obfuscation'")
    return pairs.assign(left=family_of(pairs.case), right=family_of(pairs.reference))


def without(pairs, corpora):
    return pairs[~pairs.left.isin(corpora) & ~pairs.right.isin(corpora)]


def measures(pairs):
    found = validate(pairs.ratio.to_numpy(), pairs.same.to_numpy())
    return pd.Series({"errors": 100 * found.equal_error_rate, "cllr": found.cllr})


def show(title, table):
    print(f"\n{title}")
    print_table(
        ["", *map(str, table.columns)],
        [[str(name), *(f"{cell:.2f}" for cell in row)] for name, row in table.iterrows()],
    )


def report_guard(results):
    every = with_corpora(results)
    print("Fitted on all genres, the guard's weights and threshold are", *fit_guard(every))
    cells = every.groupby(["left", "right"])
    pairs = pd.concat(guarded(cell, without(every, both)) for both, cell in cells)
    strangers = pairs.query("case != reference and not same")
    cells = 100 * (strangers.ratio >= 1).groupby([strangers.case, strangers.reference]).mean()
    unguarded = 100 * (strangers.raw >= 1).groupby([strangers.case, strangers.reference]).mean()
    print(
        f"Strangers at 10 or more in {len(cells)} cells: {cells.mean():.2f}% "
        f"({unguarded.mean():.1f}% unguarded)"
    )
    show("The worst cells", cells.nlargest(8).to_frame("strangers at 10 or more"))
    show("By case", cells.groupby("case").agg(["mean", "max"]))
    learners = strangers[strangers.case.isin(list(LEARNERS)) & (strangers.right == "fce")]
    for name, some in ("Learners", learners), ("Models", strangers[strangers.case.isin(MODELS)]):
        print(
            f"{name}: of {len(some):,} pairs, {some.answered.sum():,} are answered, and "
            f"{(some.ratio >= 1).sum():,} get 10 or more"
        )
    right = pairs.query("case == reference")
    answered = right[right.answered].groupby("case")
    table = (
        right.groupby("case")
        .apply(measures)
        .assign(
            refused=100 * right[right.same].groupby("case").refused.mean(),
            cautioned=100 * answered.caution.mean(),
            stated=answered.stated.mean(),
            fresh=answered.apply(measures).cllr,
        )
    )
    table["gap"] = table.stated - table.fresh
    show("With the right genre", pd.concat([table, table.mean().to_frame("mean").T]))
    disguised = results("suited").query("role == 'obfuscation' and same")
    cleared = disguised[disguised.ratio <= -1]
    print(
        f"Of {len(disguised)} disguised texts, {len(cleared)} clear their writer at 1/10 or "
        f"less, {(~cleared.caution).sum()} with no caution"
    )


def report_intervals(results):
    pairs = results("redrawn")
    pairs = pairs.assign(
        held=100 * pairs.fresh.between(pairs.low, pairs.high), width=pairs.high - pairs.low
    )
    table = pairs.groupby(["case", "same"])[["held", "width"]].mean().unstack()
    show(
        "Intervals that hold a fresh draw's ratio",
        pd.concat([table, table.mean().to_frame("mean").T]),
    )


def report_across(results):
    pairs = guarded(results("across"), without(with_corpora(results), ["cmcc"]))
    table = (
        pairs.groupby("case")
        .apply(measures)
        .assign(refused=100 * (~pairs.answered).groupby(pairs.case).mean())
    )
    written = table[~table.index.str.contains("chat|discussion|interviews")]
    summary = {"all": table.mean(), "blogs, mail and essays": written.mean(), "worst": table.max()}
    show("Across genres", pd.concat([table, pd.DataFrame(summary).T]))


def report_layout(results):
    ratios = results("laid_out").pivot(index=["same", "id", "label"], columns="layout").log10_lr
    change = ratios.sub(ratios.flattened, axis=0).abs()
    table = {"answered": ratios.count(), "mean change": change.mean(), "most": change.max()}
    table["strangers at 10 or more"] = (ratios.loc[False] >= 1).sum()
    show("The log10 ratio in other layouts", pd.DataFrame(table))


REPORTS = report_guard, report_intervals, report_across, report_layout
PARTS = {report.__name__.removeprefix("report_"): report for report in REPORTS}
RUNS = {run.__name__: run for run in (grid, suited, redrawn, across, laid_out)}


def results_of(suite, work, name):
    """A run's pairs. To run it again, delete its file."""
    if not (path := work / f"{name}.parquet").exists():
        RUNS[name](suite).to_parquet(path, index=False)
    return pd.read_parquet(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", type=Path, help="the folder of the genres' tables")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--store", help="where parses and counts are kept, if not in --work")
    parser.add_argument("--job", default="default")
    arguments = parser.parse_intermixed_args()
    logging.disable(logging.WARNING)
    job = verify.load(arguments.job, {"cluster": {"workers": 1}})

    arguments.work.mkdir(parents=True, exist_ok=True)
    store = arguments.store or str(arguments.work / "store")

    def report(runner):
        suite = Suite(arguments.tables.resolve(), job, runner, store)
        results = partial(results_of, suite, arguments.work)
        for part in arguments.parts or PARTS:
            PARTS[part](results)

    with_runner(job.cluster, store, None, report)


if __name__ == "__main__":
    main()
