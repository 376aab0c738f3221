"""A lesson in nbgrader's source format, as a student gets it. Students need no nbgrader."""

import json
import re
from typing import Any

from reportkit.publish.request.template import source_of

# The stubs are nbgrader's own, so that it marks this copy as it would one of its making.
_CODE_STUB = r"\1# YOUR CODE HERE\n\1raise NotImplementedError()"
_TEXT_STUB = "YOUR ANSWER HERE"
_SOLUTION = re.compile(r"^( *)### BEGIN SOLUTION$.*?### END SOLUTION$", re.MULTILINE | re.DOTALL)
_HIDDEN = re.compile(r"\n### BEGIN HIDDEN TESTS$.*?### END HIDDEN TESTS$", re.MULTILINE | re.DOTALL)
_ANSWERS = re.compile(rb'### BEGIN (SOLUTION|HIDDEN TESTS)|"tags":\s*\[[^\]]*"answer"')


def for_students(lesson: bytes) -> bytes:
    """Return the notebook without its solutions, its written answers and their figures."""
    notebook = json.loads(lesson)
    for cell in notebook["cells"]:
        if "nbgrader" in cell["metadata"]:
            _blank(cell)
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode() + b"\n"


def _blank(cell: dict[str, Any]) -> None:
    code = _HIDDEN.sub("", _SOLUTION.sub(_CODE_STUB, source_of(cell)))
    cell["source"] = (code if cell["cell_type"] == "code" else _TEXT_STUB).splitlines(keepends=True)
    grading = cell["metadata"]["nbgrader"]
    cell["metadata"] = {"nbgrader": grading, "deletable": False, "editable": grading["solution"]}


def holds_answers(notebook: bytes) -> bool:
    """Whether it is a lesson with its answers, from this release or an earlier one."""
    return bool(_ANSWERS.search(notebook))
