"""The Terms of a report, from its data: what is measured, and how figures and changes are put."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from reportkit import text
from reportkit.data.table import UnitTable
from reportkit.errors import InputError
from reportkit.parameters.fields import WITH_SCALE
from reportkit.release.terms import Display, Terms, suffix_for
from reportkit.stats import HIGH_CERTAINTY
from reportkit.text.language import N_, cached_with_subject, gettext
from reportkit.text.words import Noun, decimals_for

if TYPE_CHECKING:  # a batch's reports fit nothing, and start sooner without SciPy
    from reportkit.likelihoods.indicator import Indicator
    from reportkit.likelihoods.likelihood import Likelihood
    from reportkit.likelihoods.panel import Panel
    from reportkit.ranks.change.naive import Luck, Naive
    from reportkit.ranks.change.result import RankChange
    from reportkit.ranks.change.trends import UnitTrends

FAR = 5  # times beyond the units' figures, at which a target may be on another scale
OTHER_SCALES = (100, 0.01, 1000, 0.001, 100_000, 0.000_01, 10, 0.1)
STANDARDISED_PER = 100_000
SCORE = N_("score (higher is better)")
_SIZES = {"trials": N_("cases"), "exposure": N_("exposure"), "expected": N_("expected")}
# What a heading says only to show that it holds counts.
_COUNT_WORDS = re.compile(
    r"^((#|no\.|number|count|total)( of)? )+|\b(count|numerator)$|^[a-z]$", re.IGNORECASE
)
MOSTLY = 0.5**0.5  # chance then makes half the variance of the moves
USUAL = 0.95  # the share of replicates inside "the range that chance would give"


def terms_of(source: Any) -> Terms:
    """Return those of an index's table, or of a likelihood, model, ranking or scorecard."""
    data = source if isinstance(source, UnitTable) else source.data
    if not data.measures:  # a scorecard's indicators each have terms of their own
        names, display = data.units["name"].tolist(), Display("", 1, 0, "")
    elif data.is_index:
        names, display = _with_groups(data), Display(gettext(SCORE), 1, 2, "")
    else:
        return _of_one_measure(getattr(source, "evidence", source))
    return Terms(data.settings, display, names, *_groups(data))


@cached_with_subject
def _of_one_measure(evidence: Likelihood) -> Terms:
    units, role = evidence.units, evidence.size_role
    heading = evidence.measure.columns.get(role or "", gettext("people"))
    # A heading such as `n` tells a reader nothing.
    size = _in_words(heading) if len(heading) > 2 else gettext(_SIZES.get(role or "", ""))
    return Terms(
        evidence.settings,
        _display(evidence),
        units["name"].tolist(),
        *_groups(evidence.data),
        size_label=gettext(size) if role else "",
        hidden=_word_for_blanks(evidence),
    )


def _word_for_blanks(evidence: Likelihood) -> str:
    if (evidence.units["withheld"] | evidence.units["size_withheld"]).any():
        return gettext("withheld")
    is_unreliable = evidence.measure.standard and not evidence.hidden.any()
    return gettext("not given") if is_unreliable else gettext("hidden")


def _groups(data: UnitTable) -> tuple[Noun, bool]:
    grouped = "group" in data.units and data.units["group"].nunique() > 1
    return Noun.of(_in_words(data.group_label)), grouped


def _with_groups(data: UnitTable) -> list[str]:
    """Areas share names, so each is given its group, where they span several."""
    names = data.units["name"].tolist()
    if not _groups(data)[1]:
        return names
    pairs = zip(names, data.units["group"].tolist(), strict=True)
    return [name if group in name or ", " in name else f"{name} ({group})" for name, group in pairs]


def _in_words(heading: str) -> str:
    words = " ".join(heading.replace("_", " ").replace("{period}", "").split())
    return words.lower() if words.istitle() else words


def _display(evidence: Likelihood) -> Display:
    measure, settings, own = evidence.measure, evidence.settings, evidence.own
    per = settings.per or (STANDARDISED_PER if measure.standard else measure.file_scale)
    if measure.shape in ("estimate", "ratio") or measure.file_scale:
        multiplier = (per or 1) if measure.shape == "ratio" else 1
    else:
        per = multiplier = per or _natural_per(evidence.pooled, measure.shape == "proportion")
    suffix = "" if measure.shape == "ratio" else suffix_for(per)
    if suffix == "%" and measure.shape == "rate":
        suffix = " per 100"
    reach = 2 * np.sqrt(own.variance)
    widths = evidence.scale.back(own.mean + reach) - evidence.scale.back(own.mean - reach)
    # Enough digits for the errors, and for the differences between units where those are finer.
    spread = 4 * float(np.std(evidence.scale.back(own.mean)))
    decimals = min(decimals_for(widths * multiplier), decimals_for([spread * multiplier]) + 2)
    decimals = max(decimals, 1 if suffix == "%" else 0)
    if measure.shape == "estimate" and not settings.score:  # no finer than the file's own figures
        given = measure.rows["estimate"].dropna()
        decimals = next((d for d in range(decimals) if given.round(d).equals(given)), decimals)
    return Display(settings.label or _default_label(evidence), multiplier, decimals, suffix)


def _natural_per(average: float, is_share: bool) -> int:
    if is_share and average >= 0.005:
        return 100
    scales = (1_000, 100_000) if is_share else (1, 1_000, 100_000)
    return next((per for per in scales if average * per >= 0.8), 1_000_000)


def _default_label(evidence: Likelihood) -> str:
    columns = evidence.measure.columns
    if "estimate" in columns:
        return _in_words(columns["estimate"])
    if "score" in columns:
        return text.say("label.score", score=_in_words(columns["score"]))
    if "outcome" in columns:
        value = (evidence.settings.outcome or "").partition("=")[2].strip()
        outcome = _in_words(columns["outcome"] if value in columns["outcome"] else value)
        return text.say("label.outcome", outcome=outcome)
    events = _in_words(_COUNT_WORDS.sub("", _in_words(columns["events"]))) or gettext("events")
    if standard := evidence.measure.standard:
        return text.say("label.standardised", events=events, standard=standard)
    return text.say("label.events", events=events, ratio=evidence.measure.shape == "ratio")


def display_of(indicator: Indicator) -> Display:
    """For one measure of an index, whose values are already on the scale shown."""
    known = indicator.observed[np.isfinite(indicator.observed)]
    decimals = decimals_for([np.std(known) or np.mean(known)] if len(known) else [])
    return Display(indicator.label, 1, min(decimals, 8), indicator.suffix)


def target_of(evidence: Likelihood) -> float | None:
    """Return the `target` parameter in the units of `ranks.csv`, or None if there is none."""
    if (target := evidence.settings.target) is None:
        return None
    display = terms_of(evidence).display
    if isinstance(target, str):
        figure, per = re.findall(WITH_SCALE, target)[0]
        if not (shown := re.sub(r"\D", "", display.suffix.replace("%", "100"))):
            raise InputError(f"target is {target}, but the figures have no scale. Set per to it.")
        return float(figure) / float(per.replace(",", "") or 100) * int(shown) / display.multiplier
    figures = evidence.compared.dropna() * display.multiplier
    low, high = figures.quantile([0.25, 1]) if figures.min() >= 0 else (0, np.inf)
    for factor in () if low / FAR <= target <= high * FAR else OTHER_SCALES:
        if low / 2 <= target * factor <= high * 2:
            as_given = f"{target:g}{display.suffix}"
            raise InputError(
                f"target is {as_given}, but the figures run from about {display.span(low, high)}. "
                f"Which scale is meant? Set target to {target * factor:g} if it is on another"
                + (f", or to '{as_given}' if it really is that." if display.suffix else ".")
            )
    return target / display.multiplier


def group_in_view(data: UnitTable) -> str | None:
    """The group that gets a closer look: the first in focus, or that of the first unit in focus."""
    if not _groups(data)[1]:
        return None
    return next(iter([*data.focus.groups, *data.units["group"].iloc[data.focus.units]]), None)


def on_its_side(probability: float) -> float:
    """A chance just short of high certainty must not be rounded up to it."""
    return min(probability, HIGH_CERTAINTY - 0.01) if probability < HIGH_CERTAINTY else probability


def known(value: Any) -> Any:
    """None for a figure that is missing, since a passage cannot test for NaN."""
    return None if value is None or np.isnan(value) else value


@cached_with_subject
def change_terms(panel: Panel) -> Terms:
    """Return one format for every period, with the `earlier` and `later` that are compared.

    Positions are those of the units compared.
    """
    ids, (earlier, later) = panel.evidence.units["unit"].iloc[panel.paired[1]], panel.compared
    terms = replace(terms_of(panel.evidence), names=ids.map(panel.names).tolist())
    return terms.knowing(earlier=earlier, later=later)


def surely(result: RankChange) -> str:
    """The paper's method tests each unit alone, which luck passes more often."""
    return gettext("clearly") if result.model else gettext("significantly")


def usual_range(simulated: np.ndarray) -> np.ndarray:
    tail = (1 - USUAL) / 2
    return np.quantile(simulated, [tail, 1 - tail], method="nearest")


def focus_positions(result: RankChange) -> np.ndarray:
    return np.flatnonzero(result.changes["unit"].isin(result.panel.focus))


def most_improved_first(result: RankChange) -> np.ndarray:
    """Positions in `changes`, by the chance of improvement and then by its size."""
    changes, sign = result.changes, 1 if result.naive.higher_is_better else -1
    return np.lexsort((-sign * changes["change"], -changes["p_improved"]))


def in_order_of_change(result: RankChange) -> pd.DataFrame:
    """`changes`, with the `rank` by which the settings' default order sorts it."""
    return result.changes.assign(rank=np.argsort(most_improved_first(result)))


def biggest_mover(naive: Naive) -> int:
    """The position of the unit that moved furthest in the naive tables."""
    return int(naive.table["observed_places_gained"].abs().fillna(-1).to_numpy().argmax())


def movement(result: RankChange, luck: Luck) -> str:
    """How much of the movement in rank is real, as the passage `change.movement` takes it."""
    seen, simulated = luck.seen.mean_move, luck.simulated.mean_move
    beyond_chance = seen > usual_range(simulated)[1]
    if seen == 0:
        return "still"
    if not beyond_chance and not result.reshuffled:
        return "chance"
    if simulated.mean() >= MOSTLY * seen:
        return "mostly chance"
    return "real" if beyond_chance and result.reshuffled else "unsure"


def trend_terms(trends: UnitTrends) -> Terms:
    """Return terms with the periods that trends span. Positions are those of `trends.csv`."""
    terms, table, periods = terms_of(trends.panel.evidence), trends.table, trends.periods
    # A change in one year needs more digits than a figure.
    widths = (table["trend_high"] - table["trend_low"]).dropna() * terms.display.multiplier
    display = replace(terms.display, decimals=max(decimals_for(widths), terms.display.decimals))
    span = {"earlier": periods[0], "later": periods[-1], "periods": len(periods)}
    terms = replace(terms, names=table["name"].tolist(), display=display)
    return terms.knowing(step=trends.step, **span)


def verdict_counts(rows: pd.DataFrame) -> dict[str, Any]:
    """Return how many rows of `trends.csv` or `changes.csv` have each verdict."""
    found = Counter(rows["verdict"])
    counts = {"better": found["improved"], "worse": found["worsened"]}
    judged, unjudged = sum(counts.values()) + found["unclear"], found["withheld"]
    return counts | {"judged": judged, "unjudged": unjudged, "short": len(rows) - judged - unjudged}


def surest_first(trends: UnitTrends) -> np.ndarray:
    """Positions in `trends.csv`, from the surest improvement to the surest worsening."""
    table, sign = trends.table, 1 if trends.panel.evidence.higher_is_better else -1
    verdict = table["verdict"].map({"improved": 1, "worsened": -1}).fillna(0)
    evidence = np.sign(sign * table["trend"]) * -np.log(table["p_value"] + 1e-300)
    return np.argsort(-(2000 * verdict + evidence).to_numpy(), kind="stable")


def trend_sentences(trends: UnitTrends) -> dict[str, str]:
    """By id: what may be said of each unit's trend."""
    terms, rows = trend_terms(trends), trends.table.to_dict("records")
    said = terms.paragraphs("trend.units", rows=rows)
    return dict(zip(trends.table["unit"], said, strict=True))


def trend_method(trends: UnitTrends) -> str:
    return trend_terms(trends).say(
        "method.trend",
        scale=gettext(trends.panel.evidence.scale.name),
        used=trends.periods if len(trends.periods) < len(trends.panel.periods) else (),
        scatter=trends.slopes.scatter.variance > 0,
        smoothed=trends.panel.settings.smoothed,
    )
