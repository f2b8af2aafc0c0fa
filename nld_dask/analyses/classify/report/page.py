"""A run's `report.html`, and its figures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.analyses.classify import learning as learn
from nld_dask.analyses.classify.doubts import has_probabilities, is_unusual
from nld_dask.analyses.classify.learning.held_out import balanced_decisions
from nld_dask.analyses.classify.learning.system import BASELINE_PREFIX
from nld_dask.analyses.classify.report import figures as run_figures
from nld_dask.analyses.classify.report.leads import row_with_lead
from nld_dask.analyses.style import figures as style_figures
from nld_dask.analyses.style.figures import Cell
from nld_dask.analyses.style.measure import Measures, kind_of, measure
from nld_dask.analyses.style.section import style_section
from nld_dask.analyses.style.summary import StyleSettings, summarise
from nld_dask.base.arrays import Floats, Ints, as_column, run_of_each
from nld_dask.base.names import OTHERS, anonymous, natural_key
from nld_dask.base.notes import Note
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.pages import MOST_LISTED
from nld_dask.pages.cards import Card, Distinctive, cards_of
from nld_dask.pages.figures import Plot, Section, page_files, short_names
from nld_dask.pages.label_names import LabelNames
from nld_dask.pages.page import figures
from nld_dask.pages.provenance import provenance
from nld_dask.parser import plain
from nld_dask.syntax.needs import CorpusTraits

SPLITS = {
    "test": "a fixed test set",
    "grouped-80": "cross-validation in which no group or text is in both training and test",
    "topics": "cross-validation in which whole topics are held out",
    "subsample": "random subsamples of equal size, with no group or text on both sides",
    "grouped-20": "training on one fold and testing on the rest, with no group on both sides",
    "random-80": "random folds, which put parts of one group on both sides and so flatter a model",
    "random-20": "training on one random fold, which shares groups with the rest and so flatters",
}
"""Each split in words, the most trustworthy first. The headline uses the first a run has."""

_MOST_SYSTEMS_DRAWN, _OUTLINES = 60, 4
_MOST_TREES, _MOST_TREES_A_LABEL = 24, 4
_MOST_CHAINS, _MOST_SAMPLED_FAMILIES = 8, 3


class RunResults(NamedTuple):
    record: Mapping[str, Any]
    notes: Sequence[Note]
    documents: pa.Table
    labels: Sequence[str]
    """The labels that the page shows in detail."""
    scores: pa.Table
    held_out: pa.Table
    verdicts: pa.Table
    rejected: pa.Table
    chains: pa.Table | None
    redundancy: pa.Table | None
    distinctive: Sequence[Distinctive]
    subcorpus: Subcorpus
    topic_blind: Mapping[str, bool]
    """For each system that has features, true if it reads no content word."""


def run_report(results: RunResults, *, quotes: bool) -> dict[str, bytes]:
    """The page and its figures, by their paths in the run's folder."""
    results = results if quotes else _with_labels_numbered(results)
    record, distinctive, scores = results.record, results.distinctive, results.scores.to_pylist()
    by_split = {row["split"]: row for row in scores if row["system"] == record["system"]}
    headline = by_split[next(split for split in SPLITS if split in by_split)]
    held_out = learn.rows_of(results.held_out, headline["system"], headline["split"])
    cards = [cards_of(table, results.subcorpus, quotes) for table in distinctive]
    verdicts = _verdicts(results.verdicts, quotes)
    texts = {row["id"]: row["name"] for row in verdicts}
    corpus = record["job"]["corpus"]["path"] or ""
    values = provenance(record, corpus, results.notes, results.rejected, quotes=quotes) | {
        "topic_blind": results.topic_blind,
        "verdicts": verdicts[:MOST_LISTED],
        "unlisted_verdicts": verdicts[MOST_LISTED:],
        "decided_for": Counter(row["label"] for row in verdicts if row["decided"]).most_common(),
        "unlisted_labels": sorted(set(record["labels"]) - set(results.labels), key=natural_key),
    }
    return page_files(
        "run.html",
        Section(values, {}),
        _scores(scores, headline),
        _mistakes(results, held_out),
        _calibration(results, held_out, headline),
        _distinctive(distinctive, cards),
        _style(results, texts, quotes),
        _grammars(results),
    )


def _with_labels_numbered(results: RunResults) -> RunResults:
    record, subcorpus = results.record, results.subcorpus
    tested = results.held_out["label"].unique().to_pylist()
    names = LabelNames([*record["labels"], *results.labels, *tested], quotes=False)
    transfer = record["job"]["transfer"]
    job = record["job"] | {"transfer": transfer | {"reference": names.of(transfer["reference"])}}
    return results._replace(
        record={**record, "job": job, "labels": list(map(names.of, record["labels"]))},
        documents=names.in_table(results.documents),
        labels=list(map(names.of, results.labels)),
        held_out=names.in_table(results.held_out),
        verdicts=names.in_table(results.verdicts),
        distinctive=[
            table._replace(
                transfer=names.in_table(table.transfer), labels=list(map(names.of, table.labels))
            )
            for table in results.distinctive
        ],
        subcorpus=subcorpus._replace(about=names.in_table(subcorpus.about)),
    )


def _verdicts(verdicts: pa.Table, quotes: bool) -> list[dict[str, Any]]:
    """The verdicts in natural order. Without quotes, texts are numbered as in `predictions.csv`."""
    rows = [
        row
        | {
            "name": row["id"] if quotes else anonymous(number),
            "has_probabilities": has_probabilities(row),
            "is_unusual": is_unusual(row),
        }
        for number, row in enumerate(verdicts.to_pylist(), 1)
    ]
    return sorted(rows, key=lambda row: natural_key(row["name"] or ""))


def _scores(scores: Sequence[dict[str, Any]], headline: Mapping[str, Any]) -> Section:
    system, split = headline["system"], headline["split"]
    drawn = list(dict.fromkeys(row["system"] for row in scores))[:_MOST_SYSTEMS_DRAWN]
    rows = [row for row in scores if row["system"] in drawn]
    is_baseline = system.startswith(BASELINE_PREFIX)
    values = {
        "scores": scores,
        "headline": headline,
        "baseline": None if is_baseline else learn.best_baseline(scores, split),
        "lead": row_with_lead(scores, system, split),
        "splits": SPLITS,
    }
    return Section(values, {"scores": partial(run_figures.scores, rows, system)})


def _mistakes(results: RunResults, rows: pa.Table) -> Section:
    labels, counts = learn.confusion(rows)
    totals, named = counts.sum(axis=1), counts.sum(axis=0)
    kept = [at for at, label in enumerate(labels) if label in results.labels]
    labels, counts = [labels[at] for at in kept], counts[np.ix_(kept, kept)]
    totals, named, right = totals[kept], named[kept], counts.diagonal()
    wrong = (counts - np.diag(right)) / np.maximum(totals, 1)[:, None]
    # A text's pieces, a writer's texts and repeated tests go wrong together, so they count once.
    distinct = rows.group_by(["unit", "label", "predicted"], use_threads=False).aggregate([])
    units = learn.confusion(distinct)[1][np.ix_(kept, kept)] * (wrong > 0)
    variances = wrong**2 / np.maximum(units, 1)
    sizes = results.documents.group_by("label", use_threads=False).aggregate(
        [("text_id", "count_distinct"), ("unit", "count_distinct"), ("words", "sum")]
    )
    by_label = {row["label"]: row for row in sizes.to_pylist() if row["label"] in results.labels}
    for at, label in enumerate(labels):
        leaders = _leaders(wrong[at], variances[at], units[at])
        by_label[label] |= {
            "recall": right[at] / totals[at] if totals[at] else None,
            "precision": right[at] / named[at] if named[at] else None,
            "taken_for": [labels[other] for other in leaders],
            "taken": sorted(wrong[at, leaders[:1] + leaders[-1:]]),
        }
    ones, others = np.triu_indices(len(labels), 1)
    both_ways = ((cells + cells.T)[ones, others] for cells in (wrong, variances, units))
    pairs = [(ones[at], others[at]) for at in _leaders(*both_ways) if len(labels) > 2]
    values = {
        "by_label": [by_label[label] for label in results.labels],
        "confused": [(labels[a], labels[b], wrong[a, b], wrong[b, a]) for a, b in pairs],
        "is_numbered": len(labels) <= run_figures.MOST_NUMBERED,
    }
    plot = partial(run_figures.confusion, labels, counts, totals)
    return Section(values, {"confusion": plot} if kept else {})


def _leaders(shares: Floats, variances: Floats, units: Ints) -> list[int]:
    """The largest share and those within a standard error of it, if two units show each."""
    order = [at for at in np.argsort(-shares, kind="stable").tolist() if units[at] > 1]
    return [
        at
        for at in order
        if (shares[order[0]] - shares[at]) ** 2 <= variances[order[0]] + variances[at]
    ]


def _calibration(results: RunResults, rows: pa.Table, headline: Mapping[str, Any]) -> Section:
    if headline["calibration_error"] is None:
        return Section({"decisions": None}, {})
    plots: dict[str, Plot] = {
        "calibration": partial(run_figures.calibration, learn.calibration_bins(rows))
    }
    decisions = balanced_decisions(rows)
    if len(curve := learn.decision_curve(rows)):
        precision = results.record["job"]["evaluation"]["precision"]
        plots["decisions"] = partial(run_figures.decisions, curve, precision, decisions)
    return Section({"decisions": decisions, "decided": rows["decided"].to_numpy().sum()}, plots)


def _style(results: RunResults, texts: Mapping[str, str], quotes: bool) -> Section:
    record, subcorpus = results.record, results.subcorpus
    if any(parser.startswith(plain.PREFIX) for parser in record["parsers"]):
        return Section({"profiles": [], "outlines": {}, "map": None}, {})
    rows = np.flatnonzero(subcorpus.about["label"].is_valid().to_numpy())
    documents, about, numbers, _ = subcorpus.take(rows)
    # Pieces are put together again, so that an example is cited by its place in its text.
    ids = about["text_id"].take(run_of_each(documents.starts))
    whole = about.take(np.unique(about["text_id"].to_numpy(), return_index=True)[1])
    groups = pa.table({"id": whole["text_id"], "label": whole["label"], "group": whole["unit"]})
    traits = CorpusTraits(kind_of(documents.forest), record["recipe"]["english"])
    sentences, rules = measure(documents.forest, documents.texts, ids, traits)
    # This page lists no rules, and ranking them would be a large part of its cost.
    no_rules = pa.repeat(pa.scalar([], sentences["rules"].type), len(sentences))
    sentences = sentences.drop_columns("rules").append_column("rules", no_rules)
    measures = Measures(sentences.append_column("sentence", as_column(numbers)), rules[:0])
    tables = summarise([measures], groups, StyleSettings(top=_OUTLINES))
    return style_section(tables, subcorpus, results.labels, texts, quotes)


def _distinctive(
    families: Sequence[Distinctive], cards: Sequence[Mapping[str, Mapping[str, list[Card]]]]
) -> Section:
    trees = _leading_trees(cards[-1]) if cards else []
    plots = {"fragments": partial(style_figures.fragments, trees)} if trees else {}
    key = {symbol: meaning for cell in trees for symbol, meaning in cell.fragment.key.items()}
    shown = [
        (family, family_cards)
        for family, family_cards in zip(families, cards, strict=True)
        if family_cards or (family.noun == "construction" and len(family.transfer))
    ]
    return Section({"marks": shown, "figure_key": dict(sorted(key.items()))}, plots)


def _leading_trees(cards: Mapping[str, Mapping[str, list[Card]]]) -> list[Cell]:
    """About as many trees as fit a printed page: the more labels, the fewer of each."""
    each, names = min(_MOST_TREES_A_LABEL, _MOST_TREES // max(len(cards), 1)), short_names(cards)
    return [
        Cell(names[label], card["fragment"], _ratio(card))
        for label, label_cards in cards.items()
        for card in label_cards.get("over", [])[:each]
        if card["fragment"]
    ]


def _ratio(row: Mapping[str, Any]) -> str:
    absent = "only here" if row["against"] == OTHERS else "never in the reference"
    text = f"{figures(row['ratio'])} times as often" if row["reference_count"] else absent
    return text if row["significant"] else f"{text} (n.s.)"


def _grammars(results: RunResults) -> Section:
    traces = _traces(results.chains) if results.chains else {}
    values = {
        "drifts": {family: _drift(chains) for family, chains in traces.items()},
        "redundancy": results.redundancy.to_pylist() if results.redundancy else [],
    }
    return Section(values, {"chains": partial(run_figures.chains, traces)} if traces else {})


def _traces(chains: pa.Table) -> dict[str, list[Floats]]:
    traces: dict[str, list[Floats]] = {}
    grouped = chains.group_by(["family", "chain"], use_threads=False)
    for row in grouped.aggregate([("log_likelihood", "list")]).sort_by("chain").to_pylist():
        traces.setdefault(row["family"], []).append(np.array(row["log_likelihood_list"]))
    return {name: traces[name][:_MOST_CHAINS] for name in list(traces)[:_MOST_SAMPLED_FAMILIES]}


def _drift(traces: Sequence[Floats]) -> float | None:
    """The share of the whole rise in log-likelihood that came in the last quarter of the sweeps."""
    mean = np.mean(traces, axis=0)
    if len(mean) < 4 or mean[-1] <= mean[0]:
        return None
    return max(float((mean[-1] - mean[-1 - len(mean) // 4]) / (mean[-1] - mean[0])), 0)
