"""The output folder. It changes whole or not at all, and only in the files that we wrote."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from reportkit.errors import InputError
from reportkit.publish.output.manifest import (
    MANIFEST,
    Manifest,
    digest_of_file,
    digest_of_notebook,
    read_manifest,
)
from reportkit.publish.output.staging import clear_up, inside, of_any_length, staging_for, swap
from reportkit.publish.request.job import NOTEBOOK
from reportkit.publish.terminal import explained


def identical_outputs(folder: Path, manifest: Manifest) -> set[str]:
    """The files that still have the bytes that the manifest lists."""
    return {
        name
        for name, expected in manifest.outputs.items()
        if (path := inside(folder, name)) and path.is_file() and digest_of_file(path) == expected
    }


def intact_outputs(folder: Path, manifest: Manifest) -> set[str]:
    """Those, and the notebook if Jupyter has saved it again with nothing changed."""
    names = identical_outputs(folder, manifest)
    if NOTEBOOK not in names and (path := inside(folder, NOTEBOOK)) and path.is_file():
        with explained("read", path):
            if digest_of_notebook(path.read_bytes()) == manifest.notebook_content:
                names.add(NOTEBOOK)
    return names


def check_free(folder: Path, names: Iterable[str], inputs: Collection[Path] = ()) -> None:
    """Refuse if writing these names would destroy anything but our own unedited files."""
    with explained("write the report to", folder):
        for path in (folder, *folder.parents):
            if path.is_file():
                raise InputError(f"{path} is a file, so it cannot hold the report.")
            if path.is_symlink() and not path.exists():
                raise InputError(
                    f"{path} is a link to {path.readlink()}, which does not exist. Make that "
                    "folder, or choose another with --out."
                )
        clear_up(folder)
        _refuse_taken(folder, set(names) - _ours(folder, inputs))


class Draft:
    """A folder's next report, or batch of reports, kept aside until all of it is there."""

    def __init__(self, folder: Path, staging: Path, inputs: Collection[Path]) -> None:
        self._folder, self._staging, self._inputs = folder, staging, inputs
        self._names: set[str] = set()

    def add(self, files: Mapping[str, bytes], manifest: Manifest, subfolder: str = "") -> None:
        for name, content in {**files, MANIFEST: manifest.listing(files).to_bytes()}.items():
            name = str(PurePosixPath(subfolder, name))
            with explained("write", self._folder / name):
                (self._staging / "new" / name).parent.mkdir(parents=True, exist_ok=True)
                (self._staging / "new" / name).write_bytes(content)
            self._names.add(name)

    def publish(self, kept: Collection[str] = ()) -> None:
        """Replace the folder's report and those under it, apart from the `kept` subfolders."""
        folder, new = self._folder, self._staging / "new"
        if not folder.exists():
            with suppress(OSError):  # it has just appeared
                new.rename(folder)
                return
        with explained("write the report to", folder):
            main = _ours(folder, self._inputs)
            manifests = filter(None, map(read_manifest, (folder, new)))
            subfolders = {name for manifest in manifests for name in manifest.reports} - set(kept)
            ours = main | {
                f"{subfolder}/{name}"
                for subfolder in subfolders
                if inside(folder, subfolder)
                for name in _ours(folder / subfolder, self._inputs)
            }
            _refuse_taken(folder, self._names - ours)
            same = {
                name
                for name in main & self._names
                if digest_of_file(folder / name) == digest_of_file(new / name)
            }
            going = _in_few_moves(folder, ours - same)
            coming = _in_few_moves(new, self._names - same, folder, going)
            # The manifest leaves first and arrives last: with it, a folder is whole.
            swap(folder, self._staging, _manifest_last(going)[::-1], _manifest_last(coming))


@contextmanager
def drafting(folder: Path, inputs: Collection[Path] = ()) -> Iterator[Draft]:
    with staging_for(folder) as staging:
        yield Draft(folder, staging, inputs)


def write_folder(
    folder: Path, files: Mapping[str, bytes], manifest: Manifest, inputs: Collection[Path] = ()
) -> None:
    """Replace the folder's report, if it has one, with these files."""
    with drafting(folder, inputs) as draft:
        draft.add(files, manifest)
        draft.publish()


def _ours(folder: Path, inputs: Collection[Path]) -> set[str]:
    manifest = read_manifest(folder)
    if not (manifest and manifest.is_unedited):
        return set()
    protected = {of_any_length(path.resolve()) for path in inputs}
    names = {MANIFEST, *intact_outputs(folder, manifest)}
    return {name for name in names if of_any_length((folder / name).resolve()) not in protected}


def _refuse_taken(folder: Path, names: set[str]) -> None:
    if taken := sorted(name for name in names if _is_taken(folder, name)):
        listed = ", ".join(taken[:5]) + (f" and {len(taken) - 5} more" if len(taken) > 5 else "")
        raise InputError(
            f"The report would overwrite {listed} in {folder}. That is an input, or a file that "
            "reportkit did not write, or one that has been edited since. Move it, or choose "
            "another folder with --out. Nothing was changed."
        )


def _is_taken(folder: Path, name: str) -> bool:
    path = inside(folder, name)
    return not path or path.exists() or (path.parent.exists() and not path.parent.is_dir())


def _in_few_moves(
    source: Path, names: set[str], target: Path | None = None, vacated: Collection[str] = ()
) -> set[str]:
    """These files, with a folder standing for its contents where all of it can move in one step."""
    parents = {str(parent) for name in names for parent in PurePosixPath(name).parents} - {"."}
    moves = set(names)
    for parent in sorted(parents, key=len, reverse=True):
        if target and (target / parent).exists():
            lineage = (parent, *map(str, PurePosixPath(parent).parents))
            if not any(name in vacated for name in lineage):
                continue
        contents = {f"{parent}/{path.name}" for path in (source / parent).iterdir()}
        if contents <= moves:
            moves -= contents
            moves.add(parent)
    return moves


def _manifest_last(names: set[str]) -> list[str]:
    return sorted(names, key=lambda name: (name == MANIFEST, name))
