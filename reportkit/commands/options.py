"""The options that `run` and `reproduce` share, and what both print when they finish."""

import argparse
from typing import TYPE_CHECKING, Any

from reportkit.errors import InputError
from reportkit.publish.terminal import wrapped

if TYPE_CHECKING:
    from reportkit.commands.run import Report


def add_parameter_option(parser: argparse.ArgumentParser, help: str) -> None:
    parser.add_argument(
        "-p",
        "--parameter",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help=help,
    )


def add_report_options(parser: argparse.ArgumentParser) -> None:
    add_parameter_option(parser, "set a parameter; 'reportkit templates TEMPLATE' lists them")
    parser.add_argument("--out", metavar="DIR", help="the output folder (default: outputs/NAME)")
    parser.add_argument(
        "--format", action="append", metavar="LIST", help="html, pdf or both (default: html,pdf)"
    )
    parser.add_argument(
        "--edition",
        action="append",
        metavar="LIST",
        help="any of publish, audit and teach (default: publish)",
    )
    parser.add_argument(
        "--each", metavar="COLUMN", help="also make a report for each value of this column"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")


def parameters_of(options: argparse.Namespace) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in options.parameters:
        if values.setdefault(name, value) != value:
            raise InputError(f"-p {name} is given twice. Separate a list's values with commas.")
    return values


def choices_of(options: argparse.Namespace) -> dict[str, Any]:
    return {
        "formats": ",".join(options.format or ["html,pdf"]),
        "editions": ",".join(options.edition or ["publish"]),
    }


def announce(report: "Report") -> None:
    for text in filter(None, [report.headline, *(f"Take care: {c}" for c in report.cautions)]):
        print(wrapped(text), end="\n\n")
    print(f"The report is in {report.folder}")
    for page in report.pages:
        print(f"  {page}")
