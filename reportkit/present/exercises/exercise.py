"""A question and its answer, for two cells: the second is tagged `answer` and folded away."""

from dataclasses import dataclass
from typing import Any

from reportkit.blocks import Prose
from reportkit.present.terms import Terms
from reportkit.preview import folded


class Answer(Prose):
    """Closed in JupyterLab until the reader opens it."""

    def preview(self) -> str:
        return folded("Answer", super().preview())


@dataclass(frozen=True)
class Exercise:
    asked: str
    answered: str

    @property
    def question(self) -> Prose:
        return Prose(paragraphs=[self.asked])

    @property
    def answer(self) -> Answer:
        return Answer(paragraphs=[self.answered])


def set_exercise(terms: Terms, passage: str, /, **facts: Any) -> Exercise:
    """The passage's two paragraphs are the question and the answer."""
    return Exercise(*terms.paragraphs(passage, **facts))
