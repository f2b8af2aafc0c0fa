"""The test of whether two sets of writers use a feature at the same rate, and its interval.

It is a quasi-likelihood F test. The likelihood ratio G² of the two counts, given their exposures,
is profiled over the error in those exposures, and divided by the dispersion between writers. The
interval holds the ratios that the same test does not reject, so the two cannot disagree.
"""

from typing import Any, NamedTuple

import numpy as np

from nld_dask.base.arrays import Floats, Ints

ALPHA = 0.05
"""Intervals hold the ratios whose p-value is above this."""
_CONTINUITY = 0.25
_WIDEST_LOG_RATIO, _HALVINGS = 50.0, 50
_MOST_STEPS, _CONVERGED = 100, 1e-9
_TINY = 1e-12


class Usage(NamedTuple):
    """Sums over some writers. All but the last two have an entry for each feature."""

    total: Any
    users: Any
    squares: Any
    """The sum of each writer's count, squared."""
    products: Any
    """The sum of each writer's count times that writer's exposure."""
    exposure: Any
    square_exposure: Any
    writers: int
    words: float

    def plus(self, other: "Usage", sign: int = 1) -> "Usage":
        sums: list[Any] = [mine + sign * theirs for mine, theirs in zip(self, other, strict=True)]
        return Usage(*sums)

    def of(self, features: Ints) -> "Usage":
        sums: list[Any] = list(self)
        return Usage(*(each[features] if np.ndim(each) else each for each in sums))


class Contrast(NamedTuple):
    """One label against what it is compared with. Each feature must occur on one side or both."""

    target: Usage
    other: Usage
    variance: Floats
    """What the errors of the covariates' effects add to the Poisson variance of the log ratio."""
    freedom: float
    """The share of the degrees of freedom that the covariates leave."""

    def of(self, features: Ints) -> "Contrast":
        target, other = self.target.of(features), self.other.of(features)
        return Contrast(target, other, self.variance[features], self.freedom)

    def ratio(self) -> Floats:
        """The ratio of the two rates, once the covariates are allowed for.

        Where a side has no use at all, one more is shared out, which keeps the ratio finite.
        """
        target, other, share = self.target.total, self.other.total, self._share()
        added = (target == 0) | (other == 0)
        ratio: Floats = (target / share + added) / (other / (1 - share) + added)
        return ratio

    def p_value(self) -> Floats:
        from scipy.special import stdtr

        dispersion, degrees = self._noise()
        statistic = self._deviance(np.zeros(len(degrees)), dispersion) / dispersion
        p_value: Floats = 2 * stdtr(degrees, -np.sqrt(statistic))
        return p_value

    def interval(self) -> tuple[Floats, Floats]:
        """The ratio's 95% interval. It reaches 0 or infinity where the counts set no limit."""
        from scipy.special import stdtrit

        dispersion, degrees = self._noise()
        critical, ends = dispersion * stdtrit(degrees, ALPHA / 2) ** 2, []
        for edge in (-_WIDEST_LOG_RATIO, _WIDEST_LOG_RATIO):
            inside, outside = np.log(self.ratio()), np.full(len(degrees), edge)
            for _ in range(_HALVINGS):
                middle = (inside + outside) / 2
                is_out = self._deviance(middle, dispersion) > critical
                inside = np.where(is_out, inside, middle)
                outside = np.where(is_out, middle, outside)
            ends.append(np.exp(np.where(outside == edge, edge * np.inf, inside)))
        return ends[0], ends[1]

    def _share(self) -> Floats:
        """The label's share of the exposure."""
        share: Floats = self.target.exposure / (self.target.exposure + self.other.exposure)
        return share.clip(_TINY, 1 - _TINY)

    def _deviance(self, log_ratio: Floats, dispersion: Floats) -> Floats:
        """G² against a supposed ratio, with a continuity correction that matters for rare uses.

        The exposures rest on fitted effects, so their log odds may move to suit the supposed ratio,
        at the price of the move's square over its variance.
        """
        from scipy.special import expit, logit, rel_entr

        total, odds = self.target.total + self.other.total, logit(self._share()) + log_ratio
        most = _CONTINUITY * dispersion
        seen = self.target.total + (total * expit(odds) - self.target.total).clip(-most, most)
        odds = _likeliest_odds(seen, total, odds, self.variance)
        due = total * expit(odds)
        misfit = rel_entr(seen.clip(0), due) + rel_entr(
            (total - seen).clip(0), total * expit(-odds)
        )
        # At the likeliest odds, the move is the variance times the residual.
        deviance: Floats = 2 * misfit + self.variance * (seen - due) ** 2
        return deviance.clip(0)

    def _noise(self) -> tuple[Floats, Floats]:
        """The dispersion and the degrees of freedom.

        Each side's dispersion is measured about its own rate, so that a real difference is not
        taken for noise. The test uses the larger of two means of them. The pooled one is steadier,
        and the sandwich one is right where the sides differ in dispersion.
        """
        mine, theirs = self.target.total, self.other.total
        total, share = mine + theirs, self._share()
        target, other = _spread(self.target), _spread(self.other)
        pooled = (mine * target.dispersion + theirs * other.dispersion) / total / self.freedom
        sandwich = (theirs * target.dispersion + mine * other.dispersion) / total / self.freedom
        # A habit adds more variance the more its writer wrote, and the smaller side weighs most.
        length = ((1 - share) * target.size + share * other.size) / (
            share * target.size + (1 - share) * other.size
        )
        dispersion = np.maximum(1 + (pooled - 1).clip(0) * length.clip(1), sandwich)
        # These are Satterthwaite's degrees of freedom for the pooled dispersion.
        degrees = self.freedom * total**2 / (mine**2 / target.degrees + theirs**2 / other.degrees)
        return dispersion, degrees.clip(0.1)


def _likeliest_odds(seen: Floats, total: Floats, supposed: Floats, variance: Floats) -> Floats:
    """The log odds that best fit both `seen` out of `total` and a normal error about `supposed`.

    Newton's method starts at the logistic curve's point of inflection, so it never overshoots.
    """
    from scipy.special import expit

    odds = np.zeros(len(total))
    for _ in range(_MOST_STEPS):
        share = expit(odds)
        slope = supposed - odds + variance * (seen - total * share)
        step = slope / (1 + variance * total * share * (1 - share))
        odds += step
        if not (abs(step) > _CONVERGED).any():
            break
    return odds


class _Spread(NamedTuple):
    dispersion: Floats
    """How many times the variance of the side's count exceeds Poisson's; 0 with no count."""
    size: Floats
    """The exposure of a typical writer."""
    degrees: Floats
    """One less than the number of equal writers who would give as much evidence."""


def q_values(wanted: Floats, tested: Floats) -> Floats:
    """Benjamini and Hochberg's false discovery rate at some of the p-values that were `tested`.

    Many labels give millions of those, so they are sorted and overwritten, which SciPy cannot do.
    """
    tested.sort()
    places = np.searchsorted(tested, wanted)
    tested /= np.arange(1, len(tested) + 1)
    np.minimum.accumulate(tested[::-1], out=tested[::-1])
    rates: Floats = tested[places] * len(tested)
    return rates


def rate_interval(side: Usage) -> tuple[Floats, Floats]:
    """The 95% interval of the uses per word, over writers; NaN with fewer than two.

    It is the score interval of an overdispersed Poisson count, so no use at all still has one.
    """
    from scipy.special import stdtrit

    spread = _spread(side)
    reach = np.maximum(spread.dispersion, 1) * stdtrit(spread.degrees.clip(1), ALPHA / 2) ** 2
    middle, half = side.total + reach / 2, np.sqrt(reach * (side.total + reach / 4))
    words = side.words if side.writers > 1 else np.nan
    return (middle - half).clip(0) / words, (middle + half) / words


def _spread(side: Usage) -> _Spread:
    exposure = side.exposure.clip(_TINY)
    rate, size = side.total / exposure, side.square_exposure.clip(_TINY**2) / exposure
    residuals = side.squares - 2 * rate * side.products + rate**2 * side.square_exposure
    degrees = (exposure / size - 1).clip(1e-3, max(side.writers - 1, 1e-3))
    unbiased = residuals.clip(0) * (1 + 1 / degrees)
    return _Spread(unbiased / np.maximum(side.total, _TINY), size, degrees)
