"""The words and number formats that one report uses throughout."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from reportkit.analysis.evidence import Evidence
from reportkit.present.display import Display, suffix_for
from reportkit.present.words import Noun, capital, decimals_for, level_text, listed

# What a heading says only to show that it holds counts.
_COUNT_WORDS = re.compile(
    r"^((#|no\.|number|count|total)( of)? )+|\b(count|numerator)$|^[a-z]$", re.IGNORECASE
)


@dataclass(frozen=True)
class Terms:
    noun: Noun
    display: Display
    level: str
    size_label: str  # empty where the file gives no sizes
    group_label: str
    hidden: str  # stands in a table for a count that may not be shown
    names: list[str]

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
        text = self.some(positions, most)
        return text if text.startswith(self.names[positions[0]]) else capital(text)


def terms_of(evidence: Evidence) -> Terms:
    table, settings = evidence.table, evidence.settings
    size = next((c for c in ("trials", "exposure", "expected") if c in table.units), "")
    return Terms(
        noun=Noun.of(settings.noun),
        display=_display(evidence),
        level=level_text(settings.level),
        size_label=_size_label(table.columns.get(size, "people"), size) if size else "",
        group_label=capital(_in_words(table.columns.get("group", "group"))),
        hidden="withheld" if table.units["withheld"].any() else "hidden",
        names=table.units["name"].tolist(),
    )


def _size_label(heading: str, role: str) -> str:
    """A heading such as `n` tells a reader nothing."""
    return _in_words(heading) if len(heading) > 2 else role.replace("trials", "cases")


def _in_words(heading: str) -> str:
    words = " ".join(heading.replace("_", " ").replace("{period}", "").split())
    return words.lower() if words.istitle() else words


def _display(evidence: Evidence) -> Display:
    table, settings, own = evidence.table, evidence.settings, evidence.own
    per = settings.per or table.file_scale
    if table.shape in ("estimate", "ratio") or table.file_scale:
        multiplier = (per or 1) if table.shape == "ratio" else 1
    else:
        per = multiplier = per or _natural_per(evidence.pooled, table.shape == "proportion")
    suffix = "" if table.shape == "ratio" else suffix_for(per)
    if suffix == "%" and table.shape == "rate":
        suffix = " per 100"
    reach = 2 * np.sqrt(own.variance)
    widths = evidence.scale.back(own.mean + reach) - evidence.scale.back(own.mean - reach)
    # Enough digits for the errors, and for the differences between units where those are finer.
    spread = 4 * float(np.std(evidence.scale.back(own.mean)))
    decimals = min(decimals_for(widths * multiplier), decimals_for([spread * multiplier]) + 2)
    decimals = max(decimals, 1 if suffix == "%" else 0)
    return Display(settings.label or _default_label(evidence), multiplier, decimals, suffix)


def _natural_per(average: float, is_share: bool) -> int:
    if is_share and average >= 0.005:
        return 100
    scales = (1_000, 100_000) if is_share else (1, 1_000, 100_000)
    return next((per for per in scales if average * per >= 0.8), 1_000_000)


def _default_label(evidence: Evidence) -> str:
    columns = evidence.table.columns
    if "estimate" in columns:
        return _in_words(columns["estimate"])
    if "outcome" in columns:
        return f"rate of “{_in_words(columns['outcome'])}”"
    events = _COUNT_WORDS.sub("", _in_words(columns["events"])).strip() or "events"
    is_ratio = evidence.table.shape == "ratio"
    return f"ratio of observed to expected {events}" if is_ratio else f"rate of {events}"


def target_of(evidence: Evidence) -> float | None:
    """The `target` parameter, which is on the display scale, in the units of `ranks.csv`."""
    target = evidence.settings.target
    return None if target is None else target / _display(evidence).multiplier
