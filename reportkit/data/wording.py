"""Small pieces of the messages and notes about a file."""

from collections.abc import Iterable


def quoted(text: object) -> str:
    """The user's text in quotes, cut short where it would swamp a message."""
    text = str(text)
    return f"'{text}'" if len(text) <= 130 else f"'{text[:60]}…{text[-60:]}'"


def listed(items: Iterable[object], most: int = 6, last: str = "and") -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    words = [str(item) for item in items]
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
