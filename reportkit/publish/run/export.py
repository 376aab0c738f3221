"""From an executed notebook to every file of its folder but the manifest."""

import json
from concurrent.futures import Executor
from functools import cache
from typing import Any

import orjson

from reportkit.blocks import (
    Cards,
    Comparison,
    Dataset,
    Figure,
    Prose,
    Results,
    Table,
    is_about_rank,
)
from reportkit.errors import InputError
from reportkit.publish.edition.data_files import data_files, figures_of
from reportkit.publish.edition.document import Contents, Document, in_english
from reportkit.publish.edition.exporter import ReportExporter
from reportkit.publish.edition.parts import read_cell
from reportkit.publish.html.exporter import HtmlExporter
from reportkit.publish.output.manifest import hashes_of_notebook
from reportkit.publish.pdf.exporter import PdfExporter, figure_files
from reportkit.publish.request.job import EMBED, INDEX, NOTEBOOK, WORD, Job, page_name
from reportkit.publish.run.scrub import Notebook
from reportkit.workers import workers


def export(
    notebook: Notebook, job: Job, press: Executor
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The files by name, and what the manifest records of the notebook and its findings."""
    contents = Contents.read(notebook)
    imprint = notebook["metadata"]["reportkit"]  # a sheet's keeps only what the sheet shows
    imprint |= contents.imprint.model_dump(include=imprint.keys() & {"text", "pictures"})
    pages = [HtmlExporter(edition=edition) for edition in job.editions if "html" in job.formats]
    pdfs = [PdfExporter(edition=edition) for edition in job.editions if "pdf" in job.formats]
    word = word_exporter(job)
    exporters = filter(None, (*pages, *pdfs, word))
    documents = {exporter: exporter.compose(contents) for exporter in exporters}
    shown = list(documents.values())
    first = in_english(contents, shown[0])
    # Typst works outside the interpreter's lock, so it runs while Python writes the rest.
    # PDFs take turns in the `press`, because a long one needs most of a gigabyte.
    with workers() as studio:
        typeset = {pdf: press.submit(pdf.from_document, documents[pdf], {}) for pdf in pdfs}
        pictures = studio.submit(_pictures, shown)
        data = data_files(contents, shown)
        files = data | {NOTEBOOK: _notebook_bytes(notebook)}
        for page in pages:
            page.beside = [*job.pages, INDEX] if "each" in job.origin else job.pages
            page.in_batch = job.part_in_batch == "each"
            page.each = job.origin.get("each", "")
            html = page.from_document(documents[page], data)
            files[page_name(page.edition, "html")] = html.encode(errors="replace")
            if page.edition == "publish" and (embed := page.embed(documents[page], data)):
                files[EMBED] = embed.encode(errors="replace")
        if word:
            files[page_name(word.edition, WORD)] = word.from_document(documents[word], {})
        hashes = hashes_of_notebook(files[NOTEBOOK])
        files |= {page_name(pdf.edition, "pdf"): done.result() for pdf, done in typeset.items()}
        files |= pictures.result()
    announced = [
        text for prose in contents.all(Prose) if prose.announce for text in prose.paragraphs
    ]
    cautions = list(dict.fromkeys(first.prose("caution") + announced + contents.remarks))
    found = hashes | {"results": contents.results, "headline": first.headline, "cautions": cautions}
    return files, found | ({} if first is shown[0] else {"readers_headline": shown[0].headline})


@cache
def warm_up(formats: tuple[str, ...]) -> None:
    """Export an empty report. Compiling layouts and loading fonts is most of a short one's time."""
    empty = Contents.read({"cells": [], "metadata": {}})
    for name, kind in (("html", HtmlExporter), ("pdf", PdfExporter)):
        if name in formats:
            kind().from_document(kind().compose(empty), {})


def _pictures(documents: list[Document]) -> dict[str, bytes]:
    """Return each figure's files, in the language of the first edition that has it."""
    figures, first, last = figures_of(documents), documents[0], documents[-1]
    own = len(figures if first.language == last.language else first.all(Figure))
    return figure_files(figures[:own], first) | figure_files(figures[own:], last)


def word_exporter(job: Job) -> ReportExporter | None:
    """Only a run that asks for a Word file pays for importing python-docx."""
    if WORD not in job.formats:
        return None
    from reportkit.publish.word.exporter import WordExporter

    return WordExporter(style=job.settings.style or "")


def _notebook_bytes(notebook: Notebook) -> bytes:
    """A cell to a line: indenting every number of a large table would triple the size."""
    cells = b",\n".join(map(orjson.dumps, notebook["cells"]))
    rest = json.dumps({key: value for key, value in notebook.items() if key != "cells"})
    return b'{"cells": [\n%b\n],\n%b\n' % (cells, rest[1:].encode())


def refuse_ranks(notebook: Notebook) -> None:
    for cell in notebook["cells"]:
        for part in read_cell(cell).parts:
            if found := _rank_in(part):
                raise InputError(
                    f"show_ranks is no, but {cell['id'].replace('-', ' ')} shows {found}. Put "
                    "that under 'if settings.show_ranks:', and tag the cell ranks."
                )


def _rank_in(part: object) -> str | None:
    names: list[str] = []
    if isinstance(part, Comparison):
        return "the chance that one unit is better than another"
    if isinstance(part, Table | Cards):
        columns = part.columns if isinstance(part, Table) else part.facts
        return next(
            (f"the column '{column.label}'" for column in columns if column.shows_ranks), None
        )
    if isinstance(part, Figure):
        names = list(part.data)
    elif isinstance(part, Dataset):
        names = list(part.columns)
    elif isinstance(part, Results):
        names = list(part.values)
    return next((f"'{name}'" for name in names if is_about_rank(name)), None)
