"""Figures of the measure itself: each unit against the line, the funnel plot, and case mix."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportkit.blocks import Block, Figure, Heading, Prose
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.present.about import line_of
from reportkit.present.figure import (
    CONTEXT,
    INK,
    NAVY,
    ORANGE,
    RULE,
    also_narrow,
    canvas,
    captioned,
    styled,
)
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
    label_rows,
    legend_above,
)
from reportkit.present.policy import policy_terms
from reportkit.present.sections import about_ranks, for_readers
from reportkit.present.tables.columns import plain_values
from reportkit.present.tables.league_table import row_order
from reportkit.present.terms import terms_of
from reportkit.ranks import policy
from reportkit.ranks.flags import Flags
from reportkit.ranks.policy import Outliers, apply_policy
from reportkit.ranks.ranking import naive_ranks
from reportkit.release.model import Limits
from reportkit.release.terms import Terms, line_heading
from reportkit.stats.families import POISSON
from reportkit.stats.funnel import Funnel
from reportkit.text.language import gettext
from reportkit.text.words import capital, shortened

MOST_NAMED = 3  # of those beyond a funnel's limits


def _line_label(flags: Flags) -> str:
    return shortened([line_heading(line_of(flags))])[0]


def _plottable(outliers: Outliers) -> tuple[Terms, pd.DataFrame, Bulk]:
    """Return terms for either chart, the units whose own figure may be shown, and their axis.

    Figures are on the display scale.
    """
    evidence, flags, terms = outliers.evidence, outliers.flags, policy_terms(outliers)
    data = evidence.figures[["unit", "name"]].assign(value=evidence.compared).join(flags.table)
    data[["value", "own_low", "own_high"]] *= terms.display.multiplier
    data = data.dropna(subset="value").join(outliers.table["status"])
    counts = {"better": outliers.count(*policy.BETTER), "worse": outliers.count(*policy.WORSE)}
    line = flags.reference * terms.display.multiplier
    bulk = Bulk.of(data["own_low"], data["own_high"], data["value"], keep=line)
    return terms.knowing(unshown=len(evidence) - len(data), **counts), data, bulk


@also_narrow
def against_average(tested: Flags | Outliers, width: float) -> Figure | Prose:
    """The UK paper's Figure 1."""
    outliers = tested if isinstance(tested, Outliers) else apply_policy(tested)
    flags, evidence, (terms, data, bulk) = outliers.flags, outliers.evidence, _plottable(outliers)
    if data.empty:
        return terms.prose("unshown", style="note")
    if terms.settings.show_ranks and flags.model.support != "none":
        data = data.sort_values("value", ascending=not evidence.higher_is_better, kind="stable")
    elif len(data) > MOST_LABELLED:  # with neither names nor an order it would say nothing
        return Prose(paragraphs=[])
    else:
        data = data.iloc[row_order(data, "name")]
    reference, kinds = flags.reference * terms.display.multiplier, by_status(data["status"], terms)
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
        least=evidence.compared.min(),
        most=evidence.compared.max(),
        marks_differ=(clears == (data["status"] == "as expected")).any(),
        off=bulk.count_off(low, value, high),
    )


@also_narrow
def funnel_plot(tested: Flags | Outliers, width: float) -> Figure | Prose:
    """Return each unit's own figure against its size, with the limits that judge it."""
    outliers = tested if isinstance(tested, Outliers) else apply_policy(tested)
    flags, judged, evidence = outliers.flags, outliers.latest, outliers.evidence
    terms, data, bulk = _plottable(outliers)
    if flags.spread is None or data.empty:
        return terms.prose("funnel.none" if flags.spread is None else "unshown", style="note")
    data = data.assign(size=sizes_of(judged.funnel)[data.index])
    figure, axes = canvas(3.9, width)
    curves = funnel_limits(flags, data["size"], judged.limits)
    _draw_funnel(axes, flags, data, by_status(data["status"], terms), curves, bulk)
    axes.set_xlabel(curves.across)
    axes.set_ylabel(shortened([axis_heading(terms, evidence.adjusted)], 52)[0])
    legend_above(axes)
    drawn = captioned(
        terms,
        "policy-funnel",
        figure,
        data[["unit", "name", "size", "value", "status"]],
        dense=len(data) > MOST_AS_VECTORS,
        shown=len(data),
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
    line, size = _line_label(flags), _size_label(evidence, terms)
    return Limits(line, flags.reference * multiplier, levels, across.tolist(), curves, size)


def _size_label(evidence: Likelihood, terms: Terms) -> str:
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


@about_ranks
@styled
def case_mix(evidence: Likelihood) -> list[Block]:
    """Return a section on how adjustment moves each unit; nothing where there is no adjustment."""
    if not evidence.adjusted or evidence.compared.isna().all():
        return []
    terms, higher = terms_of(evidence), evidence.higher_is_better
    data = evidence.figures[["unit", "name", "observed", "adjusted"]].dropna()
    data[["observed", "adjusted"]] *= terms.display.multiplier
    data = data.sort_values("adjusted", ascending=not higher, kind="stable")
    moves = (naive_ranks(data["adjusted"], higher) - naive_ranks(data["observed"], higher)).abs()
    focus = np.flatnonzero(data.index.isin(evidence.focus))
    own = evidence.own.take(data.index.to_numpy())
    crude, adjusted = data["observed"], data["adjusted"]
    reach = np.outer([-2, 2], np.sqrt(own.variance))
    low, high = evidence.scale.back(own.mean + reach) * terms.display.multiplier
    bulk = Bulk.of(low, high, crude, adjusted)
    figure, axes = canvas(height_for(len(data)))
    if len(data) <= MOST_LABELLED:
        rows = np.arange(1, len(data) + 1)
        start, end = (bulk.held(axes, values, rows) for values in (crude, adjusted))
        axes.hlines(rows, start, end, CONTEXT, lw=1.6)
        axes.plot(start, rows, "o", mfc="white", mec=ORANGE, ms=4.5, label="Crude")
        axes.plot(end, rows, "o", color=NAVY, ms=4, label="Adjusted for case mix")
        label_rows(axes, data["name"].tolist(), focus)
        axes.set(ylim=(len(data) + 0.7, 0.3), xlabel=terms.display.heading)
        axes.grid(axis="x")
        legend_above(axes)
    else:
        across = bulk.held(axes, crude, np.clip(adjusted, *bulk))
        up = bulk.held(axes, adjusted, across, upright=True)
        axes.axline((across.mean(),) * 2, slope=1, color=RULE, lw=0.8, ls="--")
        axes.plot(across, up, "o", color=NAVY, ms=3, mew=0, alpha=0.5)
        axes.set(xlabel=f"Crude{terms.display.units}", title=f"Adjusted{terms.display.units}")
        call_out(axes, data["name"].iloc[focus].tolist(), across[focus], up[focus])
    chart = captioned(
        terms,
        "case-mix",
        figure,
        data,
        dense=len(data) > MOST_AS_VECTORS,
        moves=moves,
        unshown=len(evidence) - len(data),
        off=bulk.count_off(crude, adjusted),
    )
    return [Heading(text=terms.say("case-mix.heading")), chart]
