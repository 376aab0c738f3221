"""Figures of the measure itself: each unit against the average, and the funnel plot."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from reportkit.blocks import Figure, Prose
from reportkit.models.mixed import ALARM
from reportkit.present.figure import INK, RULE, canvas, finish, styled
from reportkit.present.figures.intervals import (
    BETTER,
    MOST_AS_VECTORS,
    MOST_LABELLED,
    NEUTRAL,
    WORSE,
    Mark,
    call_out,
    draw_intervals,
    height_for,
    legend_above,
)
from reportkit.present.terms import Terms, terms_of
from reportkit.ranks.flags import WARNING, Flags
from reportkit.text.words import agree, capital, level_text, number


def _kinds(verdicts: pd.Series, line: str) -> dict[str, tuple[Mark, np.ndarray]]:
    labels = {"better": f"Better than {line}", "unclear": "Unclear", "worse": f"Worse than {line}"}
    return {
        label: (mark, (verdicts == verdict).to_numpy())
        for (verdict, label), mark in zip(labels.items(), (BETTER, NEUTRAL, WORSE), strict=True)
    }


def _plottable(flags: Flags, terms: Terms) -> tuple[pd.DataFrame, str]:
    """Units whose own figure may be shown, on the display scale, and a note on the rest."""
    evidence = flags.model.evidence
    data = evidence.figures[["unit", "name"]].assign(value=evidence.compared).join(flags.table)
    data[["value", "own_low", "own_high"]] *= terms.display.multiplier
    hidden = int(data["value"].isna().sum())
    note = (
        f" {capital(terms.noun.count(hidden))} with small counts {agree(hidden, 'is', 'are')} "
        "not shown."
    )
    return data.dropna(subset="value"), note * bool(hidden)


def _heading(flags: Flags, terms: Terms) -> str:
    display = terms.display
    adjusted = flags.model.evidence.adjusted
    return f"Adjusted {display.label}{display.units}" if adjusted else display.heading


@styled
def against_average(flags: Flags) -> Figure | Prose:
    """The UK paper's Figure 1."""
    evidence, terms = flags.model.evidence, terms_of(flags.model.evidence)
    data, hidden = _plottable(flags, terms)
    if data.empty:
        return Prose(paragraphs=[hidden.strip()], style="note")
    data = data.sort_values("value", ascending=not evidence.higher_is_better, kind="stable")
    line, reference = (
        "target" if flags.is_target else "average",
        flags.reference * terms.display.multiplier,
    )
    figure, axes = canvas(height_for(len(data)))
    named = (
        evidence.focus if len(data) <= MOST_LABELLED else [*evidence.focus, *flags.model.standouts]
    )
    limits = data["own_low"], data["value"], data["own_high"]
    axes.axvline(
        reference,
        color=INK,
        lw=0.8,
        ls="--",
        label=f"{capital(line)}, {terms.display.text(flags.reference)}",
    )
    draw_intervals(
        axes,
        data["name"].tolist(),
        *limits,
        _kinds(data["flag"], line),
        np.flatnonzero(data.index.isin(named)),
    )
    axes.set_xlabel(_heading(flags, terms), wrap=True)
    if len(data) > MOST_LABELLED:
        axes.set_title(f"{capital(terms.noun.many)}, in order of their own figures")
    legend_above(axes)
    differ = len(flags.flagged())
    clears = (data["own_low"] > reference) | (data["own_high"] < reference)
    exact = (
        " An exact test decides the marks, and can differ from an interval that ends near the line."
    )
    whose = "published estimate" if evidence.settings.smoothed else "own figure, before shrinkage,"
    return finish(
        figure,
        evidence.settings,
        name="against-average",
        headline=(
            f"Taken one at a time, {differ:,} of {terms.noun.count(len(evidence))} "
            f"{agree(differ, 'differs', 'differ')} from the {line}"
        )
        if differ
        else f"No {terms.noun.one} shown differs clearly from the {line}",
        subtitle=f"Each {terms.noun.one}'s {whose} with its {terms.level} interval.{hidden}"
        + exact * bool((clears != (data["flag"] != "unclear")).any()),
        description=f"Intervals for {terms.noun.count(len(data))}, whose figures run from "
        f"{terms.display.span(*evidence.compared.agg(['min', 'max']))}. Better than the {line} of "
        f"{terms.display.text(flags.reference)}: {flags.count('better'):,}. Worse: "
        f"{flags.count('worse'):,}.",
        data=data[["unit", "name", "value", "own_low", "own_high", "flag"]],
        dense=len(data) > MOST_AS_VECTORS,
    )


@styled
def funnel_plot(flags: Flags) -> Figure | Prose:
    evidence, terms = flags.model.evidence, terms_of(flags.model.evidence)
    if flags.spread is None:
        why = (
            "There is no funnel plot. It needs each unit's own result, and the publisher has "
            "already pulled these estimates towards the average."
        )
        return Prose(paragraphs=[why], style="note")
    data, hidden = _plottable(flags, terms)
    if data.empty:
        return Prose(paragraphs=[hidden.strip()], style="note")
    is_normal = evidence.family == "normal"
    sizes = flags.funnel.observations.size[data.index]
    data = data.assign(size=sizes**-0.5 if is_normal else sizes)
    figure, panels = canvas(3.7, ncols=2, sharex=True, sharey=True)
    columns = {"flag_998": "Chance alone", "flag_998_overdispersed": "Chance and the usual spread"}
    for axes, (column, heading) in zip(panels, columns.items(), strict=True):
        _draw_funnel(axes, flags, data, column, terms)
        axes.set_title(heading)
    for axes, column in zip(panels, columns, strict=True):
        beyond = data[data[column] != "unclear"]
        named = data[
            data.index.isin([*evidence.focus, *(beyond.index if len(beyond) <= 3 else ())])
        ]
        call_out(axes, named["name"].tolist(), named["size"], named["value"])
    figure.supxlabel(_size_label(flags, terms), size=9)
    legend_above(panels[0], ncols=3)
    outside, far = (len(flags.flagged(column)) for column in columns)
    spread = "would be about 1 under chance alone"
    if evidence.settings.method == "published":
        spread = "would be 1 or less under chance alone"
    return finish(
        figure,
        evidence.settings,
        name="funnel",
        headline=f"Beyond the {level_text(ALARM)} limits: {terms.noun.count(outside)}"
        + f", and {f'{far:,}' if far else 'none'} once the usual spread is allowed for"
        * bool(outside),
        subtitle=f"{_heading(flags, terms)} against {_size_label(flags, terms).lower()}. The "
        "right-hand limits allow for overdispersion, which is "
        f"{number(flags.spread.dispersion, 1)} "
        f"here and {spread}.{hidden}",
        description=f"Two funnel plots of {terms.noun.count(len(data))}. Outside the "
        f"{level_text(ALARM)} limits: {outside:,} under chance alone, and {far:,} with "
        "overdispersion.",
        data=data[["unit", "name", "size", "value", *columns]],
        dense=len(data) > MOST_AS_VECTORS,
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


def _draw_funnel(axes: Axes, flags: Flags, data: pd.DataFrame, column: str, terms: Terms) -> None:
    multiplier, sizes = terms.display.multiplier, data["size"]
    across = np.geomspace(sizes.min() * 0.85, sizes.max() * 1.15, 80)
    is_normal = flags.model.evidence.family == "normal"
    reference = flags.reference * multiplier
    line = "target" if flags.is_target else "average"
    axes.axhline(reference, color=INK, lw=0.8, label=capital(line))
    ends = [reference, data["value"].min(), data["value"].max()]
    for level, style in ((WARNING, ":"), (ALARM, "--")):
        curves = flags.limits(across**-2 if is_normal else across, level, column != "flag_998")
        for curve, label in zip(curves, (f"{level_text(level)} limits", None), strict=True):
            axes.plot(across, curve * multiplier, style, color=RULE, lw=0.9, label=label)
            ends.append(curve[len(curve) * 2 // 3] * multiplier)
    for label, (mark, mask) in _kinds(data[column], line).items():
        if mask.any():
            size = (5 if len(data) <= MOST_LABELLED else 3) + (mark is not NEUTRAL)
            label = "Within the outer limits" if mark is NEUTRAL else label
            style = mark.marker
            axes.plot(
                sizes[mask],
                data["value"][mask],
                style,
                color=mark.colour,
                ms=size,
                mew=0,
                alpha=0.8,
                label=label,
            )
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
