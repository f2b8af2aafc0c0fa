"""Where the hand changes: the evidence of each sentence, and the stretches that it supports.

A model is calibrated on pieces, so each piece's scores are shared out among its sentences. The best
path through the labels, at a fixed cost for each change, gives the stretches (Viterbi 1967). Each
boundary is then placed as a change point between its two stretches, and each stretch is judged as
a text of its own would be.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy
from scipy.sparse import csr_array, hstack

from nld_dask.analyses.classify.learning.model import Model
from nld_dask.analyses.classify.learning.recognition import judge, recognised, word_counts
from nld_dask.analyses.classify.learning.verdicts import P_NONE, Question
from nld_dask.analyses.classify.learning.weighting import weigh
from nld_dask.base.arrays import (
    Flags,
    Floats,
    Ints,
    as_strings,
    membership,
    run_of_each,
)
from nld_dask.base.names import NONE_OF_THESE
from nld_dask.base.planning import batches
from nld_dask.features.family import ParsedDocuments
from nld_dask.features.passages import Passages, windows

_USUAL_PIECE = 50
_COST_OF_A_CHANGE = 7.0
"""In natural log odds. A stretch inside a text must gain twice this."""
_TAIL = 0.05
_CAUTION = 0.4
"""A book drifts from chapter to chapter, so a sentence says less of a boundary than it seems to."""
_LABELS_READ, _RIDGE = 6, 1e-6
_SENTENCES_AT_ONCE = 20_000


class SentenceEvidence(NamedTuple):
    scores: Floats
    """A row for each sentence, in natural log odds and free of any prior. A piece's rows sum to
    its scores, times its length over the usual one."""
    shares: Floats
    """Each sentence's share of a piece, by its words."""
    labels: tuple[str, ...]
    """The label of each column of the scores. The last may be "none of these"."""


def piece_size(model: Model) -> int:
    """The sentences in the model's pieces, or a usual number if it was trained on whole texts."""
    return model.recipe.pieces.sentences or _USUAL_PIECE


def window_verdicts(
    model: Model, texts: ParsedDocuments, question: Question, step: int | None
) -> tuple[pa.Table, Passages]:
    """A verdict for each piece of some whole texts, or for a window that moves by `step`."""
    every, tables = windows(texts.starts, model.recipe.pieces.sentences, step), []
    numbers, is_known = np.arange(len(every.firsts)), recognised(model, texts.texts, texts.starts)
    for batch in batches(
        numbers.tolist(), (every.stops - every.firsts).tolist(), _SENTENCES_AT_ONCE
    ):
        cuts, ids = Passages(every.firsts[batch], every.stops[batch]), list(map(str, batch))
        table = judge(model, cuts.of(texts), is_known[cuts.sentences], ids, question)
        tables.append(table.drop_columns(["pieces", "agreement"]))
    text = np.searchsorted(texts.starts, every.firsts, "right")
    piece = numbers - np.searchsorted(text, text) + 1
    return pa.concat_tables(tables).append_column("piece", pa.array(piece)), every


def sentence_evidence(model: Model, texts: ParsedDocuments, question: Question) -> SentenceEvidence:
    """A feature's contribution to a piece is shared equally among its occurrences there.

    What is left, such as the intercept, is shared by length.
    """
    size = piece_size(model)
    pieces = windows(texts.starts, size).of(texts)
    piece, band, sentences = run_of_each(pieces.starts), model.count(pieces), pieces.by_sentence()
    by_piece = membership(piece)
    scores = np.zeros((len(piece), len(model.labels)))
    if model.system.votes:
        scores += model.evidence(replace(band, starts=sentences.starts), piece).scores / size
    elif model.system.features:
        counts, values = _counts(model, sentences), weigh(model.weightings, band)
        totals = by_piece @ counts
        totals.data = 1 / totals.data
        entries, worth = counts.tocoo(), csr_array(values.multiply(totals))
        if counts.nnz:
            counts.data *= worth[piece[entries.row], entries.col]
        scores += counts @ model.weights
    words = np.maximum(word_counts(sentences), 1)
    shares = words / (by_piece @ words)[piece]
    whole = model.without_prior(model.evidence(band, by_piece @ words).scores)
    scores += shares[:, None] * (whole - by_piece @ scores)[piece]
    labels = model.labels
    if model.outsiders is not None and model.knows_none and not question.is_closed(model):
        scores = np.column_stack([scores, shares * model.outsiders.even_score])
        labels = (*labels, NONE_OF_THESE)
    lengths = (
        np.diff(pieces.starts)[piece]
        / np.diff(texts.starts).clip(max=size)[run_of_each(texts.starts)]
    )
    scores *= model.calibration.inverse_temperature * lengths[:, None]
    return SentenceEvidence(scores, shares * lengths, labels)


def _counts(model: Model, sentences: ParsedDocuments) -> csr_array:
    """The model's features in each sentence. A measure of a whole piece lies in none."""
    parts = [
        csr_array((len(sentences), len(features)), dtype=np.float32)
        if (family := model.recipe.features[name]).measures
        else family.transform(sentences, features).matrix
        for name, features in ((part.family, part.features) for part in model.weightings)
    ]
    counts: csr_array = hstack(parts, "csr")
    counts.eliminate_zeros()
    return counts


def best_path(scores: Floats, cost: float) -> Ints:
    """The label of each row that gives the highest sum of scores, less a cost for each change."""
    totals, stays = np.zeros(scores.shape[1]), np.empty(scores.shape, bool)
    leaders = np.empty(len(scores), np.int64)
    for row, of_sentence in enumerate(scores):
        leaders[row] = totals.argmax()
        changed = totals[leaders[row]] - cost
        stays[row] = totals >= changed
        totals = np.maximum(totals, changed) + of_sentence
    path, label = np.empty(len(scores), np.int64), totals.argmax()
    for row in reversed(range(len(scores))):
        path[row] = label
        label = label if stays[row, label] else leaders[row]
    return path


def boundaries(evidence: SentenceEvidence, changes: Ints | None = None) -> Ints:
    """For each change of label, the first sentence after it, and the ends of a 90% interval.

    `changes` are first guesses, by default those of the best path.
    """
    if changes is None:
        changes = np.flatnonzero(np.diff(best_path(evidence.scores, _COST_OF_A_CHANGE))) + 1
    bounds = np.r_[0, changes, len(evidence.scores)]
    found = np.zeros((len(changes), 3), np.int64)
    for at in range(1, len(bounds) - 1):
        first, change, stop = bounds[at - 1 : at + 2]
        around = evidence.scores[first:stop], evidence.shares[first:stop]
        found[at - 1] = first + _change_point(*around, change - first)
        bounds[at] = found[at - 1, 0]
    return found


def _change_point(scores: Floats, shares: Floats, change: int) -> Ints:
    """The median and tails of a change's posterior, given a first guess at it.

    On each side, a sentence's scores are normal, with a mean and a covariance in proportion to its
    length. The two means are the text's own, so a book's slant towards any label cancels. An
    outsider has no score of their own, and is known by the labels that they lean towards.
    """
    side = (np.arange(len(scores)) >= change).astype(int)
    means = membership(side) @ scores / np.bincount(side, shares)[:, None]
    read = np.argsort(-abs(means[0] - means[1]), kind="stable")[:_LABELS_READ]
    scores, means = scores[:, read], means[:, read]
    residuals = (scores - means[side] * shares[:, None]) / np.sqrt(shares[:, None])
    covariance = residuals.T @ residuals / len(residuals)
    covariance += (_RIDGE * covariance.trace() + 1e-12) * np.eye(len(read))
    direction = np.linalg.solve(covariance, means[0] - means[1])
    ratios = (scores - means.mean(axis=0) * shares[:, None]) @ direction
    below = scipy.special.softmax(_CAUTION * np.cumsum(ratios)[:-1]).cumsum()
    return np.asarray(np.searchsorted(below, [0.5, _TAIL, 1 - _TAIL]) + 1)


def stretches(
    model: Model, texts: ParsedDocuments, question: Question
) -> tuple[pa.Table, Passages, Ints]:
    """A verdict for each stretch of some whole texts; the stretches; and each start's interval.

    A stretch's `label` may be "none of these", and `nearest` is then the best of the labels.
    """
    scores, shares, names = sentence_evidence(model, texts, question)
    is_known = recognised(model, texts.texts, texts.starts)
    guesses: Ints | None = None
    while True:
        found = []
        for first, stop in pairwise(texts.starts.tolist()):
            stretch = SentenceEvidence(scores[first:stop], shares[first:stop], names)
            within = (
                None if guesses is None else guesses[(first < guesses) & (guesses < stop)] - first
            )
            found.append(first + np.vstack([[0, 0, 0], boundaries(stretch, within)]))
        changes = np.concatenate(found)
        bounds = np.append(changes[:, 0], texts.starts[-1])
        table = _judged(model, texts, is_known, bounds, question)
        labels = np.array(table["label"].to_pylist(), object)
        # Judged alone, a stretch may get its neighbour's label after all. The boundaries that are
        # left are then placed again, between the longer stretches.
        kept = np.append(True, labels[1:] != labels[:-1]) | np.isin(bounds[:-1], texts.starts)
        if kept.all():
            return table, Passages(bounds[:-1], bounds[1:]), changes[:, 1:]
        guesses = changes[kept, 0]


def _judged(
    model: Model, texts: ParsedDocuments, is_known: Flags, bounds: Ints, question: Question
) -> pa.Table:
    cuts = windows(bounds, model.recipe.pieces.sentences)
    pieces, ids = cuts.of(texts), list(map(str, np.searchsorted(bounds, cuts.firsts, "right")))
    table = judge(model, pieces, is_known[cuts.sentences], ids, question)
    if P_NONE not in table.column_names:
        return table
    is_none = np.array(table["reason"].to_pylist()) == NONE_OF_THESE
    labels = as_strings(np.where(is_none, NONE_OF_THESE, table["label"].to_pylist()).tolist())
    chances = pa.array(np.where(is_none, table[P_NONE], table["probability"]))
    table = table.append_column("nearest", table["label"])
    return table.set_column(1, "label", labels).set_column(2, "probability", chances)
