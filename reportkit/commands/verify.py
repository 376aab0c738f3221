"""`reportkit verify`: check a published folder's hashes, make its report again, and compare."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reportkit.commands import each
from reportkit.commands.inputs import Inputs
from reportkit.commands.jobs import bundled_notebooks, find_template, make_job
from reportkit.commands.reproduce import reproduction_template
from reportkit.errors import InputError
from reportkit.publish.batch import run_batch
from reportkit.publish.build import Built, build
from reportkit.publish.compare import altered_files, changed_versions, differences, unlisted_files
from reportkit.publish.errors import RunError
from reportkit.publish.job import INDEX, NOTEBOOK, Job
from reportkit.publish.kernel import Kernel
from reportkit.publish.manifest import MANIFEST, Manifest, read_manifest, versions
from reportkit.publish.template import Template
from reportkit.publish.terminal import wrapped

SHOWN_FAULTS = 60


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "verify",
        help="run a published report again and compare",
        description="Check a report's hashes, run it again, and name whatever differs.",
    )
    parser.add_argument("folder", metavar="DIR", type=Path, help="the report's folder")
    parser.add_argument(
        "--data",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="an input, or a folder of inputs; may be repeated",
    )
    parser.add_argument(
        "--template",
        metavar="NOTEBOOK",
        help="for a report from someone's own notebook: a copy that you trust to run",
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    parser.set_defaults(handler=_handle)


def _handle(options: argparse.Namespace) -> int:
    folder = options.folder
    published = read_manifest(folder)
    if published is None:
        raise InputError(f"{folder} has no {MANIFEST} that reportkit can read.")
    faults = list(altered_files(folder, published))
    stopped = []
    try:
        faults.extend(_rerun(published, options))
    except (InputError, RunError) as error:
        if not faults:
            raise
        stopped = [f"The report was not run again. {error}"]
    if changed := changed_versions(published.versions, versions()):
        _show("Other versions are installed here, which can change a file:", changed)
    if others := unlisted_files(folder, published):
        _show("These files are no part of the report, and were not checked as outputs:", others)
    if faults:
        _show(f"Not verified: {folder}", faults + stopped)
        return 1
    reports = f", and so did its {len(published.reports):,} reports" * bool(published.reports)
    print(
        f"Verified: {folder}. The inputs match their hashes, and all {len(published.outputs)} "
        f"files came out the same again, byte for byte{reports}."
    )
    return 0


def _show(heading: str, lines: Sequence[str]) -> None:
    print(heading)
    for line in lines[:SHOWN_FAULTS]:
        print(wrapped(line, first="  ", rest="    "))
    if len(lines) > SHOWN_FAULTS:
        print(f"  And {len(lines) - SHOWN_FAULTS:,} more.")


def _rerun(published: Manifest, options: argparse.Namespace) -> Iterator[str]:
    folder = options.folder
    template = _template(published, options.template, folder)
    inputs = Inputs(
        published, options.data, [folder, folder.absolute().parent, template.path.parent]
    )
    with TemporaryDirectory(prefix="reportkit-") as scratch:
        values = inputs.placed_in(Path(scratch) / "inputs")
        for name, path in inputs.altered().items():
            yield f"The input {name} differs: {path} is not the file that made this report."
        job = make_job(template, values, published.formats, published.editions, published.origin)
        again = build(job, quiet=options.quiet)
        if "each" in job.origin:
            again, faults = _rerun_batch(again, job, folder, Path(scratch), options.quiet)
            yield from faults
        yield from differences(folder, published, again)


def _template(published: Manifest, own: str | None, folder: Path) -> Template:
    """What to run. No code is ever taken from the folder unasked."""
    if own:
        return find_template(own)
    if name := published.origin.get("reproduction"):
        return reproduction_template(name)
    if published.template == each.FOCUS.stem:
        return each.focus_template()
    if published.template in bundled_notebooks():
        return find_template(published.template)
    raise InputError(
        f"This report came from the notebook {published.template!r}, which is a program and could "
        "do anything on this computer. To run it, name a copy that you trust with --template. "
        f"The folder's own copy is {folder / NOTEBOOK}: read it first."
    )


def _rerun_batch(
    main: Built, job: Job, folder: Path, scratch: Path, quiet: bool
) -> tuple[Built, list[str]]:
    """The main report with its index, and what differs in the reports under it."""
    main, subjects = each.with_summaries(main, job)
    summaries = scratch / Path(each.SUMMARIES).name
    summaries.write_bytes(main.files[each.SUMMARIES])
    faults: dict[str, list[str]] = {}

    def check(name: str, focus: Job, kernel: Kernel) -> Manifest:
        again = build(focus, quiet=True, kernel=kernel)
        faults[name] = ["The report is missing."]
        if published := read_manifest(folder / name):
            faults[name] = list(altered_files(folder / name, published))
            faults[name] += differences(folder / name, published, again)
        return again.manifest

    jobs = each.focus_jobs(job, subjects, summaries)
    outcomes = run_batch({n: partial(check, n, focus) for n, focus in jobs.items()}, quiet=quiet)
    files = main.files | {INDEX: each.index(main, job, subjects, outcomes)}
    listed = [f"{n}: {fault}" for n in jobs for fault in faults.get(n, [str(outcomes[n])])]
    return replace(main, files=files), listed
