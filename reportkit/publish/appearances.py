"""Where each passage stands in a report, and how an author names one appearance of several."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from reportkit.blocks import Block, Figure, Prose, Title
from reportkit.paragraph import Paragraph, mark, parsed
from reportkit.publish.author_file import slug
from reportkit.publish.parts import Part, ReadCell, Section
from reportkit.publish.sections import names_by_identity


@dataclass(frozen=True)
class Appearance:
    part: Part
    words: Sequence[str]
    wording: int  # from 1; appearances that say the same thing share it
    labels: tuple[str, ...]  # what picks it out, with those that outlast a change of data first


def with_general_names(part: Part) -> Part:
    """Return the part. A finding and its headline have these names, whatever made their words."""
    if not (isinstance(part, Prose) and part.style == "finding" and part.paragraphs):
        return part
    first, *rest = part.paragraphs
    first = Paragraph(mark("headline", first))
    paragraphs = [Paragraph(mark("finding", text)) for text in (first, *rest)]
    return part.model_copy(update={"paragraphs": paragraphs})


def passages_of(part: Part) -> dict[str, list[str]]:
    """Return, by passage, the paragraphs of it that the part shows."""
    if isinstance(part, Title):
        return {"title": part.words}
    if isinstance(part, Section):
        return {part.passage: [part.text]} if part.passage else {}
    passages: dict[str, list[str]] = {}
    for text in part.words if isinstance(part, Block) else ():
        for quoted in parsed(text).walk():
            passages.setdefault(quoted.passage, []).append(quoted.text)
    return passages


def appearances_in(cells: list[ReadCell]) -> dict[str, list[Appearance]]:
    """By passage, with the summary's first."""
    found: dict[str, list[Appearance]] = defaultdict(list)
    wordings: dict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
    sections, section = names_by_identity(cells), "summary"
    for cell in sorted(cells, key=lambda cell: "summary" not in cell.tags):
        for part in cell.parts:
            if isinstance(part, Section):
                section = sections.get(id(part), "")
            figure = slug(part.name) if isinstance(part, Figure) else ""
            for name, words in passages_of(with_general_names(part)).items():
                # A workbook's notes may have more or fewer paragraphs of the same passage.
                gist = () if isinstance(part, Title) else tuple(words if figure else words[:1])
                wording = wordings[name].setdefault(gist, len(wordings[name]) + 1)
                labels = tuple(filter(None, (section, figure, str(wording))))
                found[name].append(Appearance(part, words, wording, labels))
    return dict(found)


def told_apart(appearances: list[Appearance]) -> dict[str, Appearance]:
    """One for each wording, by a label that no other wording has. A lone wording needs none."""
    meanings: dict[str, set[int]] = defaultdict(set)
    for each in appearances:
        for label in ("", *each.labels):
            meanings[label].add(each.wording)
    firsts: dict[int, Appearance] = {}
    for each in appearances:
        firsts.setdefault(each.wording, each)
    return {
        next(label for label in ("", *each.labels) if len(meanings[label]) == 1): each
        for each in firsts.values()
    }
