"""How many verdicts luck alone would give."""

from reportkit.present.exercises.exercise import Exercise, set_exercise
from reportkit.present.terms import terms_of
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.flags import Flags


def false_alarms(tested: Flags | RankChange) -> Exercise:
    """Of tests against the average, or of tests of change."""
    if isinstance(tested, RankChange):
        terms, luck = terms_of(tested), tested.luck
        tests, found = len(tested.changes), tested.naive.significant
    else:
        terms, luck = terms_of(tested.model), None
        tests, found = len(tested.table), len(tested.flagged())
    return set_exercise(
        terms,
        "exercise.false-alarms",
        of_change=isinstance(tested, RankChange),
        tests=tests,
        found=found,
        risk=round(1 - terms.settings.level, 9),
        simulated=luck and luck.significant.mean(),
        shown=luck and luck.naive.shown.sum(),
    )
