"""From draws of pairs of true tables to each unit's interval of change, and its chances.

Noisy data cannot tell a small change in every unit from a large one in a few. An average over
the two would suit neither, so each plausible distribution gives its own interval and chance, and
the cautious ones are reported.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from reportkit.stats.funnel import sides
from reportkit.stats.ranks import ascending_order
from reportkit.stats.tally import tally_all

Back = Callable[[np.ndarray], np.ndarray]  # from the link scale to the measure's own
Draws = Iterable[tuple[np.ndarray, np.ndarray]]  # (draws, units) earlier levels, and changes

# The shares of plausible distributions that may reach beyond a limit, and fall short of a chance.
BEYOND_LIMIT, SHORT_OF_CHANCE = 0.25, 0.05


@dataclass(frozen=True, eq=False)
class ChangeSummary:
    """Intervals have the rows low, median and high, and a column for each unit."""

    change: np.ndarray  # on the measure's own scale
    places_gained: np.ndarray  # in the true table of these units
    p_improved: np.ndarray
    p_beat_trend: np.ndarray  # that its change was better than the median unit's
    trend: np.ndarray  # (3,) the median unit's change, on the measure's own scale
    average: np.ndarray  # (3,) the mean change, as it would move the median unit
    typical: float  # the median unit's change, on the link scale
    draws: int
    worlds: int = 1  # the distributions among which the draws are shared

    def pooled(self, twins: np.ndarray) -> "ChangeSummary":
        """`twins` gives each unit the position of the first with the same data."""
        names = ("change", "places_gained", "p_improved", "p_beat_trend")
        return replace(self, **{name: getattr(self, name)[..., twins] for name in names})

    def within_own_data(
        self, outright: np.ndarray, against_trend: np.ndarray, level: float
    ) -> "ChangeSummary":
        """Leave a verdict in doubt unless the unit's own z, positive for better, gives it too.

        No model can rule out that a unit stood still while the rest moved. So whatever they did,
        an unchanged unit is called changed no more often than its own test errs.
        """
        p_improved = _short_of_clear(self.p_improved, outright, level)
        low, median, high = self.change
        opened = np.array([np.minimum(low, 0), median, np.maximum(high, 0)])
        change = np.where(clear_side(p_improved, level), self.change, opened)
        p_beat_trend = _short_of_clear(self.p_beat_trend, against_trend, level)
        return replace(self, change=change, p_improved=p_improved, p_beat_trend=p_beat_trend)


def _short_of_clear(chances: np.ndarray, z: np.ndarray, level: float) -> np.ndarray:
    """A clear chance that `z` does not bear out is held just short: at 97%, for a 95% level."""
    tail, side = (1 - level) / 2, clear_side(chances, level)
    unsupported = (side != 0) & (np.where(side > 0, z, -z) <= -ndtri(tail))
    return np.where(unsupported, 0.5 + side * (0.5 - 1.2 * tail), chances)


def clear_side(chances: np.ndarray, level: float) -> np.ndarray:
    """1 where a chance is clearly high at this two-sided level, -1 clearly low, or else 0."""
    return sides(1 - chances - 1e-9, chances - 1e-9, level)


def summarise_draws(
    draws: Draws, back: Back, higher_is_better: bool, level: float
) -> tuple[ChangeSummary, np.ndarray]:
    """Return the summary under one distribution, and each draw's `trend`, `average`, `typical`."""
    sign, parts = 1 if higher_is_better else -1, []

    def add(chunk: tuple[np.ndarray, np.ndarray]) -> None:
        earlier, changes = chunk
        later = earlier + changes
        start, typical = _median(earlier), _median(changes)
        moved = (back(start + by) - back(start) for by in (typical, changes.mean(axis=1)))
        difference = (back(later) - back(earlier)).astype(np.float32)
        gain = sign * (_places_up(later) - _places_up(earlier))
        improved = (sign * changes > 0).sum(axis=0)
        ahead = (1 + sign * np.sign(changes - typical[:, None])).sum(axis=0) / 2
        parts.append((difference, gain, np.transpose([*moved, typical]), improved, ahead))

    tally_all(draws, add)
    differences, gains, overall, *counts = map(np.vstack, zip(*parts, strict=True))
    change, gained = _middle(differences, level).astype(float), _middle(gains, level)
    improved, ahead = np.sum(counts, axis=1) / len(gains)
    summary = ChangeSummary(change, gained, improved, ahead, *_overall(overall, level), len(gains))
    return summary, overall


def summarise_cautiously(
    worlds: Iterable[Draws], back: Back, higher_is_better: bool, level: float
) -> ChangeSummary:
    """Return one summary of draws under each of several equally plausible distributions."""
    summarise = partial(summarise_draws, back=back, higher_is_better=higher_is_better, level=level)
    parts: list[tuple[ChangeSummary, np.ndarray]] = []
    tally_all(worlds, lambda draws: parts.append(summarise(draws)))
    summaries, count = [summary for summary, _ in parts], len(parts)
    beyond, short = int(BEYOND_LIMIT * count), int(SHORT_OF_CHANCE * count)

    def outer(name: str) -> np.ndarray:
        low, median, high = np.sort([getattr(s, name) for s in summaries], axis=0).swapaxes(0, 1)
        return np.array([low[beyond], _median(median.T), high[-1 - beyond]])

    def least_sure(name: str) -> np.ndarray:
        chances = np.sort([getattr(s, name) for s in summaries], axis=0)
        return np.clip(0.5, chances[short], chances[-1 - short])

    draws = np.vstack([overall for _, overall in parts])
    change, gained = outer("change"), outer("places_gained")
    improved, ahead = least_sure("p_improved"), least_sure("p_beat_trend")
    overall = _overall(draws, level)
    return ChangeSummary(change, gained, improved, ahead, *overall, len(draws), count)


def _overall(draws: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray, float]:
    trend, average, typical = _middle(draws, level).T
    return trend, average, float(typical[1])


def _places_up(levels: np.ndarray) -> np.ndarray:
    """Each unit's place in each draw, counting from the lowest level."""
    result = np.empty(levels.shape, np.int32)
    np.put_along_axis(result, ascending_order(levels), np.arange(levels.shape[1]), axis=1)
    return result


def _middle(draws: np.ndarray, level: float) -> np.ndarray:
    """Return the ends of each column's interval, rounded outwards, about its median."""
    ordered, cut = np.sort(draws.T.copy(), axis=1), int(len(draws) * (1 - level) / 2 + 1e-6)
    return np.array([ordered[:, cut], _median(ordered), ordered[:, -1 - cut]])


def _median(rows: np.ndarray) -> np.ndarray:
    """Return each row's, in its own type. A vectorised sort is quicker than `np.median`."""
    middle = [(rows.shape[1] - 1) // 2, rows.shape[1] // 2]
    return np.sort(rows, axis=1)[:, middle].mean(axis=1).astype(rows.dtype)
