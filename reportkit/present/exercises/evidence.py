"""The idea of a standardised rate or a mean score, with an exercise on the table's own figures."""

from typing import Any

import numpy as np

from reportkit.blocks import Block, Prose
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.scores import MeanScores
from reportkit.present.exercises.exercise import Exercise
from reportkit.present.sections import section
from reportkit.present.terms import terms_of


def own_figure(evidence: Likelihood) -> list[Block]:
    """A section that ends in an answer; or nothing, for other kinds of evidence."""
    figures = evidence.figures
    facts: dict[str, Any]
    if isinstance(evidence, MeanScores):
        name, sizes = "teach.scores", figures["trials"]
        facts = {"sd": evidence.scatter.sd, "fewest": sizes.min(), "skewed": bool(evidence.curve)}
        facts["adjusted"] = evidence.adjusted
    elif evidence.measure.standard and figures["observed"].notna().any():
        name, unit = (
            "teach.standardised",
            np.log(figures["crude"] / figures["observed"].dropna()).abs().idxmax(),
        )
        facts = {"unit": unit, "crude": figures["crude"][unit], "rate": figures["observed"][unit]}
    else:
        return []
    heading, *idea, asked, answered = terms_of(evidence).paragraphs(name, **facts)
    exercise = Exercise(asked, answered)
    return section(heading, Prose(paragraphs=idea), exercise.question, exercise.answer)
