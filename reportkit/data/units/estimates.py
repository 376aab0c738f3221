"""Published estimates, with their errors, intervals or denominators."""

import re

import pandas as pd

from reportkit.data.layout.sheet import heading_words
from reportkit.data.units.role_reader import RoleReader
from reportkit.data.values.numbers import Numbers
from reportkit.data.values.rate_scale import scale_words, settle_scale
from reportkit.errors import InputError

_MOST_CASES = 200_000  # that an error in percentage points is believed to stand for
_LEVEL = r"(?<![\d.])(68|80|90|95|98|99|99[. ][589])(?:[. ]0)?"
_LIMIT = r"(?:[lu]?c[il]|cri|ui|conf\w*|credible|interval|limits?|bounds?|lower|upper|low|high)"
_STATED_LEVEL = re.compile(
    rf"{_LEVEL} ?% ?{_LIMIT}\b|\b{_LIMIT}[ (]*{_LEVEL}(?: ?%|\)?$| {_LIMIT}\b)|\b{_LEVEL} ?ci\b"
)
# What is often printed where a standard error would be, and how to get one from it.
_NOT_ERRORS = {
    r"margins? of error|\bmoe\b": "a margin of error. Give the estimate minus and plus it as "
    "ci_low and ci_high, with their ci_level",
    r"\b(rse|cv)\b|relative (standard|std)|coefficient of variation": "a relative error. "
    "Multiply the estimate by it, as a fraction, to get the standard error",
}


class EstimateReader(RoleReader):
    def rate_with_denominator(self, rates: Numbers, denominator: str) -> dict[str, pd.Series]:
        size = self.size(denominator, whole=False)
        counts = self.fraction_events("estimate", rates, size)
        absent = rates.value.isna() & counts.isna()
        self.lacks_count = absent & (self.reason == "")
        values = self.needed("estimate", rates, absent)
        self.require(values < 0, "estimate", "is negative. Give its se, or ci_low and ci_high.")
        bounded, name = denominator == "trials", self.name("estimate")
        if values.isna().all() and counts.notna().any():
            return {"events": counts, denominator: size}
        if rates.percent or self.roles.per is None:
            scale, why = settle_scale(self.sheet, self.columns["estimate"], rates, size, bounded)
        else:
            scale, why = self.roles.per, "per says so"
        if why:
            self.notes.append(f"{name} holds {scale_words(scale)}: {why}.")
        else:
            self.cautions.append(
                f"The file does not state the scale of {name}. It was read as percentages."
            )
        if bounded:
            problem = f"is too high for {scale_words(scale)}. Set per to the file's scale."
            self.require(values > scale, "estimate", problem)
        self.file_scale = float(scale)
        return {"events": (values / scale * size).round(9).fillna(counts), denominator: size}

    def estimate_with_error(self, estimate: Numbers) -> dict[str, pd.Series]:
        if self.roles.smoothed is None:
            raise InputError(
                f"{self.name('estimate')} comes with an error or interval. Say whether the "
                "publisher has already shrunk them towards the average: set smoothed to yes or "
                "no. Shrinking twice erases real differences."
            )
        figures = {"estimate": self.needed("estimate", estimate)}
        if "se" in self.columns:
            figures["se"] = self.standard_errors()
            self.check_same_format(estimate, figures["se"])
        else:
            figures["ci_low"], figures["ci_high"] = self.interval(estimate)
        if "trials" in self.columns:
            figures["trials"] = self.count("trials", whole=False).value
        return figures

    def standard_errors(self) -> pd.Series:
        words = heading_words(self.sheet.own[self.columns["se"]])
        for pattern, what in _NOT_ERRORS.items():
            if re.search(pattern, words) and not re.search(r"\bse\b", words):
                raise InputError(f"In {self.sheet.file_name}, {self.name('se')} is {what}.")
        if re.search(r"\b(sd|std ?dev|stdev|standard deviation)\b", words):
            self.cautions.append(
                f"{self.name('se')} was read as each estimate's standard error. If it is the "
                "spread between people, divide it by the square root of their number."
            )
        errors = self.needed("se", self.numbers("se"))
        if (errors < 0).any():  # tables often print errors in brackets, as accounts do losses
            errors = errors.mask(self.sheet.text(self.columns["se"]).str.match(r"\(\d"), -errors)
        self.require(errors < 0, "se", "is negative, and a standard error cannot be.")
        self.leave_out(errors == 0, f"{self.name('se')} is zero")
        return errors

    def check_same_format(self, estimate: Numbers, errors: pd.Series) -> None:
        """A workbook can show 0.25 as 25%, and leave its error of 0.02 as it is."""
        if not estimate.percent or self.sheet.delimiter or self.numbers("se").percent:
            return
        cases = estimate.value * (100 - estimate.value) / errors**2
        if cases.median() > _MOST_CASES:
            raise InputError(
                f"In {self.sheet.file_name}, {self.name('estimate')} is shown in percent, but "
                f"{self.name('se')} seems to hold proportions. Give both the same format."
            )

    def interval(self, estimate: Numbers) -> tuple[pd.Series, pd.Series]:
        role = "ci_low" if "ci_low" in self.columns else "estimate"
        self.check_level(role)
        if role == "ci_low" and self.columns["ci_low"] != self.columns["ci_high"]:
            low, high = (self.needed(end, self.numbers(end)) for end in ("ci_low", "ci_high"))
        else:
            both = estimate if role == "estimate" else self.numbers(role)
            low, high = both.low, both.high
            self.leave_out(low.isna() | high.isna(), f"{self.name(role)} gives no interval")
            self.notes.append(f"Both ends of each interval were read from {self.name(role)}.")
        usable = self.reason == ""
        self.require(usable & (low > high), role, "gives a lower limit above the upper limit.")
        outside = usable & ((estimate.value < low) | (estimate.value > high))
        if outside.any():
            ends = f"{low[outside].iloc[0]:,.10g} to {high[outside].iloc[0]:,.10g}"
            self.require(outside, "estimate", f"lies outside its interval, {ends}.")
        self.leave_out(low == high, "its interval has no width")
        return low, high

    def check_level(self, role: str) -> None:
        """A 90% interval taken for a 95% one makes every rank look surer than it is."""
        column = self.columns[role]
        texts = [self.sheet.words(column), *self.sheet.text(column).head(5).str.lower()]
        stated = next(filter(None, map(_STATED_LEVEL.search, texts)), None)
        level = float(stated[stated.lastindex or 1].replace(" ", ".")) / 100 if stated else None
        if level and abs(level - self.roles.ci_level) > 1e-6:
            raise InputError(
                f"In {self.sheet.file_name}, {self.name(role)} is marked as a {100 * level:g}% "
                f"interval, but ci_level is {self.roles.ci_level:g}. Set ci_level to {level:g}."
            )
