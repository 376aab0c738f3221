"""Where each passage stands in a report, and how an author names one appearance of several."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from reportkit import said
from reportkit.blocks import Figure, KeyFigures, Prose, Title
from reportkit.publish.author_file import slug
from reportkit.publish.parts import Part, ReadCell, Section
from reportkit.publish.sections import names_by_identity


@dataclass(frozen=True)
class Appearance:
    part: Part
    words: Sequence[str]
    wording: int  # from 1; appearances that say the same thing share it
    labels: tuple[str, ...]  # what picks it out, with those that outlast a change of data first


def passages_of(part: Part, cell: ReadCell) -> said.Said:
    """A finding, its headline and a title have these names whatever made their words."""
    if isinstance(part, Title):
        return {"title": said.words_of(part)}
    if isinstance(part, Section):
        return {part.passage: [part.text]} if part.passage else {}
    passages = cell.passages.get(id(part), {})
    if isinstance(part, KeyFigures):  # two of its numbers may be equal, and both count
        return dict.fromkeys(passages, said.words_of(part))
    if isinstance(part, Prose) and part.style == "finding" and part.paragraphs:
        return {"finding": part.paragraphs, "headline": part.paragraphs[:1], **passages}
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
            for name, words in passages_of(part, cell).items():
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
