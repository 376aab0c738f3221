"""`manifest.json`: what went into a report, what came out, and which files are ours."""

import json
import platform
import re
import sysconfig
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from hashlib import file_digest, sha256
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

import reportkit
from reportkit.errors import InputError
from reportkit.publish.request.job import NOTEBOOK, Job
from reportkit.publish.request.template import Cell, source_of, tags_of
from reportkit.publish.terminal import explained, patiently

MANIFEST = "manifest.json"
MAX_BYTES = 20_000_000
MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError)
_INDIRECT = ("kiwisolver", "python-dateutil")  # they lay out figures, and read dates


class Recipe(BaseModel):
    """All that decides a report. Two reports with equal recipes are equal."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    template: str
    template_sha256: str
    origin: dict[str, str]
    editions: list[str]
    formats: list[str]
    given: dict[str, Any]
    parameters: dict[str, Any]
    seed: int | None
    versions: dict[str, str]
    inputs: dict[str, str | None]  # None where a hash would give away a withheld count

    @classmethod
    def of(cls, job: Job, *, withheld: bool = False) -> Self:
        """With `withheld`, the run applied the small-count rule, whatever its parameters say.

        A reader who has the rest of a table could try each small count against the table's hash.
        """
        hidden = job.tables if withheld or job.settings.small_count_rule > 1 else []
        names = job.public_names.items()
        seed = job.parameters.get("seed")
        return cls(
            template=job.template.name,
            template_sha256=digest(json.dumps(job.public_cells, sort_keys=True).encode()),
            origin=job.origin,
            editions=list(job.editions),
            formats=list(job.formats),
            given=job.public(job.given),
            parameters=job.public(job.parameters),
            seed=seed if isinstance(seed, int) else None,
            versions=versions(),
            inputs={name: None if file in hidden else input_digest(file) for file, name in names},
        )


class Manifest(Recipe):
    results: dict[str, Any] = {}
    headline: str = ""
    readers_headline: str = ""  # for a batch's index, if the publish edition is translated
    cautions: list[str] = []
    outputs: dict[str, str] = {}
    reports: dict[str, str] = {}  # a batch's subfolders, and the value that each is about
    notebook_content: str = ""  # the hash of what report.ipynb holds, however Jupyter saves it
    checksum: str = ""  # of the rest, so that an edit to this file shows too

    def follows(self, recipe: Recipe) -> bool:
        """Whether this report is known to be the one that the recipe gives."""
        is_same = self.model_dump(include=set(Recipe.model_fields)) == recipe.model_dump()
        return is_same and None not in self.inputs.values()

    def listing(self, files: Mapping[str, bytes]) -> Self:
        outputs = {name: digest(files[name]) for name in sorted(files)}
        listed = self.model_copy(update={"outputs": outputs})
        if NOTEBOOK in files and outputs[NOTEBOOK] != self.outputs.get(NOTEBOOK):
            content = digest_of_notebook(files[NOTEBOOK])
            listed = listed.model_copy(update={"notebook_content": content})
        return listed.model_copy(update={"checksum": listed._checksum()})

    @property
    def is_unedited(self) -> bool:
        return self.checksum == self._checksum()

    def to_bytes(self) -> bytes:
        return (json.dumps(self._recorded(), indent=2) + "\n").encode()

    def _checksum(self) -> str:
        return digest(json.dumps(self._recorded("checksum")).encode())

    def _recorded(self, *but: str) -> dict[str, Any]:
        absent = (n for n in ("notebook_content", "readers_headline") if not getattr(self, n))
        return self.model_dump(exclude={*but, *absent})


def read_manifest(folder: Path) -> Manifest | None:
    """The folder's manifest, or None if it has none of ours."""
    path = folder / MANIFEST
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            return None
        return Manifest.model_validate_json(patiently(path.read_bytes))
    except (OSError, ValidationError):
        return None


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()


def digest_of_file(path: Path) -> str:
    """Return its hash. A report's folder has that of its manifest, which lists the rest."""
    path = path / MANIFEST if path.is_dir() else path
    with explained("read", path), patiently(lambda: path.open("rb")) as file:
        return file_digest(file, "sha256").hexdigest()


def digest_of_notebook(content: bytes) -> str:
    """Of what its cells say and show. Saving changes spacing, key order, metadata, and 1.0 to 1."""
    try:
        return digest(json.dumps(held_in(content), sort_keys=True).encode())
    except MALFORMED:
        return digest(content)


def hashes_of_notebook(content: bytes) -> dict[str, Any]:
    """Return a manifest's fields for it, which `listing` then need not work out."""
    return {"outputs": {NOTEBOOK: digest(content)}, "notebook_content": digest_of_notebook(content)}


def held_in(content: bytes) -> list[Any]:
    """A notebook's cells with their outputs, and its imprint."""
    notebook = json.loads(content, parse_int=_number, parse_float=_number)
    cells = [_held_by(cell) for cell in notebook["cells"] if source_of(cell).strip()]
    return [cells, notebook["metadata"].get("reportkit")]


def _number(text: str) -> float:
    return float(text) + 0.0  # which has no negative zero


def _held_by(cell: Cell) -> list[Any]:
    def text(value: str | list[str]) -> str:
        return (value if isinstance(value, str) else "".join(value)).strip()

    def whole(bundle: Mapping[str, Any]) -> dict[str, Any]:
        return {kind: v if kind.endswith("json") else text(v) for kind, v in bundle.items()}

    outputs = [
        whole(output.get("data") or {"text": output.get("text") or output.get("traceback", "")})
        for output in cell.get("outputs", ())
    ]
    attached = {name: whole(bundle) for name, bundle in cell.get("attachments", {}).items()}
    alt = cell["metadata"].get("alt")
    return [cell["cell_type"], source_of(cell), tags_of(cell), alt, attached, outputs]


def input_digest(file: str) -> str:
    path = Path(file)
    with explained("read", path):
        if path.is_dir() and not (path := path / MANIFEST).exists():
            raise InputError(f"{path.parent} is a folder, and holds no report.")
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        state = path.stat()
    return _digest_when(path, state.st_size, state.st_mtime_ns, state.st_ctime_ns)


@lru_cache(maxsize=64)
def _digest_when(path: Path, *_state: int) -> str:
    """Each of a batch's thousands of reports has the same input."""
    return digest_of_file(path)


@cache
def versions() -> dict[str, str]:
    # A checkout changes between releases, so the code's own hash stands beside its version.
    code = digest_of_code(Path(reportkit.__file__).parent)
    ours = {"reportkit": version("reportkit-ranks"), "reportkit_code": code[:16]}
    system = {"platform": sysconfig.get_platform(), "python": platform.python_version()}
    found = ours | system | {"zlib": zlib.ZLIB_RUNTIME_VERSION}
    for requirement in (*(requires("reportkit-ranks") or ()), *_INDIRECT):
        with suppress(PackageNotFoundError):  # an extra
            name = re.split(r"[^\w-]", requirement)[0]
            found[name] = version(name)
    return found


def digest_of_code(package: Path) -> str:
    """The same for a checkout and a wheel, which keeps the examples in `_data`, on any system."""
    kinds = (".py", ".pyi", ".typ", ".css", ".js", ".j2")
    found = (path.relative_to(package).parts for path in package.rglob("*") if path.suffix in kinds)
    sources = (
        package.joinpath(*parts).read_bytes().replace(b"\r\n", b"\n")
        for parts in sorted(found)
        if parts[0] != "_data" and not any(part.startswith(".") for part in parts)
    )
    return digest(b"".join(sources))
