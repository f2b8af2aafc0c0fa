"""The page of `nld contrast`, and the findings that it and its figures lead with."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from nld_dask.analyses.contrast import figures as plots
from nld_dask.analyses.contrast.findings import QUERIES, Contrasts
from nld_dask.analyses.contrast.paper import Paper, paper_of
from nld_dask.analyses.contrast.question import USUAL_COLUMNS
from nld_dask.analyses.contrast.rates import RATIOS, Row
from nld_dask.base.names import OTHERS, clip, largest_labels, natural_key
from nld_dask.pages import MOST_LABELS
from nld_dask.pages.cards import bars_of, fragment_of, showable
from nld_dask.pages.figures import Plot, Section, page_files
from nld_dask.pages.label_names import LabelNames
from nld_dask.pages.provenance import provenance

_LEADING, _MOST_SERIES, _PANELS, _MOST_PANELS = 16, 4, 12, 72
_CARDS, _CARDS_OF_FEW_LABELS, _MOST_INDICES = 4, 8, 3
_MARKS = ("specific", "shared, and stronger")


def contrast_files(
    found: Contrasts, record: Mapping[str, Any], path: str, *, quotes: bool
) -> tuple[dict[str, bytes], Paper]:
    """The files by their paths in the folder, and what they hold for a paper."""
    question = found.question
    is_trend = question.places is not None
    named = LabelNames([*question.names, question.whole], quotes=quotes or is_trend)
    shown = largest_labels(filter(None, question.labels), MOST_LABELS, question.against)
    rates: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
    for row in found.rates:
        rates[row["family"], row["feature"]][row["label"]] = row
    steps = _steps(found) if is_trend else None
    labels = steps.names if steps else shown

    def column(name: str) -> str:
        return name if quotes or name in USUAL_COLUMNS else "a further column"

    def columns_in(key: str) -> list[str]:
        names = (name for row in rows for name in (row.get(key) or "").split(", ") if name)
        return list(dict.fromkeys(map(column, names)))

    def for_page(row: Row) -> Row:
        family, by_label = found.families[row["family"]], rates[row["family"], row["feature"]]
        means = np.array([by_label[label]["rate"] for label in labels])
        sides = {named.of(row["label"]), named.of(row["against"])}
        return named.in_row(row) | {
            "name": _in_a_sentence(row["reading"]) if family.measures else row["feature"],
            "bars": bars_of([*map(named.of, labels)], means, sides, by_rate=not is_trend),
            "steps": [by_label[label] for label in labels],
            "fragment": fragment_of(family, row["feature"]),
            "ratios": _written(row),
            "alike": [named.of(label) for label in row.get("alike", ())],
        }

    rows = [
        for_page(row)
        for row in found.findings
        if (is_trend or row["label"] in (*shown, question.whole))
        and showable(found.families[row["family"]], row["feature"], found.kept, quotes)
    ]
    by = column(question.by)
    against = named.of(question.against) if question.against else None
    whole = named.of(question.whole) if question.whole else None
    leading, drawn = _leading(rows, whole), dict[str, Plot]()
    if leading:
        axis = f"Factor for one step of {by}" if is_trend else f"Ratio to {against or OTHERS}"
        drawn["forest"] = partial(plots.forest, _in_series(leading), axis)
    sloped = [row for row in _by_relevance(rows) if _is_shown(row) and not row["fragment"]]
    sloped = (sloped or leading)[:_MOST_PANELS]
    if steps:
        for number, first in enumerate(range(0, len(sloped), _PANELS), 1):
            grid = sloped[first : first + _PANELS]
            drawn[f"trends-{number}"] = partial(plots.trends, grid, steps, by)

    sizes = _sizes(found)
    values = provenance(record, path, found.notes, found.rejected, quotes=quotes) | {
        "by": by,
        "against": against,
        "whole": whole,
        "is_trend": is_trend,
        "steps": steps,
        "is_two": bool(record["job"]["other"]),
        "sizes": {named.of(label): sizes[label] for label in labels},
        "total": sizes[None],
        "families": found.families,
        "cards": _cards(rows),
        "is_tested": bool(found.findings),
        "significant": sum(row["significant"] for row in found.findings),
        "scopes": _scopes(rows, whole),
        "leading": leading,
        "allowed_for": columns_in("allowed_for"),
        "peers_allow_for": columns_in("peers_allow_for"),
        "is_uneven": len({row["allowed_for"] for row in rows}) > 1,
    }
    paper = paper_of(leading, values)
    files = page_files("contrast.html", Section(values | {"paper": paper}, drawn))
    return files | paper.files(), paper


def _written(row: Row) -> list[str]:
    """A ratio and the ends of its interval, all with the decimals that its width calls for."""
    ratio, low, high = (row[key] for key in RATIOS)
    scale = min((high - low) / 2, ratio)
    decimals = int(np.clip(-np.floor(np.log10(max(scale, 1e-9))), 2, 6))
    return [f"{value:,.{decimals}f}".replace("inf", "∞") for value in (ratio, low, high)]


def _in_a_sentence(reading: str) -> str:
    """A measure's name, without its gloss or its opening capital."""
    name = reading.partition(" (")[0]
    return name[0].lower() + name[1:] if name[1:2].islower() else name


def _steps(found: Contrasts) -> plots.Steps:
    question = found.question
    assert question.places is not None
    names, step = np.unique(
        [question.labels[row] or "" for row in question.rows], return_inverse=True
    )
    words = found.corpus.documents["words"].to_numpy()[question.rows]
    texts = np.bincount(step)
    places = np.bincount(step, question.places[question.rows]) / texts
    order, words = np.argsort(places), np.bincount(step, words).astype(float)
    return plots.Steps(names[order].tolist(), places[order], words[order], texts[order])


def _sizes(found: Contrasts) -> dict[str | None, dict[str, int]]:
    """The texts, writers and words of each label and, under None, of all."""
    texts: dict[str | None, list[Row]] = defaultdict(list)
    about = found.corpus.documents.select(["unit", "words"]).to_pylist()
    for row in found.question.rows:
        texts[found.question.labels[row]].append(about[row])
        texts[None].append(about[row])
    return {
        label: {
            "texts": len(rows),
            "writers": len({row["unit"] for row in rows}),
            "words": sum(row["words"] for row in rows),
        }
        for label, rows in texts.items()
    }


def _is_shown(row: Row) -> bool:
    """A name reads as a finding, so one that could be chance is shown only if it was asked for."""
    return bool(row["significant"] or row["family"] == QUERIES)


def _by_relevance(rows: Sequence[Row]) -> list[Row]:
    """What is one label's own comes before what all share."""
    return sorted(rows, key=lambda row: (row.get("scope") not in _MARKS, -row["relevance"]))


def _leading(rows: Sequence[Row], whole: str | None) -> list[Row]:
    """The rows of the forest plot and the short table: each label's surest, in turn.

    With few labels, a feature has a row for each. Fragments serve only where nothing else does.
    """
    shown = list(filter(_is_shown, _by_relevance(rows)))
    shown = [row for row in shown if not row["fragment"]] or shown
    shown = [row for row in shown if row["label"] != whole] or shown
    # Indices say much the same as one another, and would crowd out the rest.
    counted = [row for row in shown if row["count"] is not None]
    indices = list(dict.fromkeys(row["name"] for row in shown if row["count"] is None))
    indices = indices[:_MOST_INDICES] if counted else indices
    shown = [row for row in shown if row["count"] is not None or row["name"] in indices]
    labels = sorted({row["label"] for row in shown}, key=natural_key)
    turns = zip_longest(*([row for row in shown if row["label"] == label] for label in labels))
    in_turn = list(filter(None, chain.from_iterable(turns)))
    if len(labels) > _MOST_SERIES:
        return sorted(
            in_turn[: max(_LEADING, len(labels))],
            key=lambda row: (labels.index(row["label"]), -row["ratio"]),
        )
    ratios: dict[str, float] = {}
    for row in in_turn:
        if len(ratios) < _LEADING:
            ratios.setdefault(row["name"], row["ratio"])
    chosen = [row for row in rows if row["name"] in ratios and row["label"] in labels]
    return sorted(
        chosen, key=lambda row: (-ratios[row["name"]], row["name"], labels.index(row["label"]))
    )


def _in_series(rows: Sequence[Row]) -> list[Row]:
    """The rows with the line and the series that each has in the forest plot."""
    shared = {row["name"] for row in rows if row.get("scope") in ("shared", "shared, and stronger")}
    rows = [row | {"name": row["name"] + " (shared)" * (row["name"] in shared)} for row in rows]
    if len({row["label"] for row in rows}) <= _MOST_SERIES:
        return [row | {"series": row["label"]} for row in rows]
    return [
        row | {"series": "", "name": f"{clip(row['label'], 16)}: {row['name']}"} for row in rows
    ]


def _cards(rows: Sequence[Row]) -> dict[str, dict[str, dict[str, list[Row]]]]:
    """The rows to show in full, by family, label and direction."""
    labels = list(dict.fromkeys(row["label"] for row in rows))
    most = _CARDS_OF_FEW_LABELS if len(labels) <= _MOST_SERIES else _CARDS
    cards: dict[str, dict[str, dict[str, list[Row]]]] = {}
    for row in filter(_is_shown, _by_relevance(rows)):
        by_label = cards.setdefault(
            row["family"], {label: {"over": [], "under": []} for label in labels}
        )
        kept = by_label[row["label"]][row["direction"]]
        if row["family"] == QUERIES or len(kept) < (_CARDS if row["fragment"] else most):
            kept.append(row)
    return cards


def _scopes(rows: Sequence[Row], whole: str | None) -> dict[str, dict[str, list[Row]]]:
    """Each label's significant findings, but for fragments, by whether others share them."""
    scopes: dict[str, dict[str, list[Row]]] = {}
    for row in rows:
        if row.get("scope") and row["label"] != whole and not row["fragment"]:
            scopes.setdefault(row["label"], defaultdict(list))[row["scope"]].append(row)
    return scopes
