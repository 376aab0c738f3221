"""Sentences made from rows of `changes.csv` alone, for the main report and a batch's."""

import pandas as pd

from reportkit.present.display import Display
from reportkit.present.words import Noun, agree, capital, chance_in_words


def change_units(display: Display) -> str:
    """What follows a difference: a fall from 30% to 20% is one of 10 points."""
    return " percentage points" if display.suffix == "%" else display.suffix


def signed(display: Display, change: float) -> str:
    text = display.cell(change)
    return f"+{text}" if change > 0 and text != display.cell(0) else text


def signed_span(display: Display, low: float, high: float) -> str:
    return f"{signed(display, low)} to {signed(display, high)}"


def unit_change(row: pd.Series, display: Display, level: str, what: str = "") -> str:
    span = signed_span(display, row["change_low"], row["change_high"])
    text = (
        f"From {row['earlier']} to {row['later']}, the true change in "
        f"{what or f'its {display.label}'} is put at {signed(display, row['change'])}"
        f"{change_units(display)} ({level} interval {span}). The chance that it really improved "
        f"is {chance_in_words(row['p_improved'])}, and the chance that it did better than the "
        f"typical change is {chance_in_words(row['p_beat_trend'])}."
    )
    if row["verdict"] == "withheld":
        text += (
            " These figures use only the range of a hidden count, so its change could not be "
            "judged."
        )
    return text


def group_change(changes: pd.DataFrame, noun: Noun, how: str, which: str = "") -> str:
    better, worse = ((changes["verdict"] == verdict).sum() for verdict in ("improved", "worsened"))
    first = changes.iloc[0]
    text = (
        f"Of the {noun.count(len(changes))} {which}ranked in both {first['earlier']} and "
        f"{first['later']}, {f'{better:,}' if better else 'none'} {how} improved and "
        f"{f'{worse:,}' if worse else 'none'} {how} worsened."
    )
    return f"{text} {not_judged(changes, noun)}".rstrip()


def not_judged(changes: pd.DataFrame, noun: Noun) -> str:
    if not (hidden := int((changes["verdict"] == "withheld").sum())):
        return ""
    return (
        f"{capital(noun.count(hidden))} could not be judged, because a small count is hidden. That "
        f"does not mean that {agree(hidden, 'it', 'they')} stayed the same."
    )
