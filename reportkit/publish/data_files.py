"""The files of numbers: each dataset, each figure's data, and a workbook of them all."""

from collections import Counter
from collections.abc import Container, Iterable

from reportkit.blocks import Dataset, Figure
from reportkit.errors import InputError
from reportkit.publish.document import Contents, Document
from reportkit.publish.job import FIGURES
from reportkit.publish.spreadsheets import to_csv, to_workbook


def figures_of(documents: Iterable[Document]) -> list[Figure]:
    """The figures that these editions show, once each."""
    figures = {id(figure): figure for document in documents for figure in document.all(Figure)}
    for name, count in Counter(figure.name for figure in figures.values()).items():
        if count > 1:
            raise InputError(f"{count} figures are named '{name}'. Give each a name of its own.")
    return list(figures.values())


def figure_data_name(figure: Figure, files: Container[str]) -> str:
    """A download loses its folder, so a figure's data must not share a name with a dataset."""
    other = f"{FIGURES}/{figure.name}.plotted.csv"
    is_taken = f"{figure.name}.csv" in files or other in files
    return other if is_taken else f"{FIGURES}/{figure.name}.csv"


def data_files(contents: Contents, documents: list[Document]) -> dict[str, bytes]:
    """Excel misreads the accents and ids in a CSV file, so each is a sheet of the workbook too."""
    tables = {f"{name}.csv": dataset for name, dataset in contents.datasets.items()}
    for figure in figures_of(documents):
        data = {"name": figure.name, "title": figure.subtitle, "columns": figure.data}
        tables[figure_data_name(figure, tables)] = Dataset.model_construct(None, **data)
    files = {name: to_csv(dataset.columns) for name, dataset in tables.items()}
    if tables:
        workbook = f"{next(iter(contents.datasets), FIGURES)}.xlsx"
        files[workbook] = to_workbook(tables, documents[0].title, contents.imprint)
    return files
