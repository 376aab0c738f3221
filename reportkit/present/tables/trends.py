"""Every unit's trend over all the periods."""

from reportkit.present.tables.change import unclear_together
import numpy as np

from reportkit.blocks import Table
from reportkit.present.tables.change import label_columns, verdict_column
from reportkit.present.tables.columns import estimate_column, number_column
from reportkit.present.tables.league_table import ordered_table
from reportkit.present.terms import terms_of
from reportkit.present.trend_summary import span, surest_first, tally, trend_terms
from reportkit.ranks.change.trends import UnitTrends


def all_trends(trends: UnitTrends) -> Table:
    terms, figure = trend_terms(trends), terms_of(trends.panel.evidence).display.cell
    rows = trends.table.assign(rank=np.argsort(surest_first(trends)))[trends.judged]
    rows = rows.reset_index(drop=True)
    columns = [
        *label_columns(terms, rows),
        number_column("At first", rows["fitted_first"], figure),
        number_column("At last", rows["fitted_last"], figure),
        estimate_column(
            f"Change a {trends.step} ({terms.level} interval)", rows, terms.display.signed, "trend"
        ),
        verdict_column(rows["verdict"]),
    ]
    unlucky = (rows["significant"] & (rows["verdict"] == "unclear")).any()
    facts = span(trends) | tally(trends.table)
    caption, *notes = terms.paragraphs("table.trends", unlucky=unlucky, **facts)
    focus = np.flatnonzero(rows["unit"].isin(trends.panel.focus)).tolist()
    return ordered_table(unclear_together(rows), terms.settings, columns, caption, notes, focus)
