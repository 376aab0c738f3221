"""Lingsma, Eijkemans and Steyerberg (2009): its tables, as printed and as worked out.

Every table of pairs here is laid out as the paper's Table 2: the percentage chance that the
column's clinic is worse than the row's.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportkit.bundled import INPUTS
from reportkit.papers.claims import Claim, compare
from reportkit.ranks.ranking import Ranking
from reportkit.stats.pairwise import normal_pairwise
from reportkit.text import say


def printed_table_1() -> pd.DataFrame:
    return pd.read_csv(INPUTS / "dutch_ivf_2004.csv", index_col="clinic")


def printed_table_2() -> pd.DataFrame:
    return pd.read_csv(INPUTS / "papers" / "dutch_ivf_pairs.csv", index_col="clinic")


def misprinted_cycles(table: pd.DataFrame) -> pd.DataFrame:
    """Clinics whose printed counts do not give their printed rate, and the cycles that would."""
    rate = 100 * table["pregnancies"] / table["cycles_as_printed"]
    implied = (100 * table["pregnancies"] / table["rate_as_printed"]).round()
    wrong = (rate - table["rate_as_printed"]).abs() > 0.05 + 1e-9
    return table.assign(rate_from_counts=rate, implied_cycles=implied)[wrong]


class Pairs:
    """Table 2 as printed, beside the versions of it that account for the errata."""

    def __init__(self, ranking: Ranking) -> None:
        fit, clinics = ranking.model.fit, ranking.table["unit"].tolist()

        def chances(sds: np.ndarray) -> pd.DataFrame:
            table = 100 * normal_pairwise(fit.unit_modes, sds**2).T
            np.fill_diagonal(table, np.nan)
            return pd.DataFrame(table, clinics, clinics)

        self.printed = printed = printed_table_2()
        self.described = chances(fit.unit_sds)  # with the variances that the paper's methods give
        # These also hold the overall mean's uncertainty, which cancels in a pair.
        self.variant = chances(fit.unit_joint_sds)
        # Of two cells that do not add to 100, the misprint is the one further from `variant`.
        miss = (printed - self.variant).abs()
        self.misprinted = ((printed + printed.T - 100).abs() > 1) & (miss > miss.T)
        self.mended = printed.mask(self.misprinted, 100 - printed.T)
        # Expected ranks counted with 1 as the worst, sorted, and set against the same clinics.
        self.mirrored = pd.Series(
            np.sort(len(clinics) + 1 - expected_ranks_from(self.variant)), clinics
        )

    def claim(self, claim: str, printed: str, worse: str, than: str) -> Claim:
        ours, variant = self.described[worse][than], self.variant[worse][than]
        return compare(claim, printed, ours, explained=variant, note=say("dutch.note.variance"))

    def rank_claims(self, at: str, rank: str, pcer: str, ours: Any, mirror: float) -> list[Claim]:
        """Return the claims on an Expected Rank and its PCER. `ours` has both."""
        judge = partial(compare, note=say("dutch.note.mirrored"))
        percentile = 100 * (mirror - 0.5) / len(self.mirrored)
        expected = ours["expected_rank"]
        return [
            judge(f"{at} Expected Rank", rank, expected, tolerance=0.1, explained=mirror),
            judge(f"{at} PCER", pcer, ours["pcer"], tolerance=1, explained=percentile),
        ]


def expected_ranks_from(pairs: pd.DataFrame) -> pd.Series:
    return 1 + pairs.sum() / 100
