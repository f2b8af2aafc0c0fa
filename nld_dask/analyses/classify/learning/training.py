"""Fitting a system to training documents, and calibrating it on units that it has not seen.

The documents' counts come in bands, and all work on them goes through a `Call`. So the same code
fits a small corpus in one task, and lays a large one out as a task for each band.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csc_array, csr_array

from nld_dask.analyses.classify.learning import calibration, family_weights, oddity, outsiders
from nld_dask.analyses.classify.learning.conjugate import ridge_over_bands
from nld_dask.analyses.classify.learning.folds import inner_folds, units_by_label
from nld_dask.analyses.classify.learning.linear import NO_FOLD, HeldOut, Linear, Problem
from nld_dask.analyses.classify.learning.model import Model
from nld_dask.analyses.classify.learning.outsiders import Trial
from nld_dask.analyses.classify.learning.ridge import is_exact, with_discriminant
from nld_dask.analyses.classify.learning.system import CLASSIFIERS, System
from nld_dask.analyses.classify.learning.weighting import (
    Weighting,
    differences_of_halves,
    fit_weighting,
    weigh,
)
from nld_dask.base.arrays import (
    Flags,
    Floats,
    Ints,
    membership,
    numbered,
    offsets_of,
    positions_in,
    run_of_each,
)
from nld_dask.base.errors import NldError
from nld_dask.base.names import NONE_OF_THESE
from nld_dask.base.planning import Call, Deferred, batches, concatenated, reduced, summed
from nld_dask.features.bands import BandSource, bounds_of, stacked, stacked_by_columns
from nld_dask.features.family import Counts
from nld_dask.features.recipe import Recipe
from nld_dask.stats.shuffles import rows_in_turn, seeded_ranks

_UNEVEN = 1.5
"""Labels get offsets where the largest is this many times the smallest."""
_WORDS_A_PRODUCT = 1_500_000
"""Thinner bands are joined, since each costs a vector as long as the features in every step."""
_MOST_LEFT_OUT, _ROWS_FOR_A_SCALE = 20_000, 1000
_MOST_SAMPLED, _MOST_LABELS_SAMPLED = 600, 100
"""The families' weights and the register have few parameters, so a sample is enough for them."""


class _Goal(NamedTuple):
    """What the final fit has in common with the fits that calibrate it."""

    system: System
    recipe: Recipe
    labels: tuple[str, ...]
    support: Ints
    """For each label, how many independent units it has."""
    seed: int
    precision: float
    has_reference: bool
    """Whether the last label is that of a reference's texts."""
    label_folds: Ints | None = None

    @property
    def candidates(self) -> int:
        """The number of labels, without a reference's."""
        return len(self.labels) - self.has_reference


class _Documents(NamedTuple):
    bands: list[BandSource]
    labels: Ints
    units: Ints
    words: Ints

    @property
    def starts(self) -> Ints:
        """Each document's first row, followed by the number of rows."""
        return offsets_of(np.concatenate([np.diff(band.starts) for band in self.bands]))

    def where(self, chosen: Flags) -> "_Documents":
        of_band = zip(self.bands, np.split(chosen, bounds_of(self.bands)[1:-1]), strict=True)
        bands = [
            band.take(np.flatnonzero(is_chosen)) for band, is_chosen in of_band if is_chosen.any()
        ]
        units = np.unique(self.units[chosen], return_inverse=True)[1]
        return _Documents(bands, self.labels[chosen], units, self.words[chosen])


def fit_model(
    call: Call,
    system: System,
    recipe: Recipe,
    bands: Sequence[BandSource],
    documents: pa.Table,
    seed: int = 0,
    precision: float = calibration.DEFAULT_PRECISION,
    calibrate: bool = False,
) -> Deferred[Model]:
    """The `Model` of the documents in some bands, given each one's `label`, `unit` and `words`.

    Documents with no label are a reference, with a writer as a unit.

    `ridge-lda` is always calibrated, since that costs it nothing. Other classifiers need five more
    fits, which `calibrate` asks for, and which also give offsets to labels of uneven size. It also
    asks for the test on outsiders, and a reference implies it.
    """
    is_labelled = np.array(documents["label"].is_valid().to_pylist(), bool)
    names, numbers = numbered(documents["label"].drop_null())
    if len(names) < 2:
        raise NldError(f"training needs at least two labels, and there is only {names}")
    labels, has_reference = np.full(len(documents), len(names)), not is_labelled.all()
    labels[is_labelled], calibrate = numbers, calibrate or has_reference
    folds = outsiders.label_folds(seeded_ranks(names, f"labels {seed}"), has_reference)
    names += [NONE_OF_THESE] * has_reference
    unit_names, units = numbered(documents["unit"])
    labelled_units = len(np.unique(units[is_labelled]))
    units = seeded_ranks(unit_names, f"inner {seed}")[units]
    support = units_by_label(labels, units)
    # Holding out a label's only unit would leave nothing of it, so its rows are held out singly.
    units = np.where(support[labels] > 1, units, len(unit_names) + np.arange(len(units)))
    units = np.unique(units, return_inverse=True)[1]
    goal = _Goal(system, recipe, tuple(names), support, seed, precision, has_reference)
    goal = goal._replace(label_folds=folds if calibrate else None)
    training = _Documents(list(bands), labels, units, documents["words"].to_numpy())

    model, linear = _fit(call, goal, training)
    held_out = left_out = None
    if system.classifier == "ridge-lda" and not system.votes:
        held_out, left_out = call(_held_out_of, linear), call(_left_out_of, linear)
    elif calibrate:
        held_out = _cross_validate(call, goal._replace(label_folds=None), training)
        left_out = _leave_labels_out(call, goal, training, model)
    sample = _even_sample(goal, training)
    if system.features and sample.any():
        texts = training.where(sample)
        parts = [call(_markers_and_rows, model, band) for band in texts.bands]
        model = call(_with_usual_texts, model, parts, texts.starts, texts.units, texts.words)
    return call(_calibrated, goal, model, held_out, left_out, labels, units, labelled_units)


def _even_sample(goal: _Goal, documents: _Documents) -> Flags:
    """Up to `_MOST_SAMPLED` documents, spread over the labels that have units to hold out."""
    is_wanted = goal.support > 1
    is_wanted[goal.candidates :] = False
    is_wanted &= is_wanted.cumsum() <= _MOST_LABELS_SAMPLED
    chosen = is_wanted[documents.labels]
    if chosen.sum() > _MOST_SAMPLED:
        rows = np.flatnonzero(chosen)
        units, places = documents.units[rows], np.empty(len(rows), np.int64)
        sizes = np.bincount(units)
        places[np.argsort(units, kind="stable")] = positions_in(np.zeros_like(sizes), sizes)
        # Every unit gives its first document before any gives its second.
        ranks = places * len(sizes) + units
        chosen[np.delete(rows, rows_in_turn(ranks, documents.labels[rows], _MOST_SAMPLED))] = False
    return chosen


def _markers_and_rows(model: Model, source: BandSource) -> tuple[Counts, csr_array]:
    band = source.load()
    return model.markers(band), weigh(model.weightings, band)


def _with_usual_texts(
    model: Model, parts: list[tuple[Counts, csr_array]], starts: Ints, units: Ints, words: Ints
) -> Model:
    matrix = stacked([rows for _, rows in parts])
    model = replace(model, mean=matrix.mean(axis=0).astype(np.float32))
    cosines = oddity.held_out_familiarity(matrix, starts, units)
    return model.with_usual_texts([markers for markers, _ in parts], cosines, units, words)


def _tuned_weightings(
    call: Call, goal: _Goal, documents: _Documents
) -> Deferred[tuple[Weighting, ...]]:
    system, support = goal.system, goal.support[: goal.candidates]
    power = family_weights.idf_power(support) if system.tune else 1.0
    weightings = fit_weighting(call, system, goal.recipe, documents.bands, power)
    if not system.tune or len(system.features) < 2 or np.count_nonzero(support > 1) < 2:
        return weightings
    sample = documents.where(_even_sample(goal, documents))
    matrices = [call(weigh, weightings, band) for band in sample.bands]
    arguments = matrices, sample.labels, sample.units, system.cost
    return call(family_weights.with_tuned_weights, weightings, *arguments)


def _calibrated(
    goal: _Goal,
    model: Model,
    held_out: HeldOut | None,
    left_out: HeldOut | None,
    labels: Ints,
    units: Ints,
    labelled_units: int,
) -> Model:
    """The model of the labels alone, with its probabilities and its bar for outsiders."""
    system, count = model.system, goal.candidates
    sizes, support = np.bincount(labels)[:count], goal.support[:count]
    fold = outsiders.against_reference if goal.has_reference else np.asarray
    intercept, fit, bar = fold(model.intercept), calibration.uncalibrated(count), None
    # Removing the labels' prior takes held-out scores, and cannot be done inside votes.
    is_prior_free = held_out is not None and (system.balanced or not system.votes)
    if held_out is not None:
        every, is_insider = fold(held_out.scores), labels[held_out.rows] < count
        scores, true_labels = every[is_insider], labels[held_out.rows[is_insider]]
        offsets: Floats = np.zeros(count)
        # Class weights do little where rows are separable, so a much larger label still wins most
        # texts. Without class weights, any difference in size biases the scores.
        is_uneven = sizes.max() >= (_UNEVEN * sizes.min() if system.balanced else sizes.min() + 1)
        if is_uneven and system.classifier != "ridge-lda" and not system.votes:
            offsets = calibration.label_offsets(scores, true_labels)
            intercept, scores = intercept + offsets, scores + offsets
        fit = calibration.calibrate(scores, true_labels, support, labelled_units, is_prior_free)
        if left_out is not None and goal.label_folds is not None:
            strangers = fold(outsiders.without_own_fold(left_out, goal.label_folds)) + offsets
            reference = Trial(every[~is_insider] + offsets, units[held_out.rows[~is_insider]])
            bar = outsiders.find_bar(
                Trial(scores, true_labels),
                Trial(strangers, labels[left_out.rows]),
                None if is_insider.all() else reference,
            )
    if not system.balanced:
        # The prior is added after calibration, so that the temperature does not scale it.
        prior = np.log(sizes / sizes.sum())
        shift = is_prior_free * (prior - prior.mean()) / fit.inverse_temperature
        fit = fit._replace(log_prior=prior.tolist(), least_score=(fit.least_score + shift).tolist())
        intercept = intercept + shift
    model = replace(model, labels=goal.labels[:count], weights=fold(model.weights))
    return replace(model, intercept=intercept, calibration=fit, outsiders=bar)


def _fit(
    call: Call, goal: _Goal, documents: _Documents
) -> tuple[Deferred[Model], Deferred[Linear]]:
    """An uncalibrated `Model`, and the `Linear` in it."""
    system, bands, bounds = goal.system, documents.bands, bounds_of(documents.bands)
    document = run_of_each(starts := documents.starts)
    labels, units = documents.labels[document], documents.units[document]
    problem = Problem(labels, units, goal.support, system.cost, system.balanced, goal.seed)
    if not system.votes:  # Votes are left out by whole documents, in fits of their own.
        problem = problem._replace(label_folds=goal.label_folds)
    weightings = _tuned_weightings(call, goal, documents)
    shrink = system.shrink_halves
    rows = system.rows_a_document * len(labels)
    if system.classifier == "ridge-lda" and not is_exact(rows, len(goal.labels)):
        words = (membership(run_of_each(bounds)) @ documents.words).tolist()
        joined = list(batches(bands, words, _WORDS_A_PRODUCT))
        matrices = [call(_weighed_rows, weightings, group) for group in joined]
        differences = [
            call(_weighed_differences, weightings, group, shrink) for group in joined if shrink
        ]
        bounds = bounds[offsets_of(list(map(len, joined)))]
        ridge = ridge_over_bands(call, matrices, starts[bounds], problem, differences)
        linear = call(with_discriminant, ridge, problem)
    else:
        matrices = [call(weigh, weightings, band) for band in bands]
        differences = [
            call(differences_of_halves, weightings, band, shrink) for band in bands if shrink
        ]
        linear = call(_classify, system.classifier, matrices + differences, problem)

    labelled_words = documents.words[documents.labels < goal.candidates]
    return call(_model, goal, weightings, linear, calibration.least_words(labelled_words)), linear


def _weighed_rows(weightings: Sequence[Weighting], bands: list[BandSource]) -> csc_array:
    """Some bands as one weighted matrix, made in one call so that no copy waits in memory."""
    return stacked_by_columns([weigh(weightings, band) for band in bands])


def _weighed_differences(
    weightings: Sequence[Weighting], bands: list[BandSource], shrink: float
) -> csc_array:
    return stacked_by_columns([differences_of_halves(weightings, band, shrink) for band in bands])


def _classify(classifier: str, bands: list[csr_array], problem: Problem) -> Linear:
    matrix = stacked(bands)
    # With nothing to tell the rows apart, every classifier comes down to the majority.
    return CLASSIFIERS[classifier if matrix.nnz else "majority"](matrix, problem)


def _model(
    goal: _Goal, weightings: tuple[Weighting, ...], linear: Linear, least_words: int
) -> Model:
    return Model(
        system=goal.system,
        recipe=goal.recipe,
        labels=goal.labels,
        weightings=weightings,
        weights=np.ascontiguousarray(linear.weights, np.float32),
        intercept=np.asarray(linear.intercept, np.float64),
        mean=np.zeros(len(linear.weights), np.float32),
        calibration=calibration.uncalibrated(len(goal.labels)),
        least_words=least_words,
        precision=goal.precision,
    )


def _held_out_of(linear: Linear) -> HeldOut | None:
    return linear.held_out


def _left_out_of(linear: Linear) -> HeldOut | None:
    return linear.left_out


def _cross_validate(call: Call, goal: _Goal, documents: _Documents) -> Deferred[HeldOut] | None:
    scores, rows, part = [], [], np.zeros(len(documents.labels), int)
    for left_out in inner_folds(documents.labels, documents.units):
        # A label that has a single document stays on the training side.
        left_out = left_out & np.isin(documents.labels, documents.labels[~left_out])
        if left_out.any():
            model, _ = _fit(call, goal, documents.where(~left_out))
            scores += [call(_scores, model, band) for band in documents.where(left_out).bands]
            rows.append(np.flatnonzero(left_out))
            part[left_out] = len(rows)
    return call(_in_order, reduced(call, concatenated, scores), rows, part) if rows else None


def _leave_labels_out(
    call: Call, goal: _Goal, documents: _Documents, final: Deferred[Model]
) -> Deferred[HeldOut] | None:
    """The scores of each fold of labels, from a fit to the other labels."""
    if goal.label_folds is None:
        return None
    part, scores, rows = goal.label_folds[documents.labels], [], []
    for fold in np.unique(part[part != NO_FOLD]):
        kept, rest = np.flatnonzero(goal.label_folds != fold), documents.where(part != fold)
        names = tuple(goal.labels[label] for label in kept)
        fewer = goal._replace(labels=names, support=goal.support[kept], label_folds=None)
        model, _ = _fit(call, fewer, rest._replace(labels=np.searchsorted(kept, rest.labels)))
        sample = documents.where(_sampled(documents, part != fold, _ROWS_FOR_A_SCALE)).bands
        leads = [call(_summed_leads, [final, model], band) for band in sample]
        scale = reduced(call, summed, leads)
        chosen = _sampled(documents, part == fold, _MOST_LEFT_OUT)
        for band in documents.where(chosen).bands:
            scores.append(call(_as_final_scores, model, band, scale, kept, len(goal.labels)))
        rows.append(np.flatnonzero(chosen))
    return call(_in_order, reduced(call, concatenated, scores), rows, part)


def _sampled(documents: _Documents, among: Flags, most: int) -> Flags:
    rows, chosen = np.flatnonzero(among), np.zeros(len(among), bool)
    chosen[rows[rows_in_turn(documents.units[rows], documents.labels[rows], most)]] = True
    return chosen


def _summed_leads(models: list[Model], band: BandSource) -> Floats:
    return np.array([outsiders.lead(_scores(model, band)).sum() for model in models])


def _as_final_scores(
    model: Model, band: BandSource, leads: Floats, columns: Ints, count: int
) -> Floats:
    """A fit to fewer labels has another scale, which the leads of its training texts measure."""
    scores = np.zeros((len(band.starts) - 1, count))
    scores[:, columns] = _scores(model, band) * leads[0] / max(leads[1], 1e-12)
    return scores


def _scores(model: Model, band: BandSource) -> Floats:
    return model.evidence(band, np.diff(band.starts)).scores


def _in_order(scores: Floats, rows_by_part: list[Ints], part: Ints) -> HeldOut:
    rows = np.concatenate(rows_by_part)
    return HeldOut(np.sort(rows), scores[np.argsort(rows)], part)
