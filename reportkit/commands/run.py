"""`reportkit run` and `reportkit.run()`."""

import argparse
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from reportkit.commands.deliver import (
    Report,
    add_report_options,
    announce,
    choices_of,
    deliver,
    parameters_of,
)
from reportkit.commands.notebooks import find_template
from reportkit.errors import InputError
from reportkit.notebook.session import find_input
from reportkit.notebook.variables import FRAME_FILE, is_frame, write_frame
from reportkit.parameters import require_filled
from reportkit.parameters.report_file import read_report_file
from reportkit.publish.request.job import FORMATS
from reportkit.publish.request.template import Template
from reportkit.publish.run.plan import Choices
from reportkit.publish.scratch import scratch_folder
from reportkit.publish.terminal import explained


def run(
    template: str | PathLike[str],
    data: Any = None,
    *,
    out: str | PathLike[str] | None = None,
    formats: Choices = FORMATS,
    editions: Choices = "publish",
    each: str | None = None,
    quiet: bool = False,
    **parameters: Any,
) -> Report:
    """Make a report, as `reportkit run` does. A fault in the input raises `InputError`.

    Args:
        template: A template's name, or the path of a notebook or a report file.
        data: A DataFrame, or the path of a file. By default, the report file's or the example.
        out: The output folder.
        formats: Any of "html", "pdf" and "docx".
        editions: Any of "publish", "audit" and "teach".
        each: "unit", or a column of groups, for a sheet about each beside the report.
        quiet: Whether to leave progress off the terminal.
        **parameters: The template's, as docs/parameters.md lists them.

    Returns:
        The report, with its `headline`, `results` and `folder`.
    """
    with _as_file(data) as file:
        name, notebook, values = read_request(str(template), file, parameters)
        return deliver(name, notebook, values, out, each, quiet, formats=formats, editions=editions)


def read_request(
    target: str, data: str | None, parameters: Mapping[str, Any]
) -> tuple[str, Template, dict[str, Any]]:
    """The report's name, its template and its raw values. Arguments outrank a report file."""
    values: dict[str, Any] = {}
    written: dict[str, Any] = {}
    name = Path(target).stem
    if target.lower().endswith((".yaml", ".yml")):
        values = read_report_file(Path(target).expanduser())
        written = read_report_file(Path(target).expanduser(), locate=str)
        named = values.pop("template", None)
        if not isinstance(named, str):
            raise InputError(f"{target} needs a line such as 'template: expected-rank'.")
        require_filled({**values, **parameters}, target)
        target = named
    if data == "":
        raise InputError("The name of the data file is empty.")
    if data and parameters.get("data", data) != data:
        raise InputError("The data are given twice: leave out -p data.")
    template = find_template(target)
    values = {key: written[key] for key in values} | template.ours(values)  # only ours are paths
    values |= {**parameters} | ({"data": data} if data else {})
    carried = {key: value for key, value in template.carried.items() if key not in values}
    carried = template.map_files(carried, lambda file: find_input(file, template.path.parent))
    return name, template, carried | values


@contextmanager
def _as_file(data: Any) -> Iterator[str | None]:
    if data is None or isinstance(data, str | PathLike):
        yield None if data is None else str(data)
        return
    if not is_frame(data):
        raise InputError(f"data should be a file or a DataFrame, not a {type(data).__name__}.")
    with scratch_folder() as folder:
        path = folder / FRAME_FILE
        with explained("write", path):
            write_frame(data, path)
        yield str(path)


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "run",
        help="make a report",
        description="Make a report from a template and a table, or from a report file.",
    )
    parser.add_argument(
        "template",
        metavar="TEMPLATE",
        help="a name from 'reportkit templates', a notebook (.ipynb) or a report file (.yaml)",
    )
    parser.add_argument(
        "data", metavar="DATA", nargs="?", help="the table (default: the template's example)"
    )
    add_report_options(parser)
    parser.set_defaults(handler=_handle)


def _handle(options: argparse.Namespace) -> None:
    request = read_request(options.template, options.data, parameters_of(options))
    announce(deliver(*request, options.out, options.each, options.quiet, **choices_of(options)))
