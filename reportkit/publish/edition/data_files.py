"""The data files: each dataset, each figure's data, and a workbook. Text stays text in all."""

import csv
import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache
from io import StringIO

from reportkit.blocks import Dataset, Figure, Value
from reportkit.errors import InputError
from reportkit.publish.edition.document import Contents, Document, in_english
from reportkit.publish.edition.workbook import to_workbook
from reportkit.publish.request.job import FIGURES

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def to_csv(columns: Mapping[str, Sequence[Value]]) -> bytes:
    """UTF-8, unrounded. Text that a spreadsheet would run gets a leading apostrophe."""
    writer = csv.writer(text := StringIO(), lineterminator="\r\n")
    writer.writerow(map(_inert, columns))
    inert = cache(_inert)
    safe = ([inert(v) if isinstance(v, str) else v for v in each] for each in columns.values())
    writer.writerows(zip(*safe, strict=True))
    return text.getvalue().encode(errors="replace")


def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def figures_of(documents: Iterable[Document]) -> list[Figure]:
    """The figures that these editions show, once each."""
    figures: dict[str, Figure] = {}
    for document in documents:
        for name, count in Counter(figure.name for figure in document.all(Figure)).items():
            if count > 1:
                raise InputError(
                    f"{count} figures are named '{name}'. Give each a name of its own."
                )
        figures |= {each.name: each for each in document.all(Figure) if each.name not in figures}
    return list(figures.values())


def figure_data_name(figure: Figure, files: Container[str]) -> str:
    """A download loses its folder, so a figure's data must not share a name with a dataset."""
    other = f"{FIGURES}/{figure.name}.plotted.csv"
    is_taken = f"{figure.name}.csv" in files or other in files
    return other if is_taken else f"{FIGURES}/{figure.name}.csv"


def data_files(contents: Contents, documents: list[Document]) -> dict[str, bytes]:
    """Excel misreads the accents and ids in a CSV file, so each is a sheet of the workbook too."""
    documents = [in_english(contents, document) for document in documents]
    tables = {f"{name}.csv": dataset for name, dataset in contents.datasets.items()}
    for figure in figures_of(documents):
        data = {"name": figure.name, "title": figure.subtitle, "columns": figure.data}
        tables[figure_data_name(figure, tables)] = Dataset.model_construct(None, **data)
    files = {name: to_csv(dataset.columns) for name, dataset in tables.items()}
    if tables:
        workbook = f"{next(iter(contents.datasets), FIGURES)}.xlsx"
        files[workbook] = to_workbook(tables, documents[0].title, contents.imprint)
    return files
