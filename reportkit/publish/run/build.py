"""From a job to the bytes of its folder."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from reportkit.publish.output.folder import check_free, identical_outputs, write_folder
from reportkit.publish.output.manifest import MANIFEST, Manifest, Recipe, read_manifest, versions
from reportkit.publish.request.job import NOTEBOOK, Job
from reportkit.publish.run.kernel import Kernel, Loan
from reportkit.publish.run.progress import Progress
from reportkit.publish.run.scrub import Notebook, scrub
from reportkit.publish.run.watch import Watch
from reportkit.workers import workers


@dataclass(frozen=True)
class Built:
    notebook: Notebook  # as it is among the files
    files: dict[str, bytes]
    manifest: Manifest
    job: Job  # as it ran, with whatever its parameters cell computed
    private: Sequence[str] = ()  # for the analyst's terminal alone


def make_report(job: Job, folder: Path, *, quiet: bool) -> Built:
    """Build a report and write its folder."""
    check_free(folder, [*job.pages, NOTEBOOK, MANIFEST], job.protected)
    built = build(job, quiet=quiet)
    write_folder(folder, built.files, built.manifest, built.job.protected)
    return built


def current_report(job: Job, folder: Path) -> Manifest | None:
    """The folder's manifest, if the folder holds just what the job would make."""
    manifest = read_manifest(folder)
    if not (manifest and manifest.is_unedited and manifest.follows(Recipe.of(job))):
        return None
    return manifest if identical_outputs(folder, manifest) == set(manifest.outputs) else None


def build(job: Job, *, quiet: bool, loan: Loan | None = None) -> Built:
    """Run the template, in a new kernel unless one is lent, and export it. Nothing is written."""
    watch = Watch(job)
    with Progress(len(job.template.cells) + 3, quiet=quiet) as progress, workers() as press:
        progress.step("Starting")
        with loan or _own_kernel(job) as kernel:
            # These imports happen while the kernel boots, and the exporters' while it works.
            import_papermill()
            from reportkit.publish.run.execute import Rehearsal, executing

            with executing(watch, kernel, progress, Rehearsal(watch, press)) as running:
                # Not in this thread: some libraries swallow a Ctrl-C that lands in their import.
                press.submit(_prepare_export, job).result()
                executed = running.result()
            # Before the kernel goes, and with it any table that it saved.
            watch.check_inputs()
            recipe = Recipe.of(watch.job, withheld=watch.withheld)
        progress.step("Typesetting")
        job = watch.job
        from reportkit.publish.run.export import export, refuse_ranks

        if not job.settings.show_ranks:
            refuse_ranks(executed)
        notebook = scrub(executed, job, watch.imprint)
        files, findings = export(notebook, job, press)
    manifest = Manifest(**recipe.model_dump(), **findings).listing(files)
    return Built(notebook, files, manifest, job, watch.private)


def _own_kernel(job: Job) -> Kernel:
    preload = ["reportkit.steps", "reportkit.present.figure"] if job.template.base else ["pandas"]
    return Kernel(preload, job.template.home, for_batch=job.part_in_batch == "main")


def _prepare_export(job: Job) -> None:
    """Do what needs no results, while the kernel works."""
    from reportkit.publish.run.export import warm_up, word_exporter

    word_exporter(job)  # a faulty house style should not wait for the analysis
    versions()
    warm_up(job.formats)


@cache
def import_papermill() -> None:
    """Without jsonschema's optional grammar of web addresses, which no notebook needs.

    Building it takes this import from 0.7 s to 2.5 s of CPU, and no setting turns it off.
    """
    grammar = "rfc3987_syntax"
    sys.modules.setdefault(grammar, None)  # type: ignore[arg-type]
    try:
        import_module("papermill")
    finally:
        if sys.modules[grammar] is None:
            del sys.modules[grammar]
