"""A question and its answer, for two cells: the second is tagged `answer` and folded away."""

from dataclasses import dataclass

from reportkit.blocks import Prose


@dataclass(frozen=True)
class Exercise:
    asked: str
    answered: str

    @property
    def question(self) -> Prose:
        return Prose(paragraphs=[self.asked])

    @property
    def answer(self) -> Prose:
        return Prose(paragraphs=[self.answered])
