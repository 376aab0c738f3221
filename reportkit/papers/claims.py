"""A paper's printed claim beside our figure, with a verdict that a stated tolerance decides."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import pandas as pd

from reportkit.blocks import Dataset, Prose, Table
from reportkit.present.tables.columns import plain_columns, text_column
from reportkit.text.words import listed

Verdict = Literal["reproduced", "approximate", "erratum", "no data", "differs"]

MEANINGS: dict[Verdict, str] = {
    "reproduced": "agrees within the stated tolerance, which is usually the printed rounding",
    "approximate": "agrees within a wider stated tolerance, for the reason in its note",
    "erratum": "disagrees, and computation shows that the slip in its note accounts for it",
    "no data": "cannot be checked, because its data are not available",
    "differs": "disagrees, and no correction is known that accounts for it",
}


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
) -> Claim:
    """Judge a printed number, given as printed so that its rounding is known.

    It is reproduced within `tolerance` (by default half its last digit) and approximate within
    `near`. It is an erratum if, instead, `explained` is within `tolerance` of it: that is what
    the slip described in `note` would have printed.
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
    rule = f"Tolerance {tolerance:g}" + (f"; approximate within {near:g}." if near else ".")
    return Claim(
        claim,
        printed,
        f"{computed:,.{shown}f}" + "%" * printed.endswith("%"),
        verdict,
        f"{note} {rule}" if note and verdict != "reproduced" else rule,
    )


def check(claim: str, printed: str, computed: str, holds: bool, rule: str) -> Claim:
    """Judge a claim in words. `rule` says what had to be true of our figures."""
    return Claim(claim, printed, computed, "reproduced" if holds else "differs", rule)


def no_data(claim: str, printed: str, note: str) -> Claim:
    return Claim(claim, printed, "not computed", "no data", note)


def claims_dataset(claims: Sequence[Claim]) -> Dataset:
    frame = pd.DataFrame(map(asdict, claims))
    return Dataset(
        name="claims", title="Each printed claim beside ours", columns=plain_columns(frame)
    )


def claims_table(claims: Sequence[Claim], caption: str) -> Table:
    verdicts = {claim.verdict for claim in claims}
    return Table(
        caption=caption,
        columns=[
            text_column("Claim", (claim.claim for claim in claims), names_row=True),
            text_column("Printed", (claim.printed for claim in claims), numeric=True),
            text_column("Ours", (claim.computed for claim in claims), numeric=True),
            text_column("Verdict", (claim.verdict for claim in claims), filter=True),
            text_column("Note", (claim.note for claim in claims)),
        ],
        notes=[f"{v.capitalize()}: {words}." for v, words in MEANINGS.items() if v in verdicts],
        searchable=len(claims) > 20,
    )


def claims_summary(claims: Sequence[Claim]) -> Prose:
    counts = Counter(claim.verdict for claim in claims)
    parts = [f"{counts[verdict]} “{verdict}”" for verdict in MEANINGS if counts[verdict]]
    return Prose(
        paragraphs=[
            f"We set {len(claims)} printed figures and claims beside our own. "
            f"The verdicts are {listed(parts)}. Nothing was tuned to make them agree."
            + " One slip can account for many errata; the last section traces each."
            * (counts["erratum"] > 1)
        ]
    )
