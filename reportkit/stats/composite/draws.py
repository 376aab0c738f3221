"""Plausible tables: linear predictors, then each measure's values, z-scores and the index."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from reportkit.stats.composite.fit import CompositeFit
from reportkit.stats.composite.measures import Part
from reportkit.stats.tally import runs
from reportkit.stats.threads import one_thread

CELLS_PER_CHUNK = 250_000  # draws times units
DRAWS_STEP = 32  # small matrix products are quickest on whole vector registers, here of pairs
UNITS_IN_CACHE = 256
LARGEST_EXPONENT = 30  # keeps sums of squares finite in single precision


class Draws(NamedTuple):
    """z-scores and the score are oriented so that higher is better."""

    values: np.ndarray  # (measures, draws, units), each on its own scale
    z: np.ndarray  # (measures, draws, units)
    score: np.ndarray  # (draws, units)


class Chunk:
    """Some draws, in mirrored pairs. They depend on the seed and the chunk's number alone."""

    def __init__(self, fit: CompositeFit, seed: int, number: int, draws: int) -> None:
        self.fit, self.draws = fit, draws
        posterior = fit.posteriors[number % len(fit.posteriors)]
        self.rng = np.random.Generator(np.random.SFC64([seed, number]))
        normals: Callable = partial(self.rng.standard_normal, dtype=np.float32)
        departures = posterior.departures(normals, ceil(draws / 2))
        self.coefficients = self._mirror(posterior.mean.coefficients, departures.coefficients)
        # (parts, draws, units), on the parts' standard scales
        self.predictors = self._mirror(posterior.mean.predictors, departures.predictors)

    def _mirror(self, mean: np.ndarray, departures: np.ndarray) -> np.ndarray:
        members, parts, pairs = departures.shape
        result = np.empty((parts, self.draws, members), np.float32)
        for block in runs(members, 1, UNITS_IN_CACHE):
            result[:, :pairs, block] = departures[block].transpose(1, 2, 0)
        centre = mean.T.astype(np.float32, order="C")[:, None]
        np.subtract(centre, result[:, : self.draws - pairs], out=result[:, pairs:])
        result[:, :pairs] += centre
        return result

    def adjusted_predictors(self) -> np.ndarray:
        """The predictors, had every unit the average covariates."""
        design, terms = self.fit.layout.design, self.fit.layout.covariates
        explained = self.coefficients[..., terms] @ design[:, terms].T.astype(np.float32)
        return np.subtract(self.predictors, explained, out=explained)


def draw_values(
    fit: CompositeFit, seed: int, number: int, draws: int, adjusted: bool = False
) -> list[np.ndarray]:
    """One chunk of the measures' values from any model, as `MeasureDraws.tables` gives them."""
    if fit.source:
        return fit.source.tables(draws, np.random.default_rng([seed, number]), adjusted)
    chunk = Chunk(fit, seed, number, draws)
    wanted = [chunk.predictors, chunk.adjusted_predictors()] if adjusted else [chunk.predictors]
    return [to_values(fit.inputs, predictors) for predictors in wanted]


def chunk_sizes(fit: CompositeFit, draws: int) -> list[int]:
    """Split the draws so that each of the fit's posteriors has the same share."""
    size = DRAWS_STEP * max(1, CELLS_PER_CHUNK // DRAWS_STEP // len(fit.twins))
    if (states := len(fit.posteriors)) == 1:
        return [min(size, draws - start) for start in range(0, draws, size)]
    pairs = ceil(draws / 2)
    chunks = min(pairs, states * ceil(draws / size / states))
    return np.diff(np.minimum(2 * (np.arange(chunks + 1) * pairs // chunks), draws)).tolist()


class ValueScale(NamedTuple):
    """A measure's value is origin + unit * what `to_values` gives. Each is (measures, 1)."""

    origin: np.ndarray
    unit: np.ndarray


def value_scale(parts: Sequence[Part]) -> ValueScale:
    """Single precision holds values of order one, whatever the measure's magnitude."""
    origin, unit = np.zeros((2, parts[-1].measure + 1, 1))
    for part in parts:
        if not part.whole.link_family.is_count:
            origin[part.measure] += part.weight * part.centre
        unit[part.measure] += abs(_multiplier(part))
    return ValueScale(origin, unit)


def _multiplier(part: Part) -> float:
    return part.weight * (np.exp(part.centre) if part.whole.link_family.is_count else part.scale)


def to_values(parts: Sequence[Part], predictors: np.ndarray) -> np.ndarray:
    """(measures, draws, units) on the scale of `value_scale`. This overwrites `predictors`."""
    units = value_scale(parts).unit[:, 0]
    for part, values in zip(parts, predictors, strict=True):
        if part.whole.link_family.is_count:
            np.exp(values.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT, out=values), out=values)
        if part.whole.link_family.is_bounded:
            values /= 1 + values * np.float32(np.exp(part.centre))
        if part.stratum is not None:
            values *= np.float32(_multiplier(part) / units[part.measure])
    if len(parts) == len(units):
        return predictors
    measure = np.array([part.measure for part in parts])
    edges = np.searchsorted(measure, np.arange(len(units) + 1))
    totals = np.empty((len(units), *predictors.shape[1:]), np.float32)
    for total, first, last in zip(totals, edges[:-1], edges[1:], strict=True):
        predictors[first:last].sum(axis=0, out=total)
    return totals


def to_z(fit: CompositeFit, values: np.ndarray) -> np.ndarray:
    """Standardise over the units in each draw, higher being better. This overwrites `values`.

    A unit to which a measure does not apply takes no part in that, and is given zero.
    """
    for measure, applies in zip(values, fit.applies, strict=True):
        if applies.all():
            measure -= measure.mean(axis=-1, keepdims=True)
        else:
            measure -= measure[:, applies].mean(axis=-1, keepdims=True)
            measure *= applies
    degrees = np.maximum(fit.applies.sum(axis=1, keepdims=True) - 1, 1).astype(np.float32)
    sds = np.sqrt(np.vecdot(values, values) / degrees)
    signs = np.array([[measure.sign] for measure in fit.measures], np.float32)
    values *= (signs / np.where(sds > 0, sds, 1))[..., None]
    return values


def to_score(fit: CompositeFit, z: np.ndarray, domain: str | None = None) -> np.ndarray:
    """The weighted mean of the z-scores, of all the measures that apply or of one domain's."""
    weights = np.array([m.weight * (domain in (None, m.domain)) for m in fit.measures])
    shares = (weights / weights.sum()).astype(np.float32)
    score = np.tensordot(shares, z, 1)
    if not fit.applies.all():
        score /= np.maximum(shares @ fit.applies, 1e-30)
    return score


@one_thread()
def sample_composite(fit: CompositeFit, draws: int, seed: int) -> Draws:
    """Return a few whole tables, to look at. `rank_composite` summarises many and keeps none."""
    # One of each mirrored pair, so that the draws are independent.
    values = np.hstack([draw_values(fit, seed, number, 1)[0] for number in range(draws)])
    origin, unit = value_scale(fit.inputs)
    own_scale = origin[..., None] + unit[..., None] * values
    z = to_z(fit, values)
    return Draws(own_scale, z, to_score(fit, z))
