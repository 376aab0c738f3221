"""The pieces of HTML with which a block shows in a notebook, where there is no style or script."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import islice

from reportkit.analyst import is_live

FIRST_ROWS = 60
BAR_STEPS = 20

_DATA_FILE = re.compile(r"\b(?:ranks|changes|trends|measures|roster|excluded)\.csv\b")


def tag(name: str, *texts: str) -> str:
    return "".join(f"<{name}>{escape(text)}</{name}>" for text in texts if text)


def folded(summary: str, html: str) -> str:
    style = "cursor: pointer; display: list-item"
    return f'<details><summary style="{style}">{tag("b", summary)}</summary>{html}</details>'


def bar(hundredths: Iterable[float]) -> str:
    """Return a bar in characters, which outlast the cleaning of a notebook that is not trusted."""
    first, mark, last = (round((BAR_STEPS - 1) * share / 100) for share in hundredths)
    steps = ["▒" if first <= step <= last else "·" for step in range(BAR_STEPS)]
    steps[mark] = "█"
    return f"<tt>{''.join(steps)}</tt>"


def table(caption: str, labels: Iterable[str], rows: Iterator[Iterable[str]], count: int) -> str:
    """Return a table of `count` rows, whose cells are HTML already."""
    head = "".join(f"<th>{escape(label)}</th>" for label in labels)

    def laid_out(title: str, part: Iterable[Iterable[str]]) -> str:
        body = "".join("<tr><td>" + "<td>".join(row) for row in part)
        return f"<table>{tag('caption', title)}<thead><tr>{head}<tbody>{body}</table>"

    first = laid_out(caption, islice(rows, FIRST_ROWS))
    if count <= FIRST_ROWS:
        return first
    if is_live():  # a published notebook holds every row once already, as JSON
        return first + folded(f"Show the rest of the {count:,} rows", laid_out("", rows))
    way_on = f"These are the first {FIRST_ROWS} of {count:,} rows. Run the notebook to see all."
    return first + tag("p", way_on)


def where_files_are(texts: Iterable[str]) -> str:
    """For words that name a file of the output folder, where there is none."""
    names = dict.fromkeys(name for text in texts for name in _DATA_FILE.findall(text))
    hints = (f"In this notebook, the rows of {name} are near the end." for name in names)
    return tag("p", *hints) if is_live() else ""
