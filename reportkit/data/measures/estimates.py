"""Published estimates, with their errors, intervals or denominators."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reportkit.data.layout.sheet import Sheet, heading_words
from reportkit.data.measures.role_reader import RoleReader
from reportkit.data.values.numbers import Numbers, read_numbers
from reportkit.data.values.rate_scale import rounding_step, stated_scale
from reportkit.errors import InputError
from reportkit.parameters import Measure
from reportkit.text import say
from reportkit.text.language import N_
from reportkit.text.words import scale_words

_MOST_CASES = 200_000  # that an error in percentage points is believed to stand for
_ADJUSTED = re.compile(r"(?<!un)(?<!non-)(adjust|stand[aá]+rdi|estandar)|\b(e?as[mi]?r|dsr|adj)\b")
_COUNT = re.compile(r"(number of |total |n )?(count|numerator|events|observed|deaths|admissions)")
_NO_COUNT = re.compile(r"expect|predict|target|\b(rank|rate|id|code|lower|upper|limit|ci)\b")
_YEARS = re.compile(r"(?:19|20)\d\d")
_NOT_ERRORS = {
    "margin": "a margin of error. Give it as margin, with its ci_level",
    "relative": "a relative error. Multiply the estimate by it, as a fraction, to get the "
    "standard error",
    "spread": "a standard deviation. If it is the spread between people, divide it by the square "
    "root of their number. If it is each estimate's standard error, head it 'SE'",
}
CENSUS_LEVEL = 0.9

STANDARD_ERROR = re.compile(r"\b(se|s e|sem|stderr|std ?err(or)?|standard errors?)\b")
_MARGIN = re.compile(r"margins? of error|error margin|\bmoe(\b|\d)|±|\+/-|half.?width|^margin$")
_RELATIVE = re.compile(r"\b(rse|cv)\b|relative (standard|std|se\b)|coefficient of variation")
_SPREAD = re.compile(r"\b(sd|std ?dev|stdev|standard deviation)\b")
_CENSUS_MARGIN = re.compile(r"[A-Z]{1,2}\d{2,5}[A-Z]{0,3}(_C\d\d)?_\d{3,4}P?M|.*!!.*")
_LEVEL = r"(?<![\d.])(68|80|90|95|98|99|99[. ][589])(?:[. ]0)?"
_LIMIT = (
    r"(?:[lu]?c[il]|cri|ui|conf\w*|credible|interval|limits?|bounds?|lower|upper|low|high"
    r"|moe|margins?(?: of error)?)"
)
_STATED_LEVEL = re.compile(
    rf"{_LEVEL}[ -]?(?:%|percent) ?{_LIMIT}\b"
    rf"|\b{_LIMIT}[ (,]*(?:at )?{_LEVEL}(?: ?%|\)?$| {_LIMIT}\b)"
    rf"|\b{_LEVEL} ?(?:ci|moe)\b|(?:±|\+/-)[ (]*{_LEVEL} ?%"
)
SHARE_WORDS = re.compile(r"%|\b(per ?cent(age)?|pct|proportion|share|prevalence)\b", re.IGNORECASE)
USUAL_SCALES = (1, 100, 1_000, 10_000, 100_000)
DESIGN_EFFECTS = 0.7, 5  # between these, an estimate's variance is that of a share of its trials


class EstimateReader(RoleReader):
    def rate_with_denominator(self, rates: Numbers, denominator: str) -> dict[str, pd.Series]:
        size = self.size(denominator, whole=False)
        counts = self.fraction_events("estimate", rates, size)
        absent = rates.value.isna() & counts.isna()
        self.lacks_count = self.lacks_count | (absent & (self.reason == ""))
        values = self.needed("estimate", rates, absent)
        self.require(values < 0, "estimate", "is negative. Give its se, or ci_low and ci_high.")
        if values.isna().all() and counts.notna().any():
            return {"events": counts, denominator: size}
        scale = self.scale_of(rates, size, bounded=denominator == "trials")
        if denominator == "trials":
            problem = f"is too high for {scale_words(scale)}. Set per to the file's scale."
            self.require(values > scale, "estimate", problem)
        events = (values / scale * size).round(9)
        self.check_uncontradicted(events, rounding_step(values) * size / scale, denominator)
        return {"events": events.fillna(counts), denominator: size}

    def check_uncontradicted(self, events: pd.Series, rounding: pd.Series, role: str) -> None:
        """A standardised rate times its population is no count, as the file's own may show."""
        sheet, rate, rivals = self.sheet, self.columns["estimate"], []
        is_adjusted, years = _ADJUSTED.search(sheet.words(rate)), _YEARS.findall(sheet.words(rate))
        for column in (c for c in sheet.numeric if c not in self.columns.values()):
            words = sheet.words(column)
            if _NO_COUNT.search(words) or (years and _YEARS.findall(words) not in ([], years)):
                continue
            given = read_numbers(sheet, column, whole=True, strict=False).value
            ratio = (given / events)[(events > 0) & given.notna()]
            if len(ratio) < 3 or (given % 1 > 0).any():
                continue
            slack = rounding + 0.005 * given + (0.5 if (given % 5 > 0).any() else 5)
            wrong = (given - events).abs() > slack
            if not wrong.any():
                return
            # Without a word in either heading, only a close neighbour is taken for the same count.
            distance = min(abs(column - other) for other in self.columns.values())
            is_beside = role == "exposure" and distance < 2
            times = 4 if is_adjusted or _COUNT.fullmatch(words) else 3 if is_beside else 1
            is_near = ratio.between(1 / times, times).mean() >= 0.75
            if is_near or ratio[~wrong].count() > 0.9 * len(ratio):
                rivals.append((wrong.sum(), column, wrong.index[wrong][0]))
        for _, column, row in sorted(rivals)[:1]:
            sheet.refuse(
                row,
                column,
                f"is not the {events[row]:,.0f} that {self.name('estimate')} gives with "
                f"{self.whole_name(role)}. If the rate is standardised, give this column as events "
                f"too; or give the rate's se, or ci_low and ci_high, in place of {role}. If it is "
                "adjusted, give it as adjusted_rate, beside events and trials. For crude rates, "
                "give events in place of estimate. If this counts something else, delete it.",
            )

    def estimate_with_error(self, estimate: Numbers) -> dict[str, pd.Series]:
        if self.roles.smoothed is None:
            raise InputError(
                f"{self.name('estimate')} comes with an error or interval. Say whether the "
                "publisher has already shrunk them towards the average: set smoothed to yes or "
                "no. Shrinking twice erases real differences."
            )
        figures = {"estimate": self.needed("estimate", estimate)}
        if "se" in self.columns:
            figures["se"] = self.errors("se", estimate)
        elif "margin" in self.columns:
            self.check_level("margin")
            margin = self.errors("margin", estimate)
            figures["ci_low"] = (estimate.value - margin).round(12)
            figures["ci_high"] = (estimate.value + margin).round(12)
            note = say("read.margin", level=self.roles.ci_level, column=self.name("margin"))
            self.notes.append(note)
        else:
            figures["ci_low"], figures["ci_high"] = self.interval(estimate)
        for role in self.columns.keys() & {"trials", "exposure"}:
            figures[role] = self.unchecked(role)
        return figures

    def errors(self, role: str, estimate: Numbers) -> pd.Series:
        """Standard errors or margins."""
        column = self.columns[role]
        kind = kind_of_error(self.sheet, column)
        if role == "se" and kind is None and stated_level(self.sheet, column):
            kind = "margin"  # a standard error has no level
        is_posterior = kind == "spread" and role == "se" and self.roles.smoothed
        if kind not in (None, role) and not is_posterior:
            what = _NOT_ERRORS.get(kind or "", "a standard error. Give it as se")
            self.sheet.refuse_column(column, f"is {what}.")
        # Tables print errors after a sign, or in brackets as accounts do losses.
        unsigned = self.sheet.cells[column].str.replace(r"^\s*(?:±|\+/-)\s*", "", regex=True)
        self.sheet = self.sheet.with_text(column, unsigned)
        numbers = self.numbers(role)
        errors = self.needed(role, numbers)
        errors = errors.mask(self.sheet.text(column).str.match(r"\(\d"), errors.abs())
        self.require(errors < 0, role, "is negative, and an error cannot be.")
        self.leave_out(errors == 0, f"{self.name(role)} is zero")
        if not numbers.percent:
            self.check_same_scale(role, estimate, errors)
        return errors

    def check_same_scale(self, role: str, estimate: Numbers, errors: pd.Series) -> None:
        """An error of 0.02 beside 25% would make every rank look certain."""
        words = self.sheet.words(self.columns["estimate"])
        in_percent = estimate.percent or stated_scale(words) == 100
        own = self.sheet.words(self.columns[role])
        if not in_percent or estimate.value.max() <= 1 or errors.max() > 0.5:
            return
        if stated_scale(own) == 100 or re.search(r"\b(pp|points)\b", own) or self.roles.per == 100:
            return
        se = errors / (2 if role == "margin" else 1)
        if (estimate.value * (100 - estimate.value) / se**2).median() > _MOST_CASES:
            raise InputError(
                f"In {self.sheet.file_name}, {self.name('estimate')} is in percent, but "
                f"{self.name(role)} seems to hold proportions. Give both the same format. If the "
                "errors really are so small, in percentage points, set per to 100."
            )

    def interval(self, estimate: Numbers) -> tuple[pd.Series, pd.Series]:
        role = "ci_low" if "ci_low" in self.columns else "estimate"
        self.check_level(role)
        if role == "ci_low" and self.columns["ci_low"] != self.columns["ci_high"]:
            low, high = self.limits(estimate.value)
        else:
            both = estimate if role == "estimate" else self.numbers(role)
            low, high = both.low, both.high
            self.leave_out(low.isna() | high.isna(), f"{self.name(role)} gives no interval")
            self.notes.append(say("read.both_ends", column=self.name(role)))
        usable = self.reason == ""
        self.require(usable & (low > high), role, "gives a lower limit above the upper limit.")
        outside = usable & ((estimate.value < low) | (estimate.value > high))
        if outside.any():
            ends = f"{low[outside].iloc[0]:,.10g} to {high[outside].iloc[0]:,.10g}"
            self.require(outside, "estimate", f"lies outside its interval, {ends}.")
        self.leave_out(low == high, N_("its interval has no width"))
        return low, high

    def limits(self, estimate: pd.Series) -> tuple[pd.Series, pd.Series]:
        """At an end of its scale, as 0 or 100% is, an estimate is its own limit on that side."""
        low, high = self.numbers("ci_low"), self.numbers("ci_high")
        figures = pd.concat([estimate, low.value, high.value])
        if figures.min() == 0:
            low = replace(low, value=low.value.fillna(estimate[estimate == 0]))
        if (whole := figures.max()) in (1, 100):
            high = replace(high, value=high.value.fillna(estimate[estimate == whole]))
        return self.needed("ci_low", low), self.needed("ci_high", high)

    def check_level(self, role: str) -> None:
        """A 90% interval taken for a 95% one makes every rank look surer than it is."""
        level, how = stated_level(self.sheet, self.columns[role]), "is"
        is_unset = "ci_level" not in self.roles.model_fields_set
        # The Bureau's id outlives the renaming of its other columns.
        if level is None and role == "margin" and is_unset and self.sheet.has("GEOID"):
            level, how = CENSUS_LEVEL, "seems to be from the US Census Bureau, and so"
        if level and abs(level - (given := self.roles.ci_level)) > 1e-6:
            problem = f"{how} at the {100 * level:g}% level, but ci_level is {given:g}."
            self.sheet.refuse_column(self.columns[role], f"{problem} Set ci_level to {level:g}.")


def kind_of_error(sheet: Sheet, column: int) -> str | None:
    """`se`, `margin`, `relative` or `spread`, by the lowest row of the heading that says."""
    for part in reversed(sheet.parts[column]):
        words = heading_words(part)
        if _RELATIVE.search(words):
            return "relative"
        if STANDARD_ERROR.search(words):
            return "se"
        if _MARGIN.search(words) or (_CENSUS_MARGIN.fullmatch(part) and "!!" not in part):
            return "margin"
        if _SPREAD.search(words):
            return "se" if re.search("posterior|of (the )?mean|bootstrap", words) else "spread"
    return "margin" if sheet.sample[column].str.match(r"±|\+/-").any() else None


def stated_level(sheet: Sheet, column: int) -> float | None:
    """The level that a column of limits or margins states, or that its publisher always uses."""
    texts = [*map(heading_words, sheet.parts[column]), sheet.words(column)]
    texts += sheet.text(column).head(5).str.lower().tolist()
    is_margin = kind_of_error(sheet, column) == "margin"
    if is_margin:
        texts += [line.lower() for line in sheet.footer if _MARGIN.search(line.lower())]
    if stated := next(filter(None, map(_STATED_LEVEL.search, texts)), None):
        return round(float(stated[stated.lastindex or 1].replace(" ", ".")) / 100, 3)
    is_census = is_margin and any(map(_CENSUS_MARGIN.fullmatch, sheet.parts[column]))
    return CENSUS_LEVEL if is_census else None


def is_named_a_share(heading: str) -> bool:
    return bool(SHARE_WORDS.search(heading.replace("_", " ")))


def standard_errors(figures: pd.DataFrame, spec: Measure) -> pd.Series:
    """Return the file's own, or those that its intervals imply."""
    if "se" in figures:
        return figures["se"]
    return (figures["ci_high"] - figures["ci_low"]) / (2 * ndtri((1 + spec.ci_level) / 2))


def scale_of_shares(figures: pd.DataFrame, spec: Measure, heading: str) -> float | None:
    """Return the value that stands for all, if estimates times denominators are counts."""
    size = figures.get("trials", figures.get("exposure"))
    if size is None or "estimate" not in figures or spec.smoothed:
        return None
    estimate = figures["estimate"]
    scales = [spec.per] if spec.per else USUAL_SCALES
    possible = [scale for scale in scales if estimate.between(0, scale).all()]
    if spec.per or spec.family == "binomial" or is_named_a_share(heading):
        return next(iter(possible), None)
    errors = standard_errors(figures, spec)
    for scale in possible:
        effect = size * errors**2 / (estimate * (scale - estimate)).replace(0, np.nan)
        if DESIGN_EFFECTS[0] < effect.median() < DESIGN_EFFECTS[1]:
            return scale
    return None
