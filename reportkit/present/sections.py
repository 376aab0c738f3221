"""Showing blocks and exercises, of which some are there only for some data or settings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from IPython import display

from reportkit.blocks import Block, Heading, Prose
from reportkit.release.terms import Terms
from reportkit.text.language import ENGLISH, is_chosen, speaking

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


def for_readers(present: Callable[P, R]) -> Callable[P, R]:
    """Return a function whose English blocks carry their translations, for the publish edition.

    It runs once in each language, so both come from the same choices. Its first argument is what
    the blocks are about, which knows the language.
    """

    @wraps(present)
    def in_both(subject: Any, /, *args: Any, **kwargs: Any) -> Any:
        run: Any = present
        twin = getattr(subject, "translated", None)
        language = twin.language if twin else subject.settings.readers_language
        if is_chosen() or language == ENGLISH:
            return run(subject, *args, **kwargs)
        with speaking(ENGLISH):
            english = run(subject, *args, **kwargs)
        with speaking(language):
            return _paired(english, run(twin or subject, *args, **kwargs))

    return cast(Callable[P, R], in_both)


def _paired(english: Any, other: Any) -> Any:
    if isinstance(english, list):
        return [_paired(*pair) for pair in zip(english, other, strict=True)]
    return english and english.with_translation(other)


def about_ranks(
    present: Callable[Concatenate[Any, P], R],
) -> Callable[Concatenate[Any, P], R | None]:
    """Return a function of a ranking that gives None under `show_ranks: no`."""

    @wraps(present)
    def if_shown(ranking: Any, /, *args: P.args, **kwargs: P.kwargs) -> R | None:
        return present(ranking, *args, **kwargs) if ranking.settings.show_ranks else None

    return if_shown
