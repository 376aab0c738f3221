"""One measure in several periods: each weighed alone, and all on one scale."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportkit.data.roster.notes import notes_by_unit
from reportkit.data.table import UnitTable
from reportkit.data.values.periods import match_periods, periods_overlap
from reportkit.errors import InputError, Unrankable
from reportkit.likelihoods.counts import is_rebased
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.weigh import weigh, weigh_evidence, why_unrankable
from reportkit.parameters import Parameters
from reportkit.text import say
from reportkit.text.words import listed, quoted

FEWEST_COMPARED = 2


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """`evidence` has a row for each unit and period, with small counts already ranges."""

    evidence: Likelihood
    _alone: dict[str, Likelihood] = field(default_factory=dict)

    @property
    def settings(self) -> Parameters:
        return self.evidence.settings

    def of(self, period: str) -> Likelihood:
        """Return that period weighed alone, so that no other period moves its figures."""
        if period not in self._alone:
            self._alone[period] = _weighed_alone(self.evidence, period)
        return self._alone[period]

    @cached_property
    def unranked(self) -> dict[str, str]:
        """Return the periods that cannot be ranked, each with the reason."""
        by_period = self.evidence.units.groupby("period", sort=False)
        reasons = {str(name): why_unrankable(rows, self.evidence.data) for name, rows in by_period}
        return {period: reason for period, reason in reasons.items() if reason}

    @cached_property
    def periods(self) -> tuple[str, ...]:
        """Return those that can, earliest first."""
        return tuple(each for each in self.evidence.data.periods if each not in self.unranked)

    @cached_property
    def compared(self) -> tuple[str, str]:
        """Return the two that `compare` names, or else the last two that do not overlap."""
        return _choose_periods(self.evidence.data, self.unranked)

    @cached_property
    def rebased(self) -> bool:
        """Return whether the file's expected figures were refitted to each period's total."""
        return is_rebased(self.evidence.source)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """A unit by period table of positions in the evidence, with -1 where there is none."""
        units = self.evidence.units
        codes, ids = pd.factorize(units["unit"])
        periods = pd.Index(self.evidence.data.periods)
        positions = np.full((len(ids), len(periods)), -1)
        positions[codes, periods.get_indexer(pd.Index(units["period"]))] = np.arange(len(units))
        table = pd.DataFrame(positions, ids, periods)[list(self.periods)]
        return table[(table >= 0).any(axis=1)]

    @cached_property
    def paired(self) -> np.ndarray:
        """(2, units): the earlier and later rows of the units ranked in both, in order of id."""
        both = self.rows[list(self.compared)].to_numpy()
        both = both[(both >= 0).all(axis=1)]
        return both[np.argsort(both[:, 1])].T

    @cached_property
    def names(self) -> pd.Series:
        """Each unit's latest name, by id."""
        return self.evidence.units.groupby("unit")["name"].last()

    @cached_property
    def focus(self) -> list[str]:
        return self.evidence.units["unit"].iloc[self.evidence.focus].unique().tolist()

    @property
    def excluded(self) -> pd.DataFrame:
        table = self.evidence.data
        lost = table.units[["unit", "name", "period"]][table.units["period"].isin(self.unranked)]
        reasons = {p: say("read.period_unranked", why=why) for p, why in self.unranked.items()}
        lost["reason"] = lost["period"].map(reasons).astype(str)
        return pd.concat([table.excluded, lost], ignore_index=True) if len(lost) else table.excluded

    def before(self, period: str) -> str | None:
        return _latest_clear_of(period, self.periods)


def line_up(table: UnitTable) -> Panel:
    """Return the table's periods as a panel on one scale, with small counts withheld."""
    panel = Panel(weigh_evidence(table))
    if (shared := panel.paired.shape[1]) < FEWEST_COMPARED:
        raise InputError(
            f"{'Only one' if shared else 'No'} unit of {table.file_name} is ranked in both "
            f"{listed(map(quoted, panel.compared))}, so ranks cannot be compared. If ids changed "
            "between them, set unit to a column that did not, or join them up with rename."
        )
    return panel


def _weighed_alone(evidence: Likelihood, period: str) -> Likelihood:
    """One that has too little in it for that takes the scale and coefficients of them all."""
    table = evidence.source.of_period(period)
    if len(table) == len(evidence):
        return evidence
    if not why_unrankable(table.measures[0].rows, table):
        with suppress(InputError):
            return weigh(table)
    part = evidence.take((evidence.units["period"] == period).to_numpy())
    return replace(part, data=evidence.data.of_period(period))


def _choose_periods(table: UnitTable, unranked: dict[str, str]) -> tuple[str, str]:
    asked = table.settings.compare
    named = sorted(set(match_periods(asked, table.periods)), key=table.periods.index)
    if asked and len(named) != 2:
        example = ",".join(table.periods[-2:])
        raise InputError(f"compare takes two different periods, such as {quoted(example)}.")
    usable = tuple(period for period in named or table.periods if period not in unranked)
    if len(usable) < 2:
        period = next(period for period in named or table.periods if period in unranked)
        raise InputError(
            f"A change needs two periods, and in {table.file_name} {quoted(period)} cannot be "
            f"ranked: {unranked[period]}."
        )
    if earlier := _latest_clear_of(usable[-1], usable):
        return earlier, usable[-1]
    raise InputError(
        f"The periods {quoted(usable[0])} and {quoted(usable[-1])} overlap. They share cases, so "
        "they would look more alike than they are, and no honest interval can be put on the "
        "change. Compare periods that do not overlap. If a label such as 2019-2020 means one "
        "school or financial year, write it as 2019/20."
    )


def _latest_clear_of(period: str, periods: tuple[str, ...]) -> str | None:
    earlier = reversed(periods[: periods.index(period)])
    return next((other for other in earlier if not periods_overlap(other, period)), None)


def latest_period(evidence: Likelihood) -> Likelihood:
    """Return the evidence of the latest period, with the earlier ones as its `past`.

    Evidence with no periods is returned as it is.
    """
    table = evidence.data
    if not table.periods:
        return evidence
    panel = Panel(evidence)
    latest = panel.of(table.periods[-1])
    if problem := panel.unranked.get(table.periods[-1]):
        raise Unrankable(
            f"The latest period of {table.file_name}, {quoted(table.periods[-1])}, cannot be "
            f"ranked: {problem}. To rank an earlier one, leave it out with where.",
            say("read.latest_unranked", period=table.periods[-1], why=problem),
        )
    units, excluded = latest.data.units, _excluded(evidence)
    if "note" in units:
        notes = notes_by_unit(pd.concat([table.units, table.excluded]), table.periods[-1])
        units, excluded = (
            rows.assign(note=rows["unit"].map(notes).fillna("")) for rows in (units, excluded)
        )
    data = replace(latest.data, units=units, excluded=excluded)
    return replace(latest, data=data, panel=panel, private=evidence.private)


def _excluded(evidence: Likelihood) -> pd.DataFrame:
    """The rows left out, and the units that simply have none in the latest period."""
    table, latest = evidence.data, evidence.data.periods[-1]
    last = table.units.drop_duplicates("unit", keep="last")[["unit", "name", "period"]]
    explained = table.excluded.loc[table.excluded["period"] == latest, "unit"]
    gone = last[(last["period"] != latest) & ~last["unit"].isin(explained)]
    gone = gone.assign(reason=say("read.not_in_latest", latest=latest))
    return pd.concat([table.excluded, gone], ignore_index=True) if len(gone) else table.excluded
