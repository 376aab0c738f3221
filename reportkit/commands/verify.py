"""`reportkit verify`: check a published folder's hashes, make its report again, and compare."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from reportkit.commands import each
from reportkit.commands.inputs import Inputs
from reportkit.commands.notebooks import bundled_notebooks, find_template
from reportkit.commands.reproduce import reproduction_template
from reportkit.errors import InputError
from reportkit.parameters import files_named
from reportkit.publish.output.folder import identical_outputs
from reportkit.publish.output.manifest import MANIFEST, Manifest, read_manifest, versions
from reportkit.publish.output.staging import of_any_length
from reportkit.publish.request.job import BATCH_TEMPLATES, INDEX, NOTEBOOK, Job
from reportkit.publish.request.template import Template
from reportkit.publish.run.batch import run_batch
from reportkit.publish.run.build import Built, build
from reportkit.publish.run.compare import (
    Likeness,
    altered_files,
    changed_versions,
    differences,
    unlisted_files,
    with_published_digits,
)
from reportkit.publish.run.kernel import Loan
from reportkit.publish.run.plan import make_job
from reportkit.publish.scratch import scratch_folder
from reportkit.publish.terminal import RunError, as_typed, wrapped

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
    folder = of_any_length(options.folder)
    published = read_manifest(folder)
    if published is None:
        raise InputError(f"{options.folder} has no {MANIFEST} that reportkit can read.")
    faults = list(altered_files(folder, published))
    notes: list[str] = []
    inputs, likeness = None, Likeness()
    try:
        template = _template(published, options.template, options.folder)
        inputs = Inputs(published, options.data, _places(options.folder, template))
        faults.extend(_rerun(published, template, inputs, options, notes, likeness))
    except (InputError, RunError) as error:
        if not faults and not (inputs and inputs.unhashed() and inputs.are_placed):
            raise
        faults.append(f"The report could not be made again. {error}")
    changed = changed_versions(published.versions, versions())
    if changed:
        _show("This computer is not like the one that made the report:", changed)
    if others := unlisted_files(folder, published):
        _show("These files are no part of the report, and were not checked as outputs:", others)
    if notes:
        _show("Take care:", notes)
    if faults:
        _show(f"Not verified: {options.folder}", faults)
        if causes := list(_causes(published, inputs, likeness)):
            _show("What could explain this:", causes)
        return 1
    unhashed = inputs.unhashed() if inputs else {}
    print(f"Verified: {options.folder}")
    for sentence in _what_was_checked(folder, published, unhashed, likeness):
        print(wrapped(sentence, "  ", "    "))
    return 0


def _causes(published: Manifest, inputs: Inputs | None, likeness: Likeness) -> Iterator[str]:
    for name, path in inputs.unhashed().items() if inputs else ():
        yield (
            f"{path} may not be the {name} that made this report. The manifest has no hash to "
            "tell by, because that could give away a withheld count."
        )
    made_by, installed = (_release(found) for found in (published.versions, versions()))
    if made_by != installed:
        yield (
            f"The report was made by reportkit {made_by}, and this is {installed}, whose methods "
            "and wording may differ. Verify it with the version that made it."
        )
    elif changed_versions(published.versions, versions()):
        yield "Another library or font can change a file. Install the versions listed above."
    if not (inputs and inputs.altered()) and any(gap for gap, *_ in likeness.gaps):
        yield (
            "Last digits differ on this computer. In a long table that can tip a near tie by one "
            "place, or a rounded figure by one digit."
        )


def _release(found: Mapping[str, str]) -> str:
    return f"{found.get('reportkit')} (code {found.get('reportkit_code')})"


def _what_was_checked(
    folder: Path, published: Manifest, unhashed: Mapping[str, Path], likeness: Likeness
) -> Iterator[str]:
    if hashed := [name for name, sha in published.inputs.items() if sha]:
        yield f"The inputs match their hashes: {', '.join(hashed)}."
    for name, path in unhashed.items():
        yield (
            f"{name} has no hash, because that could give away a withheld count. The report "
            f"follows from {path}, but a withheld count or an unused cell there could differ "
            "from the original's."
        )
    same = len(identical_outputs(folder, published))
    how = "but for last digits and compression" if likeness.gaps else "byte for byte"
    if same == len(published.outputs):
        yield f"All {same} files came out the same again, {how}."
    else:
        yield f"{NOTEBOOK} has been saved since, but its cells and their outputs are the same."
        yield f"The other {same} files came out the same again, {how}."
    if published.reports:
        yield f"So did its {len(published.reports):,} reports."
    gap, *pair = max(likeness.gaps, default=(0,))
    if gap:
        yield "Last digits differ between computers. The widest gap is {} against {}.".format(*pair)


def _show(heading: str, lines: Sequence[str]) -> None:
    print(heading)
    for line in lines[:SHOWN_FAULTS]:
        print(wrapped(line, first="  ", rest="    "))
    if len(lines) > SHOWN_FAULTS:
        print(f"  And {len(lines) - SHOWN_FAULTS:,} more.")


def _places(folder: Path, template: Template) -> list[Path]:
    """Where inputs may be: where a user's notebook says, by the report, and by the notebook."""
    home = template.home or folder
    named = [home / Path(file).expanduser() for file in files_named(template.defaults())]
    return [*(file.parent for file in named), folder, folder.absolute().parent, home]


def _rerun(
    published: Manifest,
    template: Template,
    inputs: Inputs,
    options: argparse.Namespace,
    notes: list[str],
    likeness: Likeness,
) -> Iterator[str]:
    """What differs. Anything else that the user should know is added to `notes`."""
    folder = of_any_length(options.folder)
    with scratch_folder() as scratch:
        values, copies = inputs.placed_in(scratch / "inputs", template)
        for name, path in inputs.altered().items():
            yield f"The input {name} differs: {path} is not the file that made this report."
        choices = published.formats, published.editions, published.origin
        again = build(make_job(template, values, *choices, copies), quiet=options.quiet)
        again = with_published_digits(folder, again, likeness)
        faults: list[str] = []
        if "each" in published.origin:
            again, faults = _rerun_batch(again, folder, scratch, options.quiet, likeness)
        yield from (*differences(folder, published, again, likeness), *faults)
    notes += [
        f"{MANIFEST} has the hash of {name}, from which withheld counts can be guessed. Make the "
        "report again, and publish that in its place."
        for name, sha in again.manifest.inputs.items()
        if sha is None and published.inputs.get(name)
    ]


def _template(published: Manifest, own: str | None, folder: Path) -> Template:
    """What to run. No code is ever taken from the folder unasked."""
    if own:
        return find_template(own)
    if name := published.origin.get("reproduction"):
        return reproduction_template(name)
    if published.template in BATCH_TEMPLATES:
        return each.sheet_template()
    if published.template in bundled_notebooks():
        return find_template(published.template)
    raise InputError(
        f"This report came from the notebook {published.template!r}, which is a program and could "
        "do anything on this computer. To run it, name a copy that you trust with --template. "
        "To use the folder's own copy, read it first, then add: "
        f"--template {as_typed(folder / NOTEBOOK)}"
    )


def _rerun_batch(
    main: Built, folder: Path, scratch: Path, quiet: bool, likeness: Likeness
) -> tuple[Built, list[str]]:
    """The main report with its index, and what differs in the reports under it."""
    main, subjects = each.with_summaries(main)
    faults: dict[str, list[str]] = {}

    def check(name: str, focus: Job, loan: Loan) -> Manifest:
        again = with_published_digits(folder / name, build(focus, quiet=True, loan=loan), likeness)
        faults[name] = ["The report is missing."]
        if published := read_manifest(folder / name):
            faults[name] = list(altered_files(folder / name, published))
            faults[name] += differences(folder / name, published, again, likeness)
        return again.manifest

    jobs = each.sheet_jobs(main, subjects, scratch)
    outcomes = run_batch({n: partial(check, n, focus) for n, focus in jobs.items()}, quiet=quiet)
    files = main.files | {INDEX: each.index(main, subjects, outcomes)}
    listed = [f"{n}: {fault}" for n in jobs for fault in faults.get(n, [str(outcomes[n])])]
    return replace(main, files=files), listed
