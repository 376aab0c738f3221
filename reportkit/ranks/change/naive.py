"""What two naive tables show, and how much of that chance alone would make."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportkit.likelihoods.panel import Panel
from reportkit.models.mixed import fit_model
from reportkit.ranks.change.standings import Standings
from reportkit.stats import chance
from reportkit.stats.change import Pair, Split, fit_levels
from reportkit.stats.posterior.calibrated import CalibratedPosterior
from reportkit.stats.threads import one_thread
from reportkit.stats.trend import Curve

FEWEST_FOR_CORRELATION = 4


@dataclass(frozen=True, eq=False, repr=False)
class Naive:
    """The paper's comparison. Arrays have one entry for each unit ranked in both periods."""

    panel: Panel
    pair: Pair
    earlier: chance.Figures
    later: chance.Figures
    shown: np.ndarray  # no count of the unit's is hidden in either period
    change: np.ndarray
    error: np.ndarray

    def with_change(self, change: np.ndarray, error: np.ndarray) -> "Naive":
        """With a notebook's own differences and their standard errors."""
        return replace(self, change=change, error=np.maximum(error, 1e-300))

    @property
    def higher_is_better(self) -> bool:
        return self.panel.evidence.higher_is_better

    @cached_property
    def visible(self) -> list[chance.Figures]:
        """The two periods' figures for the units that a naive table could rank."""
        return [
            chance.Figures(value[self.shown], variance[self.shown], own.take(self.shown))
            for value, variance, own in (self.earlier, self.later)
        ]

    @cached_property
    def movement(self) -> chance.Movement | None:
        earlier, later = self.visible
        return chance.movement(earlier, later, self.higher_is_better) if self.rankable else None

    @property
    def rankable(self) -> bool:
        return bool(self.shown.sum() >= 2)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Blank wherever a count is hidden. Ranks are among the units with both figures."""
        evidence, (before, after) = self.panel.evidence, self.panel.paired
        change, error = self.change, self.error
        ranks = np.full((2, len(change)), np.nan)
        for side, figures in enumerate(self.visible if self.rankable else ()):
            ranks[side, self.shown] = chance.naive_places(figures.value, self.higher_is_better)[0]
        significant = chance.significant(change, error, evidence.settings.level)
        return pd.DataFrame(
            {
                "observed_earlier": evidence.compared.to_numpy()[before],
                "observed_later": evidence.compared.to_numpy()[after],
                "observed_change": np.where(self.shown, change, np.nan),
                "observed_change_se": np.where(self.shown, error, np.nan),
                "significant": pd.Series(significant, dtype="boolean").where(self.shown),
                "observed_rank_earlier": pd.array(ranks[0], "Int64"),
                "observed_rank_later": pd.array(ranks[1], "Int64"),
                "observed_places_gained": pd.array(ranks[0] - ranks[1], "Int64"),
            }
        )

    @property
    def significant(self) -> int:
        return int(self.table["significant"].sum())

    @cached_property
    def levels(self) -> tuple[Split, CalibratedPosterior]:
        return fit_levels(self.pair, self._curve())

    def _curve(self) -> Curve | None:
        """What these units' levels go with, such as size, if either period shows anything."""
        if self.panel.settings.method == "calibrated":
            for rows in self.panel.paired[::-1]:
                part = self.panel.evidence.take(np.isin(np.arange(len(self.panel.evidence)), rows))
                if (trends := fit_model(part).trends).used:
                    return trends.curve
        return None


def compare_naively(panel: Panel) -> Naive:
    """Return each unit's observed change between the panel's two periods, with its test."""
    evidence = panel.evidence
    pair = Pair(*(evidence.per_unit.take(rows) for rows in panel.paired))
    compared, sides = evidence.compared.to_numpy(float), []
    for rows, data in zip(panel.paired, (pair.earlier, pair.later), strict=True):
        figures = chance.own_figures(data, evidence.scale.back)
        stand_in = evidence.scale.back(evidence.own.mean[rows])
        value = np.where(np.isnan(compared[rows]), stand_in, compared[rows])
        sides.append(figures._replace(value=value))
    shown = ~np.isnan(compared[panel.paired]).any(axis=0)
    return Naive(panel, pair, sides[0], sides[1], shown, *chance.difference(*sides))


@dataclass(frozen=True, eq=False, repr=False)
class Luck:
    """The naive comparison, repeated on simulated periods in which no true rank changed."""

    naive: Naive
    seen: chance.Movement
    simulated: chance.Movement
    significant: np.ndarray  # the count in each replicate, when no true figure changed at all
    example: np.ndarray  # (2, units): the naive ranks in the first replicate

    @property
    def replicates(self) -> int:
        return len(self.significant)

    @property
    def p_value(self) -> float:
        """The chance of changes as scattered as these, if all units followed one trend."""
        as_scattered = int(np.sum(self.simulated.scatter >= self.seen.scatter))
        return (1 + as_scattered) / (1 + self.replicates)


@one_thread()
def play_of_chance(naive: Naive, standings: Standings) -> Luck | None:
    """Return how far the naive table would move by chance; None if hidden counts leave no table."""
    if naive.movement is None:
        return None
    evidence, pair = naive.panel.evidence, naive.pair.take(naive.shown)
    settings, back = evidence.settings, evidence.scale.back
    if settings.smoothed:
        variance = np.mean([standings.models[period].variance for period in naive.panel.compared])
        replays = chance.replay_smoothed(pair, float(variance), back, settings.seed)
    else:
        split, levels = naive.levels
        draws = levels.draws(chance.replicates_for(len(pair)), settings.seed)
        truths = np.concatenate([chunk[:, naive.shown] for chunk in draws])
        replays = chance.replay(pair, truths, split.trend, back, settings.seed, _hiding(naive))
    first = np.array([replays.earlier.value[0], replays.later.value[0]])
    example = chance.naive_places(first, naive.higher_is_better)[0]
    simulated = chance.movement(replays.earlier, replays.later, naive.higher_is_better)
    found = chance.significant(*chance.difference(replays.earlier, replays.unmoved), settings.level)
    return Luck(naive, naive.movement, simulated, found.sum(axis=1), example)


def _hiding(naive: Naive) -> chance.Hides | None:
    """Which counts of the units shown would be hidden, by our rule or by the file's."""
    evidence, rows = naive.panel.evidence, naive.panel.paired[:, naive.shown]
    units, data, ours = evidence.units, evidence.per_unit, evidence.settings.small_count_rule - 1
    if not evidence.hidden.any():
        return None
    small = units[evidence.hidden & ~units["size_withheld"] & (units["events"] <= 1)]
    least = small["events"].min() if len(small) else 1
    most = max(ours, small["events_max"].median()) if len(small) else ours
    binomial = data.family.is_bounded
    given = units.filter(["trials"] if binomial else ["effective", "exposure", "expected"])
    cases_each = given.to_numpy()[:, 0] / data.size  # above 1 where counts are effective ones

    def hides(period: int, unit: np.ndarray, y: np.ndarray) -> np.ndarray:
        row = rows[period, unit]
        events, others = np.rint(cases_each[row] * [y, data.size[row] - y])
        return (least <= events) & (events <= most) | binomial & (others >= 1) & (others <= ours)

    return hides


def correlation_between(panel: Panel, earlier: str, later: str) -> float:
    """Spearman's correlation of two periods' naive tables, over the units that are in both."""
    rows = panel.rows[[earlier, later]].to_numpy()
    figures = panel.evidence.compared.to_numpy(float)[rows[(rows >= 0).all(axis=1)]]
    figures = figures[~np.isnan(figures).any(axis=1)]
    if len(figures) < FEWEST_FOR_CORRELATION:
        return np.nan
    return float(chance.rank_correlation(*chance.naive_places(figures.T, True)[1]))
