"""`reportkit lab`: a copy of a template or lesson, open in JupyterLab."""

import argparse
import os
from pathlib import Path
from typing import Any

from reportkit.commands.assignment import for_students, holds_answers
from reportkit.commands.notebooks import bundled_notebooks, lessons
from reportkit.errors import InputError, did_you_mean


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "lab",
        help="copy a template or lesson here and open it in JupyterLab",
        description="Copy a template or lesson to this folder and open it in JupyterLab. "
        "A copy that is already here is opened as it is.",
    )
    parser.add_argument(
        "template",
        metavar="TEMPLATE",
        nargs="?",
        help="a name from 'reportkit templates', or a notebook (default: all the lessons)",
    )
    parser.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")
    parser.add_argument(
        "--assignment",
        action="store_true",
        help="write LESSON.ipynb for students and LESSON-solutions.ipynb, and start nothing",
    )
    parser.add_argument("--port", type=int, help="the port on which JupyterLab listens")
    for option in ("--no-browser", "--allow-root"):
        parser.add_argument(
            option, dest="passed", action="append_const", const=option, help="passed to JupyterLab"
        )
    parser.set_defaults(handler=_handle)


def _handle(options: argparse.Namespace) -> None:
    name = options.template
    if options.assignment:
        _set_assignments([name] if name else list(lessons()))
        return
    if name and name.lower().endswith(".ipynb") and Path(name).expanduser().is_file():
        notebook = Path(name).expanduser()
    else:
        sources = [_source(name)] if name else lessons().values()
        notebook, *_ = [_write(Path(source.name), source.read_bytes()) for source in sources]
        if notebook.stem in lessons() and holds_answers(notebook.read_bytes()):
            print("A lesson holds its solutions. --assignment writes a copy without.", flush=True)
    if options.copy_only:
        return
    from jupyterlab.labapp import LabApp

    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # our kernel, not a stale one of the same name
    port = [] if options.port is None else [f"--port={options.port}"]
    LabApp.launch_instance([str(notebook), *port, *(options.passed or ())])


def _set_assignments(names: list[str]) -> None:
    for name in names:
        if name not in lessons():
            hint = did_you_mean(name, lessons()) or f" Choose from {', '.join(lessons())}."
            raise InputError(f"--assignment takes a lesson's name, and '{name}' is not one.{hint}")
        # Left as it is, such a copy would be handed out as the students' own.
        held = copy.read_bytes() if (copy := Path(f"{name}.ipynb")).is_file() else b""
        if holds_answers(held) and held != lessons()[name].read_bytes():
            raise InputError(
                f"{copy} is already here and holds solutions, so it is not for students. "
                "Rename it, or use another folder."
            )
    for name in names:
        copy, lesson = Path(f"{name}.ipynb"), lessons()[name].read_bytes()
        _write(Path(f"{name}-solutions.ipynb"), lesson)
        if copy.is_file() and copy.read_bytes() == lesson:  # nobody has worked in it
            copy.unlink()
        _write(copy, for_students(lesson))
    print(f"A student opens the copy without solutions by: reportkit lab {names[0]}.ipynb")


def _source(name: str) -> Path:
    bundled = bundled_notebooks()
    stem = name.removesuffix(".ipynb")
    if stem not in bundled:
        hint = did_you_mean(stem, bundled) or f" Choose from {', '.join(bundled)}."
        raise InputError(f"There is no notebook, template or lesson '{name}'.{hint}")
    return bundled[stem]


def _write(target: Path, content: bytes) -> Path:
    try:
        with target.open("xb") as file:
            file.write(content)
        print(f"Copied {target} here.", flush=True)
    except FileExistsError:
        print(f"{target} is already here, and is left as it is.", flush=True)
    except OSError as error:
        raise InputError(f"Cannot write {target} here: {error.strerror}.") from None
    return target
