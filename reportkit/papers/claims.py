"""A paper's printed claim beside our figure, with a verdict that a stated tolerance decides."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Literal, get_args

import pandas as pd

from reportkit.blocks import Dataset, Prose, Table
from reportkit.present.tables.columns import captioned_table, plain_columns, row_columns
from reportkit.text import paragraphs, say

Verdict = Literal["reproduced", "approximate", "erratum", "no data", "differs"]


@dataclass(frozen=True)
class Claim:
    claim: str
    printed: str
    computed: str
    verdict: Verdict
    note: str


def compare(
    claim: str,
    printed: str,
    computed: float,
    *,
    tolerance: float | None = None,
    near: float | None = None,
    explained: float | None = None,
    note: str = "",
    basis: str = "",
) -> Claim:
    """Judge a printed number, given as printed so that its rounding is known.

    It is reproduced within `tolerance` (by default half its last digit) and approximate within
    `near`. It is an erratum if, instead, `explained` is within `tolerance` of it: that is what
    the slip described in `note` would have printed. `basis` says what our figure is, whatever
    the verdict.
    """
    value = float(printed.replace(",", "").rstrip("%"))
    decimals = len(printed.rstrip("%").partition(".")[2])
    tolerance = 0.5 * 10**-decimals if tolerance is None else tolerance
    gap, slack = abs(computed - value), 1e-9
    verdict: Verdict = "differs"
    if gap <= tolerance + slack:
        verdict = "reproduced"
    elif explained is not None and abs(explained - value) <= tolerance + slack:
        verdict = "erratum"
    elif near is not None and gap <= near + slack:
        verdict = "approximate"
    shown = decimals + (computed != round(computed, decimals))
    sign = "%" if printed.endswith("%") else ""
    rule = say("claims.note", verdict=verdict, reason=note, tolerance=tolerance, near=near)
    return Claim(claim, printed, f"{computed:,.{shown}f}{sign}", verdict, f"{basis} {rule}".strip())


def check(claim: str, printed: str, computed: str, holds: bool, rule: str) -> Claim:
    """Judge a claim in words. `rule` says what had to be true of our figures."""
    return Claim(claim, printed, computed, "reproduced" if holds else "differs", rule)


def no_data(claim: str, printed: str, note: str) -> Claim:
    return Claim(claim, printed, "not computed", "no data", note)


def claims_dataset(claims: Sequence[Claim]) -> Dataset:
    columns = plain_columns(pd.DataFrame(map(asdict, claims)))
    return Dataset(name="claims", title="Each printed claim beside ours", columns=columns)


def claims_table(claims: Sequence[Claim], caption: str) -> Table:
    labels = ["Claim", "Printed", "Ours", "Verdict", "Note"]
    columns = row_columns(labels, map(astuple, claims), numeric=(1, 2))
    columns[3] = columns[3].model_copy(update={"filter": True})
    notes = paragraphs("claims.verdicts", verdicts={claim.verdict for claim in claims})
    return captioned_table([caption, *notes], columns, searchable=len(claims) > 20)


def claims_summary(claims: Sequence[Claim]) -> Prose:
    counts = Counter(claim.verdict for claim in claims)
    tallies = [f"{counts[verdict]} “{verdict}”" for verdict in get_args(Verdict) if counts[verdict]]
    facts = {"total": len(claims), "tallies": tallies, "errata": counts["erratum"]}
    return Prose(paragraphs=paragraphs("claims.summary", **facts))
