"""The small-count rule, and where it bears on reading: sizes, shares and covariates.

The analysis turns small counts into ranges. Nothing that is decided here may depend on them.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportkit.data.measures.roles import DENOMINATORS
from reportkit.data.table import MeasureTable, UnitTable
from reportkit.errors import InputError
from reportkit.parameters import Measure, Parameters
from reportkit.text.words import quoted

PEOPLE_WORDS = re.compile(r"\b(pop|population|people|residents|inhabitants)\b", re.IGNORECASE)


class Rounding(NamedTuple):
    """Counts from 1 to under `below` are withheld, and the rest go to the nearest `multiple`."""

    below: int
    multiple: int

    @property
    def applies(self) -> bool:
        return self.below > 1 or self.multiple > 1

    @property
    def largest(self) -> int:
        """Return the largest count withheld: the last of those that round as a small one does.

        Were 6 and 7 both shown as 5, a part and its total at 5 would leave exactly 1 between them.
        """
        return int(self.nearest(self.below - 1)) + (self.multiple - 1) // 2 if self.below > 1 else 0

    @property
    def reach(self) -> int:
        """Return how far a count can be from its rounded value."""
        return self.multiple // 2

    @property
    def variance(self) -> float:
        """Return that of a rounding error."""
        return (self.multiple**2 - 1) / 12

    def nearest(self, counts: Any) -> Any:
        """Return counts at the nearest multiple. With a multiple of 1 they stay as they are."""
        if self.multiple == 1:
            return counts
        return np.floor(counts / self.multiple + 0.5) * self.multiple


def share_complete(lacking: np.ndarray, known: np.ndarray, below: int) -> np.ndarray:
    """Return the share that is known. A small count of gaps stands at the middle of its range."""
    lacking = np.where((lacking > 0) & (lacking < below), below / 2, lacking)
    return np.round(1 - lacking / np.maximum(known + lacking, 1e-9), 3)


def rule_for(settings: Parameters, is_rounded: bool) -> Rounding:
    return Rounding(settings.small_count_rule, settings.round_counts if is_rounded else 1)


def rule_of_index(settings: Parameters) -> Rounding:
    """Return the rule that its counts will follow. Any of several measures may hold another."""
    return rule_for(settings, settings.small_count_rule > 1 and len(settings.measures) > 1)


def is_small(events: pd.Series, trials: pd.Series | float, below: int) -> pd.Series:
    """Whether a count or its complement is under the rule. One from a rate need not be whole."""
    others = trials - events
    return events.between(0.5, below - 0.5, "left") | others.between(0.5, below - 0.5, "left")


def beside_a_range(least: Any, most: Any, has_range: Any, below: int) -> tuple[Any, Any]:
    """Return the ends of a sum's parts. Where one is a range, the sum's ends would give the others
    away, so any small one becomes a range too."""
    small = has_range & (least == most) & (least > 0) & (least < below)
    return np.where(small, 1, least), np.where(small, below - 1, most)


def rests_on_withheld(figures: pd.DataFrame, rule: Rounding) -> pd.Series:
    """Return which rows' only denominator was worked back from a count that is withheld."""
    if "blur" not in figures or "effective" in figures:
        return pd.Series(False, figures.index)
    return is_small(figures["events"], figures.get("trials", np.inf), rule.largest + 1)


def too_few_cases(
    figures: pd.DataFrame, spec: Measure, columns: dict[str, str], settings: Parameters
) -> pd.Series:
    """The rows whose very number of people is withheld, so that nothing is left of them."""
    if "blur" in figures:
        return rests_on_withheld(figures, rule_of_index(settings))
    counts_people = "exposure" in figures and (
        spec.exposure == settings.population
        or (rule_of_index(settings).multiple > 1 and (figures["exposure"] % 1 == 0).all())
        or PEOPLE_WORDS.search(columns["exposure"].replace("_", " "))
    )
    size = figures.get("exposure" if counts_people else "trials")
    if size is None or settings.small_count_rule <= 1:
        return pd.Series(False, figures.index)
    return size < rule_of_index(settings).largest + 1


def withheld_in(heading: str, measures: Sequence[MeasureTable], below: int) -> np.ndarray:
    """The units whose cell under this heading is a withheld count, or would give one away."""
    units = np.zeros(len(measures[0].blanked), bool)
    for measure in measures:
        headings = {r: re.sub(r" \(from [^+]*\)", "", h) for r, h in measure.columns.items()}
        roles = [role for role, text in headings.items() if heading in (text, *text.split(" + "))]
        if below <= 1 or not roles:
            continue
        if "events" in roles and heading != headings["events"]:
            raise InputError(
                f"The covariate {quoted(heading)} is a part of the events of {quoted(measure.name)}"
                ", so its small counts could not be withheld. Leave it out."
            )
        units |= measure.blanked
        # A denominator gives no count away, but one of its parts may be the count's complement.
        if not all(role in DENOMINATORS and headings[role] == heading for role in roles):
            units |= _with_small_counts(measure, below)
    return units


def with_hidden_counts(table: UnitTable) -> set[str]:
    """The ids of the units with a count that the rule or the file hides, in any measure."""
    rule = rule_for(table.settings, table.overlapping)
    below, hidden = rule.largest + 1, np.zeros(len(table), bool)
    for measure in table.measures:
        rows = measure.rows.reindex(columns=["unit", "events", "events_max", "trials"])
        hidden |= measure.blanked | _with_small_counts(measure, below)
        is_hidden = (rows["events_max"] > rows["events"]) | (rows["trials"] < below)
        hidden[rows["unit"][is_hidden]] = True
    unranked = table.unranked.get("unit", ()) if below > 1 else ()
    return {*table.units["unit"][hidden], *unranked}


def _with_small_counts(measure: MeasureTable, below: int) -> np.ndarray:
    rows, units = measure.rows, np.zeros(len(measure.blanked), bool)
    events = rows["estimate"] / measure.whole * rows["trials"] if measure.whole else None
    if (events := rows.get("events", events)) is not None:
        units[rows["unit"][is_small(events, rows.get("trials", np.inf), below)]] = True
    return units
