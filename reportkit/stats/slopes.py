"""Each unit's linear trend, by a score test that allows for autocorrelated overdispersion.

    link(mean[i, t]) = level[i] + slope[i] * x[t] + scatter[i, t],  with AR(1) scatter

Arrays are (units, periods). With binomial counts and no scatter it is the Cochran-Armitage test. It
uses each count's own likelihood, so zeros and ranges need no special care, and an interval holds
the slopes that it does not reject.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax, stdtr, stdtrit

from reportkit.stats.families import Array, Observations
from reportkit.stats.own import count_range, levels_of

PERSISTENCES = np.arange(0, 0.95, 0.1)
POOLED_DF = 4  # the weight of all the units' scatter against a unit's own
LEAST_INFORMATION = 5  # about so many events, for a unit to tell of scatter
STEEPEST = 12  # link scales from a unit's first period to its last; it binds where any slope fits
TINY = 1e-300


class Scatter(NamedTuple):
    """The AR(1) process by which true levels stray from their units' lines."""

    variance: float = 0
    persistence: float = 0  # the correlation between one period's straying and the next's
    shared: float = 0  # the part of the variance that moves all units together
    df: float = np.inf  # of a slope's variance
    apparent: float = 0  # the variance that the residuals would imply, if no stray lasted


class ScoreTest(NamedTuple):
    """Rao's score test of one slope for each unit, with its level profiled out."""

    level: np.ndarray  # (units,): at time 0, were that the slope
    score: np.ndarray  # (units, periods), as is the next
    information: np.ndarray
    slope_score: np.ndarray  # (units,): U, the efficient score
    slope_information: np.ndarray  # -dU / d slope
    sampling_variance: np.ndarray  # of U
    variance: np.ndarray  # of U, with the scatter


@dataclass(frozen=True, eq=False)
class Series:
    rows: Observations  # one for each true cell of `present`, unit by unit
    present: np.ndarray
    time: np.ndarray  # (periods,)

    @cached_property
    def unit(self) -> np.ndarray:
        return np.nonzero(self.present)[0]

    @cached_property
    def flat_level(self) -> np.ndarray:
        return levels_of(self.rows, self.unit)[0]

    @cached_property
    def x(self) -> np.ndarray:
        """Time from the middle of each unit's own periods."""
        return self.time - (self.present @ self.time / self.present.sum(axis=1))[:, None]

    @cached_property
    def ends(self) -> np.ndarray:
        """(2, units): `x` in its first and last periods."""
        own = np.where(self.present, self.x, np.nan)
        return np.array([np.nanmin(own, axis=1), np.nanmax(own, axis=1)])

    def correlation(self, persistence: float) -> np.ndarray:
        return persistence**self._steps_apart

    @cached_property
    def _steps_apart(self) -> np.ndarray:
        return np.abs(self.time - self.time[:, None]) / np.median(np.diff(self.time))

    def score_test(self, slope: Array, scatter: Scatter, start: Array | None = None) -> ScoreTest:
        level, scale = self.flat_level if start is None else start, self.rows.link_scale
        score, information = np.zeros((2, *self.present.shape))
        for _ in range(60):
            eta = level[:, None] + slope[:, None] * self.x
            found = self.rows.derivatives(eta[self.present])
            score[self.present], information[self.present] = found.score, found.information
            weight = 1 / (1 + scatter.variance * information)
            total = np.sum(weight * information, axis=1) + TINY
            step = np.sum(weight * score, axis=1) / total
            if np.max(np.abs(step) * np.sqrt(total)) < 1e-6:
                break
            level = level + np.clip(step, -scale, scale)
        middle = np.sum(weight * information * self.x, axis=1) / total
        contrast = weight * (self.x - middle[:, None])
        sensitivity = contrast * information
        sampling_variance = np.sum(contrast * sensitivity, axis=1) + TINY
        serial = np.sum(sensitivity @ self.correlation(scatter.persistence) * sensitivity, axis=1)
        of_slope = np.sum(contrast * score, axis=1), np.sum(sensitivity * self.x, axis=1)
        variance = sampling_variance + scatter.variance * serial
        return ScoreTest(level, score, information, *of_slope, sampling_variance, variance)

    def slope_at(
        self, z: np.ndarray | float, scatter: Scatter, halvings: int = 30
    ) -> tuple[np.ndarray, ScoreTest]:
        """The slope that the data exceed by `z` standard errors."""
        step = STEEPEST * self.rows.link_scale / np.ptp(self.ends, axis=0)
        slope = np.zeros(len(step))
        found = self.score_test(slope, scatter)
        for _ in range(halvings):
            step, excess = step / 2, found.slope_score / np.sqrt(found.variance) - z
            slope = slope + step * np.sign(np.round(excess, 7))
            found = self.score_test(slope, scatter, found.level)
        return slope, found


def with_half_events(series: Series) -> Series:
    """A unit with no event in any period, or nothing else, gets half of one, spread evenly."""
    rows, unit = series.rows, series.unit
    if not rows.family.is_count:
        return series
    least, most = count_range(rows)
    half = 0.5 * rows.size / np.bincount(unit, rows.size)[unit]
    added = half * (np.bincount(unit, most) == 0)[unit]
    if rows.family.is_bounded:
        added -= half * (np.bincount(unit, rows.size - least) == 0)[unit]
    return replace(series, rows=replace(rows, y=least + added, y_max=most + added))


def _residuals(fit: ScoreTest, variance: float) -> tuple[np.ndarray, np.ndarray]:
    """Standardised residuals, and the root of each one's weight."""
    spread = np.sqrt(fit.information * (1 + variance * fit.information)) + TINY
    return np.where(fit.information > 0, fit.score / spread, 0), fit.information / spread


def _scatter_about(series: Series, fit: ScoreTest, guess: float) -> Scatter:
    """By moments: squared residuals give the variance, and successive products persistence."""
    informative = fit.information.sum(axis=1) >= LEAST_INFORMATION * (series.rows.family.is_count)
    if not informative.any():
        return Scatter()
    residual, root = (values[informative] for values in _residuals(fit, guess))
    sampling_variance = np.where(root > 0, 1 - guess * root**2, 0)  # as a share of a residual's
    line = np.linalg.qr(np.stack([root, root * series.x[informative]], axis=-1))[0]
    periods = len(series.time)
    next_to = (np.eye(periods, k=1) + np.eye(periods, k=-1)) / 2

    def expected(form: np.ndarray, scale: np.ndarray, correlation: np.ndarray) -> float:
        """Of a quadratic form in what is left of such errors, once each unit's line is fitted."""
        varied, formed = scale[..., None] * (correlation @ (scale[..., None] * line)), form @ line
        on_line = (line.mT @ varied) * (line.mT @ formed)
        whole = np.sum(scale @ (form * correlation) * scale)
        return whole - 2 * np.sum(varied * formed) + on_line.sum()

    forms, apart = (np.eye(periods), next_to), np.eye(periods)
    from_sampling = np.array([expected(form, np.sqrt(sampling_variance), apart) for form in forms])
    squares, products = [np.sum(residual @ form * residual) for form in forms] - from_sampling

    def seen(persistence: float) -> list[float]:
        """What scatter with a variance of 1 adds to the squares and to the products."""
        return [expected(form, root, series.correlation(persistence)) + TINY for form in forms]

    in_squares, in_products = np.transpose([seen(persistence) for persistence in PERSISTENCES])
    excess, df = max(squares, 0), np.sum(series.present[informative].sum(axis=1) - 2)
    # Persistence is hard to measure, and three periods fit any. Too low a guess turns strays into
    # trends, so it is taken at the upper quartile of its posterior, from a flat prior.
    posterior = softmax(-((products - excess * in_products / in_squares) ** 2) / df / 2)
    persistence = round(np.interp(0.75, np.cumsum(posterior) - posterior / 2, PERSISTENCES), 2)
    # The longer strays last, the more of them each line absorbs, and the less its residuals show.
    apparent, hidden = excess / in_squares[0], in_squares[0] / seen(persistence)[0]
    weight = np.sum(root**2, axis=0) + TINY
    together = np.sum(root * residual, axis=0) ** 2 / weight  # each period's mean, as a z squared
    shared = min(max(together.sum() / (periods - 2) - 1, 0) / weight.mean(), apparent)
    time = series.time - series.time.mean()
    gain = hidden * (time @ series.correlation(persistence) @ time) / (time @ time)
    df = _slope_df(1 + squares / (from_sampling[0] + TINY), df, gain)
    return Scatter(hidden * apparent, persistence, hidden * shared, df, apparent)


def _slope_df(dispersion: float, df: float, gain: float) -> float:
    """The degrees of freedom of a slope's variance, 1 + gain × (dispersion - 1) times chance's.

    The residuals' `dispersion` has `df`, and its error is magnified by the gain. The log of a
    variance has an error of √(2 / df), which is matched here at two errors high.
    """
    high = dispersion * np.exp(2 * np.sqrt(2 / df))
    fitted, upper = np.log1p(gain * np.maximum([dispersion - 1, high - 1], 0))
    return 8 / max((upper - fitted) ** 2, 8 / df)


@dataclass(frozen=True, eq=False)
class UnitLines:
    series: Series
    scatter: Scatter
    slope: np.ndarray
    fit: ScoreTest  # at that slope

    @cached_property
    def squares(self) -> np.ndarray:
        """The sum of each unit's squared standardised residuals."""
        return np.sum(_residuals(self.fit, self.scatter.apparent)[0] ** 2, axis=1)

    @cached_property
    def widening(self) -> np.ndarray:
        """Of each variance, for a unit that scatters more than the rest."""
        own = self.series.present.sum(axis=1) - 2
        return np.maximum((POOLED_DF + self.squares) / (POOLED_DF + own), 1)

    @cached_property
    def df(self) -> np.ndarray:
        """After Satterthwaite: the size and shared part of scatter are estimates."""
        scatter, own = self.scatter, self.series.present.sum(axis=1) - 2
        serial = (1 - self.fit.sampling_variance / self.fit.variance) / self.widening
        shared = serial * scatter.shared / (scatter.variance + TINY)
        inverse_df = 1 / scatter.df + (shared**2 + (1 - 1 / self.widening) ** 2) / own
        return 1 / np.maximum(inverse_df, 1e-6)

    @cached_property
    def flat(self) -> ScoreTest:
        return self.series.score_test(0 * self.slope, self.scatter)

    def z(self, flat: ScoreTest) -> np.ndarray:
        return flat.slope_score / np.sqrt(flat.variance * self.widening)

    def tails(self, flat: ScoreTest) -> np.ndarray:
        """(2, units): the p-values for a rise and for a fall."""
        return stdtr(self.df, np.outer([-1, 1], self.z(flat)))

    def range_ends(self) -> list[ScoreTest]:
        """No trend, against the counts in their ranges that rise least and that rise most."""
        series, (least, most) = self.series, count_range(self.series.rows)
        weight = self.flat.information / (1 + self.scatter.variance * self.flat.information)
        middle = np.sum(weight * series.x, axis=1) / (weight.sum(axis=1) + TINY)
        late = (series.x > middle[:, None])[series.present]
        counts = np.where(late, least, most), np.where(late, most, least)
        filled = (replace(series, rows=replace(series.rows, y=y, y_max=None)) for y in counts)
        return [with_half_events(each).score_test(0 * self.slope, self.scatter) for each in filled]

    def lines(self, level: float) -> np.ndarray:
        """(3, 2, units): the first and last levels under the least, best and greatest slopes."""
        reach = stdtrit(self.df, (1 + level) / 2) * np.sqrt(self.widening)
        low, high = (self.series.slope_at(z, self.scatter) for z in (reach, -reach))
        fits = low, (self.slope, self.fit), high
        return np.array([fit.level + slope * self.series.ends for slope, fit in fits])

    def level_reach(self, level: float) -> np.ndarray:
        """Half the width of an interval for the height of each line."""
        weights = _residuals(self.fit, self.scatter.variance)[1] ** 2
        reach = stdtrit(self.df, (1 + level) / 2) / np.sqrt(weights.sum(axis=1) + TINY)
        return np.minimum(reach, 2 * self.series.rows.link_scale)

    def common(self, level: float) -> np.ndarray:
        """The one slope that best fits all, between its limits. Each keeps its own level, so
        units that join or leave do not bend it."""
        series, scatter, slope, fit = self.series, self.scatter, 0.0, self.flat
        most = series.rows.link_scale / np.ptp(series.time)
        for _ in range(30):
            step = (fit.slope_score.sum() / (fit.slope_information.sum() + TINY)).clip(-most, most)
            slope += step
            fit = series.score_test(np.full(len(self.slope), slope), scatter, fit.level)
            if abs(step) < 1e-8 * most:
                break
        units, time = len(self.slope), series.time - series.time.mean()
        robust = fit.slope_score @ fit.slope_score * units / max(units - 1, 1)
        apart = max(robust, fit.variance.sum()) / (fit.slope_information.sum() + TINY) ** 2
        shared = scatter.shared * (time @ series.correlation(scatter.persistence) @ time)
        shared /= (time @ time) ** 2
        df = (apart + shared) ** 2 / (apart**2 / max(units - 1, 1) + shared**2 / (len(time) - 2))
        return slope + stdtrit(df, (1 + level) / 2) * np.sqrt(apart + shared) * np.array([-1, 0, 1])


def fit_slopes(series: Series) -> UnitLines:
    """Every unit needs three periods or more."""
    series, scatter = with_half_events(series), Scatter()
    for _ in range(4):  # the lines depend on the scatter about them, though only a little
        _, fit = series.slope_at(0, Scatter(scatter.apparent), halvings=20)
        before, scatter = scatter, _scatter_about(series, fit, scatter.apparent)
        if abs(scatter.apparent - before.apparent) <= 0.02 * scatter.apparent:
            break
    return UnitLines(series, scatter, *series.slope_at(0, scatter))
