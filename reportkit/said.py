"""Which passages a block's words came from, so that an exporter can put an author's in their place.

A passage is noted as it is rendered. When a block is shown, those in it are named beside it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

MIME = "application/vnd.reportkit.passages+json"
# The fields of a block that hold one paragraph each.
LINES = ("title", "text", "caption", "headline", "subtitle", "description")

Said = Mapping[str, Sequence[str]]  # by passage, the paragraphs of it that a block shows

_AFTER_STOP = re.compile(r"(?<=[.?!”)] )")
_by_first_sentence: dict[str, set[tuple[str, tuple[str, ...]]]] = {}


def note(passage: str, paragraphs: Sequence[str]) -> None:
    if paragraphs:
        first = _sentences(paragraphs[0])[0]
        _by_first_sentence.setdefault(first, set()).add((passage, tuple(paragraphs)))


def start_from(earlier: Iterable[Said]) -> None:
    """Forget all but these. A batch's reports share a kernel, and quote the main report."""
    _by_first_sentence.clear()
    for passages in earlier:
        for passage, paragraphs in passages.items():
            note(passage, paragraphs)


def lists_of(block: object) -> list[str]:
    """Its fields that hold any number of paragraphs. The notes on cards are the units' own."""
    if getattr(block, "kind", "") == "cards":
        return ["caveats"]
    return [field for field in ("paragraphs", "notes") if hasattr(block, field)]


def words_of(block: object) -> list[str]:
    lines = [getattr(block, field) for field in LINES if hasattr(block, field)]
    pairs = getattr(block, "figures", ())
    rest = [text for field in lists_of(block) for text in getattr(block, field)]
    return [*lines, *rest, *(text for pair in pairs for text in pair)]


def in_block(block: object) -> Said:
    """Only words that the block shows are given, so nothing private can get out this way."""
    texts = words_of(block)
    found: dict[str, dict[str, None]] = {}
    for sentence in dict.fromkeys(sentence for text in texts for sentence in _sentences(text)):
        for passage, paragraphs in sorted(_by_first_sentence.get(sentence, ())):
            shown = [p for p in paragraphs if any(span_of(p, text) for text in texts)]
            if paragraphs[0] in shown:
                found.setdefault(passage, {}).update(dict.fromkeys(shown))
    return {passage: list(paragraphs) for passage, paragraphs in found.items()}


def span_of(sentences: str, text: str) -> tuple[int, int] | None:
    """Where they stand in the text, as whole sentences."""
    start = text.find(sentences)
    while start >= 0:
        end = start + len(sentences)
        if all(at in (0, len(text) + 1) or _AFTER_STOP.match(text, at) for at in (start, end + 1)):
            return start, end
        start = text.find(sentences, start + 1)
    return None


def _sentences(text: str) -> list[str]:
    return [sentence.rstrip() for sentence in _AFTER_STOP.split(text)]
