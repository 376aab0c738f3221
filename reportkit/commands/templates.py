"""`reportkit templates`: what there is to run, and what each takes."""

import argparse
import re
import sys
from typing import Any

from reportkit.commands.notebooks import find_template, lessons
from reportkit.commands.reference import PURPOSES, default_of, topics
from reportkit.errors import InputError
from reportkit.parameters import TEMPLATE_NAMES, Parameters, names_for
from reportkit.publish.edition.imprint import IMPRINT_NAMES
from reportkit.publish.request.template import Template, source_of
from reportkit.publish.terminal import wrapped
from reportkit.text.language import TO_START_FROM


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "templates",
        help="list the templates, or one template's parameters",
        description="List the templates and lessons, or the parameters of one of them.",
    )
    parser.add_argument("template", metavar="TEMPLATE", nargs="?", help="a name or a notebook")
    parser.add_argument(
        "--text",
        action="store_true",
        help="run TEMPLATE, which may be a report file, and print a text file to start from",
    )
    parser.add_argument(
        "--translations", action="store_true", help="print a .po file to start a translation from"
    )
    parser.set_defaults(handler=_handle)


def _handle(options: argparse.Namespace) -> None:
    if options.translations:
        sys.stdout.buffer.write(TO_START_FROM.read_bytes())
    elif options.text:
        if options.template is None:
            raise InputError(
                "--text needs a template, as in: reportkit templates expected-rank --text"
            )
        from reportkit.commands.starter import starter

        # As UTF-8 whatever the terminal's encoding, since it is meant for a file.
        sys.stdout.buffer.write(starter(options.template).encode(errors="replace"))
    elif options.template is None:
        _list_templates()
    elif options.template in TEMPLATE_NAMES:
        _list_parameters(options.template)
    else:
        _list_own_parameters(find_template(options.template))


def _list_templates() -> None:
    _section("Templates, for 'reportkit run TEMPLATE [DATA]'", PURPOSES)
    titles = {name: _title(find_template(name)) for name in lessons()}
    _section("Lessons, for 'reportkit lab LESSON'", titles)
    print("'reportkit templates TEMPLATE' lists a template's parameters.")


def _list_parameters(template: str) -> None:
    print(wrapped(f"{template}: {PURPOSES[template]}"), end="\n\n")
    taken = names_for(template)
    for topic, names in topics().items():
        _section(topic, {name: _described(name, template) for name in names if name in taken})
    print("Set one with -p NAME VALUE, or in a report file.")


def _list_own_parameters(template: Template) -> None:
    defaults = template.defaults()
    own = {
        name: _described(name)
        if value is None and name in template.ours(defaults)
        else f"Default: {value!r}."
        for name, value in defaults.items()
    }
    _section(f"The parameters cell of {template.name}", own)
    _section("Any report", {n: _described(n) for n in IMPRINT_NAMES if n not in defaults})


def _described(name: str, template: str | None = None) -> str:
    field = Parameters.model_fields[name]
    default = default_of(name, field, template)
    description = str(field.description).replace("`", "")
    return f"{description} Default: {default}." if default else description


def _title(template: Template) -> str:
    prose = (source_of(cell) for cell in template.cells if cell["cell_type"] == "markdown")
    heading = re.search(r"^#+ (.+)", "\n".join(prose), re.MULTILINE)
    return heading[1] if heading else ""


def _section(heading: str, entries: dict[str, str]) -> None:
    if not entries:
        return
    print(heading)
    width = max(16, *map(len, entries)) + 2
    for name, text in entries.items():
        print(wrapped(text or "-", first=f"  {name:<{width}}", rest=" " * (width + 2)))
    print()
