"""Cards as the page's script reads them. Packed, thousands of them are a tenth of the size."""

import json
from typing import Any

from reportkit.blocks import Cards, Column
from reportkit.publish.downloads import pack


def packed_cards(cards: Cards) -> str:
    data = cards.model_dump(exclude={"facts", "tables"})
    data["facts"] = list(map(_column, cards.facts))
    data["tables"] = [
        table.model_dump(include={"caption", "notes", "units"})
        | {"columns": list(map(_column, table.columns))}
        for table in cards.tables
    ]
    return pack(json.dumps(data, separators=(",", ":")).encode())


def _column(column: Column) -> dict[str, Any]:
    bars = column.bars and column.bars.positions
    data = column.model_dump(include={"label", "cells", "numeric", "names_row", "shades"})
    return data | {"bars": bars, "sides": column.bars and column.bars.sides}
