"""The options that `run` and `reproduce` share."""

import argparse
from typing import Any

from reportkit.errors import InputError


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
        "--format",
        action="append",
        metavar="LIST",
        help="any of html, pdf and docx (default: html,pdf)",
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
