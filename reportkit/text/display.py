"""How a measure's values are named and written."""

from dataclasses import dataclass

from reportkit.text.words import capital, number


@dataclass(frozen=True)
class Display:
    label: str
    multiplier: float  # from the units of `ranks.csv`
    decimals: int
    suffix: str  # "%", " per 100,000" or nothing

    @property
    def units(self) -> str:
        """For the end of a heading."""
        return f" ({self.suffix.strip()})" if self.suffix else ""

    @property
    def heading(self) -> str:
        return capital(self.label) + self.units

    def cell(self, value: float) -> str:
        """For a column whose heading gives the units."""
        return number(value * self.multiplier, self.decimals)

    def text(self, value: float) -> str:
        return self.cell(value) + self.suffix

    def span(self, low: float, high: float) -> str:
        """For a sentence."""
        return f"{self.cell(low)}{'%' * (self.suffix == '%')} to {self.text(high)}"

    @property
    def change_units(self) -> str:
        """What follows a difference: a fall from 30% to 20% is one of 10 points."""
        return " percentage points" if self.suffix == "%" else self.suffix

    def signed(self, change: float) -> str:
        text = self.cell(change)
        return f"+{text}" if change > 0 and text != self.cell(0) else text

    def signed_span(self, low: float, high: float) -> str:
        return f"{self.signed(low)} to {self.signed(high)}"


def suffix_for(per: float | None) -> str:
    if per is None or per == 1:
        return ""
    return "%" if per == 100 else f" per {per:,.10g}"
