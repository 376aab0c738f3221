"""The words and number formats that a report on a composite uses throughout."""

from dataclasses import dataclass

import numpy as np

from reportkit.analysis.composite.indicators import Indicator
from reportkit.analysis.composite.ranking import CompositeRanking
from reportkit.analysis.ranking import HIGH_CERTAINTY
from reportkit.data.composite.table import CompositeTable
from reportkit.present.display import Display
from reportkit.present.league import FEWEST_FOR_QUARTER_CLAIMS
from reportkit.present.words import Noun, capital, decimals_for, level_text, percent

CERTAIN = f"a chance of at least {percent(HIGH_CERTAINTY)}"
OUTSIDE_ITS_INTERVAL = (
    "A rank is the order of the average ranks, which crowd towards the middle of the table, so it "
    "can lie outside a narrow interval. The interval is the better guide."
)


@dataclass(frozen=True)
class Terms:
    noun: Noun
    group: Noun
    level: str
    names: list[str]  # with the group added, where the units span several
    grouped: bool  # there are two groups or more
    quarters: bool  # there are enough units to speak of quarters

    @property
    def heading(self) -> str:
        return capital(self.noun.one)


def terms_of(source: CompositeRanking | CompositeTable) -> Terms:
    table = source.model.table if isinstance(source, CompositeRanking) else source
    units = table.units
    grouped = "group" in units and units["group"].nunique() > 1
    names = units["name"].tolist()
    if grouped:
        names = [
            name if group in name or ", " in name else f"{name} ({group})"
            for name, group in zip(names, units["group"].tolist(), strict=True)
        ]
    return Terms(
        noun=Noun.of(table.settings.noun),
        group=Noun.of(table.group_label),
        level=level_text(table.settings.level),
        names=names,
        grouped=grouped,
        quarters=len(units) >= FEWEST_FOR_QUARTER_CLAIMS,
    )


def display_of(indicator: Indicator) -> Display:
    """For values that are already on the scale shown."""
    known = indicator.observed[np.isfinite(indicator.observed)]
    decimals = decimals_for([np.std(known) or np.mean(known)] if len(known) else [])
    return Display(indicator.label, 1, min(decimals, 8), indicator.suffix)


def group_in_view(ranking: CompositeRanking) -> str | None:
    """The group that gets a closer look: the first in focus, or that of the first unit in focus."""
    if not terms_of(ranking).grouped:
        return None
    focus = ranking.focus
    return next(iter([*focus.groups, *ranking.units["group"].iloc[focus.units]]), None)


def highlighted(ranking: CompositeRanking) -> np.ndarray:
    """Positions of the units in focus, and of the members of the groups in focus."""
    chosen = np.isin(np.arange(len(ranking)), ranking.focus.units)
    if ranking.focus.groups:
        chosen |= ranking.units["group"].isin(ranking.focus.groups).to_numpy()
    return np.flatnonzero(chosen)


def on_its_side(probability: float) -> float:
    """A chance just short of high certainty must not be rounded up to it."""
    return min(probability, HIGH_CERTAINTY - 0.01) if probability < HIGH_CERTAINTY else probability


def places_text(count: float) -> str:
    """A number of places, which may be an average."""
    text = f"{count:,.0f}" if count >= 10 or count % 1 == 0 else f"{count:.1f}"
    return f"{text} place{'' if count == 1 else 's'}"
