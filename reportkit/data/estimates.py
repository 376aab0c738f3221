"""Published estimates, with their errors, intervals or denominators."""

import pandas as pd

from reportkit.data.numbers import Numbers
from reportkit.data.role_reader import RoleReader
from reportkit.data.scale import scale_words, settle_scale
from reportkit.errors import InputError


class EstimateReader(RoleReader):
    def rate_with_denominator(self, rates: Numbers, denominator: str) -> dict[str, pd.Series]:
        size = self.size(denominator, whole=False)
        self.lacks_count = rates.value.isna() & (self.reason == "")
        values = self.needed("estimate", rates)
        self.require(values < 0, "estimate", "is negative. Give its se, or ci_low and ci_high.")
        bounded, name = denominator == "trials", self.name("estimate")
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
        return {"events": (values / scale * size).round(9), denominator: size}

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
        else:
            figures["ci_low"], figures["ci_high"] = self.interval(estimate)
        if "trials" in self.columns:
            figures["trials"] = self.count("trials", whole=False).value
        return figures

    def standard_errors(self) -> pd.Series:
        errors = self.needed("se", self.numbers("se"))
        if (errors < 0).any():  # tables often print errors in brackets, as accounts do losses
            errors = errors.mask(self.sheet.text(self.columns["se"]).str.match(r"\(\d"), -errors)
        self.require(errors < 0, "se", "is negative, and a standard error cannot be.")
        self.leave_out(errors == 0, f"{self.name('se')} is zero")
        return errors

    def interval(self, estimate: Numbers) -> tuple[pd.Series, pd.Series]:
        role = "ci_low" if "ci_low" in self.columns else "estimate"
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
