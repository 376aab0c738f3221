"""The words and number formats that one report uses throughout, and its way to the passages."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, PlainSerializer

from reportkit import text
from reportkit.blocks import Column, Prose, Table, is_about_rank
from reportkit.parameters import Parameters
from reportkit.stats import HIGH_CERTAINTY
from reportkit.text.language import N_, gettext
from reportkit.text.paragraph import joined
from reportkit.text.words import (
    Noun,
    as_percent,
    capital,
    level_text,
    listed,
    localised,
    number,
    span,
)

FEWEST_FOR_QUARTER_CLAIMS = 8
# "Alert" and "alarm" are for an author who has set those limits.
PLAIN_STATUSES = {
    N_("alarm"): N_("much worse"),
    N_("alert"): N_("worse"),
    N_("as expected"): N_("no clear difference"),
}
_LINES = {
    "average": (N_("the average"), N_("Average")),
    "target": (N_("the target"), N_("Target")),
    "benchmark": (N_("the benchmark"), N_("Benchmark")),
}
# The other settings name files, columns and units.
_SAVED = {"noun", "age", "score", "level", "order", "simulated", "status", "source"}
_SAVED |= {"estimate", "show_ranks", "alert", "alarm"}


@dataclass(frozen=True)
class Display:
    label: str
    multiplier: float  # from the units of `ranks.csv`
    decimals: int
    suffix: str  # "%", " per 100,000" or nothing

    @property
    def scale(self) -> str:
        """Return the suffix as a reader is told it: `%`, `per 100,000` or nothing."""
        if not self.suffix.startswith(" per "):
            return self.suffix.strip()
        return gettext("per %(count)s", count=localised(self.suffix.removeprefix(" per ")))

    @property
    def units(self) -> str:
        """For the end of a heading."""
        return f" ({self.scale})" if self.suffix else ""

    @property
    def heading(self) -> str:
        return capital(self.label) + self.units

    def cell(self, value: float) -> str:
        """For a column whose heading gives the units."""
        return number(value * self.multiplier, self.decimals)

    def brief(self, value: float) -> str:
        """Return a figure with any percent sign, and no other units."""
        return as_percent(self.cell(value)) if self.suffix == "%" else self.cell(value)

    def text(self, value: float) -> str:
        return self.brief(value) + (f" {self.scale}" if self.suffix not in ("", "%") else "")

    def span(self, low: float, high: float) -> str:
        """For a sentence."""
        return span(self.brief(low), self.text(high))

    @property
    def change_units(self) -> str:
        """What follows a difference: a fall from 30% to 20% is one of 10 points."""
        units = gettext("percentage points") if self.suffix == "%" else self.scale
        return f" {units}".rstrip()

    def change(self, value: float) -> str:
        """Return a difference, with its sign and its units."""
        return self.signed(value) + self.change_units

    def signed(self, change: float) -> str:
        text = self.cell(change)
        return f"+{text}" if change > 0 and text != self.cell(0) else text

    def signed_span(self, low: float, high: float) -> str:
        return span(self.signed(low), self.signed(high))


def suffix_for(per: float | None) -> str:
    if per is None or per == 1:
        return ""
    return "%" if per == 100 else f" per {per:,.10g}"


def named_line(against: str) -> str:
    """Return `the average`, `the target` or `the benchmark`, for a sentence."""
    return gettext(_LINES[against][0])


def line_heading(line: str) -> str:
    """Return what units are compared with, to head a column or a row."""
    ours = {gettext(in_sentence): gettext(alone) for in_sentence, alone in _LINES.values()}
    return ours.get(line) or capital(line.removeprefix("the "))


@dataclass(frozen=True, eq=False)
class Terms:
    settings: Annotated[
        Parameters,
        PlainSerializer(lambda given: given.model_dump(include=_SAVED, exclude_unset=True)),
    ]
    display: Display
    names: list[str] = field(default_factory=list)
    group: Noun = field(default_factory=lambda: Noun.of("group"))
    grouped: bool = False  # there are two groups or more
    size_label: str = ""  # empty where the file gives no sizes
    hidden: str = field(default_factory=lambda: gettext("withheld"))  # in place of a count
    facts: Annotated[dict[str, Any], Field(exclude=True)] = field(default_factory=dict)

    @cached_property
    def noun(self) -> Noun:
        return Noun.of(self.settings.noun)

    @property
    def level(self) -> str:
        return level_text(self.settings.level)

    @property
    def heading(self) -> str:
        return capital(self.noun.one)

    @property
    def group_label(self) -> str:
        return capital(self.group.one)

    @property
    def quarters(self) -> bool:
        """Whether there are enough units to speak of quarters."""
        return len(self.names) >= FEWEST_FOR_QUARTER_CLAIMS

    def name(self, position: int) -> str:
        return self.noun.called(self.names[position])

    def some(self, positions: Iterable[int], most: int = 5) -> str:
        positions = list(positions)
        names = [self.names[position] for position in positions]
        if len(names) > 1 and all(self.name(p) != self.names[p] for p in positions):
            return f"{self.noun.many} {listed(names, most)}"
        return listed(map(self.name, positions), most)

    def opening(self, positions: Iterable[int], most: int = 5) -> str:
        """The same, to start a sentence. A name keeps its own letter case."""
        positions = list(positions)
        words = self.some(positions, most)
        return words if words.startswith(self.names[positions[0]]) else capital(words)

    def verdict(self, status: str) -> str:
        """Return a status of `outliers.csv` as a reader is told it."""
        return gettext(status if self.settings.has_limits else PLAIN_STATUSES.get(status, status))

    @cached_property
    def shared(self) -> dict[str, Any]:
        """The words that every passage has, and any `facts` that all of this subject's share."""
        return {
            "one": self.noun.one,
            "many": self.noun.many,
            "counted": self.noun.count,
            "group": self.group,
            "grouped": self.grouped,
            "quarters": self.quarters,
            "level": self.level,
            "ranked": self.settings.show_ranks,
            "high_certainty": HIGH_CERTAINTY,
            "label": self.display.label,
            "display": self.display,
            "figure": self.display.text,
            "hidden": self.hidden,
            "standardised": bool(self.settings.age),
            "scored": bool(self.settings.score),
            "limits_set": self.settings.has_limits,
            "verdict": self.verdict,
            "some": self.some,
            "opening": self.opening,
        } | self.facts

    def knowing(self, **facts: Any) -> Self:
        """Return the same terms, with these facts for every passage."""
        return replace(self, facts=self.facts | facts)

    def paragraphs(self, passage: str, /, **facts: Any) -> list[str]:
        return text.paragraphs(passage, **self.shared | facts)

    def say_in_bulk(self, passage: str, /, **facts: Any) -> str:
        return text.say_in_bulk(passage, **self.shared | facts)

    def say(self, passage: str, /, **facts: Any) -> str:
        return joined(self.paragraphs(passage, **facts))

    def prose(self, passage: str, /, style: Any = "body", **facts: Any) -> Prose:
        return Prose(paragraphs=self.paragraphs(passage, **facts), style=style)

    def table(self, passage: str, columns: Iterable[Column], /, **facts: Any) -> Table:
        """Return the columns under the passage's first paragraph, with the rest as notes."""
        caption, *notes = self.paragraphs(passage, **facts)
        return Table(caption=caption, columns=list(columns), notes=notes)

    def meanings(self, *passages: str, **facts: Any) -> dict[str, str]:
        """Return, by name, what these passages give as paragraphs of `name: meaning`."""
        lines = (line for passage in passages for line in self.paragraphs(passage, **facts))
        return dict(line.split(": ", 1) for line in lines)

    def may_show(self, name: object) -> bool:
        """Return whether a column of data, or a result, is one that `show_ranks` allows."""
        return self.settings.show_ranks or not is_about_rank(str(name))

    def quote(self, words: str | text.Passage) -> str:
        """What a posterior says of itself."""
        if isinstance(words, str):
            return words
        return self.say(words.name, quote=self.quote, **words.facts)
