"""From a request to a finished folder: what `run` and `reproduce` share."""

import argparse
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

from reportkit.commands.each import for_each, make_each
from reportkit.commands.notebooks import bundled_notebooks
from reportkit.errors import InputError
from reportkit.publish.output.manifest import read_manifest
from reportkit.publish.output.staging import of_any_length
from reportkit.publish.request.job import INDEX, Job
from reportkit.publish.request.template import Template
from reportkit.publish.run.build import make_report
from reportkit.publish.run.plan import make_job
from reportkit.publish.scratch import clear_abandoned_scratch
from reportkit.publish.terminal import as_typed, show_privately, wrapped

OUTPUTS = Path("outputs")


@dataclass(frozen=True)
class Report:
    """A finished report."""

    folder: Path
    results: dict[str, Any]  # as in the manifest
    headline: str
    cautions: list[str]
    pages: list[Path]


def deliver(
    name: str,
    template: Template,
    values: Mapping[str, Any],
    out: str | PathLike[str] | None,
    each: str | None,
    quiet: bool,
    **choices: Any,
) -> Report:
    job = make_job(template, values, **choices)
    folder = Path(out).expanduser() if out else _default_folder(name, job)
    previous = job.settings.previous
    if previous and folder.resolve().is_relative_to(Path(previous).resolve()):
        raise InputError(
            f"previous is {previous}, which is only read, and this report would be written there. "
            "Give the new edition a folder of its own with --out."
        )
    if job.settings.text and not job.settings.date and _has_correction(job.settings.text):
        today = date.today()
        job = make_job(template, {**values, "date": f"{today.day} {today:%B %Y}"}, **choices)
    clear_abandoned_scratch()
    if each is None:
        built = make_report(job, of_any_length(folder), quiet=quiet)
    else:
        built = make_each(for_each(job, each), of_any_length(folder), quiet=quiet)
    show_privately(built.private)
    pages = [folder / page for page in (job.pages if each is None else [*job.pages, INDEX])]
    manifest = built.manifest
    return Report(folder, manifest.results, manifest.headline, manifest.cautions, pages)


def _has_correction(text: str) -> bool:
    from reportkit.publish.edition.author_file import places_in, read_text  # slow to load

    return any(place.name == "correction" for place in places_in(read_text(Path(text))))


def announce(report: Report) -> None:
    for text in filter(None, [report.headline, *(f"Take care: {c}" for c in report.cautions)]):
        print(wrapped(text), end="\n\n")
    print(f"The report is in {report.folder}")
    for page in report.pages:
        print(f"  {page}")


def _default_folder(name: str, job: Job) -> Path:
    """A template and a user's copy of it share a name, so either could cost the other's report."""
    folder, template = OUTPUTS / name, job.template
    previous = read_manifest(folder)
    if previous is None or name != template.path.stem:
        return folder
    if previous.template in bundled_notebooks() and "data" not in previous.given:
        return folder  # an example is no loss
    if previous.template != template.name:
        held = f"a report made by {previous.template}, and this would run {template.name}"
    elif template.built_in and "data" not in job.given:
        held = f"a report on {previous.given.get('data')}, and this would run on the example"
    else:
        return folder
    raise InputError(
        f"{folder} holds {held}. Nothing was changed. If you mean this run, choose another folder "
        f"with --out, or replace that report with --out {as_typed(folder)}"
    )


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
