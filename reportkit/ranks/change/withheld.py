"""What the small-count rule keeps out of a report on change."""

from dataclasses import replace

import pandas as pd

from reportkit.errors import InputError
from reportkit.likelihoods.panel import Panel, line_up
from reportkit.models.mixed import fit_model
from reportkit.ranks.change.naive import compare_naively
from reportkit.ranks.change.result import draw_changes, model_change, verdicts
from reportkit.ranks.change.trends import fit_trends
from reportkit.ranks.flags import flag_outliers


def hidden_findings(panel: Panel) -> pd.DataFrame:
    """What their true counts would say of the units that are withheld in some period.

    A row has a `verdict`: improved or worsened, between the periods compared or with `periods` as
    a trend; or with a `period` better or worse than its average. This is for the analyst alone. It
    narrows the counts down, so it must reach no file.
    """
    nothing = pd.DataFrame(columns=["unit", "period", "verdict"])
    units, private = panel.evidence.units, panel.evidence.private
    if private is None:
        return nothing
    unhidden = {"suppress_below": 0, "round_counts": 1, "compare": list(panel.compared)}
    try:
        whole = line_up(replace(private, settings=panel.settings.model_copy(update=unhidden)))
        models = [fit_model(whole.of(period)) for period in panel.compared]
    except InputError:  # the report must not fail, or not, by what is withheld
        return nothing
    withheld, found = units[units["withheld"]], [nothing]
    if trends := fit_trends(whole):
        table = trends.table[["unit", "periods", "verdict"]]
        found.append(table[table["unit"].isin(withheld["unit"])])
    withheld = withheld[withheld["period"].isin(panel.compared)]
    if len(withheld):
        naive = compare_naively(whole)
        chances = draw_changes(naive, model_change(naive)).p_improved
        changes = whole.evidence.units.iloc[whole.paired[1]][["unit"]].assign(
            period="", verdict=verdicts(naive, chances, "worsened", "improved")
        )
        found.append(changes[changes["unit"].isin(withheld["unit"])])
        for model in models:
            flags = flag_outliers(model).table["flag"]
            rows = model.evidence.units[["unit", "period"]].assign(verdict=flags)
            found.append(rows.merge(withheld[["unit", "period"]]))
    every = pd.concat(found)
    return every[every["verdict"].isin(["improved", "worsened", "better", "worse"])]
