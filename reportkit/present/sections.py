"""Showing blocks and exercises, of which some are there only for some data or settings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from IPython import display

from reportkit.blocks import Block, Heading, Prose
from reportkit.release.terms import Terms

P = ParamSpec("P")
R = TypeVar("R")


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


def show(*content: Any) -> None:
    """Display blocks, lists of them and exercises. None shows nothing."""
    display.display(*_blocks(content))


def section(heading: str, *content: Any, level: int = 3) -> list[Block]:
    """Return the heading and its blocks; or nothing, so that no edition has an empty section."""
    blocks = list(_blocks(content))
    return [Heading.model_validate({"text": heading, "level": level}), *blocks] if blocks else []


def _blocks(content: Any) -> Iterator[Any]:
    if isinstance(content, Exercise):
        yield from (content.question, content.answer)
    elif isinstance(content, list | tuple):
        for part in content:
            yield from _blocks(part)
    elif content is not None:
        yield content


def about_ranks(
    present: Callable[Concatenate[Any, P], R],
) -> Callable[Concatenate[Any, P], R | None]:
    """Return a function of a ranking that gives None under `show_ranks: no`."""

    @wraps(present)
    def if_shown(ranking: Any, /, *args: P.args, **kwargs: P.kwargs) -> R | None:
        return present(ranking, *args, **kwargs) if ranking.settings.show_ranks else None

    return if_shown
