"""The three fictional clinics of Marshall and Spiegelhalter's appendix."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from reportkit.blocks import Figure, Table
from reportkit.papers.claims import Claim, compare
from reportkit.parameters import Parameters
from reportkit.present.figure import finish, styled
from reportkit.present.figures.distributions import draw_plausible
from reportkit.present.figures.marks import worded
from reportkit.present.tables.columns import (
    captioned_table,
    number_column,
    text_column,
)
from reportkit.stats.own import OwnEstimates
from reportkit.stats.posterior.summary import NormalPosterior
from reportkit.stats.ranks import summarise_ranks
from reportkit.text import paragraphs, say

CLINICS = ["A", "B", "C"]
PLACES = ["lowest", "middle", "highest"]
RATES = np.array([4.0, 5.0, 6.0])
# A's is printed, B's follows from its interval, and C's continues the series.
SDS = np.array([0.5, 1.0, 1.5])
DRAWS = 400_000  # for errors under a tenth of a point
PAPERS_ERROR = 1.5  # points: its rounding, plus two Monte Carlo errors of 10,000 draws


def chances(seed: int) -> pd.DataFrame:
    """Each clinic's (row) percentage chance of each place (column)."""
    draws = NormalPosterior(OwnEstimates(RATES, SDS**2)).draws(DRAWS, seed)
    ranks = summarise_ranks(draws, len(CLINICS), 0.95)
    best_first = [ranks.distribution(clinic) for clinic in range(len(CLINICS))]
    return pd.DataFrame(100 * np.fliplr(best_first), CLINICS, PLACES)


def claims(matrix: pd.DataFrame) -> list[Claim]:
    transposed = pd.DataFrame(matrix.to_numpy().T, CLINICS, PLACES)
    printed = {
        "A": {"lowest": "74%", "middle": "17%", "highest": "9%"},
        "B": {"middle": "55%", "highest": "21%"},
        "C": {"highest": "70%"},
    }
    found = [
        compare(
            f"Appendix: chance that {clinic} is {place}",
            value,
            matrix[place][clinic],
            tolerance=PAPERS_ERROR,
            explained=transposed[place][clinic],
            note=say("uk.note.transposed"),
        )
        for clinic, row in printed.items()
        for place, value in row.items()
    ]
    implied = say("uk.note.implied", sd=(10 - 3) / (2 * ndtri(0.975)))
    upper = RATES[2] + ndtri(0.975) * SDS[2]
    return [*found, compare("Appendix: upper limit for C", "10%", upper, note=implied)]


def table(matrix: pd.DataFrame) -> Table:
    columns = [number_column(p.capitalize(), matrix[p], "{:.1f}%".format) for p in PLACES]
    names = text_column("Clinic", CLINICS, names_row=True)
    return captioned_table(paragraphs("uk.appendix-table", draws=DRAWS), [names, *columns])


@styled
def figure(matrix: pd.DataFrame, settings: Parameters) -> Figure:
    scores = np.linspace(-3, 3, 61)
    names = [f"Clinic {clinic}" for clinic in CLINICS]
    best_first = np.fliplr(matrix.to_numpy()) / 100
    drawing = draw_plausible(
        names, RATES[:, None] + SDS[:, None] * scores, ndtr(scores), best_first, "Success rate (%)"
    )
    fictional = {"simulated": True, "source": "The paper's fictional example"}
    words = worded(paragraphs("uk.appendix-figure", top=matrix["highest"].to_dict()))
    settings, data = settings.model_copy(update=fictional), matrix.reset_index(names="clinic")
    return finish(drawing, settings, name="three-clinics", data=data, **words)
