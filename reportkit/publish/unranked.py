"""The last check on a report with `show_ranks: no`. Any cell could show a rank, a user's too."""

from reportkit.blocks import Cards, Comparison, Dataset, Figure, Results, Table, is_about_rank
from reportkit.errors import InputError
from reportkit.publish.parts import read_cell
from reportkit.publish.scrub import Notebook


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
