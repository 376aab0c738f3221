"""Marshall and Spiegelhalter (1998): each printed claim beside ours.

The paper counts ranks from the bottom, and so does this module.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.blocks import Table
from reportkit.papers.claims import Claim, check, compare, no_data
from reportkit.present.tables.columns import (
    captioned_table,
    number_column,
    record_columns,
    text_column,
)
from reportkit.present.tables.league_table import sure_places
from reportkit.ranks.flags import Flags
from reportkit.ranks.ranking import Ranking, naive_ranks
from reportkit.stats.posterior.summary import NormalPosterior
from reportkit.stats.ranks import summarise_ranks
from reportkit.text import paragraphs, say
from reportkit.text.words import number, places

NEAR = 3  # places or clinics, of 52
LEAST_AGREEMENT = 0.95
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
    table = _from_the_bottom(ranking)
    flagged = flags.table["flag"].isin(["better", "worse"]).to_numpy()
    in_a_half = (table["top half"] | table["bottom half"])[flagged]
    agreement = np.corrcoef(ranking.ranks.rank, multilevel.ranks.rank)[0, 1]

    def roughly(claim: str, printed: str, computed: float, basis: str = "") -> Claim:
        return compare(claim, printed, computed, near=NEAR, note=say("uk.note.errors"), basis=basis)

    def place(claim: str, printed: str, clinic: str, column: str, near: int | None = None) -> Claim:
        row = table.loc[clinic]
        tied = table["observed_rank"].eq(row["observed_rank"]).sum() > 1
        basis = say("uk.note.place", tied=tied, by_rate=row["observed_rank"], rank=row["rank"])
        return compare(claim, printed, table[column][clinic], near=near, basis=basis)

    def limit(claim: str, printed: str, clinic: str, end: str) -> Claim:
        low, high = table["rank_low"][clinic], table["rank_high"][clinic]
        basis = say("uk.note.limit", low=low, high=high, rank=high if end == "low" else low)
        return roughly(claim, printed, table[end][clinic], basis)

    def surely(called: str, clinic: str, part: str, printed: str) -> Claim:
        found = "yes" if table[part][clinic] else "no"
        rule = say("uk.note.interval", level=ranking.settings.level)
        return check(f"{called}: surely in the {part}", printed, found, printed == found, rule)

    pooled = np.average(table["observed"], weights=table["trials"])
    alone = say("uk.note.flags")
    return [
        compare("Clinics", "52", len(table)),
        compare("Treatment cycles", "25,730", table["trials"].sum(), note=say("uk.note.cycles")),
        compare("Overall live birth rate", "14.5%", pooled, near=1, note=say("uk.note.average")),
        roughly("Clinics that differ from the average of 14%", "18", flagged.sum(), alone),
        roughly("Of those, below it", "8", flags.count("worse"), alone),
        roughly("Of those, above it", "10", flags.count("better"), alone),
        roughly("Of those, not surely in one half", "0", (~in_a_half).sum()),
        roughly("Surely in the bottom quarter", "1", table["bottom quarter"].sum()),
        roughly("Surely in the top quarter", "5", table["top quarter"].sum()),
        compare("King's College: cycles", "1453", table["trials"][KINGS]),
        place("King's College: place from the bottom", "5", KINGS, "place", near=1),
        surely("King's College", KINGS, "bottom quarter", "yes"),
        compare("Southmead: cycles", "82", table["trials"][SOUTHMEAD]),
        compare("Southmead: rate", "21.5%", table["observed"][SOUTHMEAD]),
        place("Southmead: place from the top", "6", SOUTHMEAD, "observed_rank"),
        surely("Southmead", SOUTHMEAD, "top half", "no"),
        compare("Bourne Hall: cycles", "1315", table["trials"][BOURNE]),
        compare("Bourne Hall: rate", "14.1%", table["observed"][BOURNE]),
        place("Bourne Hall: place from the bottom", "25", BOURNE, "place"),
        limit("Bourne Hall: lower limit", "15", BOURNE, "low"),
        limit("Bourne Hall: upper limit", "36", BOURNE, "high"),
        compare("Newham: cycles", "68", table["trials"][NEWHAM]),
        limit("Newham: lower limit", "3", NEWHAM, "low"),
        limit("Newham: upper limit", "50", NEWHAM, "high"),
        check(
            "A multilevel analysis changes little",
            "little",
            f"correlation {agreement:.3f}",
            agreement >= LEAST_AGREEMENT,
            say("uk.note.multilevel", least=LEAST_AGREEMENT),
        ),
    ]


def both_ways(ranking: Ranking) -> Table:
    named = _from_the_bottom(ranking).loc[[SOUTHMEAD, BOURNE, NEWHAM, KINGS]]
    from_bottom = map(places, named["low"], named["high"])
    from_top = map(places, named["rank_low"], named["rank_high"])
    columns = [
        text_column("Clinic", named.index, names_row=True),
        number_column("By rate, from the bottom", named["place"], number),
        number_column("By rate, from the top", named["observed_rank"], number),
        number_column("League table's rank", named["rank"], number),
        text_column("Interval, from the bottom", from_bottom, numeric=True),
        text_column("League table's interval", from_top, numeric=True),
    ]
    return captioned_table(paragraphs("uk.both-ways", units=len(ranking)), columns)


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
    why = say("uk.note.earlier-year")
    return [no_data(f"Figure 3: {claim}", value, why) for claim, value in printed.items()]


def sensitivity(ranking: Ranking, factors: tuple[float, ...] = (1, 1.15, 1.3, 1.5)) -> Table:
    """What wider errors would do. It shows how much the missing intervals matter; none is used."""
    own, settings, rows = ranking.evidence.own, ranking.settings, []
    units, bourne = len(own.mean), ranking.table["name"].tolist().index(BOURNE)
    for factor in factors:
        posterior = NormalPosterior(replace(own, variance=own.variance * factor**2))
        draws = posterior.draws(settings.draws, settings.seed)
        ranks = summarise_ranks(draws, units, settings.level)
        sure = sure_places(ranks.low, ranks.high)
        interval = places(units + 1 - ranks.high[bourne], units + 1 - ranks.low[bourne])
        row = {"Errors": f"× {factor:g}", "Bourne Hall, from the bottom": interval}
        for part in ("bottom quarter", "top quarter"):
            row[f"Surely in the {part}"] = number(sure[part].sum())
        rows.append(row)
    return captioned_table(paragraphs("uk.sensitivity"), record_columns(rows, (1, 2, 3)))
