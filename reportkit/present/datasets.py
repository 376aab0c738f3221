"""A frame as a file of the output folder, with what its columns mean."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from reportkit.blocks import Dataset, is_about_rank
from reportkit.parameters import Parameters
from reportkit.present.tables.columns import plain_columns
from reportkit.present.terms import Terms


def dataset(
    terms: Terms,
    name: str,
    frame: pd.DataFrame,
    notes: Sequence[str] = (),
    meanings: dict[str, str] | None = None,
    **facts: Any,
) -> Dataset:
    frame = frame[list(publishable(dict.fromkeys(frame), terms.settings))]
    counts = frame.columns.intersection(["events", "trials", "exposure"])
    frame = frame.astype({c: "Int64" for c in counts if (frame[c].dropna() % 1 == 0).all()})
    if terms.settings.simulated and name not in ("excluded", "roster"):
        frame = frame.assign(simulated=True)
    known = (meanings or meanings_of(terms, name)) | meanings_of(terms, "simulated")
    return Dataset(
        name=name,
        title=terms.say("downloads.title", name=name, **facts),
        columns=plain_columns(frame),
        meanings={column: known[column] for column in map(str, frame) if column in known},
        notes=list(notes),
    )


def publishable(named: Mapping[Any, Any], settings: Parameters) -> dict[Any, Any]:
    """Without what `show_ranks: no` leaves out."""
    return {n: v for n, v in named.items() if settings.show_ranks or not is_about_rank(str(n))}


def meanings_of(terms: Terms, name: str, **facts: Any) -> dict[str, str]:
    lines = terms.paragraphs(f"columns.{name}", **facts)
    return {column: meaning for column, _, meaning in (line.partition(": ") for line in lines)}
