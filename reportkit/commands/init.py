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
    from reportkit.data.proposal.propose import Proposal

_MOST_LISTED = 60
_WORDS = {"events": "count", "trials": "out of", "exposure": "population", "se": "standard error"}


def add_parser(subparsers: Any) -> None:
    summary = "show a table's columns, and write a commented report file for it"
    parser = subparsers.add_parser("init", help=summary, description=f"{summary.capitalize()}.")
    parser.add_argument("data", metavar="DATA", help="the table's file")
    add_parameter_option(parser, "settle a parameter now, such as -p better lower")
    parser.add_argument("--out", metavar="FILE", help="the report file (default: DATA's, as .yaml)")
    parser.set_defaults(handler=_handle)


def _handle(options: argparse.Namespace) -> None:
    from reportkit.data.proposal.columns import describe
    from reportkit.data.proposal.propose import Proposal

    data, target = Path(options.data), Path(options.out or ".")
    if target.is_dir():
        target /= f"{data.stem}.yaml"
    if os.path.lexists(target):
        raise InputError(f"{target} exists already, and was left alone. Name another with --out.")
    proposal = Proposal({"data": str(data)} | parameters_of(options), _ask)
    sheet = proposal.sheet
    print(wrapped(" ".join([*sheet.notes, f"Rows: {len(sheet):,}."])), end="\n\n")
    for column, (name, kind) in zip(sheet.columns, proposal.kinds.items(), strict=True):
        print(wrapped(f"{name}: {describe(sheet, column, kind)}", f"  #{column + 1:<4}", " " * 7))
    proposal.complete()
    # Relative where the two are near each other, so that their folder can be moved.
    folder, file = target.parent.resolve(), data.parent.resolve() / data.name
    is_near = file.is_relative_to(folder.parent)
    path = Path(os.path.relpath(file, folder)).as_posix() if is_near else str(file)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with target.open("x", encoding="utf-8") as written:
            written.write(_report_file(proposal, path))
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from None
    blanks = f" and fill in {', '.join(proposal.blanks)}" if proposal.blanks else ""
    print("", wrapped(f"Wrote {target}. Check it{blanks}, then:"), sep="\n")
    print(f"  reportkit run {as_typed(target)}")


def _ask(text: str, answers: list[dict[str, str]]) -> dict[str, str] | None:
    """Return the user's answer, or None to leave it open. Many are narrowed by their first role."""
    leads = [dict([lead]) for lead in dict.fromkeys(i for a in answers for i in [*a.items()][:1])]
    if len(answers) > 12 and 1 < len(leads) < len(answers) - 1:
        lead = _ask(text, leads)
        return lead and _ask("With what?", [a for a in answers if a.items() >= lead.items()])
    shown = answers
    while sys.stdin and sys.stdin.isatty():
        words = [", ".join(f"{_WORDS.get(k, k)}: {v}" for k, v in a.items()) or "no" for a in shown]
        lines = (wrapped(w, f"{n:>4}  ", " " * 6) for n, w in enumerate(words[:_MOST_LISTED], 1))
        print("", wrapped(text), *lines, sep="\n")
        print("Type a number, or words to search for. Enter leaves it open.", flush=True)
        if not (typed := sys.stdin.readline().strip().lower()):
            break
        found = [a for n, a in enumerate(shown[:_MOST_LISTED], 1) if typed == str(n)]
        found = found or [a for a, w in zip(shown, words, strict=True) if typed in w.lower()]
        if len(found) == 1:
            return found[0]
        shown = found or answers
    return None


def _report_file(proposal: "Proposal", data: str) -> str:
    """A blank stands under its question and what fits it. Other answers' roles are comments."""
    import yaml

    from reportkit.parameters import Parameters

    def line(name: str, value: Any) -> str:
        text = yaml.safe_dump({name: value}, allow_unicode=True, width=sys.maxsize, sort_keys=False)
        return text.replace(": null\n", ":\n")

    values, entries = proposal.values | {"data": data}, [line("template", proposal.template)]
    offered = (role for _, answers in proposal.questions for answer in answers for role in answer)
    for name in dict.fromkeys([*values, *proposal.blanks, *offered, "title", "noun", "source"]):
        notes = textwrap.wrap(Parameters.model_fields[name].description or "", 96)
        for text, answers in proposal.questions:
            if fits := dict.fromkeys(answer[name] for answer in answers if name in answer):
                notes.append(f"{'CHOOSE' if name in answers[0] else 'MAYBE'}: {text} For example:")
                notes += [f"  {line(name, fit)}".rstrip() for fit in [*fits][:_MOST_LISTED] if fit]
        comment = "".join(f"# {part}\n" for note in notes for part in note.splitlines())
        prefix = "" if name in values | proposal.blanks else "# "
        entries.append(comment + prefix + line(name, values.get(name)))
    return "\n".join(entries)
