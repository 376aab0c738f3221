"""What `init` writes for a table: what the table proves, and questions about the rest."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import pandas as pd

from reportkit.data.files.formats import open_file
from reportkit.data.layout.open_sheet import open_sheet, tables_in
from reportkit.data.layout.sheet import Sheet
from reportkit.data.layout.spread import spread
from reportkit.data.measures.ages import STANDARDS
from reportkit.data.measures.column_evidence import figures_in
from reportkit.data.measures.roles import DENOMINATORS, ERRORS
from reportkit.data.proposal import columns
from reportkit.data.proposal.columns import FIGURES, LABELS, find_key, kind_of
from reportkit.data.proposal.measures import Figures, Values
from reportkit.data.publishers.health_rankings import is_health_rankings
from reportkit.data.publishers.wonder import is_wonder, place_heading
from reportkit.data.roster.repeats import names_everyone
from reportkit.data.roster.totals import DOUBTS, find_totals, is_total_label
from reportkit.data.values.cells import split_list
from reportkit.data.values.ids import read_ids
from reportkit.data.values.rate_scale import SCALES
from reportkit.data.values.row_filter import apply_where
from reportkit.errors import InputError
from reportkit.parameters import QUARTILE_CERTAINTY, RANK_INTERVALS, SCORECARD, validate
from reportkit.parameters.validation import MAX_INDICATORS

_ROLES = {"events", "estimate", "outcome", "score", "ci_high", *DENOMINATORS, *ERRORS}
_WONDER = {"events": "Deaths", "exposure": "Population", "per": "100000"}
_BETTER = [{"better": "higher"}, {"better": "lower"}]


def _are_statistics(labels: list[str]) -> bool:
    """The figure for both sexes lies between theirs, as a mean does between its limits."""
    wholes = {label.lower() for label in labels if names_everyone(label)} - {"mean", "average"}
    return 1 < len(labels) <= 20 and "" not in labels and not wholes


def _has_a_row_each(wide: Sheet, long: Sheet, times: list[str]) -> bool:
    """Whether spreading left units in the rows. Had it moved them to the columns, only periods or
    ages would tell the rows apart; and it would merge the rows of people who are alike."""
    left = wide.cells.filter(long.columns)
    if left.empty or left.duplicated().any() or long.cells.duplicated().mean() > 0.1:
        return False
    by_time = left.filter([*map(long.find, times)])
    return 1.5 * len(wide) < len(long) and (by_time.empty or any(by_time.duplicated()))


class Proposal:
    """`values` were given, proven or answered. `blanks` hold the likeliest answers to the rest."""

    def __init__(self, given: dict[str, Any], ask: Callable[[str, list], dict | None]) -> None:
        self.values, self.ask, self.template = given, ask, RANK_INTERVALS
        self.blanks: Values = {}
        self.questions: list[tuple[str, list[Values]]] = []
        self.sheet: Sheet
        self.proven: list[Values]
        self._study(self._open())
        if not (self.proven or self._named(*_ROLES) or "names_from" in given):
            self._spread()
        sheet = self.sheet
        if is_wonder(sheet) and (county := place_heading(sheet, "County")) and sheet.has("Deaths"):
            self.values = {"unit": f"{county} Code", "name": county} | self.values
            self.proven = self.proven or [_WONDER]
        # A pupil's attendance proves a rate too, but pupils come in classes or schools.
        are_units = self.proven and (is_wonder(sheet) or not self._groups())
        if self._named("events", "estimate") or (are_units and not self._named("outcome", "score")):
            self.sheet = replace(sheet, holds_people=False)

    def _study(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.kinds = {sheet.headings[column]: kind_of(sheet, column) for column in sheet.columns}
        names = [] if self.template == QUARTILE_CERTAINTY else self._of_kind(*FIGURES)
        self.figures = Figures(sheet, self.kinds, names[:MAX_INDICATORS] + self._named(*_ROLES))
        self.is_whole, self.proven = len(names) <= MAX_INDICATORS, self.figures.proven

    def _spread(self) -> None:
        """Try each column of a few labels as the names of statistics, for one column of figures."""
        long, found = self.sheet, []
        values = [name for name in self.figures.varied if self.kinds[name] != "evenly spaced"]
        labels = {name: long.quotable(long.find(name)) for name in self._of_kind(*LABELS)}
        names = [name for name in labels if _are_statistics(labels[name])]
        names.sort(key=lambda name: len(labels[name]))
        times = self._of_kind("periods", "age groups")
        for name, value in product(names[:6], values[-3:]):
            answer = {"names_from": name, "values_from": value}
            with suppress(InputError):
                if _has_a_row_each(wide := spread(long, validate(None, answer)), long, times):
                    self._study(wide)
                    if self.proven or not values[1:]:
                        found.append((answer, wide, bool(self.proven)))
        for answer, wide, is_proven in sorted(found, key=lambda each: not each[2])[:1]:
            text = "Does one column name each row's statistic, such as a count or a limit?"
            long = wide if self._choose(text, [answer, {}], is_proven) else long
        if long is not self.sheet:
            self._study(long)

    def _open(self) -> Sheet:
        given = validate(None, self.values)
        if not self.values.keys() & _ROLES and is_health_rankings(self.values["data"]):
            self.template = QUARTILE_CERTAINTY
        sheets = {} if given.sheet else open_file(self.values["data"], encoding=given.encoding)
        if len(sheets) > 1:
            tables = sorted(tables_in(sheets), key=lambda table: -len(table) * len(table.numeric))
            if self.template == QUARTILE_CERTAINTY:
                return tables[0]
            answers = [{"sheet": t.sheet_name or ""} for t in tables if t.numeric or t is tables[0]]
            text = "Which sheet holds the table? Unless you say, the roles are the first one's."
            given = given.model_copy(update=self._choose(text, answers, len(answers) == 1))
        return apply_where(open_sheet(given, holds_people=True), given.where)

    def _of_kind(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def _named(self, *roles: str, values: Values | None = None) -> list[str]:
        """Return the headings of the columns that have these roles."""
        has, values = self.sheet.has, values or self.blanks | self.values
        typed = (name for role in roles for name in split_list(values.get(role), has))
        return [self.sheet.headings[c] for name in typed for c in self.sheet.matches(name)]

    def _choose(self, text: str, answers: list[Values], is_proven: bool = False) -> Values:
        """Settle it or leave it open. Return the answer, or else the likeliest, to go on with."""
        given, answer = self.values, answers[0] if is_proven else self.ask(text, answers)
        if answer is None:
            self.questions.append((text, answers))
            self.blanks |= {r: v for r, v in answers[0].items() if r == "where" or r not in given}
            return answers[0]
        where = ";".join(filter(None, [given.get("where"), answer.get("where")]))
        self.values |= answer | given | ({"where": where} if where else {})
        return answer

    def _settle(self, text: str, role: str, options: Collection, is_proven: bool = False) -> None:
        if options and role not in self.values:
            self._choose(text, [{role: str(option)} for option in options], is_proven)

    def complete(self) -> None:
        """Fill in what is proven, and ask about the rest."""
        if self.template == QUARTILE_CERTAINTY:
            return
        measure = self._measure()
        if self._named("outcome", "score"):
            self._settle("Which column holds each person's unit?", "unit", self._groups() or [""])
        else:
            self._rows(measure)
        rates = self.figures.other_rates(measure) if "trials" in measure else []
        if 0 < len(rates) < 7 and not self._named("expected_rate", "adjusted_rate"):
            answers = [{"expected_rate": name} for name in rates if self.figures.table[name].all()]
            answers += [{"adjusted_rate": name} for name in rates]
            self._choose("Is one of these an expected or an adjusted rate?", [*answers, {}])
        is_rate = "estimate" in measure and measure.keys() & {"events", *DENOMINATORS}
        if is_rate and "per" not in measure:
            self._settle("Is the rate per 100 (a percentage), or per what?", "per", SCALES)
        if "estimate" in measure and (measure.keys() & ERRORS or len(measure) == 1):
            self._settle("Has the publisher shrunk these estimates?", "smoothed", ["yes", "no"])
        entries = self.values.get("measures", {})
        if entries or self._named("indicator"):
            self.template = SCORECARD
        for name in () if "better" in self.values else entries:
            entries[name] |= self.ask(f"For {name}, which is better?", _BETTER) or {"better": None}
        if not (entries and all(entry.get("better") for entry in entries.values())):
            self._settle("Is a higher or a lower figure better?", "better", ["higher", "lower"])

    def _groups(self) -> list[str]:
        """Return the columns by which people could be grouped."""
        names, sheet = self._of_kind(*LABELS) + self._of_kind("counts"), self.sheet
        return [n for n in names if 1 < sheet.cells[sheet.find(n)].nunique() <= len(sheet) / 5]

    def _measure(self) -> Values:
        given = {role: self._named(role) for role in _ROLES & self.values.keys()}
        proven, allowed = (
            [m for m in measures if all(self._named(r, values=m) == given[r] for r in given)]
            for measures in (self.proven, self._allowed())
        )
        if not proven and (len(given) > 1 or given.keys() & {"outcome", "score"}):
            return {role: self.values[role] for role in self.values if role in given}
        subjects = dict(next(iter(measure.items()))[::-1] for measure in proven)
        are_alike = len({*subjects.values()}) == 1 and "indicator" not in self.values
        if self.is_whole and are_alike and 1 < len(subjects) == len(proven):
            self.values["measures"] = dict(zip(subjects, map(dict, proven), strict=True))
            return proven[0]
        # A crude rate is in doubt beside another, which may be standardised.
        doubtful = [m for m in proven if "exposure" in m and self.figures.other_rates(m)]
        is_proven = self.is_whole and len(proven) == 1 and not doubtful
        answers = proven + allowed or [{"events": "", "trials": ""}]
        return self._choose("What is to be ranked?", answers, is_proven)

    def _allowed(self) -> list[Values]:
        scored, sheet = self.figures.allowed(), self.sheet
        if self._groups():
            texts = sheet.cells[[*map(sheet.find, self._of_kind("text", "periods", "age groups"))]]
            are_people = len(sheet) > 50 if texts.empty else texts.duplicated().mean() > 0.5
            score = 0.6 if are_people else 0.01
            scored = [pair for pair in scored if pair[0] > score]
            scored += [(score, {"outcome": name}) for name in self._of_kind("yes or no")]
            scored += [(score, {"score": name}) for name in self._of_kind("numbers", "counts")]
            for name in self._of_kind(*LABELS) if are_people else ():
                labels = sheet.quotable(sheet.find(name))
                scored += [(0, {"outcome": f"{name}={v}"}) for v in labels if v and len(labels) < 4]
        return [measure for _, measure in sorted(scored, key=lambda pair: -pair[0])]

    def _rows(self, measure: Values) -> None:
        """Settle the unit, and what to do about each column that splits a unit's rows."""
        if self.values.keys() & {"events", "estimate", "measures"}:
            self.sheet = replace(self.sheet, holds_people=False)
        sheet = self.sheet.take(~self.sheet.cells.duplicated())
        texts = {name: sheet.text(sheet.find(name)).str.lower() for name in self.kinds}
        cells = pd.DataFrame(texts).replace(r"^0+\B", "", regex=True)
        figures = [*dict.fromkeys(self._named(*measure, values=measure))]
        fixed = self._named("unit", "period", "indicator", "age")
        labels = cells.drop(columns=[*{*cells} & {*self.figures.explained, *figures} - {*fixed}])
        x = [figures_in(sheet, sheet.find(name)) for name in figures] or [pd.Series([0.0])]
        level = x[0] / x[1] if x[1:] and "events" in measure else x[0]
        if not (unit := self._named("unit") or self._unit(labels, fixed, level)):
            return
        fixed = [*dict.fromkeys(fixed + unit)]
        labels = labels[(labels[unit[-1]] != "") & ~cells.duplicated(fixed + figures)]
        slices = [] if self.values.get("sum") else find_key(labels, self.kinds, fixed)
        if slices is None:
            self._settle("A unit has several rows. Are they to be added up?", "sum", ["yes"])
        if self.kinds[unit[-1]] != "text":
            names = [n for n in self._of_kind("text") if columns.is_name_of(cells, n, unit)]
            self._settle("Which column names a unit?", "name", names, len(names) == 1)
        ages = [name for name in slices or () if self.kinds[name] == "age groups"]
        if ages and "exposure" in measure:
            slices = self._strata(cells.drop(columns=figures), ages[0], slices or [])
        for name in sorted(slices or (), key=lambda name: self.kinds[name] != "periods"):
            is_last = {*(slices or ())} <= {name, *self._named("period")}
            is_last &= not self.values.keys() & {"indicator", "measures"}
            self._slice(name, measure, is_last and columns.is_crossed(labels, name, unit))
        if column := self.values.get("indicator"):
            found = read_ids(sheet, [sheet.find(column, "indicator")])
            self.values["measures"] = {indicator: {} for indicator in sorted({*found} - {""})}
        self._totals([*map(sheet.find, unit)], [*map(sheet.find, self._named("name"))])

    def _unit(self, labels: pd.DataFrame, fixed: list[str], level: pd.Series) -> list[str]:
        """It is the key's finest column, if that is a label and no other could as well be."""
        sizes = labels.nunique().sort_values(ascending=False, kind="stable")
        ids = [n for n in sizes.index if self.kinds[n] in LABELS and sizes[n] > 1]
        ids += [n for n in sizes.index if sizes[n] == len(labels) and self.kinds[n] != "numbers"]
        found = {*(find_key(labels, self.kinds, fixed) or ())}
        key = [n for n in sizes.index if n in found - {*self._of_kind("periods", "age groups")}]
        # Indicators differ from one another more than units do.
        spread = {n: level.rank().groupby(labels[n]).mean().var() for n in key}
        rivals = [n for n in key[1:] if sizes[n] > 2 and not spread[n] > 2 * spread[key[0]]]
        parents = [f"{n},{key[0]}" for n in key[1:] if not columns.is_crossed(labels, n, key[:1])]
        is_proven = bool(key) and self.kinds[key[0]] in LABELS and not (parents or rivals)
        options = dict.fromkeys(key[:1] + parents + key + ids or [""])
        self._settle("Which column identifies a unit?", "unit", options, is_proven)
        return self._named("unit")

    def _totals(self, unit: list[int], name: list[int]) -> None:
        """Offer a total as the benchmark, and ask of any row that the reader would doubt."""
        ids = read_ids(self.sheet, unit)
        rows = pd.DataFrame({"unit": ids, "name": read_ids(self.sheet, name) if name else ids})
        why = find_totals(self.sheet, rows, unit)
        why = why.mask(self.sheet.holds_people & ~rows["name"].map(is_total_label), "")
        doubts = ",".join(ids[why.isin(DOUBTS) & (ids != "")].unique())
        if doubts and not self.values.keys() & {"exclude", "keep", "benchmark"}:
            self._choose("Are these totals, to exclude?", [{"exclude": doubts}, {"keep": doubts}])
        totals = [{"benchmark": n} for n in rows["name"][why != ""].unique() if n]
        if totals and not self.values.keys() & {"benchmark", "target"}:
            self._choose("Are the units to be compared with a total's row?", [{}, *totals])

    def _strata(self, cells: pd.DataFrame, age: str, slices: list[str]) -> list[str]:
        """Settle `age` and `standard`, and return the slices that are left."""
        others = [name for name in slices if name != age and self.kinds[name] != "periods"]
        sexes = [name for name in others if cells[name].nunique() == 2]
        numeric = [n for n in cells.columns if self.sheet.find(n) in self.sheet.numeric]

        def weights(*by: str) -> list[Values]:
            fixed = cells.groupby([*by]).nunique().max() == 1
            found = [n for n in numeric if fixed.get(n) and cells[n].nunique() > 1]
            return [{"age": ",".join(by), "standard": name} for name in found]

        answers = [answer for sex in sexes for answer in weights(age, sex)] + weights(age)
        answers += [{"age": age, "standard": name} for name in STANDARDS]
        if {answer["age"] for answer in answers} == {age}:
            self.values.setdefault("age", age)
        given = self.values.get("standard")
        answers = [answer for answer in answers if answer["standard"] == given] or answers
        self._choose("To which population are rates to be standardised?", answers, bool(given))
        return [name for name in slices if name not in self._named("age")]

    def _slice(self, name: str, measure: Values, is_free: bool) -> None:
        kind, labels = self.kinds[name], self.sheet.quotable(self.sheet.find(name))
        answers = [{"where": f"{name}={label}"} for label in labels or [""]]
        text = f"A unit has a row for each {name}. Which are to be ranked?"
        if kind == "periods" and "period" not in self.values:
            self.values["period"] = name
        elif is_free and kind == "text" and 2 < len(labels) <= MAX_INDICATORS:
            self._choose(text, [{"indicator": name}, *answers], "unit" in self.values)
        else:
            answers += [{"sum": "yes"}] if "events" in measure else []
            self._choose(text, answers)
