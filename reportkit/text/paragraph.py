"""A paragraph that knows which passages gave its words, so that an author can replace them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

# Unicode keeps these for a program's own use, so no name or note has them.
_OPEN, _NAMED, _CLOSE = "\ufdd2", "\ufdd3", "\ufdd4"
_MARK = re.compile(f"{_OPEN}([^{_NAMED}]*){_NAMED}|{_CLOSE}")


class Paragraph(str):
    """Plain text. `marked` is the same, with each passage's words enclosed under its name."""

    marked: str
    alone: dict[str, str] | None = None  # if it names units: by id, what to tell each by itself

    def __new__(cls, marked: str) -> Self:
        paragraph = super().__new__(cls, _MARK.sub("", marked))
        paragraph.marked = marked
        return paragraph


class Quoted(NamedTuple):
    """What one passage put in a paragraph. It may hold the words of others."""

    passage: str
    pieces: "list[str | Quoted]"

    @property
    def text(self) -> str:
        return "".join(piece if isinstance(piece, str) else piece.text for piece in self.pieces)

    def walk(self) -> "Iterator[Quoted]":
        """Yield those inside it, each before the ones that it holds."""
        for piece in self.pieces:
            if isinstance(piece, Quoted):
                yield piece
                yield from piece.walk()


def marked(text: str) -> str:
    """Return a paragraph with its marks, and any other text as it is."""
    return text.marked if isinstance(text, Paragraph) else text


def mark(passage: str, text: str) -> str:
    """Return the text, marked as the words of this passage."""
    return f"{_OPEN}{passage}{_NAMED}{marked(text)}{_CLOSE}"


def joined(texts: Iterable[str]) -> Paragraph:
    """Return one paragraph of all those that are not empty."""
    return Paragraph(" ".join(marked(text) for text in texts if text))


def parsed(text: str) -> Quoted:
    """Return a paragraph as a tree, whose root has no name."""
    stack, (first, *rest) = [Quoted("", [])], _MARK.split(marked(text))
    stack[0].pieces.append(first)
    for passage, following in zip(rest[::2], rest[1::2], strict=True):
        if passage is not None:
            stack.append(Quoted(passage, []))
            stack[-2].pieces.append(stack[-1])
        elif len(stack) > 1:
            stack.pop()
        stack[-1].pieces.append(following)
    return stack[0]
