"""What the notebook's second computation is handed, how it came out, and what it leaves out.

The computation itself is in the templates' cells, where a reviewer can read it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportkit.blocks import Prose, Table
from reportkit.models.mixed import Model
from reportkit.models.one_measure import Calibrated
from reportkit.present.about import Report, indicators_of, ranking_of
from reportkit.present.audit.steps import (
    example_unit,
    gap_text,
    listing,
    moved_unit,
    variables,
    widest_gap,
)
from reportkit.present.policy import statuses_of
from reportkit.present.terms import terms_of
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.flags import Flags
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.policy import Outliers
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.scorecard import Scorecard
from reportkit.stats.families import NORMAL, Observations
from reportkit.stats.own import count_range, offset_of, unit_of_rows
from reportkit.stats.posterior.grid import merge_rows
from reportkit.stats.posterior.population import FittedPrior
from reportkit.stats.threads import one_thread

RISK_BAND = 0.1  # in log odds: a unit's people who are this close in risk are added together


class Data(NamedTuple):
    """A count runs from `y` to `most`, out of `n`. An estimate `y` has the variance `n`."""

    family: str
    y: np.ndarray
    most: np.ndarray
    n: np.ndarray
    offset: np.ndarray

    @classmethod
    def of(cls, data: Observations) -> "Data":
        return cls(data.family, *count_range(data), data.size, offset_of(data))


@dataclass(eq=False, repr=False)
class Case:
    """One league table under review. Cells may keep what they work out as further attributes."""

    name: str  # of its indicator or period
    model: Model
    table: pd.DataFrame  # its rows of `ranks.csv`
    prior: FittedPrior | None  # under the calibrated model
    ranking: Ranking | None = None  # an earlier period keeps none
    outliers: Outliers | None = None
    unit: int | None = None  # the position of the one that is worked through, if it is here

    def __post_init__(self) -> None:
        self.evidence, self.settings = self.model.evidence, self.model.settings
        self.data, self.tested = Data.of(self.evidence.per_unit), Data.of(self.evidence.tested)
        self.checked: list[tuple[str, float, float]] = []
        self.shown: dict[str, Any] = {}

    @classmethod
    def of(cls, name: str, ranking: Ranking, outliers: Outliers | None = None) -> "Case":
        prior = ranking.posterior.prior if isinstance(ranking.posterior, Calibrated) else None
        return cls(name, ranking.model, ranking.table, prior, ranking, outliers)

    @property
    def given(self) -> str:
        """Return what the file gives that `data` follows from by a formula, if anything."""
        measure, settings = self.evidence.measure, self.settings
        if settings.age or settings.score or measure.spec.thin or self.evidence.adjustment:
            return ""
        return "counts" if measure.shape != "estimate" else "" if measure.is_coarse else "estimates"

    @property
    def rows(self) -> tuple[np.ndarray, Data]:
        """Return each row's unit, and its data. Only case mix gives a unit several rows."""
        observations, unit, _ = self.evidence.rows
        merged, unit = merge_rows(observations, unit_of_rows(observations, unit), RISK_BAND)
        return unit, Data.of(merged)

    @property
    def alone(self) -> Data | None:
        """Return the data for each unit's own interval of places, if the method has one."""
        if self.prior or not self.ranking or self.ranking.posterior.borrowing:
            return self.data
        if own := self.ranking.posterior.own_data():  # with a publisher's smoothing undone
            return Data.of(Observations(NORMAL, own.at(0, 0), (own.at(1, 0) - own.at(0, 0)) ** 2))
        return None

    def check(self, what: str, ours: ArrayLike, theirs: ArrayLike, within: ArrayLike) -> None:
        """Record that `ours` and `theirs` agree `within` so much, or stop the run."""
        label = f"{self.name}, {what}" if self.name else what
        self.checked.append((what, *widest_gap(label, ours, theirs, within)))

    def between(self, what: str, ours: Any, theirs: Any, least: Any, most: Any) -> None:
        """The same, where `theirs` must lie from `least` to `most`."""
        self.check(what, ours, theirs, np.where(theirs < ours, ours - least, most - ours))

    def show(self, **values: Any) -> None:
        """Record variables to print. Of an array over the units, the worked unit's value is."""
        for name, value in values.items():
            if isinstance(value, tuple) or not np.ndim(value):
                self.shown[name] = value
            elif self.unit is not None:
                own = np.asarray(value).T[self.unit]
                self.shown[name] = tuple(own) if np.ndim(own) else own


class Review:
    """The league tables of a report: its one, each indicator's or each period's.

    `main` is the one that is shown in most detail. `flags` are those of a report on one measure.
    """

    def __init__(self, report: Report, flags: Flags | None = None) -> None:
        self.cases = _cases(report, flags)
        if isinstance(report, RankChange):
            unit = report.changes["unit"].iloc[moved_unit(report.naive)]
            worked = [case for case in self.cases[::-1] if case.name in report.panel.compared]
        else:
            worked = sorted(self.cases, key=lambda case: not case.model.data.focus.units)
            assert worked[0].ranking
            unit = worked[0].table["unit"].iloc[example_unit(worked[0].ranking)]
        for case in worked:
            case.unit = next(iter(np.flatnonzero(case.table["unit"] == unit).tolist()), None)
        self.main = max(worked, key=lambda case: (case.unit is not None, bool(case.prior)))

    def each(self, step: Callable[[Case], Any], caption: str = "") -> list[Table]:
        """Take a step for every table. Return what it showed and returned, and what it checked."""
        cases, terms = self.cases, terms_of(self.main.model)
        for case in cases:
            case.checked, case.shown = [], {}
        with one_thread(), np.errstate(divide="ignore"):  # the log of no events is meant
            returned = [block for case in cases if (block := step(case))]
        passage = terms.paragraphs("audit.step", unit=self.main.unit, step=caption)
        blocks = variables(terms, passage, {c.name: c.shown for c in cases if c.shown}) + returned
        if made := [row for case in cases for row in case.checked]:
            worst = pd.DataFrame(made).groupby(0, sort=False).max()
            columns = {"Checked": worst.index, "Largest gap": map(gap_text, worst[1])}
            columns["Tolerance used"] = map("{:.0%}".format, worst[2])
            blocks.append(listing(terms.paragraphs("audit.checked", tables=len(cases)), columns))
        return blocks


def _cases(report: Report, flags: Flags | None) -> list[Case]:
    if isinstance(report, Scorecard):
        return [Case.of(each.name, each.ranking, each.outliers) for each in report]
    if not isinstance(report, RankChange):
        return [Case.of("", report, statuses_of(report, flags))]
    periods, later = report.standings, report.panel.compared[1]
    cases = {p: Case(p, periods.models[p], periods.of(p), G) for p, G in periods.priors.items()}
    return list((cases | {later: Case.of(later, periods.later)}).values())


def on_trust(report: Report) -> Prose:
    """Return each part of this report that no cell repeats, with where it is validated."""
    is_index, change = isinstance(report, IndexRanking), isinstance(report, RankChange) and report
    cases = [] if is_index else Review(report).cases
    posteriors = [each.posterior for each in map(ranking_of, indicators_of(report).values())]
    return terms_of(report).prose(
        "audit.on-trust",
        style="list",
        index=is_index,
        change=change and {"modelled": bool(change.model), "trends": bool(change.series)},
        skipped=change and len(cases) < len(change.panel.periods),
        several=len(cases) > 1,
        approaches={posterior.approach for posterior in posteriors},
        borrowed=any(posterior.borrowing for posterior in posteriors),
        smoothed=any(case.settings.smoothed for case in cases),
        ranges=any(c.evidence.hidden.any() or c.evidence.measure.is_coarse for c in cases),
        case_mix=any(c.evidence.adjustment or c.settings.cluster for c in cases),
        derived=any(c.settings.age or c.settings.score for c in cases),
        worked_back=any("blur" in case.evidence.units for case in cases),
        coefficients=any(case.prior and case.prior.effect for case in cases),
        overdispersion=any(case.outliers and case.outliers.latest.spread for case in cases),
        peers=any(case.settings.peers for case in cases),
        previous=any(case.settings.previous for case in cases),
        history=any(case.outliers and len(case.outliers.periods) > 1 for case in cases),
    )
