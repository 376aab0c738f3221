"""`reportkit init DATA`: show a table's columns and write a commented report file for it."""

import argparse
import os
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportkit.commands.deliver import add_parameter_option, parameters_of
from reportkit.errors import InputError
from reportkit.publish.terminal import as_typed, wrapped

if TYPE_CHECKING:
    from reportkit.data.layout.sheet import Sheet
    from reportkit.data.proposal.propose import Proposal, Question

_OFFERED = ("title", "label", "noun", "source")
_FIRST = ("sheet", "where", "indicator", "unit", "name", "group", "period")
_MOST_COLUMNS = 40
_MOST_ANSWERS = 30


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
    from reportkit.text.words import listed

    data = Path(options.data)
    target = Path(options.out or f"{data.stem}.yaml")
    if target.is_dir():
        target /= f"{data.stem}.yaml"
    if os.path.lexists(target):
        raise InputError(f"{target} exists already, and was left alone. Name another with --out.")
    proposal, values = _settle(data, parameters_of(options))
    _show_columns(proposal.sheet, values)
    print(f"\nTemplate: {proposal.template}")
    _say(_trial(proposal, data, values))
    _write(target, _report_file(proposal, _path_from(target, data), values))
    blanks = listed(dict.fromkeys(b for question in proposal.questions for b in question.blanks))
    todo = f"Check it and fill in {blanks}" if blanks else "Check it"
    _say(f"Wrote {target}. {todo}, then:")
    print(f"  reportkit run {as_typed(target)}")


def _settle(data: Path, given: dict[str, Any]) -> tuple["Proposal", dict[str, Any]]:
    """The proposal once the user has answered what they will, and every value that is settled."""
    from reportkit.data.proposal.propose import propose
    from reportkit.parameters import validate

    put_off: set[str] = set()
    proposal = propose(validate(None, given | {"data": str(data)}))
    while question := next((q for q in proposal.questions if q.text not in put_off), None):
        if (answer := _ask(question)) is None:
            put_off.add(question.text)
            continue
        if question.entry:
            proposal.measures[question.entry] |= answer
        else:
            given = given | answer
        if answer.keys() <= {"better", "smoothed"}:  # nothing else hangs on these
            proposal.questions.remove(question)
        else:
            proposal = propose(validate(None, given | {"data": str(data)}))
    values: dict[str, Any] = given | proposal.values
    if proposal.measures:
        undirected = {} if "better" in values else {"better": None}
        entries = {name: roles | undirected | roles for name, roles in proposal.measures.items()}
        values.setdefault("measures", entries)
    return proposal, values


def _say(text: str) -> None:
    print("", *map(wrapped, text.splitlines()), sep="\n")


def _show_columns(sheet: "Sheet", values: dict[str, Any]) -> None:
    from reportkit.data.measures.roles import FIGURE_ROLES
    from reportkit.data.values.ids import split_list
    from reportkit.text.words import count_of

    named = (
        "indicator",
        "unit",
        "name",
        "group",
        "period",
        "outcome",
        "score",
        "age",
        *FIGURE_ROLES,
    )
    roles = {
        column: role
        for role in named[::-1]
        for entry in (values, *filter(None, values.get("measures", {}).values()))
        for name in split_list(entry.get(role), sheet.has)
        for column in sheet.matches(name)
    }
    shown = sorted({*sheet.columns[:_MOST_COLUMNS], *roles})
    print(
        wrapped(" ".join([*sheet.notes, f"The table has {count_of(len(sheet), 'row')}."])),
        end="\n\n",
    )
    for column in shown:
        kind = "numbers" if column in sheet.numeric else "text"
        print(f"  #{column + 1:<4}{kind:<9}{roles.get(column, ''):<15}{sheet.headings[column]}")
    if len(shown) < len(sheet.columns):
        print(f"  and {len(sheet.columns) - len(shown):,} more columns")


def _ask(question: "Question") -> dict[str, str] | None:
    """What the user's answer sets, or None to leave it to be filled in."""
    answers = list(question.answers)
    while answers and sys.stdin and sys.stdin.isatty():
        _say(question.text)
        for number, answer in enumerate(answers[:_MOST_ANSWERS], 1):
            print(wrapped(answer, f"{number:>4}  ", " " * 6))
        if len(answers) > _MOST_ANSWERS:
            print(f"      and {len(answers) - _MOST_ANSWERS:,} more: type a few words to find one")
        try:
            typed = (
                input("Type its number or its words, or Enter to decide later: ").strip().lower()
            )
        except EOFError:
            break
        if not typed:
            break
        numbered = {str(n): answer for n, answer in enumerate(answers[:_MOST_ANSWERS], 1)}
        if typed in numbered:
            return question.answers[numbered[typed]]
        fitting = (
            [a for a in question.answers if typed in (a.lower(), a.lower().partition("=")[2])]
            or [a for a in question.answers if a.lower().startswith(typed)]
            or [a for a in question.answers if typed in a.lower()]
        )
        if len(fitting) == 1:
            return question.answers[fitting[0]]
        answers = fitting or list(question.answers)
    return None


def _trial(proposal: "Proposal", data: Path, values: dict[str, Any]) -> str:
    """What the proposal would read. Neither `better` nor `smoothed` changes that."""
    from reportkit.data.indicators import read_indicators, roster_of
    from reportkit.data.read import read_units
    from reportkit.parameters import QUARTILE_CERTAINTY, SCORECARD, validate
    from reportkit.text.words import count_of

    if proposal.template == QUARTILE_CERTAINTY:
        return "This is a County Health Rankings file, so its measures need not be listed."
    stand_ins = {"better": "lower"}
    for question in proposal.questions:
        if question.blanks == ("smoothed",):
            stand_ins["smoothed"] = "no"
        elif question.blanks not in ((), ("better",)):
            return "The table leaves choices open. The report file lists the candidates for each."
    try:
        settings = validate(proposal.template, stand_ins | values | {"data": str(data)})
        if proposal.template == SCORECARD:
            tables = read_indicators(settings)
            units = count_of(len(roster_of(list(tables.values()), settings)), "unit")
            return f"This would show {count_of(len(tables), 'indicator')} for {units}."
        table = read_units(settings)
    except InputError as error:
        return f"As it stands, this would not run. {error}"
    periods = f" over {count_of(len(table.periods), 'period')}" if table.periods else ""
    ranked = f"This would rank {count_of(table.units['unit'].nunique(), 'unit')}{periods}."
    if len(table.excluded):
        ranked += f" It would list {count_of(len(table.excluded), 'row')} as excluded."
    return " ".join([ranked, *table.cautions])


def _path_from(target: Path, data: Path) -> str:
    """Relative where the two are near each other, so that their folder can be moved."""
    folder, file = target.parent.resolve(), data.parent.resolve() / data.name
    if file.is_relative_to(folder.parent):
        return Path(os.path.relpath(file, folder)).as_posix()
    return str(file)


def _report_file(proposal: "Proposal", data: str, values: dict[str, Any]) -> str:
    from reportkit.data.measures.roles import FIGURE_ROLES
    from reportkit.parameters import Parameters

    def entry(name: str, value: Any, prefix: str = "") -> str:
        lines = textwrap.wrap(
            (Parameters.model_fields[name].description or "").replace("`", ""), 96
        )
        for question in proposal.questions:
            if question.blanks[:1] == (name,) and name not in ("better", "smoothed"):
                lines += _candidates(question)
        if name == "where" and value is None:
            lines.append("Join conditions with ';'. To add up counts instead, write sum: yes.")
        if name == "better" and proposal.measures:
            lines.append("This is for every indicator whose entry under measures leaves it blank.")
        if name == "measures":
            lines.append("Remove any that you do not want. To rank one alone, use rank-intervals.")
            lines += (
                _printable(f"{n}: the file says '{s}'.")
                for n, s in proposal.directions.items()
                if s
            )
        return "".join(f"# {line}\n" for line in lines) + prefix + _line(name, value)

    values = {name: None for question in proposal.questions for name in question.blanks} | values
    order = dict.fromkeys(
        [*_FIRST, *(role for role in FIGURE_ROLES if role in values), *proposal.values, *values]
    )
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


def _candidates(question: "Question") -> list[str]:
    answers = list(question.answers)
    lines = [f"CHOOSE: {question.text}", *(f"  {answer}" for answer in answers[:_MOST_ANSWERS])]
    if len(answers) > _MOST_ANSWERS:
        lines.append(f"  and {len(answers) - _MOST_ANSWERS:,} more, which init finds at a terminal")
    return list(map(_printable, lines))


def _printable(line: str) -> str:
    """A line break in a heading would end the comment."""
    return "".join(letter if letter.isprintable() else " " for letter in line)


def _line(name: str, value: Any) -> str:
    import yaml

    if not value:
        return f"{name}:\n"
    if value in ("yes", "no"):  # report files keep every value as typed, so these need no quotes
        return f"{name}: {value}\n"
    text = yaml.safe_dump({name: value}, allow_unicode=True, width=sys.maxsize, sort_keys=False)
    return text.replace(": null\n", ":\n")


def _write(target: Path, text: str) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from None
