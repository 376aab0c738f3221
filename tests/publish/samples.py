"""Small notebooks and blocks for the tests of publishing and of the commands."""

import json
import os
import re
from base64 import b64encode
from functools import cache
from io import BytesIO
from pathlib import Path
from textwrap import dedent

import nbformat
import pytest
from nbconvert import get_exporter
from PIL import Image
from pypdf import PdfReader

from reportkit import blocks
from reportkit.blocks import Bars, Column, Dataset, Figure, Prose, Table, Title
from reportkit.bundled import TEMPLATES

HOSTILE = [
    "A&E $5_$6 <North> 100%",
    '#read("x")',
    "{{ 7*7 }}",
    "=1+1",
    "</script><img src=x onerror=alert(1)>",
    "*a* _b_ `c` [d](e) @f \\g",
    "<!--download ranks.csv-->",
    "τ² ρ ≥ Doña Ana Ynys Môn",
]
FORMULAS = [
    r"\frac1n \sum_{j \ne i} \Phi\left(\frac{\hat\theta_j - \bar y}{\sqrt{s_i^2}}\right)",
    r"\begin{aligned} a &= 10{,}000 \\ b &\sim \mathcal{N}(0, \tau^2) \end{aligned}",
    r"\begin{cases} 1 & \text{if } x > 0 \\ 0 & \text{otherwise} \end{cases}",
    r"\operatorname{logit} p_i \approx \mathbf{x}^\top \beta, \quad \Pr(a \mid b) \le 5\%",
    r"\begin{pmatrix} a & b \\ c & d \end{pmatrix} \binom{n}{k} \int_0^\infty f(x)\,dx",
    r"\textrm{ER}_i \left| \frac{a}{b} \right| \Bigl[ y \Bigr] \sqrt[3]{z}",
    r"\frac{f(a, b)}{c; d} + [0, 1) + \lvert x \rvert + \max_{i} x_{(i)} + \#\{j : a\}",
]
JARGON = re.compile(
    r"(?i)\b(alarm|alert|tier|rankability|PCER|overdispersion|standard error|lower_95)"
)
SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 65 20"><path d="M0 0L65 20H0z"/></svg>'


def code(source, *tags, outputs=()):
    metadata = {"tags": list(tags)}
    cell = {"cell_type": "code", "metadata": metadata, "source": dedent(source).strip()}
    return cell | {"outputs": list(outputs), "execution_count": None}


def text(source, *tags):
    return {"cell_type": "markdown", "metadata": {"tags": list(tags)}, "source": dedent(source)}


def output(data):
    return {"output_type": "display_data", "metadata": {}, "data": data}


def shows(*shown, tags=(), source="pass"):
    """A cell that has already run and displayed these blocks."""
    return code(source, *tags, outputs=[output(block._repr_mimebundle_()) for block in shown])


def cells_of(blocks_of, template, frame=None, **parameters):
    """A template as it stands once it has run: its blocks, among the cells of its Markdown."""
    shown = blocks_of(template, frame, by_cell=True, **parameters)
    return [
        shows(*shown.pop(0), tags=cell.metadata.get("tags", ()), source=cell.source)
        if cell.cell_type == "code"
        else cell
        for cell in nbformat.read(TEMPLATES / f"{template}.ipynb", 4).cells
    ]


def notebook(*cells, **imprint):
    metadata = {"reportkit": imprint}
    return {"cells": list(cells), "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}


def save(path, *cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook(*cells)))
    return path


def html(executed, edition="publish"):
    return get_exporter("reportkit-html")(edition=edition).from_notebook_node(executed)[0]


def pdf(executed, edition="publish"):
    return get_exporter("reportkit-pdf")(edition=edition).from_notebook_node(executed)[0]


@cache
def pages(content):
    """Each page's text, with its spaces and line breaks made single spaces."""
    reader = PdfReader(BytesIO(content))
    return [" ".join(page.extract_text().replace("\u200b", "").split()) for page in reader.pages]


def contents_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def figure(name="trend", headline="It falls"):
    return Figure(
        name=name,
        headline=headline,
        subtitle="The rate in each year",
        description="A line that falls from left to right.",
        source="A registry",
        format="svg",
        image=b64encode(SVG.encode()).decode(),
        width=6.5,
        height=2,
        data={"year": [2020, 2021], "rate": [0.3, 0.1]},
    )


def league(names, highlight=()):
    ranks = list(range(1, len(names) + 1))
    low, high = [max(rank - 2, 1) for rank in ranks], [min(rank + 3, len(names)) for rank in ranks]
    columns = [
        Column(label="Hospital", cells=names, names_row=True),
        Column(label="Region", cells=[("East", "West")[rank % 2] for rank in ranks], filter=True),
        Column(label="Rank", cells=[f"{rank:,}" for rank in ranks], numeric=True),
        Column(
            label="Rank interval",
            cells=[f"{a:,} to {b:,}" for a, b in zip(low, high, strict=True)],
            numeric=True,
            sort_by=ranks,
            bars=Bars(low=low, point=ranks, high=high, limit=len(names)),
        ),
    ]
    return Table(caption="Every rank", columns=columns, searchable=True, highlight=list(highlight))


def full_report(units=13, **imprint):
    """One of everything, with names that would break a careless exporter."""
    names = HOSTILE + [f"Hospital {number}" for number in range(len(HOSTILE), units)]
    ranks = {"unit": [f"{n:05}" for n in range(units)], "name": names}
    ranks |= {name: [(n + 1) / 7 for n in range(units)] for name in ("estimate", "rank", "pcer")}
    return notebook(
        code("level = None", "parameters"),
        text("## Method\n\nWith $\\tau^2$, *then* [more](https://example.org).\n\n$$\\frac1n$$"),
        text("1. one\n   - `two`\n\n> quoted\n\n| Sign | Is |\n|-|-|\n| $\\rho$ | rankability |"),
        text("## League table"),
        shows(league(names, [units - 1]), Dataset(name="ranks", title="Ranks", columns=ranks)),
        text("## Compare two"),
        shows(blocks.Comparison(names=names, means=list(range(units)), own_sds=[1.0] * units)),
        text("## Trend"),
        shows(figure(), Prose(style="note", paragraphs=["A note."]), source="draw(1)  # it"),
        text("## Checks"),
        shows(blocks.Results(values={"units": units}), tags=["audit"]),
        text("## Exercise\n\nWhat is six sevens?", "teach"),
        shows(Prose(paragraphs=["It is forty-two."]), tags=["answer"]),
        shows(
            Title(title=f"Rates at {HOSTILE[0]}", subtitle=HOSTILE[1]),
            Prose(style="finding", paragraphs=["Hospitals differ a little.", HOSTILE[4]]),
            blocks.KeyFigures(figures=[("13", "hospitals"), ("9%", "of variation is real")]),
            Prose(style="caution", paragraphs=["Case mix was not adjusted."]),
            tags=["summary"],
        ),
        **imprint,
    )


def oddities():
    """What a user's own notebook may hold, and none of ours does."""
    Image.new("RGB", (300, 6000), "grey").save(tall := BytesIO(), "PNG")
    shown = [
        {"image/png": b64encode(tall.getvalue()).decode()},
        {"text/latex": r"$\displaystyle x^2$"},
        {"text/html": "<table><tr><td><b>a</b><td></table><li>b</li><ul></ul><h3></h3>loose"},
        {"text/html": "<div>" * 300 + "deep"},
        {"text/plain": "x" * 200_000},
        {"text/plain": " \n"},
    ]
    return notebook(
        text("## A [link](https://example.org), `code` and $x$\n> # Quoted\n\n## Two\n- a\n\n---"),
        text("## ▲ مستشفى בית\n|  | b |\n|-|-|\n\n|  | *b* |\n|-|-|\n| 1 |\n\n```\n\n```\n0. z"),
        code("", outputs=map(output, shown)),
        shows(
            blocks.KeyFigures(figures=[]), Table(caption="", columns=[Column(label="", cells=[])])
        ),
        shows(league(["Only"]), Title(title="T" * 300, notice="N " * 40)),
        publisher="P" * 200,
    )


def axe_findings(page):
    """With every fold of the page open."""
    axe = Path(os.environ.get("AXE_CORE", "node_modules/axe-core/axe.min.js"))
    if not axe.is_file():
        pytest.skip("needs axe-core: npm install axe-core, or name axe.min.js in AXE_CORE")
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    page.evaluate(axe.read_text("utf-8"))
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(r => r.violations)")
    return [(found["id"], found["nodes"][0]["html"][:200]) for found in violations]
