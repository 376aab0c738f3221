"""The one check of every exercise.

It tries a student's function on the cases in `templates/lessons/checks.yaml`. Those hold results
and no formulas, so there is nothing here to call for an answer.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import cache
from typing import Any

import numpy as np
import yaml

from reportkit.bundled import TEMPLATES
from reportkit.errors import InputError, did_you_mean

TOLERANCE = 1e-4
RANDOM_TOLERANCE = 0.1  # over six standard errors of any moment in the cases


class NotYet(AssertionError):
    """An exercise is not right yet. nbgrader gives no marks to a cell that raises."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback.
        return [f"Not yet. {self}"]


@cache
def exercises() -> dict[str, Any]:
    return yaml.safe_load((TEMPLATES / "lessons" / "checks.yaml").read_bytes())


def check(name: str, function: Callable[..., Any]) -> None:
    """Say that `function` solves the exercise `name`, or raise `NotYet` with a hint."""
    __tracebackhide__ = True  # IPython then shows only the student's own lines
    if name not in exercises():
        raise InputError(f"There is no exercise '{name}'.{did_you_mean(name, exercises())}")
    exercise = exercises()[name]
    for number, case in enumerate(exercise["cases"]):
        given = ", ".join(f"{key}={value}" for key, value in case["given"].items())
        tried = f"The check tried it with {given}."
        result = _result(function, case, tried)
        if hint := _hint(exercise, case, result, is_first=not number):
            with suppress(ValueError):  # a list of NumPy's numbers is hard to read
                result = np.asarray(result)
            with np.printoptions(precision=4, suppress=True, threshold=40):
                raise NotYet(f"{hint}\n\n{tried}\nYours gave:\n{result!s:.600}")
    print(f"Right: {name} passes its check.")


def _result(function: Callable[..., Any], case: dict[str, Any], tried: str) -> Any:
    __tracebackhide__ = True
    given = [np.array(v) if isinstance(v, list) else v for v in case["given"].values()]
    arguments = deepcopy(given)
    generator = [np.random.default_rng(0)] if case.get("random") else []
    try:
        # nbgrader would take a mere warning for a failure.
        with warnings.catch_warnings(action="ignore"):
            result = function(*arguments, *generator)
    except NotImplementedError:
        raise NotYet(
            "Put your code in place of the line `raise NotImplementedError()`. "
            "Then run that cell, and this one again."
        ) from None
    except Exception as error:  # its traceback points at her own line
        error.add_note(tried)
        raise
    if result is None:
        raise NotYet("Your function gives nothing back. End it with `return` and its result.")
    if not all(
        np.array_equal(*pair, equal_nan=True) for pair in zip(given, arguments, strict=True)
    ):
        raise NotYet(
            "Your function changes an array that it is given, which would spoil the lesson's data. "
            "Work on a `.copy()`, and write `a = a - b` for `a -= b`."
        )
    return result


def _hint(exercise: dict[str, Any], case: dict[str, Any], result: Any, is_first: bool) -> str:
    """Return what would help most, or nothing if the result is right."""
    try:
        values = np.asarray(result, dtype=float)
    except (TypeError, ValueError):
        return f"It should return {exercise['returns']}."
    shape, tolerance = values.shape, RANDOM_TOLERANCE if case.get("random") else TOLERANCE
    if case.get("random") and values.ndim == 2 and len(values) == case["given"]["count"]:
        values = np.vstack([values.mean(axis=0), np.cov(values.T)])  # any right draws have these

    def is_like(known: Any) -> bool:
        alike = values.shape == np.shape(known)
        return alike and np.allclose(values, known, 0, tolerance, equal_nan=True)

    if any(map(is_like, case["right"])):
        return ""
    if slip := next((slip for slip in case.get("slips", ()) if is_like(slip["gives"])), None):
        return str(slip["hint"])
    if values.shape != np.shape(case["right"][0]):
        yours = f"has the shape {shape}" if shape else "is a single value"
        return f"It should return {exercise['returns']}. Yours {yours}."
    if is_first:
        return str(exercise["hint"])
    return "It is right for one case and not for the next. Take every number from the arguments."
