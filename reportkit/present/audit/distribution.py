"""The figure of the fitted distribution of true levels, whose data file holds its values."""

import numpy as np
import pandas as pd

from reportkit.blocks import Figure
from reportkit.present.audit.review import Review
from reportkit.present.figure import CONTEXT, NAVY, ORANGE, canvas, captioned, styled
from reportkit.present.terms import terms_of

POINTS, MOST_BARS = 121, 40


@styled
def distribution(review: Review, edges: np.ndarray, *masses: np.ndarray) -> Figure:
    """Return the main table's own levels under two curves: the fitted one, and the plain normal.

    Each of `masses` has the share of true levels in each step between `edges`.
    """
    case, terms = review.main, terms_of(review.main.model)
    assert case.prior
    own = (case.evidence.own.mean - case.prior.trend)[case.evidence.compared.notna()]
    below = [np.append(0, np.cumsum(mass)) for mass in masses]
    ends = np.append(np.interp([0.005, 0.995], below[0], edges), own)
    levels = np.linspace(ends.min(), ends.max(), POINTS)
    figure, axes = canvas(2.8)
    heights, cuts = np.histogram(own, min(MOST_BARS, 6 + len(own) // 3), (levels[0], levels[-1]))
    *labels, heading = terms.paragraphs("audit.distribution", scale=case.evidence.scale.name)
    heights = heights / max(len(own), 1) / np.diff(cuts)
    axes.stairs(heights, cuts, fill=True, color=CONTEXT, label=labels[0])
    for shares, label, colour, line in zip(below, labels[1:], (NAVY, ORANGE), "-:", strict=True):
        density = np.gradient(np.interp(levels, edges, shares), levels)
        axes.plot(levels, density, line, color=colour, label=label)
    axes.set(xlabel=heading, yticks=[])
    axes.legend()
    sets = [(each.name, 0, each.prior) for each in review.cases if each.prior]
    sets += [(case.name, n, prior) for n, prior in enumerate(case.prior.wider, 1)]
    tables = {(name, n): pd.DataFrame(prior.distributions).iloc[:, ::-1] for name, n, prior in sets}
    data = pd.concat(tables, names=["table", "set"]).reset_index(["table", "set"])
    return captioned(terms, "true-levels", figure, data, prior=case.prior, table=case.name)
