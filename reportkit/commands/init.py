"""`reportkit init DATA`: show a table's columns and write a commented report file for it."""

import argparse
import os
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportkit.commands.options import add_parameter_option, parameters_of
from reportkit.errors import InputError
from reportkit.publish.terminal import as_typed, wrapped

if TYPE_CHECKING:
    from reportkit.data.layout.sheet import Sheet
    from reportkit.data.proposal.propose import Proposal

_QUESTIONS = {
    "better": ("Is a higher or a lower figure better?", ("higher", "lower")),
    "smoothed": (
        "Has the publisher already shrunk the estimates towards the average?",
        ("yes", "no"),
    ),
}
_OFFERED = ("title", "label", "noun", "source")
_FIRST = ("sheet", "where", "unit", "name", "group", "period")
_MOST_COLUMNS = 40


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "init",
        help="write a commented report file for a table",
        description="Show a table's columns, propose their roles, and write a report file to edit.",
    )
    parser.add_argument("data", metavar="DATA", help="the table's file")
    add_parameter_option(parser, "settle a parameter now, such as -p better lower")
    parser.add_argument(
        "--out", metavar="FILE", help="the report file (default: DATA's name, .yaml)"
    )
    parser.set_defaults(handler=_handle)


def _handle(options: argparse.Namespace) -> None:
    from reportkit.data.proposal.propose import propose
    from reportkit.parameters import validate

    data = Path(options.data)
    target = Path(options.out or f"{data.stem}.yaml")
    if target.is_dir():
        target /= f"{data.stem}.yaml"
    if os.path.lexists(target):
        raise InputError(f"{target} exists already, and was left alone. Name another with --out.")
    given = parameters_of(options)
    proposal = propose(validate(None, given | {"data": str(data)}))
    values = given | proposal.values
    _show_columns(proposal.sheet, values)
    print(f"\nTemplate: {proposal.template}")
    for name in proposal.questions:
        values[name] = given.get(name) or _ask(name)
    _say(_trial(proposal, data, values))
    _write(target, _report_file(proposal, _path_from(target, data), values))
    unanswered = " and ".join(name for name in proposal.questions if values[name] is None)
    todo = f"Check it and fill in {unanswered}" if unanswered else "Check it"
    _say(f"Wrote {target}. {todo}, then:")
    print(f"  reportkit run {as_typed(target)}")


def _say(text: str) -> None:
    print(f"\n{wrapped(text)}")


def _show_columns(sheet: "Sheet", values: dict[str, Any]) -> None:
    from reportkit.data.units.roles import FIGURE_ROLES
    from reportkit.data.wording import counted

    named = [
        r for r in ("unit", "name", "group", "period", "outcome", *FIGURE_ROLES) if r in values
    ]
    roles = {column: role for role in named for column in sheet.matches(values[role])}
    shown = sorted({*sheet.columns[:_MOST_COLUMNS], *roles})
    print(
        wrapped(" ".join([*sheet.notes, f"The table has {counted(len(sheet), 'row')}."])),
        end="\n\n",
    )
    for column in shown:
        kind = "numbers" if column in sheet.numeric else "text"
        print(f"  #{column + 1:<4}{kind:<9}{roles.get(column, ''):<15}{sheet.headings[column]}")
    if len(shown) < len(sheet.columns):
        print(f"  and {len(sheet.columns) - len(shown):,} more columns")


def _ask(name: str) -> str | None:
    """The user's answer, or None to leave it to be filled in."""
    question, answers = _QUESTIONS[name]
    while sys.stdin and sys.stdin.isatty():
        try:
            typed = input(f"{question} ({' or '.join(answers)}; Enter to decide later) ")
        except EOFError:
            break
        if not typed.strip():
            break
        for answer in answers:
            if answer.startswith(typed.strip().lower()):
                return answer
    return None


def _trial(proposal: "Proposal", data: Path, values: dict[str, Any]) -> str:
    """What the proposal would read. Neither open question changes that."""
    from reportkit.data.units import read_units
    from reportkit.data.wording import counted
    from reportkit.parameters import QUARTILE_CERTAINTY, validate

    if proposal.template == QUARTILE_CERTAINTY:
        return "This is a County Health Rankings file, so its measures need not be listed."
    stand_ins = {name: values[name] or _QUESTIONS[name][1][1] for name in proposal.questions}
    settings = validate(proposal.template, values | stand_ins | {"data": str(data)})
    try:
        table = read_units(settings)
    except InputError as error:
        return f"As it stands, this would not run. {error}"
    periods = f" over {counted(len(table.periods), 'period')}" if table.periods else ""
    left_out = f", and list {counted(len(table.excluded), 'row')} as excluded" * bool(
        len(table.excluded)
    )
    ranked = f"This would rank {counted(table.units['unit'].nunique(), 'unit')}{periods}{left_out}."
    return " ".join([ranked, *table.cautions])


def _path_from(target: Path, data: Path) -> str:
    """Relative where the two are near each other, so that their folder can be moved."""
    folder, file = target.parent.resolve(), data.parent.resolve() / data.name
    if file.is_relative_to(folder.parent):
        return Path(os.path.relpath(file, folder)).as_posix()
    return str(file)


def _report_file(proposal: "Proposal", data: str, values: dict[str, Any]) -> str:
    from reportkit.parameters import Parameters

    def entry(name: str, value: Any, prefix: str = "") -> str:
        remarks = [Parameters.model_fields[name].description or ""]
        remarks += [f"CHECK: {proposal.remarks[name]}"] if name in proposal.remarks else []
        lines = (line for text in remarks for line in textwrap.wrap(text.replace("`", ""), 96))
        return "".join(f"# {line}\n" for line in lines) + prefix + _line(name, value)

    order = dict.fromkeys([*_FIRST, *proposal.values, *values])
    spare = proposal.spare | dict.fromkeys(_OFFERED, "")
    return "\n".join(
        [
            "# The roles below are proposals: check each against your table.\n"
            f"# 'reportkit templates {proposal.template}' lists every parameter.\n"
            + _line("template", proposal.template)
            + _line("data", data),
            *(entry(name, values[name]) for name in order if name in values and name != "data"),
            *(entry(name, value, "# ") for name, value in spare.items() if name not in values),
        ]
    )


def _line(name: str, value: Any) -> str:
    import yaml

    if not value:
        return f"{name}:\n"
    if value in ("yes", "no"):  # report files keep every value as typed, so these need no quotes
        return f"{name}: {value}\n"
    return yaml.safe_dump({name: value}, allow_unicode=True, width=sys.maxsize)


def _write(target: Path, text: str) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from None
