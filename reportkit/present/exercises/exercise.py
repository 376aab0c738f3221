"""A question and its answer, which is folded away."""

from dataclasses import dataclass
from typing import Any

from reportkit.blocks import Prose
from reportkit.text.terms import Terms


@dataclass(frozen=True)
class Exercise:
    asked: str
    answered: str

    @property
    def question(self) -> Prose:
        return Prose(paragraphs=[self.asked])

    @property
    def answer(self) -> Prose:
        return Prose(paragraphs=[self.answered], is_answer=True)


def set_exercise(terms: Terms, passage: str, /, **facts: Any) -> Exercise:
    """The passage's two paragraphs are the question and the answer."""
    return Exercise(*terms.paragraphs(passage, **facts))
