"""Everything that a report may publish. Cards, sentences, sheets and downloads are views of it.

It holds no true count that is withheld, and no place that the data or the author rule out, so a
view need not ask. It loads no statistics, and a batch's sheets read it back from JSON.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from pydantic import TypeAdapter

from reportkit.blocks import Dataset, Results, Words
from reportkit.parameters import Parameters
from reportkit.release.terms import Display, Terms, line_heading
from reportkit.text.language import ENGLISH, Language, gettext

Ring = list[tuple[float, float]]


class Unit(NamedTuple):
    unit: str  # its id
    name: str
    called: str  # the name, to start a sentence
    group: str = ""
    note: str = ""
    formerly: str = ""
    reason: str = ""  # why it is in no league table, if it is not


class Result(NamedTuple):
    """One unit on one measure in one period. Fields are named as in the data files, and figures
    are in their units. None is a figure that is withheld, or that there is none of."""

    unit: str
    measure: int  # a position in `Release.measures`
    period: str
    current: bool  # it is the one that the report speaks of
    value: float | None = None  # its own figure, adjusted for any case mix
    own_low: float | None = None
    own_high: float | None = None
    crude: float | None = None  # only beside an adjusted figure
    events: float | None = None
    denominator: float | None = None
    expected: float | None = None
    size: float | None = None  # where it stands along the funnel
    status: str | None = None
    periods_running: int | None = None
    last_period: str | None = None
    last_status: str | None = None
    peer: float | str | None = None  # its peer group, or its number
    peer_value: float | None = None
    peer_status: str | None = None
    estimate: float | None = None
    estimate_low: float | None = None
    estimate_high: float | None = None
    rank: int | None = None
    rank_low: int | None = None
    rank_high: int | None = None
    expected_rank: float | None = None
    units_ranked: int | None = None
    tied: bool | None = None
    apart: int | None = None  # 1 if it stands out as far better than the rest, or -1
    group_rank: int | None = None
    group_rank_low: int | None = None
    group_rank_high: int | None = None
    group_size: int | None = None
    rank_alone: int | None = None
    rank_alone_low: int | None = None
    rank_alone_high: int | None = None
    quartile: int | None = None
    p_quartile: float | None = None
    imputed: bool | None = None  # the model had no data of the unit's own
    contribution: float | None = None  # to an index's score


class Trend(NamedTuple):
    """A unit's direction of travel on one measure."""

    unit: str
    measure: int
    first: str | None
    last: str | None
    verdict: str  # as in `trends.csv`
    details: str = ""  # how large it is, in sentences


class Revision(NamedTuple):
    """A row of `revisions.csv`."""

    unit: str
    name: str
    measure: str  # a `Measure.key`
    period: str
    change: str
    was: float | str | None
    now: float | str | None
    cause: str
    was_adjusted: float | None = None
    now_adjusted: float | None = None
    was_events: float | None = None
    now_events: float | None = None
    was_denominator: float | None = None
    now_denominator: float | None = None


class Since(NamedTuple):
    """The last edition, as a whole."""

    period: str  # its latest, if its measures have one
    is_same_period: bool
    has_verdicts: bool
    notes: list[Words]  # on what else than the data has changed


class PeerLine(NamedTuple):
    label: str  # of the peers' column
    curve: list[tuple[float, float]]  # the figure that each number implies; empty for groups
    explained: float


class Period(NamedTuple):
    name: str
    reference: float | None  # what units are compared with
    support: str | None = None  # for a ranking: none, weak, partial or reasonable


class Dot(NamedTuple):
    """A nameless unit in the latest period."""

    value: float
    low: float | None
    high: float | None
    size: float | None
    status: str | None


class Limits(NamedTuple):
    """A funnel's, on the display scale."""

    line: str  # its name
    reference: float
    levels: list[float]  # of an alert and an alarm
    sizes: list[float]
    curves: list[list[list[float | None]]]  # for each level, both limits at each size
    across: str  # what a size is


@dataclass(frozen=True, eq=False, repr=False)
class Measure:
    """An indicator, an index or one of its parts. It names no unit."""

    name: str
    key: str  # what the data files call it
    higher_is_better: bool
    display: Display
    line: str  # what units are compared with, for a sentence
    periods: list[Period]  # earliest first
    dots: list[Dot]
    extent: tuple[float, float] | None  # of the figures in every period
    hidden: str = "withheld"  # stands for a figure that may not be shown
    counts: list[str] = field(default_factory=list)  # the fields of `Result` that it fills in
    denominator: str = ""  # what is counted
    limits: Limits | None = None
    is_adjusted: bool = True  # for case mix, by us or perhaps by its publisher
    is_part: bool = False  # of an index
    peers: PeerLine | None = None

    def period(self, name: str) -> Period:
        return next(period for period in self.periods if period.name == name)


class Caution(NamedTuple):
    words: Words
    alone: dict[str, Words] | None = None  # if it names units: by id, what to tell each by itself


@dataclass(frozen=True, eq=False, repr=False)
class Atlas:
    """Outlines, laid flat."""

    shapes: dict[str, list[Ring]]  # by id
    regions: dict[str, list[Ring]]  # by group: the lines among which its units lie
    us_counties: bool


@dataclass(frozen=True, eq=False, repr=False)
class Release:
    terms: Terms
    title: Words
    units: list[Unit]  # those with a result come first
    measures: list[Measure]
    results: list[Result]  # by measure, and earliest first
    trends: list[Trend]
    cautions: list[Caution]
    caveats: list[Words]  # what a rank or a difference does and does not mean
    policy: list[Words]  # how statuses are decided
    borrowed: str  # what else each estimate draws on, as a sentence
    numbers: Results
    surely: str = ""  # how a change with a verdict is described, if each period has its ranks
    since: Since | None = None
    revisions: list[Revision] = field(default_factory=list)
    files: list[Dataset] = field(default_factory=list)
    atlas: Atlas | None = None
    subject: str = ""  # the one unit or group that is left, to start a sentence
    is_group: bool = False
    language: Language = ENGLISH  # of its words
    translated: "Release | None" = None  # the same in its readers' language, for a batch's sheets

    @property
    def settings(self) -> Parameters:
        return self.terms.settings

    @cached_property
    def indicators(self) -> list[Measure]:
        """Return the measures on which units are compared: all but an index's parts."""
        return [measure for measure in self.measures if not measure.is_part]

    @property
    def is_index(self) -> bool:
        return self.measures[-1].is_part

    @property
    def by_period(self) -> bool:
        """Return whether it is a report on change."""
        return bool(self.surely)

    @cached_property
    def line(self) -> str:
        """Return what units are compared with, such as `England`. Indicators' lines may differ."""
        lines = {measure.line for measure in self.measures}
        return lines.pop() if len(lines) == 1 else self.terms.say("scorecard.mixed-lines")

    @property
    def line_heading(self) -> str:
        """Return the same, to head a column."""
        if self.is_index:
            return gettext("Typical")
        heading = line_heading(self.line)
        return heading if len(heading) <= 20 else gettext("Benchmark")

    def subjects(self, by: str) -> dict[str, str]:
        """Return each `unit` or `group` that can have a sheet: its name, by its id."""
        units = (each for each in self.units if each.unit in self.current)
        if by == "unit":
            return {each.unit: each.name for each in units}
        return {each.group: each.group for each in units if each.group}

    @cached_property
    def current(self) -> dict[str, list[Result]]:
        """Return, by id, a unit's current result on each measure that it has one on."""
        found = defaultdict(list)
        for result in self.results:
            if result.current:
                found[result.unit].append(result)
        return dict(found)

    @cached_property
    def trend_of(self) -> dict[tuple[str, int], Trend]:
        """Return the trends by id and measure."""
        return {(trend.unit, trend.measure): trend for trend in self.trends}

    @cached_property
    def changes_of(self) -> dict[str, Counter[str]]:
        """Return, by id, how many revisions of each kind a unit has."""
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for each in self.revisions:
            found[each.unit][each.change] += 1
        return found

    def unit(self, unit: str) -> Self:
        """Return the release for one unit, by id, with nothing about any other named unit."""
        (found,) = (each for each in self.units if each.unit == unit)
        return replace(self.only({unit}), subject=found.called)

    def group(self, group: str) -> Self:
        """Return the same for the units of one group."""
        members = {each.unit for each in self.units if each.group == group} & self.current.keys()
        return replace(self.only(members), subject=self.terms.group.opening(group), is_group=True)

    def only(self, ids: Collection[str]) -> Self:
        """Return the release with these units alone, among nameless others."""
        units = [each for each in self.units if each.unit in ids]
        cautions = [
            Caution(words)
            for general, alone in self.cautions
            for words in ([general] if alone is None else [alone.get(u.unit) for u in units])
            if words
        ]
        atlas = self.atlas and replace(
            self.atlas,
            shapes={unit: rings for unit, rings in self.atlas.shapes.items() if unit in ids},
            regions={each.group: self.atlas.regions.get(each.group, []) for each in units},
        )
        return replace(
            self,
            units=units,
            results=[result for result in self.results if result.unit in ids],
            trends=[trend for trend in self.trends if trend.unit in ids],
            revisions=[each for each in self.revisions if each.unit in ids],
            cautions=cautions,
            files=[own for file in self.files if (own := _rows_of(file, ids)).columns["unit"]],
            atlas=atlas,
        )

    def saved(self) -> dict[str, Any]:
        """Return it as JSON's values, with each paragraph's passages."""
        return TypeAdapter(Release).dump_python(self, mode="json", context="marked")

    @staticmethod
    def from_saved(saved: bytes) -> "Release":
        return TypeAdapter(Release).validate_json(saved, context="marked")


def _rows_of(file: Dataset, ids: Collection[str]) -> Dataset:
    rows = [row for row, unit in enumerate(file.columns["unit"]) if unit in ids]
    columns = {name: [cells[row] for row in rows] for name, cells in file.columns.items()}
    return file.model_copy(update={"columns": columns})
