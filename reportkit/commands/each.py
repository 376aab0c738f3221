"""`--each`: analyse once, then make a sheet for each unit or group from the saved Release."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from reportkit.bundled import TEMPLATES
from reportkit.errors import InputError
from reportkit.parameters import ONE_MEASURE, QUARTILE_CERTAINTY, RANK_CHANGE, SCORECARD
from reportkit.publish.edition.imprint import IMPRINT_NAMES
from reportkit.publish.output.folder import Draft, check_free, drafting
from reportkit.publish.output.manifest import MANIFEST, Manifest, digest, read_manifest
from reportkit.publish.output.staging import inside
from reportkit.publish.request.job import INDEX, NOTEBOOK, REPORTS, Job, sheet_folders, slug_of
from reportkit.publish.request.template import Template
from reportkit.publish.run.batch import Failure, run_batch, start_kernels
from reportkit.publish.run.build import Built, build, current_report
from reportkit.publish.run.kernel import Kernel, Loan
from reportkit.publish.run.plan import make_job
from reportkit.publish.scratch import scratch_folder
from reportkit.publish.terminal import RunError, explained, show_privately

if TYPE_CHECKING:
    from reportkit.release.model import Release

SHEET = TEMPLATES / "sheet.ipynb"
SUMMARIES = f"{REPORTS}/summaries.json"
MAX_REPORTS = 10_000

_ROLES = ("unit", "name", "group")


@dataclass(frozen=True)
class Subject:
    """What one of the reports is about."""

    value: str  # a unit's id, or a group
    label: str
    is_corrected: bool = False  # its figures or verdicts differ from those first sent


def for_each(job: Job, column: str) -> Job:
    """The main job of a batch. Its origin records which role the column has."""
    roles = {role: job.parameters.get(role) for role in _ROLES}
    named = {role: [",".join(v) if isinstance(v, list) else v] for role, v in roles.items() if v}
    role = _role_of(column, named)
    is_known = role and (_is_small(job) or job.template.base == SCORECARD)
    table = None if is_known else _table_of(job)
    if table is not None:
        inferred = {r: [table.measures[0].columns[r]] for r in table.inferred if r in _ROLES}
        named = {**table.label_columns, **inferred, **named}
        if table.is_index and "group" in named:
            named["group"] = [*named["group"], table.group_label]
        role = role or _role_of(column, named)
    values = job.given
    if role is None:
        _check_free_to_group(job, column, named)
        role, values = "group", values | {"group": column}
        table = _table_of(make_job(job.template, values))
        if table is not None and not roles["name"] and _names_units(table.units):
            role, values = "name", job.given | {"name": column}
    by = "group" if role == "group" else "unit"
    if table is not None and by in table.units:
        _check_count(table.units[by].nunique())
    return make_job(job.template, values, job.formats, job.editions, job.origin | {"each": role})


def _role_of(column: str, named: Mapping[str, list[str]]) -> str | None:
    wanted = column.strip().casefold()
    for role in _ROLES:
        if wanted in (str(name).casefold() for name in named.get(role, ())):
            return role
    # The role's own name will do, where a publisher's layout hides the column's.
    return wanted if wanted in ("unit", "name", *named) else None


def _check_free_to_group(job: Job, column: str, named: Mapping[str, list[str]]) -> None:
    """Any other column can become the group, but only where that is a mere label."""
    known = ", ".join(dict.fromkeys(f"'{names[-1]}'" for names in named.values()))
    refusal = (
        f"--each takes the unit, name or group column{known and f' ({known})'}, not '{column}'."
    )
    if job.template.base == QUARTILE_CERTAINTY:
        raise InputError(
            f"{refusal} Here the group is a level of the model, so another one changes the ranks. "
            f"If you mean that, set group to '{column}'."
        )
    if job.parameters.get("group") or not (job.template.base or "group" in job.template.declared):
        raise InputError(refusal)


def _names_units(units: Any) -> bool:
    """Whether most units are alone in their group. Then the rest only share a name."""
    sizes = units.drop_duplicates("unit")["group"].value_counts()
    return (sizes == 1).sum() > len(sizes) / 2 and len(sizes) > sizes.sum() / 2


def _is_small(job: Job) -> bool:
    """Too small to hold too many units. Loading the readers to count them takes a second."""
    data = job.settings.data
    return (
        bool(data)
        and Path(str(data)).is_file()
        and Path(str(data)).stat().st_size < 4 * MAX_REPORTS
    )


def _table_of(job: Job) -> Any:
    """The table as the run will read it, if we can know. Reading is quick beside the rest."""
    base = job.template.base
    if base == QUARTILE_CERTAINTY and job.settings.data:
        from reportkit.data.composite.read import read_composite

        return read_composite(job.settings)
    if base not in (*ONE_MEASURE, SCORECARD) or not job.settings.data:
        return None
    from reportkit.data.indicators import read_indicators
    from reportkit.data.read import read_units

    try:
        if base == SCORECARD:
            return max(read_indicators(job.settings).values(), key=len)
        return read_units(job.settings, periods=base == RANK_CHANGE)
    except InputError:  # the run says why, unless knowing the group settles it
        return None


def _check_count(reports: int) -> None:
    if reports > MAX_REPORTS:
        raise InputError(
            f"--each makes at most {MAX_REPORTS:,} reports, and this would be {reports:,}. "
            "Give it a column of groups."
        )


def make_each(job: Job, folder: Path, *, quiet: bool) -> Built:
    """Make whatever is missing or out of date, and then change the folder in one go."""
    check_free(folder, [*job.pages, NOTEBOOK, INDEX, SUMMARIES, MANIFEST], job.protected)
    if current := current_report(job, folder):
        files = {name: (folder / name).read_bytes() for name in current.outputs}
        return _make_rest(Built(json.loads(files[NOTEBOOK]), files, current, job), folder, quiet)
    with ExitStack() as stack:
        kernels = start_kernels(stack)  # they boot on the cores that the main report leaves idle
        # A user's own notebook could leave anything behind in a kernel.
        loan = nullcontext(kernels[0]) if job.template.built_in else None
        return _make_rest(build(job, quiet=quiet, loan=loan), folder, quiet, kernels)


def _make_rest(main: Built, folder: Path, quiet: bool, kernels: Sequence[Kernel] = ()) -> Built:
    job = main.job
    main, subjects = with_summaries(main)
    for name in subjects:
        if not inside(folder, name):
            raise InputError(f"{folder / name} is a link, which reportkit does not write through.")
        check_free(folder / name, [*job.pages, NOTEBOOK, MANIFEST])

    with scratch_folder() as scratch, drafting(folder, main.job.protected) as draft:
        jobs = sheet_jobs(main, subjects, scratch)
        kept = {n: made for n, focus in jobs.items() if (made := current_report(focus, folder / n))}
        tasks = {n: partial(_make, focus, draft, n) for n, focus in jobs.items() if n not in kept}
        outcomes: dict[str, Manifest | Failure] = {
            **kept,
            **run_batch(tasks, quiet=quiet, started=kernels),
        }
        failures = {n: error for n, error in outcomes.items() if isinstance(error, Exception)}
        if failures and _would_lose(folder, main, failures):
            raise _failure(subjects, failures, f"{folder} was left as it was.")
        draft.add(main.files | {INDEX: index(main, subjects, outcomes)}, main.manifest)
        draft.publish(kept)
    if failures:
        show_privately(main.private)
        rest = f"The rest are listed in {folder / INDEX}, and another run will try only these."
        raise _failure(subjects, failures, rest)
    return main


def _make(job: Job, draft: Draft, name: str, loan: Loan) -> Manifest:
    built = build(job, quiet=True, loan=loan)
    draft.add(built.files, built.manifest, name)
    return built.manifest


def _would_lose(folder: Path, main: Built, failed: Iterable[str]) -> bool:
    """Whether a batch with gaps would take the place of anything but an earlier try at itself."""
    previous = read_manifest(folder)
    if previous is None:
        return False
    is_same = all(previous.outputs.get(n) == digest(main.files[n]) for n in (NOTEBOOK, SUMMARIES))
    return not is_same or any(read_manifest(folder / name) for name in failed)


def with_summaries(built: Built) -> tuple[Built, dict[str, Subject]]:
    """The main report with the file that the others read, and their subjects by subfolder."""
    from reportkit.blocks import translation_in  # these load NumPy, so they wait for the kernel
    from reportkit.release.model import Release

    job = built.job
    cells = built.notebook["cells"]
    outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", ())]
    if not (saved := _saved_in(outputs)):
        raise InputError(
            f"--each needs a template that shows 'downloads', and {job.template.name} does not."
        )
    if any(map(translation_in, outputs)):
        saved["translated"] = _saved_in([translation_in(output) or output for output in outputs])
    summaries = orjson.dumps(saved)
    subjects = _subjects(Release.from_saved(summaries), job.origin["each"])
    reports = {name: subject.value for name, subject in subjects.items()}
    files = built.files | {SUMMARIES: summaries}
    manifest = built.manifest.model_copy(update={"reports": reports})
    return replace(built, files=files, manifest=manifest), subjects


def _saved_in(outputs: list[dict[str, Any]]) -> dict[str, Any] | None:
    from reportkit.blocks import MIME

    blocks = [output[MIME] for output in outputs if MIME in output]
    saved = [block["values"] for block in blocks if block["kind"] == "summaries"]
    if not (saved and "numbers" in saved[-1]):
        return None
    # So that an author's `text` finds a notebook's own results in the sheets too.
    results = [block["values"] | block["printed"] for block in blocks if block["kind"] == "results"]
    printed = {name: value for values in results for name, value in values.items()}
    return saved[-1] | {"numbers": saved[-1]["numbers"] | {"printed": printed}}


def _subjects(release: "Release", role: str) -> dict[str, Subject]:
    by = "group" if role == "group" else "unit"
    if not (labels := release.subjects(by)):
        raise InputError(f"--each found no {by} column among the ranks. Set the {by} parameter.")
    _check_count(len(labels))
    folders, namesakes = sheet_folders(labels, role), Counter(labels.values())
    subjects, is_correction = {}, release.since and release.since.is_same_period
    revised = {each.unit for each in release.revisions if not each.change.startswith("still")}
    corrected = {
        getattr(unit, by) for unit in release.units if is_correction and unit.unit in revised
    }
    for value, label in sorted(labels.items(), key=lambda pair: (slug_of(pair[1]), pair)):
        if namesakes[label] > 1:
            label = f"{label} ({value})"
        subjects[folders[value]] = Subject(value, label, value in corrected)
    return subjects


def sheet_template() -> Template:
    return Template.read(SHEET, built_in=True)


def sheet_jobs(main: Built, subjects: Mapping[str, Subject], scratch: Path) -> dict[str, Job]:
    """They read the main report's summaries from a copy in `scratch`."""
    job, summaries = main.job, scratch / Path(SUMMARIES).name
    template = sheet_template()
    with explained("write", summaries):
        summaries.write_bytes(main.files[SUMMARIES])
    imprint = job.settings.model_dump(include=set(IMPRINT_NAMES), exclude_defaults=True)
    by = "group" if job.origin["each"] == "group" else "unit"
    shared = imprint | {"summaries": str(summaries.absolute()), "by": by}
    return {
        name: make_job(template, shared | {"focus": subject.value}, job.formats, job.editions)
        for name, subject in subjects.items()
    }


def index(built: Built, subjects: Mapping[str, Subject], outcomes: Mapping[str, Any]) -> bytes:
    from reportkit.publish.html.exporter import index_page

    job, entries = built.job, []
    for name, subject in subjects.items():
        made = isinstance(outcomes[name], Manifest)
        pages = job.pages if made else []
        headline = outcomes[name].readers_headline or outcomes[name].headline if made else ""
        entries.append(vars(subject) | {"folder": name, "pages": pages, "headline": headline})
    noun = "group" if job.origin["each"] == "group" else job.settings.noun
    return index_page(built.notebook, entries, noun=noun, main_page=job.pages[0]).encode()


def _failure(
    subjects: Mapping[str, Subject], failures: Mapping[str, Failure], then: str
) -> Failure:
    lines = [f"{subjects[name].label}: {error}" for name, error in list(failures.items())[:3]]
    if len(failures) > 3:
        lines.append(f"And {len(failures) - 3:,} more.")
    kind = InputError if all(isinstance(e, InputError) for e in failures.values()) else RunError
    opening = f"{len(failures):,} of {len(subjects):,} reports could not be made. {then}"
    return kind("\n".join([opening, *lines]))
