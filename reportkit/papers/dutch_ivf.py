"""Lingsma, Eijkemans and Steyerberg (2009): what was printed, and the arithmetic that checks it.

Every table of pairs here is laid out as the paper's Table 2: the percentage chance that the
column's clinic is worse than the row's.
"""

import numpy as np
import pandas as pd

from reportkit.bundled import INPUTS
from reportkit.ranks.ranking import Ranking
from reportkit.stats.pairwise import normal_pairwise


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


def pairs_as_described(ranking: Ranking) -> pd.DataFrame:
    """With each clinic's posterior variance, as the paper's methods say."""
    return _pairs(ranking, ranking.model.fit.unit_sds)


def pairs_with_intercept(ranking: Ranking) -> pd.DataFrame:
    """With variances that also hold the overall mean's uncertainty, which cancels in a pair."""
    return _pairs(ranking, ranking.model.fit.unit_joint_sds)


def _pairs(ranking: Ranking, sds: np.ndarray) -> pd.DataFrame:
    chances = 100 * normal_pairwise(ranking.model.fit.unit_modes, sds**2).T
    np.fill_diagonal(chances, np.nan)
    clinics = ranking.table["unit"].tolist()
    return pd.DataFrame(chances, clinics, clinics)


def expected_ranks(pairs: pd.DataFrame) -> pd.Series:
    """One plus each column's sum."""
    return 1 + pairs.sum() / 100


def percentiles(ranks: pd.Series) -> pd.Series:
    return 100 * (ranks - 0.5) / len(ranks)


def mirrored(ranks: pd.Series) -> pd.Series:
    """Expected ranks counted with 1 as the worst, sorted, and set against the same clinics."""
    return pd.Series(np.sort(len(ranks) + 1 - ranks), ranks.index)


def misprinted_cells(printed: pd.DataFrame, computed: pd.DataFrame) -> list[tuple[str, str]]:
    """Of each pair of cells that do not add to 100, the one that is further from `computed`."""
    miss = (printed - computed).abs()
    wrong = ((printed + printed.T - 100).abs() > 1) & (miss > miss.T)
    return [(printed.index[row], printed.columns[column]) for row, column in np.argwhere(wrong)]


def corrected(printed: pd.DataFrame, cells: list[tuple[str, str]]) -> pd.DataFrame:
    """The table with each of these cells set to 100 less its partner."""
    table = printed.copy()
    for row, column in cells:
        table.loc[row, column] = 100 - printed[row][column]
    return table
