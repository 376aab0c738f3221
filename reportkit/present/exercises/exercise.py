"""A question and its answer, for two cells: the second is tagged `answer` and folded away."""

from dataclasses import dataclass

from reportkit.blocks import Prose


class Answer(Prose):
    """Closed in JupyterLab until the reader opens it."""

    def preview(self) -> str:
        summary = '<summary style="cursor: pointer; display: list-item"><b>Answer</b></summary>'
        return f"<details>{summary}{super().preview()}</details>"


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
