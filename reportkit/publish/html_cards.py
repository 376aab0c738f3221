"""Cards as the page's script reads them. Packed, thousands of them are a tenth of the size."""

import json
from typing import Any

from reportkit.blocks import Cards, Column
from reportkit.publish.downloads import pack
from reportkit.publish.html_table import bar_positions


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
    bars = column.bars and bar_positions(column.bars)
    return column.model_dump(include={"label", "cells", "numeric", "names_row"}) | {"bars": bars}
