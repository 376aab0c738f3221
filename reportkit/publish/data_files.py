"""The files of numbers: each dataset, and each figure's data."""

from collections import Counter
from collections.abc import Container, Iterable

from reportkit.blocks import Figure
from reportkit.errors import InputError
from reportkit.publish.document import Contents, Document
from reportkit.publish.job import FIGURES
from reportkit.publish.spreadsheets import to_csv, to_workbook

WORKBOOK = "ranks"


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
    files = {f"{name}.csv": to_csv(dataset.columns) for name, dataset in contents.datasets.items()}
    if ranks := contents.datasets.get(WORKBOOK):
        files[f"{WORKBOOK}.xlsx"] = to_workbook(ranks, documents[0].title, contents.imprint)
    for figure in figures_of(documents):
        files[figure_data_name(figure, files)] = to_csv(figure.data)
    return files
