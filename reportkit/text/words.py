"""Numbers and names as a careful writer would put them in a sentence, in the language spoken."""

import datetime
import math
import re
import statistics
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from babel.lists import format_list

from reportkit.text.language import ENGLISH, N_, cached_by_language, gettext, spoken

# What every passage may call.
__all__ = [
    "Noun",
    "agree",
    "capital",
    "chance",
    "chance_in_words",
    "count_of",
    "exact",
    "in_period",
    "in_quotes",
    "level_text",
    "listed",
    "number",
    "ordinal",
    "out_of",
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


_ORDINALS = {"one": N_("%(place)sst"), "two": N_("%(place)snd"), "few": N_("%(place)srd")}
_QUARTERS = N_("top quarter"), N_("second quarter"), N_("third quarter"), N_("bottom quarter")


@dataclass(frozen=True)
class Noun:
    """What a unit is called."""

    one: str
    many: str
    further: tuple[str, ...] = ()  # plurals, in a language that has several

    @classmethod
    def of(cls, word: str) -> Self:
        """From `clinic`, `county` or `person/people`, or from the catalogue's word for it."""
        one, *plurals = (part.strip() for part in word.split("/"))
        if len(forms := spoken().messages.get(one, ())) > 1:
            one, *plurals = (form % {} for form in forms)
        elif forms:
            one, plurals = forms[0] % {}, [forms[0] % {}] * (not spoken().is_english)
        if any(plurals):
            return cls(one, plurals[0], tuple(plurals[1:]))
        if one.endswith("y") and one[-2:-1] not in "aeiou":
            return cls(one, one[:-1] + "ies")
        return cls(one, one + ("es" if one.endswith(("s", "x", "ch", "sh")) else "s"))

    def form(self, count: int) -> str:
        """Return the word that follows this number."""
        if spoken().is_english:
            return self.one if count == 1 else self.many
        return (self.one, self.many, *self.further)[: spoken().plural(int(count)) + 1][-1]

    def called(self, name: str) -> str:
        """A bare code, such as `A` or `30001`, gets its noun: `clinic A`."""
        is_code = name.isascii() and (len(name) < 3 or name.isdigit())
        return f"{self.one} {name}" if is_code else name

    def opening(self, name: str) -> str:
        """Return the same, to start a sentence. A name keeps its own letter case."""
        return name if (called := self.called(name)) == name else capital(called)

    def count(self, count: int) -> str:
        """`no clinic`, `1 clinic` or `1,234 clinics`: the first two take a singular verb."""
        return (
            f"{number(count)} {self.form(count)}" if count else gettext("no %(one)s", one=self.one)
        )


def agree(number: int, singular: str, plural: str) -> str:
    """The verb that follows `Noun.count`."""
    return singular if number <= 1 else plural


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def localised(figure: str) -> str:
    """Return an English number with the language's own separators."""
    return figure.translate(spoken().symbols)


def as_percent(figure: str) -> str:
    """Return a number with its percent sign, where the language puts that."""
    pattern = spoken().percent_pattern
    return f"{pattern.prefix[0]}{figure}{pattern.suffix[0]}"


def percent(share: float) -> str:
    """A share of a whole, such as of the units."""
    return as_percent(f"{100 * share:.0f}")


def share_in_words(share: float) -> str:
    """An estimated share, never rounded up to the whole."""
    return gettext("over %(share)s", share=percent(0.99)) if share > 0.99 else percent(share)


def level_text(level: float) -> str:
    return as_percent(localised(f"{level * 100:g}"))


def chance(probability: float) -> str:
    """A probability, never rounded to a certainty."""
    sign = ">" if probability > 0.99 else "<" if probability < 0.01 else ""
    return sign + percent(min(max(probability, 0.01), 0.99))


def chance_in_words(probability: float) -> str:
    if probability < 0.01:
        return gettext("under %(share)s", share=percent(0.01))
    return share_in_words(probability)


@cached_by_language(10_000)  # Babel is slow to find the rule, and each unit has several places
def ordinal(place: float) -> str:
    kind = spoken().locale.ordinal_form(int(place))
    return gettext(_ORDINALS.get(kind, N_("%(place)sth")), place=number(int(place)))


def span(low: str, high: str) -> str:
    return gettext("%(low)s to %(high)s", low=low, high=high)


def in_period(words: str, period: str | None) -> str:
    """Return a phrase with the period that it is true of, if there is one."""
    return gettext("%(words)s in %(period)s", words=words, period=period) if period else words


def out_of(part: float, whole: float) -> str:
    return gettext("%(part)s of %(whole)s", part=number(part), whole=number(whole))


def places(low: float, high: float) -> str:
    """A run of ranks, for a table's cell."""
    return number(int(low)) if low == high else span(number(int(low)), number(int(high)))


def places_in_words(low: float, high: float) -> str:
    if low == high:
        return ordinal(low)
    return gettext("from %(low)s to %(high)s", low=ordinal(low), high=ordinal(high))


def places_text(count: float) -> str:
    """A number of places, which may be an average."""
    return (
        "1 place" if count == 1 else f"{number(count) if count % 1 == 0 else roughly(count)} places"
    )


def quarter_name(quarter: float) -> str:
    return gettext(_QUARTERS[int(quarter) - 1])


def some_or_none(count: int) -> str:
    return number(count) if count else gettext("none")


def roughly(value: float) -> str:
    """An average of whole numbers."""
    return number(value, 1 if value < 9.95 else 0)


def count_of(count: int, noun: str) -> str:
    return f"{number(count)} {Noun.of(noun).form(count)}"


def scale_words(scale: float) -> str:
    return {1: "proportions", 100: "percentages"}.get(int(scale), f"rates per {scale:,g}")


def quoted(text: object) -> str:
    """The user's text in quotes, cut short where it would swamp a message."""
    text = str(text)
    return f"'{text}'" if len(text) <= 130 else f"'{text[:60]}…{text[-60:]}'"


def in_quotes(names: Iterable[str]) -> list[str]:
    """For a report's sentences, where names such as `Deaths, all ages` would run together."""
    return [gettext("“%(name)s”", name=name) for name in names]


def listed(names: Iterable[object], most: int = 5, last: str = "and") -> str:
    """`A, B and C`; past `most` names, `A, B and 7 others`."""
    items = [str(name) for name in names]
    if len(items) > most:
        rest = gettext("%(count)s others", count=number(len(items) - most + 1))
        items = [*items[: most - 1], rest]
    if any("," in item for item in items[:-1]):  # keep apart names such as "Kent, Delaware"
        items = ["; ".join(items[:-1]) + ";", items[-1]]
    return format_list(items, "or" if last == "or" else "standard", spoken().locale)


def number(value: float, decimals: int = 0) -> str:
    """With thousands separators, a true minus sign, and no negative zero."""
    return localised(f"{value:z,.{decimals}f}").replace("-", "−")


def exact(value: float, digits: int = 10) -> str:
    """Return a number with only as many decimals as it needs."""
    return localised(f"{value:,.{digits}g}")


def dated(date: str) -> str:
    """Return a date such as `2024-03-01` in the language's long form, and any other as it is."""
    from babel.dates import format_date

    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", date) and spoken() != ENGLISH:
            return format_date(datetime.date.fromisoformat(date), "long", spoken().locale)
    return date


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
