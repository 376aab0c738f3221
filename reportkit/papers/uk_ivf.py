"""Marshall and Spiegelhalter (1998): each printed claim beside ours.

The paper counts ranks from the bottom, and so does this module.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.blocks import Table
from reportkit.papers.claims import Claim, check, compare, no_data
from reportkit.present.tables.columns import number_column, text_column
from reportkit.present.tables.league_table import sure_places
from reportkit.ranks.flags import Flags
from reportkit.ranks.ranking import Ranking, naive_ranks
from reportkit.stats.posterior import independent_posterior
from reportkit.stats.ranks import summarise_ranks
from reportkit.text.words import number, places

NEAR = 3  # places or clinics, of 52
NO_INTERVALS = "Our errors are binomial; the paper used the regulator's intervals."
KINGS, SOUTHMEAD = "King’s College Hospital", "Southmead General"
BOURNE, NEWHAM = "Bourne Hall Clinic", "Newham General"


def _from_the_bottom(ranking: Ranking) -> pd.DataFrame:
    table, last = ranking.table, len(ranking.table) + 1
    return table.assign(
        place=naive_ranks(table["observed"], higher_is_better=False),
        low=last - table["rank_high"],
        high=last - table["rank_low"],
        **sure_places(ranking.ranks.low, ranking.ranks.high),
    ).set_index("name")


def clinic_claims(ranking: Ranking, flags: Flags, multilevel: Ranking) -> list[Claim]:
    table, flagged = (
        _from_the_bottom(ranking),
        flags.table["flag"].isin(["better", "worse"]).to_numpy(),
    )
    in_a_half = (table["top half"] | table["bottom half"])[flagged]
    agreement = np.corrcoef(ranking.ranks.rank, multilevel.ranks.rank)[0, 1]

    def roughly(claim: str, printed: str, computed: float) -> Claim:
        return compare(claim, printed, computed, near=NEAR, note=NO_INTERVALS)

    def either(claim: str, printed: bool, found: bool) -> Claim:
        words = ["yes" if answer else "no" for answer in (printed, found)]
        return check(claim, words[0], words[1], printed == found, "By its 95% rank interval.")

    pooled = np.average(table["observed"], weights=table["trials"])
    order = "Our table has it one place higher."
    return [
        compare("Clinics", "52", len(table)),
        compare(
            "Treatment cycles",
            "25,730",
            table["trials"].sum(),
            note="Our copy of the table lists fewer.",
        ),
        compare(
            "Overall live birth rate",
            "14.5%",
            pooled,
            near=1,
            note="Ours averages the adjusted rates.",
        ),
        roughly("Clinics that differ from the average of 14%", "18", flagged.sum()),
        roughly("Of those, below it", "8", flags.count("worse")),
        roughly("Of those, above it", "10", flags.count("better")),
        roughly("Of those, not surely in one half", "0", (~in_a_half).sum()),
        roughly("Surely in the bottom quarter", "1", table["bottom quarter"].sum()),
        roughly("Surely in the top quarter", "5", table["top quarter"].sum()),
        compare("King's College: cycles", "1453", table["trials"][KINGS]),
        compare(
            "King's College: place from the bottom", "5", table["place"][KINGS], near=1, note=order
        ),
        either(
            "King's College: surely in the bottom quarter", True, table["bottom quarter"][KINGS]
        ),
        compare("Southmead: cycles", "82", table["trials"][SOUTHMEAD]),
        compare("Southmead: rate", "21.5%", table["observed"][SOUTHMEAD]),
        compare("Southmead: place from the top", "6", table["observed_rank"][SOUTHMEAD]),
        either("Southmead: surely in the top half", False, table["top half"][SOUTHMEAD]),
        compare("Bourne Hall: cycles", "1315", table["trials"][BOURNE]),
        compare("Bourne Hall: rate", "14.1%", table["observed"][BOURNE]),
        compare("Bourne Hall: place from the bottom", "25", table["place"][BOURNE]),
        roughly("Bourne Hall: lower limit", "15", table["low"][BOURNE]),
        roughly("Bourne Hall: upper limit", "36", table["high"][BOURNE]),
        compare("Newham: cycles", "68", table["trials"][NEWHAM]),
        roughly("Newham: lower limit", "3", table["low"][NEWHAM]),
        roughly("Newham: upper limit", "50", table["high"][NEWHAM]),
        check(
            "A multilevel analysis changes little",
            "little",
            f"correlation {agreement:.3f}",
            agreement >= 0.95,
            "Its ranks must correlate 0.95 or more with the paper's method's.",
        ),
    ]


def change_claims() -> list[Claim]:
    """Figure 3 and all that rests on it."""
    printed = {
        "clinics in both years": "47",
        "significant falls": "3",
        "significant rises": "2",
        "rank correlation": "0.65",
        "clinics that moved over 23 places": "3",
        "Sheffield's fall": "4.2 points, 22 places",
        "Norwich in 1993-94": "0 of 22",
    }
    why = "The table for 1993-94 could not be found."
    return [no_data(f"Figure 3: {claim}", value, why) for claim, value in printed.items()]


def sensitivity(ranking: Ranking, factors: tuple[float, ...] = (1, 1.15, 1.3, 1.5)) -> Table:
    """What wider errors would do. It shows how much the missing intervals matter; none is used."""
    own, settings, rows = ranking.evidence.own, ranking.settings, []
    units, bourne = len(own.mean), ranking.table["name"].tolist().index(BOURNE)
    for factor in factors:
        posterior = independent_posterior(replace(own, variance=own.variance * factor**2))
        ranks = summarise_ranks(
            posterior.draws(settings.draws, settings.seed), units, settings.level
        )
        sure = sure_places(ranks.low, ranks.high)
        interval = places(units + 1 - ranks.high[bourne], units + 1 - ranks.low[bourne])
        rows.append((interval, sure["bottom quarter"].sum(), sure["top quarter"].sum()))
    intervals, bottom, top = zip(*rows, strict=True)
    return Table(
        caption="Three of the paper's results, if the true errors were larger than binomial",
        columns=[
            text_column("Errors", (f"× {factor:g}" for factor in factors), names_row=True),
            text_column("Bourne Hall, from the bottom", intervals, numeric=True),
            number_column("Surely in the bottom quarter", bottom, number),
            number_column("Surely in the top quarter", top, number),
        ],
        notes=["This report uses the first row."],
    )
