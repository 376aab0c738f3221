"""Figures of the measure itself: each unit against the average, and the funnel plot."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportkit.blocks import Figure, Prose
from reportkit.present.about import line_of
from reportkit.present.figure import INK, also_narrow, canvas, captioned
from reportkit.present.figures.bulk import Bulk
from reportkit.present.figures.labels import call_out
from reportkit.present.figures.marks import (
    MOST_AS_VECTORS,
    MOST_LABELLED,
    Kinds,
    axis_heading,
    by_status,
    draw_funnel,
    draw_intervals,
    height_for,
    legend_above,
)
from reportkit.present.sections import for_readers
from reportkit.present.tables.columns import plain_values
from reportkit.present.tables.league_table import row_order
from reportkit.present.terms import terms_of
from reportkit.ranks import policy
from reportkit.ranks.flags import Flags
from reportkit.ranks.policy import Outliers, apply_policy
from reportkit.release.model import Limits
from reportkit.release.terms import Terms, line_heading
from reportkit.stats.families import POISSON
from reportkit.stats.funnel import Funnel
from reportkit.text.language import gettext
from reportkit.text.words import (
    capital,
    shortened,
)

MOST_NAMED = 3  # of those beyond a funnel's limits


def _line_label(flags: Flags) -> str:
    return shortened([line_heading(line_of(flags))])[0]


def _plottable(flags: Flags, terms: Terms) -> tuple[pd.DataFrame, Bulk]:
    """Units whose own figure may be shown, on the display scale, and the axis that suits them."""
    evidence, multiplier = flags.model.evidence, terms.display.multiplier
    data = evidence.figures[["unit", "name"]].assign(value=evidence.compared).join(flags.table)
    data[["value", "own_low", "own_high"]] *= multiplier
    data = data.dropna(subset="value")
    reference = flags.reference * multiplier
    return data, Bulk.of(data["own_low"], data["own_high"], data["value"], keep=reference)


@also_narrow
def against_average(flags: Flags, width: float) -> Figure | Prose:
    """The UK paper's Figure 1."""
    evidence, terms = flags.model.evidence, terms_of(flags.model)
    data, bulk = _plottable(flags, terms)
    if data.empty:
        return Prose(paragraphs=terms.paragraphs("unshown", unshown=len(evidence)), style="note")
    if terms.settings.show_ranks and flags.model.support != "none":
        data = data.sort_values("value", ascending=not evidence.higher_is_better, kind="stable")
    elif len(data) > MOST_LABELLED:  # with neither names nor an order it would say nothing
        return Prose(paragraphs=[])
    else:
        data = data.iloc[row_order(data, "name")]
    reference, outliers = flags.reference * terms.display.multiplier, apply_policy(flags)
    data = data.join(outliers.table["status"])
    kinds, (better, worse) = by_status(data["status"], terms), _out(outliers)
    figure, axes = canvas(height_for(len(data)), width)
    label = f"{_line_label(flags)}, {terms.display.text(flags.reference)}"
    axes.axvline(reference, color=INK, lw=0.8, ls="--", label=label)
    named = data.index.isin(evidence.focus)
    if len(data) > MOST_LABELLED:
        named |= data.index.isin(flags.model.standouts)
        title = gettext("%(Many)s, in order of their own figures", Many=capital(terms.noun.many))
        axes.set_title(title, wrap=True)
    low, value, high = data["own_low"], data["value"], data["own_high"]
    focus = np.flatnonzero(named)
    draw_intervals(axes, data["name"].tolist(), low, value, high, kinds, focus, bulk)
    axes.set_xlabel(axis_heading(terms, evidence.adjusted), wrap=True)
    legend_above(axes, ncols=3)
    clears = (low > reference) | (high < reference)
    return captioned(
        terms,
        "against-average",
        figure,
        data[["unit", "name", "value", "own_low", "own_high", "status"]],
        dense=len(data) > MOST_AS_VECTORS,
        units=len(evidence),
        unshown=len(evidence) - len(data),
        line=line_of(flags),
        reference=flags.reference,
        better=better,
        worse=worse,
        least=evidence.compared.min(),
        most=evidence.compared.max(),
        marks_differ=(clears == (data["status"] == "as expected")).any(),
        off=bulk.count_off(low, value, high),
    )


@also_narrow
def funnel_plot(tested: Flags | Outliers, width: float) -> Figure | Prose:
    """Return each unit's own figure against its size, with the limits that judge it."""
    outliers = tested if isinstance(tested, Outliers) else apply_policy(tested)
    flags, judged = outliers.flags, outliers.latest
    evidence, terms = flags.model.evidence, terms_of(flags.model)
    if flags.spread is None:
        return Prose(paragraphs=terms.paragraphs("funnel.none"), style="note")
    data, bulk = _plottable(flags, terms)
    if data.empty:
        return Prose(paragraphs=terms.paragraphs("unshown", unshown=len(evidence)), style="note")
    data = data.assign(size=sizes_of(judged.funnel)[data.index]).join(outliers.table["status"])
    better, worse = _out(outliers)
    figure, axes = canvas(3.9, width)
    curves = funnel_limits(flags, data["size"], judged.limits)
    _draw_funnel(axes, flags, data, by_status(data["status"], terms), curves, bulk)
    axes.set_xlabel(size_label(flags, terms))
    axes.set_ylabel(shortened([axis_heading(terms, evidence.adjusted)], 52)[0])
    legend_above(axes)
    drawn = captioned(
        terms,
        "policy-funnel",
        figure,
        data[["unit", "name", "size", "value", "status"]],
        dense=len(data) > MOST_AS_VECTORS,
        shown=len(data),
        unshown=len(evidence) - len(data),
        line=line_of(flags),
        reference=flags.reference,
        alert=evidence.settings.alert,
        alarm=evidence.settings.alarm,
        better=better,
        worse=worse,
        approximate=evidence.family.is_bounded and evidence.inputs[2].any(),
        off=bulk.count_off(data["value"]),
    )
    return drawn.model_copy(update={"name": "funnel"})


@for_readers
def against_the_line(flags: Flags) -> list[Figure | Prose]:
    """Return both charts, with the one that suits a reader first: by name, where names fit."""
    charts, settings = [against_average(flags), funnel_plot(flags)], flags.model.settings
    is_crowded = len(flags.table) > MOST_LABELLED and not settings.smoothed
    return charts[::-1] if is_crowded or (settings.has_limits and flags.spread) else charts


def _out(outliers: Outliers) -> tuple[int, int]:
    return outliers.count(*policy.BETTER), outliers.count(*policy.WORSE)


def sizes_of(funnel: Funnel) -> np.ndarray:
    """Where each unit stands along the funnel."""
    data = funnel.observations
    return data.size**-0.5 if not data.family.is_count else data.size


def funnel_limits(
    flags: Flags, sizes: pd.Series, curves_at: Callable[[np.ndarray, float], list[np.ndarray]]
) -> Limits:
    evidence, terms = flags.model.evidence, terms_of(flags.model)
    multiplier = terms.display.multiplier
    across = np.geomspace(sizes.min() * 0.85, sizes.max() * 1.15, 80)
    at = across**-2 if not evidence.family.is_count else across
    levels = [evidence.settings.alert, evidence.settings.alarm]
    curves = [[plain_values(c * multiplier) for c in curves_at(at, level)] for level in levels]
    line, size = _line_label(flags), size_label(flags, terms)
    return Limits(line, flags.reference * multiplier, levels, across.tolist(), curves, size)


def size_label(flags: Flags, terms: Terms) -> str:
    evidence = flags.model.evidence
    if not evidence.family.is_count:
        return gettext("Amount of data")
    if evidence.measure.standard:
        return gettext("Population, allowing for age")
    if evidence.adjustment or evidence.settings.cluster:
        return gettext("People, allowing for how they differ")
    if evidence.settings.design_effect:
        return gettext("Size divided by the design effect")
    if evidence.adjusted and evidence.family is POISSON:
        return gettext("Expected events")
    return capital(terms.size_label)


def _draw_funnel(
    axes: Axes, flags: Flags, data: pd.DataFrame, kinds: Kinds, limits: Limits, bulk: Bulk
) -> None:
    values = draw_funnel(axes, data, kinds, limits, bulk)
    beyond = np.any([mask for mark, mask in kinds.values() if mark.stands_out], axis=0)
    named = data.index.isin(flags.model.evidence.focus) | (beyond & (beyond.sum() <= MOST_NAMED))
    call_out(axes, data["name"][named].tolist(), data["size"][named], values[named])
