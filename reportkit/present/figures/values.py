"""Figures of the measure itself: each unit against the average, and the funnel plot."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from reportkit.blocks import Figure, Prose
from reportkit.models.mixed import ALARM
from reportkit.present.figure import INK, RULE, canvas, captioned, styled
from reportkit.present.figures.bulk import Bulk
from reportkit.present.figures.intervals import (
    BETTER,
    MOST_AS_VECTORS,
    MOST_LABELLED,
    NEUTRAL,
    WORSE,
    Mark,
    axis_heading,
    draw_intervals,
    height_for,
    legend_above,
)
from reportkit.present.figures.labels import call_out
from reportkit.present.terms import Terms, terms_of
from reportkit.ranks.flags import WARNING, Flags
from reportkit.text.words import capital, level_text

MOST_NAMED = 3  # of those beyond a funnel's limits


def _kinds(verdicts: pd.Series, line: str) -> dict[str, tuple[Mark, np.ndarray]]:
    labels = {"better": f"Better than {line}", "unclear": "Unclear", "worse": f"Worse than {line}"}
    return {
        label: (mark, (verdicts == verdict).to_numpy())
        for (verdict, label), mark in zip(labels.items(), (BETTER, NEUTRAL, WORSE), strict=True)
    }


def _line(flags: Flags) -> str:
    return "target" if flags.is_target else "average"


def _plottable(flags: Flags, terms: Terms) -> tuple[pd.DataFrame, Bulk]:
    """Units whose own figure may be shown, on the display scale, and the axis that suits them."""
    evidence, multiplier = flags.model.evidence, terms.display.multiplier
    data = evidence.figures[["unit", "name"]].assign(value=evidence.compared).join(flags.table)
    data[["value", "own_low", "own_high"]] *= multiplier
    data = data.dropna(subset="value")
    reference = flags.reference * multiplier
    return data, Bulk.of(data["own_low"], data["own_high"], data["value"], keep=reference)


@styled
def against_average(flags: Flags) -> Figure | Prose:
    """The UK paper's Figure 1."""
    evidence, terms = flags.model.evidence, terms_of(flags.model)
    data, bulk = _plottable(flags, terms)
    if data.empty:
        return Prose(paragraphs=terms.paragraphs("unshown", unshown=len(evidence)), style="note")
    data = data.sort_values("value", ascending=not evidence.higher_is_better, kind="stable")
    line, reference = _line(flags), flags.reference * terms.display.multiplier
    figure, axes = canvas(height_for(len(data)))
    label = f"{capital(line)}, {terms.display.text(flags.reference)}"
    axes.axvline(reference, color=INK, lw=0.8, ls="--", label=label)
    named = data.index.isin(evidence.focus)
    if len(data) > MOST_LABELLED:
        named |= data.index.isin(flags.model.standouts)
        axes.set_title(f"{capital(terms.noun.many)}, in order of their own figures")
    low, value, high = data["own_low"], data["value"], data["own_high"]
    kinds, focus = _kinds(data["flag"], line), np.flatnonzero(named)
    draw_intervals(axes, data["name"].tolist(), low, value, high, kinds, focus, bulk)
    axes.set_xlabel(axis_heading(terms, evidence.adjusted), wrap=True)
    legend_above(axes)
    clears = (low > reference) | (high < reference)
    return captioned(
        terms,
        "against-average",
        figure,
        data[["unit", "name", "value", "own_low", "own_high", "flag"]],
        dense=len(data) > MOST_AS_VECTORS,
        units=len(evidence),
        unshown=len(evidence) - len(data),
        line=line,
        reference=flags.reference,
        better=flags.count("better"),
        worse=flags.count("worse"),
        least=evidence.compared.min(),
        most=evidence.compared.max(),
        smoothed=evidence.settings.smoothed,
        marks_differ=(clears != (data["flag"] != "unclear")).any(),
        off=bulk.count_off(low, value, high),
    )


@styled
def funnel_plot(flags: Flags) -> Figure | Prose:
    evidence, terms = flags.model.evidence, terms_of(flags.model)
    if flags.spread is None:
        return Prose(paragraphs=terms.paragraphs("funnel.none"), style="note")
    data, bulk = _plottable(flags, terms)
    if data.empty:
        return Prose(paragraphs=terms.paragraphs("unshown", unshown=len(evidence)), style="note")
    is_normal = evidence.family == "normal"
    sizes = flags.funnel.observations.size[data.index]
    data = data.assign(size=sizes**-0.5 if is_normal else sizes)
    figure, panels = canvas(3.7, ncols=2, sharex=True, sharey=True)
    columns = {"flag_998": "Chance alone", "flag_998_overdispersed": "Chance and the usual spread"}
    for axes, (column, heading) in zip(panels, columns.items(), strict=True):
        _draw_funnel(axes, flags, data, column, terms, bulk)
        axes.set_title(heading)
    figure.supxlabel(_size_label(flags, terms), size=9)
    legend_above(panels[0], ncols=3)
    return captioned(
        terms,
        "funnel",
        figure,
        data[["unit", "name", "size", "value", *columns]],
        dense=len(data) > MOST_AS_VECTORS,
        shown=len(data),
        unshown=len(evidence) - len(data),
        alarm=ALARM,
        outside=len(flags.flagged("flag_998")),
        far=len(flags.flagged("flag_998_overdispersed")),
        up=axis_heading(terms, evidence.adjusted),
        across=_size_label(flags, terms),
        dispersion=flags.spread.dispersion,
        winsorised=evidence.settings.method == "published",
        off=bulk.count_off(data["value"]),
    )


def _size_label(flags: Flags, terms: Terms) -> str:
    evidence = flags.model.evidence
    if evidence.family == "normal":
        return "Precision (1 / standard error)"
    if evidence.adjustment or evidence.settings.cluster:
        return "Effective number of people"
    if evidence.settings.design_effect:
        return "Size divided by the design effect"
    if evidence.adjusted and evidence.family == "poisson":
        return "Expected events"
    return capital(terms.size_label)


def _draw_funnel(
    axes: Axes, flags: Flags, data: pd.DataFrame, column: str, terms: Terms, bulk: Bulk
) -> None:
    multiplier, sizes = terms.display.multiplier, data["size"]
    across = np.geomspace(sizes.min() * 0.85, sizes.max() * 1.15, 80)
    is_normal = flags.model.evidence.family == "normal"
    reference = flags.reference * multiplier
    line = _line(flags)
    axes.axhline(reference, color=INK, lw=0.8, label=capital(line))
    values = bulk.held(axes, data["value"], sizes, upright=True)
    ends = [reference, values.min(), values.max()]
    for level, style in ((WARNING, ":"), (ALARM, "--")):
        curves = flags.limits(across**-2 if is_normal else across, level, column != "flag_998")
        for curve, label in zip(curves, (f"{level_text(level)} limits", None), strict=True):
            axes.plot(across, curve * multiplier, style, color=RULE, lw=0.9, label=label)
            ends.append(np.clip(curve[len(curve) * 2 // 3] * multiplier, *bulk))
    for label, (mark, mask) in _kinds(data[column], line).items():
        if mask.any():
            size = (5 if len(data) <= MOST_LABELLED else 3) + (mark is not NEUTRAL)
            label = "Within the outer limits" if mark is NEUTRAL else label
            style = mark.marker
            axes.plot(
                sizes[mask],
                values[mask],
                style,
                color=mark.colour,
                ms=size,
                mew=0,
                alpha=0.8,
                label=label,
            )
    beyond = data[column].isin(["better", "worse"]).to_numpy()
    named = data.index.isin(flags.model.evidence.focus) | (beyond & (beyond.sum() <= MOST_NAMED))
    call_out(axes, data["name"][named].tolist(), sizes[named], values[named])
    # The limits flare without bound for the smallest units, and must not set the scale.
    pad = 0.08 * np.ptp(ends) or 1
    axes.set_ylim(min(ends) - pad, max(ends) + pad)
    if sizes.max() > 30 * sizes.min():
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(numticks=5))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter("{x:,.10g}")
