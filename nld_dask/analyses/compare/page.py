"""The page of `nld compare`. Its size is bounded, however many texts there are."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nld_dask.analyses.compare import figures as drawn
from nld_dask.analyses.compare.comparison import (
    MAIN_MEASURE,
    Clustering,
    Comparison,
    TextSet,
    support_or_none,
)
from nld_dask.analyses.compare.delta import DELTAS
from nld_dask.analyses.compare.distances import FEWEST_TO_CENTRE
from nld_dask.analyses.compare.figures import Leaf
from nld_dask.analyses.compare.support import FIRM
from nld_dask.base.names import anonymous
from nld_dask.base.notes import Note
from nld_dask.features.family import Family
from nld_dask.features.finding.habits import Habits, Row
from nld_dask.features.finding.subcorpus import Subcorpus
from nld_dask.pages.cards import card_of, showable
from nld_dask.pages.figures import Plot, Section, evenly_spaced, page_files, short
from nld_dask.pages.label_names import LabelNames
from nld_dask.pages.maps import MOST_POINTS, looks_of, text_map
from nld_dask.pages.provenance import provenance

_MOST_SETS, _MOST_QUOTED_A_SET, _MOST_MEMBERS = 40, 8, 12
_MOST_FIRM_SHOWN = 12
_CARDS_A_FAMILY = {"more": 3, "less": 1}
_CLOSEST_PAIRS, _FEATURES_A_PAIR = 50, 2
_LEAVES_OF_A_LARGE_TREE = 40, 120


class Results(NamedTuple):
    comparison: Comparison
    tables: Mapping[str, pa.Table]
    sets: Sequence[TextSet]
    shared: pa.Table
    """What the sets share, with each row's place in `sets`."""
    families: Mapping[str, Family]
    notes: Sequence[Note]
    record: Mapping[str, Any]


def quoted_texts(results: Results) -> list[int]:
    """The texts in which the page finds its examples, and which features are one habit."""
    sets = (results.sets[at].texts for at in _sets_shown(results))
    spaced = (
        texts[at] for texts in sets for at in evenly_spaced(0, len(texts), _MOST_QUOTED_A_SET)
    )
    return sorted(set(spaced))


def _sets_shown(results: Results) -> list[int]:
    """The sets that were asked for, and then the clusters, steadiest and largest first."""

    def rank(at: int) -> tuple[bool, float, int]:
        text_set = results.sets[at]
        return text_set.kind != "asked", -(_support(results, text_set) or 0), -len(text_set.texts)

    wanted = [at for at, text_set in enumerate(results.sets) if text_set.kind != "pair"]
    return sorted(wanted, key=rank)[:_MOST_SETS]


def _support(results: Results, texts: TextSet) -> float | None:
    clustering = results.comparison.clustering
    if texts.kind != "cluster" or clustering is None:
        return None
    return clustering.support_of(clustering.tops[texts.number - 1])


def comparison_report(
    results: Results, subcorpus: Subcorpus | None, *, corpus: str, quotes: bool
) -> dict[str, bytes]:
    """The page and its figures, by their paths in the folder."""
    about = LabelNames(results.comparison.labels, quotes=quotes).in_table(results.comparison.about)
    results = results._replace(comparison=replace(results.comparison, about=about))
    comparison, tables = results.comparison, results.tables
    clustering, size = comparison.clustering, len(comparison.ids)
    names = comparison.ids if quotes else [anonymous(at) for at in range(1, size + 1)]
    shared = _showable(results, quotes)
    sets = list(_explained(results, shared, names, subcorpus, quotes))
    pairs = _pairs(results, shared, names)
    values = provenance(results.record, corpus, results.notes, tables["rejected"], quotes=quotes)
    firm = _firm_sets(comparison, names)
    values |= {
        "size": size,
        "is_few": size < FEWEST_TO_CENTRE,
        "sentences": sum(comparison.about["sentences"].to_pylist()),
        "label_count": len(set(filter(None, comparison.labels))),
        "copies": int(np.count_nonzero(comparison.neighbours.distances[:, 0] == 0)),
        "cluster_count": clustering and clustering.count,
        "is_resampled": clustering is not None
        and any(clustering.support_of(node) is not None for node in range(size, 2 * size)),
        "firm_sets": firm[:_MOST_FIRM_SHOWN],
        "firm_count": len(firm),
        "in_firm_sets": sum(firm_set["count"] for firm_set in firm),
        "has_short_texts": min(comparison.about["sentences"].to_pylist()) < 10,
        "firm": FIRM,
        "sets": sets,
        "pairs": pairs,
        "closest": min(pairs, key=lambda pair: pair["distance"]),
        "scores": tables["scores"].to_pylist() if "scores" in tables else [],
        "measures": {MAIN_MEASURE: "This page’s distance"} | DELTAS,
        "agreement": {
            DELTAS[name]: int(np.count_nonzero(nearest == comparison.nearest[MAIN_MEASURE]))
            for name, nearest in comparison.nearest.items()
            if name in DELTAS
        },
        "topic_blind": all(
            results.families[name].topic_blind
            for name in results.record["settings"]["system"]["features"]
        ),
    }
    return page_files("comparison.html", Section(values, {}), _figures(comparison, names))


def _figures(comparison: Comparison, names: Sequence[str]) -> Section:
    """The map, and the tree: whole and, if it is too tall for one printed page, in parts."""
    if (clustering := comparison.clustering) is None or len(names) < 3:
        return Section({}, {})
    labels, leaves = comparison.labels, _leaves(comparison, clustering, names)
    tree = partial(drawn.dendrogram, clustering, leaves, looks_of(labels))
    if not any(labels) and clustering.count > 1:
        labels = [f"Cluster {cluster + 1}" for cluster in clustering.cluster.tolist()]
    rows = evenly_spaced(0, len(names), MOST_POINTS)
    mapped = clustering.points[rows], [labels[at] for at in rows], [short(names[at]) for at in rows]
    plots: dict[str, Plot] = {"map": partial(text_map, *mapped)}
    plots["tree"] = partial(tree, slice(0, len(leaves)))
    pages = math.ceil(len(leaves) / drawn.LEAVES_A_PAGE)
    for page in range(pages if pages > 1 else 0):
        part = slice(page * len(leaves) // pages, (page + 1) * len(leaves) // pages)
        plots[f"tree-{page + 1}"] = partial(tree, part)
    values = {"leaves": len(leaves), "tree_pages": pages, "mapped": len(rows)}
    return Section(values | {"least_support": drawn.LEAST_SUPPORT_SHOWN}, plots)


def _firm_sets(comparison: Comparison, names: Sequence[str]) -> list[dict[str, Any]]:
    if (clustering := comparison.clustering) is None:
        return []
    texts = {node: sorted(clustering.tree.below(node)) for node in clustering.firm_branches()}
    return [
        {
            "members": [names[text] for text in members[:_MOST_MEMBERS]],
            "count": len(members),
            "support": clustering.support_of(node),
        }
        for node, members in texts.items()
    ]


def _showable(results: Results, quotes: bool) -> dict[int, list[Row]]:
    """For each set, the first features of each family and direction, with some to spare."""
    words, seen = frozenset(results.record["recipe"]["function_words"]), Counter[Any]()
    rows = defaultdict[int, list[Row]](list)
    for row in results.shared.to_pylist():
        key = row["set"], row["family"], row["direction"]
        has_room = seen[key] <= _CARDS_A_FAMILY[row["direction"]]
        if has_room and showable(results.families[row["family"]], row["feature"], words, quotes):
            seen[key] += 1
            rows[row["set"]].append(row)
    return rows


def _explained(
    results: Results,
    shared: Mapping[int, list[Row]],
    names: Sequence[str],
    subcorpus: Subcorpus | None,
    quotes: bool,
) -> Iterator[dict[str, Any]]:
    """Each set with its habits and, for what it uses more, a sentence from one of its texts."""
    if subcorpus is None:
        return
    comparison, shown = results.comparison, _sets_shown(results)
    habits = Habits(subcorpus, results.families, (row for at in shown for row in shared[at]))
    at_hand = set(subcorpus.about["label"].to_pylist())
    for at in shown:
        text_set, cards, seen = results.sets[at], [], Counter[Any]()
        quoted = sorted(at_hand & {comparison.ids[text] for text in text_set.texts})
        for row in habits.distinct(shared[at]):
            seen[kind := (row["family"], row["direction"])] += 1
            if seen[kind] <= _CARDS_A_FAMILY[row["direction"]]:
                examples = habits.examples(row, quoted, quotes and row["direction"] == "more")
                cards.append(card_of(row, results.families[row["family"]], examples))
        yield {
            "set": text_set,
            "members": [names[text] for text in text_set.texts[:_MOST_MEMBERS]],
            "support": _support(results, text_set),
            "label": comparison.commonest_label(text_set.texts),
            "cards": cards,
        }


def _pairs(
    results: Results, shared: Mapping[int, list[Row]], names: Sequence[str]
) -> list[dict[str, Any]]:
    """Each text with its nearest or, in a large corpus, the closest pairs."""
    comparison, support = results.comparison, results.comparison.nearest_support
    nearest, distances = (values[:, 0] for values in comparison.neighbours)
    texts = list(range(len(names)))
    if len(texts) > drawn.MOST_LEAVES:
        firsts = [text for text in texts if nearest[nearest[text]] != text or text < nearest[text]]
        texts = sorted(firsts, key=distances.__getitem__)[:_CLOSEST_PAIRS]
    place = {
        text_set.texts: at for at, text_set in enumerate(results.sets) if text_set.kind == "pair"
    }
    pairs = []
    for text in texts:
        both = text, int(nearest[text])
        rows = shared.get(place.get(tuple(sorted(both)), -1), ())
        more = [row for row in rows if row["direction"] == "more"][:_FEATURES_A_PAIR]
        pairs.append(
            {
                "names": [names[text] for text in both],
                "labels": [comparison.labels[text] for text in both],
                "distance": float(distances[text]),
                "support": None if support is None else support_or_none(support[text]),
                "cards": [card_of(row, results.families[row["family"]]) for row in more],
            }
        )
    return pairs


def _leaves(comparison: Comparison, clustering: Clustering, names: Sequence[str]) -> list[Leaf]:
    tree, leaves = clustering.tree, []
    is_whole = tree.size <= drawn.MOST_LEAVES
    count = tree.size if is_whole else int(np.clip(clustering.count, *_LEAVES_OF_A_LARGE_TREE))
    for node in tree.tops(count):
        texts = tree.below(node)
        clusters = set(clustering.cluster[texts].tolist())
        label, with_label = comparison.commonest_label(texts)
        name = names[node] if len(texts) == 1 else f"{len(texts):,} texts"
        if len(texts) > 1 and label:
            name += f", {with_label / len(texts):.0%} {label}"
        cluster = clusters.pop() + 1 if len(clusters) == 1 < clustering.count else None
        leaves.append(Leaf(node, name, label, cluster))
    return leaves
