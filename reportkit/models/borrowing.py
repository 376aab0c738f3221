"""What a ranking borrows from: which earlier periods can serve, and who is next to whom."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import call

import numpy as np
from scipy import sparse

from reportkit.data.table import UnitTable
from reportkit.data.values.periods import periods_overlap, times_of
from reportkit.errors import InputError
from reportkit.models.index import progress_bar
from reportkit.stats.borrowing.chain import Sources, borrow
from reportkit.stats.borrowing.held_out import HeldOut, hold_out
from reportkit.stats.borrowing.levels import BorrowedLevels
from reportkit.stats.borrowing.normal import Groups
from reportkit.stats.borrowing.series import PeriodData, share_cases
from reportkit.stats.ranks import identical_units
from reportkit.stats.threads import THREADS, one_thread
from reportkit.text.words import listed, quoted
from reportkit.workers import workers

MOST_PERIODS = 12  # the cost grows with their cube, and older ones add little
MOST_AREAS = 50_000
CLEAR_GAIN = 3.0  # in log likelihood over equal units, which seldom reach it by luck


@dataclass(eq=False, repr=False)
class Loan:
    """What one measure borrows, or one of its age groups."""

    label: str
    periods: dict[str, PeriodData]  # earliest first, and last the one that is ranked
    unused: dict[str, str]  # for other periods, why: `overlap`, `steady` or `old`
    sources: Sources
    seed: int
    levels: BorrowedLevels = field(init=False)  # once it is fitted

    def fit(self) -> None:
        self.levels = borrow(self.sources, self.seed)

    @cached_property
    def held_out(self) -> HeldOut | None:
        return hold_out(self.sources, self.seed)

    @property
    def past(self) -> list[str]:
        return list(self.periods)[:-1]


class Borrowing:
    """The loans of one ranking."""

    def __init__(self, table: UnitTable) -> None:
        self.table = table
        self.loans: list[Loan] = []
        self.main = 0  # the loan that weighs most
        self.years = "years" in table.settings.borrow
        self.adjacency = _adjacency(table) if "neighbours" in table.settings.borrow else None

    def add(
        self, label: str, periods: dict[str, PeriodData], columns: np.ndarray, groups: Groups | None
    ) -> None:
        """`periods` run from the earliest. Of two that share cases, the later is used."""
        *earlier, latest = periods
        used, unused, times = {latest: periods[latest]}, {}, times_of(self.table.periods)
        for name in reversed(earlier if self.years else []):
            period, following = periods[name], next(iter(used.values()))
            if not len(period.unit):
                continue
            if any(periods_overlap(name, later) for later in used):
                unused[name] = "overlap"
            elif len(used) == MOST_PERIODS:
                unused[name] = "old"
            elif share_cases(period, following, self.table.settings.design_effect or 1):
                unused[name] = "steady"
            else:
                used = {name: replace(period, age=times[latest] - times[name])} | used
        seed = self.table.settings.seed + len(self.loans)
        sources = Sources(list(used.values()), columns, self.adjacency, groups)
        self.loans.append(Loan(label, used, dict(reversed(unused.items())), sources, seed))

    def fit(self) -> None:
        """Each loan has its own seed, so the number of threads changes nothing."""
        self._require_a_past()
        if len(self.loans) == 1:
            self.loans[0].fit()
            return
        # Long chains seldom divide evenly among the cores. A spare thread, and the test that
        # every report makes of the main loan, keep them all busy to the end.
        jobs = [*(loan.fit for loan in self.loans), lambda: self.held_out]
        with one_thread(), progress_bar("Borrowing") as progress, workers(THREADS + 1) as pool:
            for done, _ in enumerate(pool.map(call, jobs), 1):
                progress(done, len(jobs))

    def _require_a_past(self) -> None:
        if not self.years or any(loan.past for loan in self.loans):
            return
        unused = {name: why for loan in self.loans for name, why in loan.unused.items()}
        if len(self.table.periods) < 2:
            problem = "it has only one period" if self.table.periods else "period is not set"
        elif not unused:
            problem = "none of the units that are ranked has a figure for an earlier period"
        elif "steady" in unused.values():
            problem = (
                f"the figures for {listed(map(quoted, unused))} are closer to the latest than "
                "chance allows. They must share its cases, as rolling averages do"
            )
        else:
            problem = (
                f"every earlier period ({listed(map(quoted, unused))}) overlaps the latest, so "
                "the same cases would count twice"
            )
        raise InputError(
            f"{self.table.file_name} has no years to borrow from: {problem}. Give earlier "
            "periods, or take years out of borrow."
        )

    @property
    def held_out(self) -> HeldOut | None:
        return self.loans[self.main].held_out

    @property
    def chain_error(self) -> float:
        """The largest Monte Carlo error that the chains leave in a unit, in posterior SDs."""
        return np.sqrt(np.mean([loan.levels.chain_error**2 for loan in self.loans], axis=0).max())

    @property
    def facts(self) -> dict[str, bool]:
        return {"years": self.years, "neighbours": self.adjacency is not None}

    @property
    def differ(self) -> bool:
        """Whether all that was drawn on shows clearly that the units are not alike."""
        return any(loan.levels.gain > CLEAR_GAIN + np.log(len(self.loans)) for loan in self.loans)

    @cached_property
    def twins(self) -> np.ndarray:
        """Shared by units with the same data in every period, and no neighbours to part them."""
        units, marks = len(self.table), []
        for periods, columns, _, groups in (loan.sources for loan in self.loans):
            marks += [*columns.T, *([groups.code] if groups else [])]
            marks += [np.bincount(p.present, values, units) for p in periods for values in p.own]
        if self.adjacency is not None:
            marks.append(np.arange(1, units + 1) * (self.adjacency.sum(axis=1) > 0))
        return identical_units(*marks)

    @property
    def newcomers(self) -> np.ndarray:
        """Positions of the units that have no past to borrow from, where others have."""
        seen = [loan.periods[name].present for loan in self.loans for name in loan.past]
        return np.setdiff1d(np.arange(len(self.table)), np.hstack(seen)) if seen else np.arange(0)

    @property
    def unmapped(self) -> np.ndarray:
        """Those that were to borrow from neighbours, and have no outline."""
        if self.adjacency is None or not self.table.outlines:
            return np.arange(0)
        return np.flatnonzero(~self.table.units["unit"].isin(self.table.outlines.units.keys()))

    @property
    def islands(self) -> np.ndarray:
        """Those that have an outline, and touch no other that is ranked."""
        if self.adjacency is None:
            return np.arange(0)
        return np.setdiff1d(np.flatnonzero(self.adjacency.sum(axis=1) == 0), self.unmapped)


def refuse_smoothed(smoothed: bool | None, whose: str) -> None:
    if smoothed:
        raise InputError(
            f"The estimates {whose} are smoothed, so they have borrowed already, and to borrow "
            "again would erase real differences. Leave borrow out."
        )


def _adjacency(table: UnitTable) -> sparse.csr_array:
    from reportkit.data.adjacency import adjacency  # Shapely is slow to load

    if not table.outlines:
        raise InputError(
            "borrow: neighbours needs the units' outlines. Set shapes to a boundary file of them. "
            "Only US counties, given by their FIPS codes, need none."
        )
    if len(table) > MOST_AREAS:
        raise InputError(
            f"borrow: neighbours takes at most {MOST_AREAS:,} areas, and {table.file_name} has "
            f"{len(table):,}. Rank one region at a time, with where."
        )
    found = adjacency(table.outlines, table.units["unit"])
    if not found.nnz:
        raise InputError(
            "No two of the ranked areas share a border, so none has a neighbour to borrow from. "
            "Check the outlines, or take neighbours out of borrow."
        )
    return found
