"""The row filter: `Year=2022;Region=North|South;Cases>=30`."""

import operator
import re
from typing import NamedTuple

import numpy as np

from reportkit.data.layout.sheet import Sheet
from reportkit.data.values.cells import FOOTNOTE_SIGNS, fold, read_cell
from reportkit.data.values.numbers import read_numbers
from reportkit.data.values.periods import period_spans
from reportkit.errors import InputError, did_you_mean
from reportkit.text import say
from reportkit.text.words import listed, quoted

_OPERATOR = re.compile(r"!=|<>|>=|<=|==|[=<>≥≤≠]")
_SPELLINGS = {"==": "=", "<>": "!=", "≠": "!=", "≥": ">=", "≤": "<="}
_COMPARE = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


class Condition(NamedTuple):
    column: int
    operator: str
    value: str


def apply_where(sheet: Sheet, where: str | None) -> Sheet:
    """The rows that meet every condition."""
    conditions = read_where(sheet, where)
    if not conditions:
        return sheet
    passed = np.ones(len(sheet), bool)
    for condition in conditions:
        meets = rows_meeting(sheet, condition)
        if not (passed & meets).any():
            raise InputError(
                f"No row of {sheet.file_name} passes where {quoted(where)}. "
                f"{'Among the rows that pass so far, ' if not passed.all() else 'The column '}"
                f"{sheet.named([condition.column])} holds "
                f"{_values(sheet.take(passed), condition.column)}."
            )
        passed &= meets
    return sheet.take(passed).noting(say("read.where", where=where))


def read_where(sheet: Sheet, where: str | None) -> list[Condition]:
    return [_condition(sheet, clause) for clause in clauses_of(where)]


def clauses_of(where: str | None) -> list[str]:
    clauses: list[str] = []
    for piece in filter(str.strip, (where or "").split(";")):
        if clauses and not _OPERATOR.search(piece):  # the semicolon was part of a value
            clauses[-1] += f";{piece}"
        else:
            clauses.append(piece)
    return clauses


def _condition(sheet: Sheet, clause: str) -> Condition:
    signs = list(_OPERATOR.finditer(clause))
    if not signs:
        raise InputError(
            f"where: {quoted(clause)} is not a condition. Write one such as Year=2022 or Cases>=30."
        )
    # A heading may itself hold a sign, as `% < 18` does.
    sign = next((s for s in signs if sheet.has(_unquoted(clause[: s.start()]))), signs[0])
    column = sheet.find(_unquoted(clause[: sign.start()]), "where")
    return Condition(column, _SPELLINGS.get(sign[0], sign[0]), clause[sign.end() :].strip())


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def rows_meeting(sheet: Sheet, condition: Condition) -> np.ndarray:
    if condition.operator in _COMPARE:
        return _compare(sheet, condition)
    sheet.require_known(condition.column)
    codes, texts = sheet.distinct(condition.column)
    keys = [_key(text) for text in texts]
    known, whole = set(keys), condition.value
    values = [whole] if _key(whole) in known else [_unquoted(v) for v in whole.split("|")]
    for value in values:
        if value and _key(value) not in known and not sheet.is_part:
            hint = did_you_mean(value, sheet.quotable(condition.column))
            raise InputError(
                f"where: no row of {sheet.file_name} has {quoted(value)} in "
                f"{sheet.named([condition.column])}.{hint} "
                f"It holds {_values(sheet, condition.column)}."
            )
    wanted = set(map(_key, values))
    equal = np.array([key in wanted for key in keys], bool)[codes]
    return equal if condition.operator == "=" else ~equal


def _key(text: str) -> str:
    """`2022` equals `2022.0`, and `1` equals `001`."""
    folded = fold(text.rstrip(FOOTNOTE_SIGNS) or text)
    if number := re.fullmatch(r"0*([0-9]+)(?:[.,]0{1,2}|(\.[0-9]*[1-9])0*)?", folded):
        return number[1] + (number[2] or "")
    return folded


def _compare(sheet: Sheet, condition: Condition) -> np.ndarray:
    compare, column, typed = _COMPARE[condition.operator], condition.column, condition.value
    codes, texts = sheet.distinct(column)
    labels = [text for text in texts[:5000] if text]
    plain = all(read_cell(text).kind == "number" for text in [*labels, typed])
    if not plain and len(texts) <= 5000 and (spans := period_spans([*labels, typed])):
        # A period passes if the whole of it does.
        side = 0 if ">" in condition.operator else 1
        limit = spans[-1][side if "=" in condition.operator else 1 - side]
        passes = (operator.ge, operator.le)[side]
        by_label = {t: passes(span[side], limit) for t, span in zip(labels, spans, strict=False)}
        return np.array([by_label.get(text, False) for text in texts], bool)[codes]
    cell = read_cell(typed)
    if cell.figure is None or cell.unit:
        raise InputError(f"where: {condition.operator} needs a number, not {quoted(typed)}.")
    limit = cell.figure.value
    if cell.figure.unsure == ("." if sheet.decimal == "comma" else ","):
        limit = round(limit * 1000)
    counts = not any(f.mark for text in labels[:200] if (f := read_cell(text).figure))
    numbers = read_numbers(sheet, column, whole=counts and limit >= 10)
    bound = numbers.low if ">" in condition.operator else numbers.high
    return compare(numbers.value.fillna(bound), limit).to_numpy()


def _values(sheet: Sheet, column: int) -> str:
    return listed(map(quoted, sheet.quotable(column)), 10) or "other values"
