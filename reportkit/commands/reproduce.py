"""`reportkit reproduce`: a paper's analysis, with every number it printed set beside ours."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reportkit.commands.deliver import (
    add_report_options,
    announce,
    choices_of,
    deliver,
    parameters_of,
)
from reportkit.commands.notebooks import find_template
from reportkit.errors import InputError, did_you_mean
from reportkit.publish.request.template import Template


def reproduction_template(name: str) -> Template:
    """The paper's template, followed by its checks."""
    paper = _paper(name)
    return find_template(paper.template).followed_by(paper.checks)


def reproduction_values(name: str) -> dict[str, Any]:
    """This downloads the paper's data, if they are not at hand."""
    return {**_paper(name).values(), "method": "published"}


def _paper(name: str) -> Any:
    catalogue = _catalogue()
    if name not in catalogue:
        hint = did_you_mean(name, catalogue) or f" Choose from {', '.join(catalogue)}."
        raise InputError(f"There is no reproduction '{name}'.{hint}")
    return catalogue[name]


def _catalogue() -> Mapping[str, Any]:
    from reportkit.papers.catalogue import REPRODUCTIONS

    return REPRODUCTIONS


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "reproduce",
        help="reproduce a paper and check its printed numbers",
        description="Run a paper's analysis by its own method, and check each number it printed.",
    )
    parser.add_argument(
        "name", metavar="NAME", nargs="?", help="dutch-ivf, uk-ivf or us-counties (default: all)"
    )
    add_report_options(parser)
    parser.set_defaults(handler=_handle)


def _handle(options: argparse.Namespace) -> None:
    given = parameters_of(options)
    if given.get("method", "published").strip().lower() != "published":
        raise InputError("A reproduction always uses the published method. Leave out -p method.")
    if options.name:
        return _reproduce(options.name, options.out, given, options)
    faults = []
    for name in _catalogue():  # one paper's missing data should not cost the others
        print(f"\n{name}", flush=True)
        try:
            _reproduce(name, options.out and Path(options.out) / name, given, options)
        except InputError as error:
            faults.append(f"{name}: {error}")
    if faults:
        raise InputError("\n".join(faults))
    return None


def _reproduce(name: str, out: Any, given: dict[str, Any], options: argparse.Namespace) -> None:
    template, values = reproduction_template(name), reproduction_values(name)
    choices = choices_of(options) | {"origin": {"reproduction": name}}
    announce(deliver(name, template, values | given, out, options.each, options.quiet, **choices))
