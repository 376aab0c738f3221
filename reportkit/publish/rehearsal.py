"""Setting a long table while the notebook still runs, on the core that it leaves idle.

Typst remembers what it has laid out, so the PDF of 4,233 rows then takes 0.7 s and not 3.5.
Nothing else comes of a rehearsal: if it fails, or sets the wrong thing, only that time is lost.
"""

from concurrent.futures import Executor

from reportkit.blocks import MIME
from reportkit.publish.table_layout import OWN_PAGES_ROWS
from reportkit.publish.template import EDITIONS, Cell, tags_of
from reportkit.publish.watch import Watch


class Rehearsal:
    def __init__(self, watch: Watch, press: Executor) -> None:
        """`press` must do one thing at a time, and be the one that sets the report."""
        self.watch, self.press = watch, press
        self.is_wanted = "pdf" in watch.job.formats

    def after(self, cell: Cell) -> None:
        if self.is_wanted and _shows_long_table(cell):
            self.is_wanted = False
            self.press.submit(self._typeset, cell)

    def _typeset(self, cell: Cell) -> None:
        from reportkit.publish.document import Contents
        from reportkit.publish.pdf import PdfExporter

        look = self.watch.imprint.model_dump(include={"colour", "paper"})
        exporter = PdfExporter()
        contents = Contents.read({"cells": [cell], "metadata": {"reportkit": look}})
        exporter.rehearse(exporter.compose(contents))


def _shows_long_table(cell: Cell) -> bool:
    """In every edition."""
    blocks = (output.get("data", {}).get(MIME) for output in cell.get("outputs", ()))
    tables = (block for block in blocks if isinstance(block, dict) and block.get("kind") == "table")
    rows = (len(column["cells"]) for table in tables for column in table["columns"])
    return set(tags_of(cell)).isdisjoint(EDITIONS) and max(rows, default=0) > OWN_PAGES_ROWS
