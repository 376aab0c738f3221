"""An author's words in the place of a report's own, with the run's numbers in them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from reportkit.blocks import (
    OWN_NAMES,
    Block,
    Dataset,
    Figure,
    KeyFigures,
    Prose,
    Table,
    Title,
    Value,
)
from reportkit.errors import InputError, did_you_mean
from reportkit.publish.edition.author_file import (
    KEPT,
    SECTIONS,
    Place,
    heading_for,
    is_among,
    marked_in,
    paragraphs_of,
    places_in,
    slug,
)
from reportkit.publish.edition.imprint import Imprint
from reportkit.publish.edition.markup import Node, pictures_in
from reportkit.publish.edition.parts import Authored, Part, ReadCell, Section, Superseded
from reportkit.publish.edition.sections import names_by_identity
from reportkit.text import retired
from reportkit.text.language import gettext
from reportkit.text.paragraph import Paragraph, Quoted, mark, parsed
from reportkit.text.words import listed, number, significant

_WHO_HAS = dict.fromkeys(
    ("rank", "estimate", "observed"),
    "Only one unit's report on one measure has it, and none has a rank if show_ranks is no.",
)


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
                if _is_echo(part, name):
                    continue
                # A workbook's notes may have more or fewer paragraphs of the same passage.
                gist = () if name == "title" else tuple(words if figure else words[:1])
                wording = wordings[name].setdefault(gist, len(wordings[name]) + 1)
                labels = section.removesuffix("-in-detail"), section, figure, str(wording)
                found[name].append(Appearance(part, words, wording, tuple(filter(None, labels))))
    return dict(found)


def _is_echo(part: Part, name: str) -> bool:
    """An exercise's place is its question, and a figure's is not the prose that repeats it."""
    return isinstance(part, Prose) and name.startswith("exercise." if part.is_answer else "figure.")


def told_apart(appearances: list[Appearance]) -> dict[str, Appearance]:
    """One for each wording, by a label that no other wording has. A lone wording needs none."""
    meanings: dict[str, set[int]] = defaultdict(set)
    firsts: dict[int, Appearance] = {}
    for each in appearances:
        firsts.setdefault(each.wording, each)
        for label in ("", *each.labels):
            meanings[label].add(each.wording)
    return {
        next(label for label in ("", *each.labels) if len(meanings[label]) == 1): each
        for each in firsts.values()
    }


@dataclass(frozen=True)
class Reworded:
    cells: list[ReadCell]
    sections: dict[str, list[Node]]  # the author's own, by place
    remarks: list[str]  # on words that this report does not show
    shown: list[Place]


_ByPassage = dict[str, list[str]]


class _Words(NamedTuple):
    heading: str
    paragraphs: list[str]


def reword(cells: list[ReadCell], imprint: Imprint, values: Mapping[str, Value]) -> Reworded:
    places, remarks = _for_this_report(imprint, values)
    filled = {
        key: p.filled(lambda name: as_text(values[name]), imprint.pictures)
        for key, p in places.items()
    }
    passages = {key: place for key, place in places.items() if key not in SECTIONS}
    appearances, headed = appearances_in(cells), names_by_identity(cells).values()
    words: dict[int, dict[str, _Words]] = defaultdict(dict)
    for key, place in sorted(passages.items(), key=lambda item: item[1].which not in ("", "all")):
        new = _Words(key, list(paragraphs_of(filled[key])))
        # Other data, or another release, may not show a passage under a label that is right.
        may_lack = imprint.batch == "each" or place.which in headed or place.which.isdigit()
        for meant in _meant(place, appearances.get(place.name, []), may_lack):
            words[id(meant.part)][place.name] = new
    # The title of a batch's report is its unit, and the main report's title stands under that.
    is_subtitle = imprint.batch == "each" and "title" in places and not places["title"].only
    marked = marked_in([node for key in passages for node in filled[key]])
    editor = _Editor(words, marked, is_subtitle)
    cells = [
        replace(cell, parts=[new for part in cell.parts for new in editor.edit(part)])
        for cell in cells
    ]
    unused = [key for key in passages if key not in editor.used]
    shown = [place for key, place in places.items() if key not in unused]
    if imprint.batch:  # the others may show them
        unused = unused if imprint.batch == "main" else []
    if unused:
        remarks.append(
            f"Your words under {listed(unused, 20)} are not shown in "
            f"{'the main' if imprint.batch else 'this'} report: it has no such passage, or you "
            "replaced one that holds it."
        )
    unseen = [address for address in pictures_in(imprint.text) if address not in imprint.pictures]
    if unseen:
        remarks.append(
            f"Only a picture in the text file's folder is shown, so not {listed(unseen)}."
        )
    sections = {name: filled[name] for name in SECTIONS if name in filled}
    return Reworded(cells, sections, remarks, shown)


def as_text(value: Value) -> str:
    if isinstance(value, bool):
        return gettext("yes") if value else gettext("no")
    if isinstance(value, int | float):
        return number(value) if value % 1 == 0 else significant(value)
    return str(value)


def _for_this_report(
    imprint: Imprint, values: Mapping[str, Value]
) -> tuple[dict[str, Place], list[str]]:
    """A place that is marked for this kind of report outranks one for all."""
    here, places, remarks = imprint.batch or "main", {}, []
    for place in sorted(places_in(imprint.text), key=lambda place: bool(place.only)):
        own = [name for name in place.names if name in OWN_NAMES and name not in values]
        is_for_each = place.only == "each" or place.name.startswith("focus.")
        if here == "main" and (is_for_each or (own and imprint.batch and not place.only)):
            _check_known(place, {**values, **dict.fromkeys((*OWN_NAMES, "units_in_focus"), "")})
            if place.name in retired():
                remarks.append(
                    f"Your words under {place.name} are not shown: that passage has gone."
                )
            elif not is_for_each:
                remarks.append(
                    f"Your words under {place.name} print {{{{ {own[0]} }}}}, so they are in each "
                    "separate report and not in the main one."
                )
        elif (
            here == "each"
            and place.name == "headline"
            and not (place.only or set(place.names) & set(OWN_NAMES))
        ):
            continue  # it is about the whole table, and this report's is about its unit
        elif place.only in ("", here):
            _check_known(place, values)
            places[place.heading] = place
    return places, remarks


def _meant(place: Place, appearances: list[Appearance], may_lack: bool) -> list[Appearance]:
    """Words that are true of one indicator, or one end of a table, must not stand for the rest."""
    meant = [each for each in appearances if place.which in ("", "all", *each.labels)]
    is_elsewhere = not appearances or (not meant and may_lack)
    if is_elsewhere or place.which == "all" or len({each.wording for each in meant}) == 1:
        return meant
    headings = [f"'# {heading_for(place.name, which)}'" for which in told_apart(appearances)]
    if not meant:
        raise InputError(
            f"The text file has '{place.heading[:120]}', but that passage does not stand there. "
            f"This report has {listed(headings, 12)}."
        )
    raise InputError(
        f"The text file replaces '{place.heading}', which says different things in different "
        f"parts of this report. Say which you mean: it has {listed(headings, 12)}. To put the same "
        f"words in every one, use '# all: {place.name}'."
    )


def _check_known(place: Place, values: Mapping[str, Value]) -> None:
    for name in place.names:
        if values.get(name) is not None:
            continue
        opening = f"The text file prints {{{{ {name[:80]} }}}} under '{place.name}'"
        if name in values:
            why = f" {_WHO_HAS[name]}" if name in _WHO_HAS else ""
            raise InputError(f"{opening}, but that has no value in this report.{why}")
        if name in OWN_NAMES:
            raise InputError(f"{opening}, but only the separate reports of --each have that name.")
        known = [name for name, value in values.items() if value is not None]
        hint = did_you_mean(name[:100], known) or f" It has: {', '.join(known) or 'none'}."
        raise InputError(f"{opening}, but this report has no such result.{hint}")


class _Editor:
    def __init__(
        self,
        words: Mapping[int, Mapping[str, _Words]],  # by the identity of the part, and by passage
        marked: dict[str, list[Node]],
        title_is_subtitle: bool,
    ) -> None:
        self.marked = marked
        self.words = words
        self.title_is_subtitle = title_is_subtitle
        self.used: set[str] = set()
        self._noted: set[tuple[str, ...]] = set()

    def edit(self, part: Part) -> Iterator[Part]:
        """Yield the part as the author would have it, and then the wording that it had."""
        if not (words := self.words.get(id(part))):
            yield part
            return
        new = {name: each.paragraphs for name, each in words.items()}
        part, gone = self._replace(with_general_names(part), new)
        if isinstance(part, Prose) and self.marked.keys() & part.paragraphs:
            part = Authored(**part.model_dump(), marked=self.marked)
        yield part
        for name, old in gone.items():
            self.used.add(words[name].heading)
            if (name, *old) not in self._noted:  # the workbook's notes repeat the page's
                self._noted.add((name, *old))
                yield Superseded.of(name, old)

    def _replace(self, part: Any, words: _ByPassage) -> tuple[Part, _ByPassage]:
        """Return the new part, and the paragraphs that went."""
        name, new = next(iter(words.items()))
        if isinstance(part, Section):
            _check_room(name, new, 1)
            return replace(part, nodes=[*new]), {name: [part.text]}
        if isinstance(part, KeyFigures):
            if len(new) % 2 or len(new) > 8:
                raise InputError(
                    f"Under '{name}', the text file needs up to four pairs of paragraphs: a "
                    "number, and then what it is."
                )
            pairs = list(zip(new[::2], new[1::2], strict=True))
            return KeyFigures(figures=pairs), {name: [" ".join(pair) for pair in part.figures]}
        if isinstance(part, Title):
            _check_room(name, new, 2)
            fields = ["subtitle"] if self.title_is_subtitle else part.worded
            lines = dict(zip(fields, new, strict=False))
            return part.model_copy(update=lines | {"is_usual": False}), {
                name: [getattr(part, field) for field in lines]
            }
        return _in_block(part, words)


def _check_room(name: str, new: list[str], most: int) -> None:
    if len(new) > most:
        raise InputError(
            f"Under '{name}', the text file has {len(new)} paragraphs. There is room for {most}."
        )


def _in_block(block: Block, words: _ByPassage) -> tuple[Any, _ByPassage]:
    """Return the block reworded, and the paragraphs that went.

    A caption, headline, subtitle or description takes one paragraph, or stays if none is left. Any
    further paragraphs take the place of all the rest of the passage.
    """
    left, gone = {name: list(new) for name, new in words.items()}, _ByPassage()
    lines = [field for field in block.worded if isinstance(getattr(block, field), str)]
    captions = {q.passage for f in lines[:1] for q in _whole_of(getattr(block, f))}
    room = Counter(q.passage for field in lines for q in _whole_of(getattr(block, field)))

    def replaced(quoted: Quoted, field: str, whole: str) -> list[str]:
        name = quoted.passage
        is_line = name in captions and field in lines and quoted.text == whole
        is_spent = not left.get(name) if is_line else len(words.get(name, ())) <= room[name]
        if name not in words or (name in captions and is_spent):
            inner = [p if isinstance(p, str) else replaced(p, field, whole) for p in quoted.pieces]
            if len(several := [p for p in inner if p != ""]) == 1 and isinstance(several[0], list):
                return several[0]
            text = "".join(p if isinstance(p, str) else " ".join(p) for p in inner)
            return [text if text == quoted.text else " ".join(text.split())] if text else []
        gone.setdefault(name, []).append(quoted.text)
        put = [left[name].pop(0) for _ in range(1 if is_line else len(left[name]))]
        return put + _kept_in(quoted)

    block = block.reworded(lambda field, text: replaced(parsed(text), field, text))
    for name in (name for name in gone if left[name]):
        if not isinstance(block, Table | Dataset):
            _check_room(name, words[name], room[name])
        else:  # it had no notes
            block = block.model_copy(update={"notes": [*block.notes, *left[name]]})
    return block, gone


def _whole_of(text: str) -> list[Quoted]:
    return [quoted for quoted in parsed(text).walk() if quoted.text == text]


def _kept_in(quoted: Quoted) -> list[str]:
    """Return the words inside a passage that must stay when it goes."""
    inner = (piece for piece in quoted.pieces if isinstance(piece, Quoted))
    return [t for q in inner for t in ([q.text] if is_among(q.passage, KEPT) else _kept_in(q))]
