"""Numbers and names as a careful writer would put them in a sentence."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

# What every passage may call.
__all__ = [
    "Noun",
    "agree",
    "capital",
    "chance",
    "chance_in_words",
    "count_of",
    "in_quotes",
    "level_text",
    "listed",
    "number",
    "ordinal",
    "percent",
    "places",
    "places_in_words",
    "places_text",
    "quarter_name",
    "quoted",
    "roughly",
    "scale_words",
    "share_in_words",
    "significant",
    "some_or_none",
]


@dataclass(frozen=True)
class Noun:
    """What a unit is called."""

    one: str
    many: str

    @classmethod
    def of(cls, word: str) -> Self:
        """From `clinic`, `county` or `person/people`."""
        one, _, many = (part.strip() for part in word.partition("/"))
        if many:
            return cls(one, many)
        if one.endswith("y") and one[-2:-1] not in "aeiou":
            return cls(one, one[:-1] + "ies")
        return cls(one, one + ("es" if one.endswith(("s", "x", "ch", "sh")) else "s"))

    def called(self, name: str) -> str:
        """A bare code, such as `A` or `30001`, gets its noun: `clinic A`."""
        is_code = name.isascii() and (len(name) < 3 or name.isdigit())
        return f"{self.one} {name}" if is_code else name

    def opening(self, name: str) -> str:
        """Return the same, to start a sentence. A name keeps its own letter case."""
        return name if (called := self.called(name)) == name else capital(called)

    def count(self, number: int) -> str:
        """`no clinic`, `1 clinic` or `1,234 clinics`: the first two take a singular verb."""
        if number == 0:
            return f"no {self.one}"
        return f"{number:,} {self.one if number == 1 else self.many}"


def agree(number: int, singular: str, plural: str) -> str:
    """The verb that follows `Noun.count`."""
    return singular if number <= 1 else plural


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def percent(share: float) -> str:
    """A share of a whole, such as of the units."""
    return f"{share:.0%}"


def share_in_words(share: float) -> str:
    """An estimated share, never rounded up to the whole."""
    return "over 99%" if share > 0.99 else percent(share)


def level_text(level: float) -> str:
    return f"{level * 100:g}%"


def chance(probability: float) -> str:
    """A probability, never rounded to a certainty."""
    if probability > 0.99:
        return ">99%"
    return "<1%" if probability < 0.01 else f"{probability:.0%}"


def chance_in_words(probability: float) -> str:
    return chance(probability).replace(">", "over ").replace("<", "under ")


def ordinal(place: float) -> str:
    whole = int(place)
    suffix = "th" if 10 < whole % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(whole % 10, "th")
    return f"{whole:,}{suffix}"


def places(low: float, high: float) -> str:
    """A run of ranks, for a table's cell."""
    return f"{int(low):,}" if low == high else f"{int(low):,} to {int(high):,}"


def places_in_words(low: float, high: float) -> str:
    return ordinal(low) if low == high else f"from {ordinal(low)} to {ordinal(high)}"


def places_text(count: float) -> str:
    """A number of places, which may be an average."""
    return (
        "1 place" if count == 1 else f"{number(count) if count % 1 == 0 else roughly(count)} places"
    )


def quarter_name(quarter: float) -> str:
    return ("top", "second", "third", "bottom")[int(quarter) - 1] + " quarter"


def some_or_none(count: int) -> str:
    return f"{count:,}" if count else "none"


def roughly(value: float) -> str:
    """An average of whole numbers."""
    return number(value, 1 if value < 9.95 else 0)


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def scale_words(scale: float) -> str:
    return {1: "proportions", 100: "percentages"}.get(int(scale), f"rates per {scale:,g}")


def quoted(text: object) -> str:
    """The user's text in quotes, cut short where it would swamp a message."""
    text = str(text)
    return f"'{text}'" if len(text) <= 130 else f"'{text[:60]}…{text[-60:]}'"


def in_quotes(names: Iterable[str]) -> list[str]:
    """For a report's sentences, where names such as `Deaths, all ages` would run together."""
    return [f"“{name}”" for name in names]


def listed(names: Iterable[object], most: int = 5, last: str = "and") -> str:
    """`A, B and C`; past `most` names, `A, B and 7 others`."""
    items = [str(name) for name in names]
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} others"]
    # Semicolons keep apart names such as "Kent, Delaware".
    comma = "; " if any("," in item for item in items[:-1]) else ", "
    if len(items) < 2:
        return "".join(items)
    return comma.join(items[:-1]) + f"{';' if comma == '; ' else ''} {last} {items[-1]}"


def number(value: float, decimals: int = 0) -> str:
    """With thousands separators, a true minus sign, and no negative zero."""
    return f"{value:z,.{decimals}f}".replace("-", "−")


def significant(value: float, digits: int = 3) -> str:
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    if abs(value) < 1e-6:
        return f"{value:.0e}".replace("-", "−")
    return number(value, max(0, digits - 1 - math.floor(math.log10(abs(value)))))


def decimals_for(widths: Iterable[float]) -> int:
    """Decimal places that show intervals of these widths to about two figures."""
    finite = [abs(width) for width in map(float, widths) if math.isfinite(width) and width]
    return max(0, math.ceil(1.3 - math.log10(statistics.median(finite)))) if finite else 2


def shortened(names: Sequence[str], most: int = 34) -> list[str]:
    """Labels for a figure. The cut is in the middle, since names often differ at the end."""
    tail = most // 3
    flat = (" ".join(name.split()) for name in names)
    return [n if len(n) <= most else f"{n[: most - tail - 1]}…{n[-tail:]}" for n in flat]
