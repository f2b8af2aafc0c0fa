"""The page of `nld predict --explain`: a verdict's score, taken apart by feature and sentence."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from nld_dask.analyses.classify.doubts import (
    Accuracy,
    has_probabilities,
    is_unusual,
    what_is_lacking,
)
from nld_dask.analyses.classify.explanation.contributions import Explanation
from nld_dask.analyses.classify.explanation.reasons import reasons_of
from nld_dask.analyses.classify.explanation.rolling import RollingText, rolling_plot
from nld_dask.analyses.classify.explanation.shading import shaded_text
from nld_dask.analyses.classify.learning import Model
from nld_dask.analyses.classify.learning.recognition import is_trimmed
from nld_dask.analyses.classify.learning.verdicts import P_NONE
from nld_dask.base.names import NONE_OF_THESE, PROBABILITY_PREFIX, anonymous
from nld_dask.features.readings import of_family
from nld_dask.pages import MOST_LISTED
from nld_dask.pages.label_names import LabelNames
from nld_dask.pages.page import render
from nld_dask.pages.provenance import name_of

MOST_TEXTS, _TREES_A_SIDE = 40, 4
_MOST_PROBABILITIES, _FEW_TEXTS = 6, 15


def explanation_page(
    explanations: Sequence[Explanation],
    model: Model,
    *,
    plots: Sequence[RollingText],
    verdicts: pa.Table,
    source: str,
    accuracy: Accuracy | None,
    long_texts: Sequence[str],
    question: str,
    precision: float,
    quotes: bool,
) -> bytes:
    """A page that explains the first few of the `verdicts` of the model at `source`.

    `long_texts` are the ids of the explained texts that are long enough for a plot.
    """
    labels = LabelNames(model.labels, quotes=quotes)
    model = replace(model, labels=tuple(map(labels.of, model.labels)))
    explanations = [
        explanation._replace(verdict=labels.in_row(explanation.verdict))
        for explanation in explanations
    ]
    plots, verdicts = [_relabelled(plot, labels) for plot in plots], labels.in_table(verdicts)
    sections = [
        _section(explanation, model, len(explanations), quotes) for explanation in explanations
    ]
    ids = dict.fromkeys(verdicts["id"].to_pylist())
    names = {name: name if quotes else anonymous(at) for at, name in enumerate(ids, 1)}
    for section in sections:
        section["name"] = _name(section["verdict"], names)
        section["lacking"] = what_is_lacking(section["verdict"], model, precision)
    listed = [
        row | {"name": _name(row, names), "has_probabilities": has_probabilities(row)}
        for row in verdicts[:MOST_LISTED].to_pylist()
    ]
    drawn = [
        rolling_plot(plot._replace(name=names[plot.name]), len(plots), quotes) for plot in plots
    ]
    is_told_by_plot = (
        len(ids) == 1 and len(sections) == len(verdicts) and any(plot.stretches for plot in plots)
    )
    return render(
        "explanation.html",
        sections=sections,
        plots=drawn,
        question=question,
        listed=listed if len(verdicts) > 1 and not is_told_by_plot else [],
        total=len(verdicts),
        unread=verdicts["label"].null_count,
        source=name_of(source) if quotes else "",
        highest_ratio=model.knows_prior and model.calibration.highest_ratio,
        is_unusual=is_unusual,
        accuracy=accuracy,
        of_family=of_family,
        is_trimmed=is_trimmed,
        unplotted=[names[name] for name in long_texts[len(plots) :]],
        model=model,
        topic_blind=all(family.topic_blind for family in model.recipe.features.values()),
        quotes=quotes,
    )


def _relabelled(text: RollingText, labels: LabelNames) -> RollingText:
    evidence = text.evidence._replace(labels=tuple(map(labels.of, text.evidence.labels)))
    return text._replace(evidence=evidence, stretches=list(map(labels.in_row, text.stretches)))


def _name(verdict: Mapping[str, Any], names: Mapping[str, str]) -> str:
    name = names[verdict["id"]]
    if verdict["label"] is None:
        return name
    if "start_low" in verdict:
        return f"{name}, sentences {verdict['first_sentence']:,}–{verdict['last_sentence']:,}"
    return f"{name}#{verdict['piece']}" if "piece" in verdict else name


def _section(explanation: Explanation, model: Model, texts: int, quotes: bool) -> dict[str, Any]:
    verdict, features = explanation.verdict, explanation.features
    chances = {label: verdict[PROBABILITY_PREFIX + label] for label in model.labels}
    chances |= {NONE_OF_THESE: verdict[P_NONE]} if P_NONE in verdict else {}
    sums = features.group_by("family", use_threads=False).aggregate(
        [("contribution", "sum"), ("contribution", "count")]
    )
    families = model.recipe.features
    trees = _TREES_A_SIDE if texts <= _FEW_TEXTS else _TREES_A_SIDE // 2
    return {
        "verdict": verdict,
        "chances": sorted(chances.items(), key=lambda item: -item[1])[:_MOST_PROBABILITIES],
        "has_probabilities": has_probabilities(verdict),
        "explanation": explanation,
        "sums": sums.sort_by([("contribution_sum", "descending")]).to_pylist(),
        "text": shaded_text(explanation, families, texts, quotes),
        **reasons_of(explanation, families, trees, quotes),
    }
