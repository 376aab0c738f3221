"""One edition of an executed notebook, in reading order, for either exporter."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import wraps
from itertools import groupby, takewhile
from typing import Any, ParamSpec, Self, TypeVar

from reportkit.blocks import (
    Cards,
    Column,
    Comparison,
    Dataset,
    Figure,
    Prose,
    Results,
    Summaries,
    Table,
    Title,
    Value,
)
from reportkit.parameters import TEMPLATE_NAMES
from reportkit.parameters.languages import remarks_on
from reportkit.parameters.schema import notice_of
from reportkit.publish.edition.author_file import name_of, only_places, paragraphs_of
from reportkit.publish.edition.imprint import Imprint
from reportkit.publish.edition.markup import Node, pictures_in
from reportkit.publish.edition.parts import (
    AnswerSection,
    Markup,
    Part,
    ReadCell,
    Section,
    Superseded,
    read_cell,
    translated_cell,
)
from reportkit.publish.edition.pictures import Picture
from reportkit.publish.edition.rewording import reword
from reportkit.publish.edition.sections import sections_named, with_included, with_own, without
from reportkit.publish.request.template import EDITIONS, INJECTED, called_for
from reportkit.text import say
from reportkit.text.language import ENGLISH, Language, speaking, spoken
from reportkit.text.words import count_of

P = TypeVar("P")
A = ParamSpec("A")


@dataclass(frozen=True)
class Contents:
    """Everything in an executed notebook, read once for all its editions."""

    cells: list[ReadCell]
    imprint: Imprint
    omitted: frozenset[str] = frozenset()  # sections, by name
    included: frozenset[str] = frozenset()  # of the audit edition, for the publish edition too
    sections: dict[str, list[Node]] = field(default_factory=dict)  # the author's own
    remarks: list[str] = field(default_factory=list)  # for the command to print
    language: Language = ENGLISH
    translated: "Contents | None" = None  # what the publish edition is made from, if it differs

    @classmethod
    def read(cls, notebook: dict[str, Any]) -> Self:
        cells = [read_cell(cell) for cell in notebook["cells"]]
        titles = [part for cell in cells for part in cell.parts if isinstance(part, Title)]
        known = {"source": titles[-1].source if titles else ""}
        imprint = Imprint(**known | notebook["metadata"].get("reportkit", {}))
        ranked = all(title.ranked for title in titles)
        contents = cls._of(cells, imprint, ranked)
        if imprint.language == ENGLISH:
            return contents
        with speaking(imprint.language):
            others = list(map(translated_cell, notebook["cells"], cells))
            translated = cls._of(others, imprint.translated(), ranked)
        remarks = [*contents.remarks, *remarks_on(imprint.language)]
        if not imprint.language.is_english and (left := _in_english(translated, cells)):
            remarks.append(
                f"The publish edition has {count_of(left, 'part')} in English, numbers and all: "
                "only a template's usual sections are translated."
            )
        return replace(contents, remarks=remarks, translated=translated)

    @classmethod
    def _of(cls, written: list[ReadCell], imprint: Imprint, ranked: bool) -> Self:
        cells = [cell for cell in written if ranked or "ranks" not in cell.tags]
        contents = cls(cells, imprint, language=spoken())
        return (
            contents._edited(written)
            if imprint.text or imprint.omit or imprint.include
            else contents
        )

    def _edited(self, written: list[ReadCell]) -> Self:
        """Return it as `text`, `omit` and `include` would have it."""

        # Either may name a section about ranks.
        omitted, included = (sections_named(self.imprint, n, written) for n in ("omit", "include"))
        new = reword(self.cells, self.imprint, self.printable)
        sections = {name: nodes for name, nodes in new.sections.items() if name not in omitted}
        edited = replace(
            self, cells=new.cells, omitted=omitted, included=included, sections=sections
        )
        if self.imprint.batch == "each":  # the rest of the words may be about others
            text = only_places(self.imprint.text, [p for p in new.shown if p.name not in omitted])
            pictures = {a: p for a, p in self.imprint.pictures.items() if a in pictures_in(text)}
            own = self.imprint.model_copy(update={"text": text, "pictures": pictures})
            edited = replace(edited, imprint=own)
        return replace(edited, remarks=new.remarks)

    def all(self, kind: type[P]) -> list[P]:
        return [part for cell in self.cells for part in cell.parts if isinstance(part, kind)]

    @property
    def datasets(self) -> dict[str, Dataset]:
        """By name, `ranks` first. A later one replaces an earlier one of its name."""
        named = {dataset.name: dataset for dataset in self.all(Dataset)}
        if self.translated and "sentences" in named:  # they are for a publisher to quote
            theirs = self.translated.datasets["sentences"].columns
            named["sentences"] = named["sentences"].model_copy(update={"columns": theirs})
        return dict(sorted(named.items(), key=lambda item: item[0] != "ranks"))

    @property
    def results(self) -> dict[str, Value]:
        return {name: value for block in self.all(Results) for name, value in block.values.items()}

    @property
    def printable(self) -> dict[str, Value]:
        """What an author's `text` can print, by name."""
        shown = (block.values | block.printed for block in self.all(Results))
        return {name: value for values in shown for name, value in values.items()}


@dataclass(frozen=True)
class Document:
    edition: str
    title: Title
    imprint: Imprint
    summary: list[Part]
    body: list[Part]
    datasets: list[Dataset]
    cards: Cards | None = None
    language: Language = ENGLISH

    @property
    def edition_label(self) -> str:
        return "" if self.edition == "publish" else say(f"page.edition-{self.edition}")

    def all(self, kind: type[P]) -> list[P]:
        return [part for part in _walk(self.summary + self.body) if isinstance(part, kind)]

    def prose(self, style: str) -> list[str]:
        blocks = [block for block in self.all(Prose) if block.style == style]
        return [paragraph for block in blocks for paragraph in block.paragraphs]

    @property
    def headline(self) -> str:
        return next(iter(self.prose("finding")), "")

    @property
    def facts(self) -> list[tuple[str, str]]:
        """The imprint of a printed report, which has no links to its data."""
        files = ", ".join(f"{dataset.name}.csv" for dataset in self.datasets)
        return self.imprint.facts + [(say("page.fact-files"), files)] * bool(files)

    def credit(self, figure: Figure) -> str:
        """Return what to print of a figure's source: whatever the imprint does not say."""
        return figure.source.removeprefix(self.imprint.source.rstrip(".")).lstrip(". ")

    @property
    def contents_depth(self) -> int:
        """How many levels of heading a printed report lists."""
        levels = [section.level for section in self.all(Section)]
        return 0 if levels.count(2) < 5 else 1 if levels.count(3) < 3 else 2

    def labels(self) -> dict[int, str]:
        """'Figure 2' and the like, by the identity of the part. Answers are not numbered."""
        counts: Counter[str] = Counter()
        labels = {}
        for part in self.summary + self.body:
            is_figure = isinstance(part, Figure) and not part.is_locator
            if is_figure or (isinstance(part, Table) and part.caption):
                counts[part.kind] += 1
                labels[id(part)] = say(f"page.{part.kind}", number=counts[part.kind])
        return labels


def in_its_language(export: Callable[A, P]) -> Callable[A, P]:
    """Return a function that speaks the language of the Document that it is given."""

    @wraps(export)
    def speak(*given: A.args, **named: A.kwargs) -> P:
        with speaking(next(each.language for each in given if isinstance(each, Document))):
            return export(*given, **named)

    return speak


def _in_english(translated: Contents, english: list[ReadCell]) -> int:
    """Return how many of the publish edition's tables, figures and texts have no translation."""
    untranslated = {id(part) for cell in english for part in cell.parts}
    cells = with_included(translated.included, translated.cells)
    cells = without(translated.omitted, [cell for cell in cells if _belongs(cell.tags, "publish")])
    parts = (part for cell in cells for part in cell.parts if id(part) in untranslated)
    return sum(isinstance(part, Table | Figure | Prose) and any(part.words) for part in parts)


def compose(contents: Contents, edition: str, *, interactive: bool) -> Document:
    """Return one edition. The publish edition is in its readers' language, and the rest English."""
    contents = (edition == "publish" and contents.translated) or contents
    with speaking(contents.language):
        return _composed(contents, edition, interactive)


def in_english(contents: Contents, document: Document) -> Document:
    """Return the same edition for the data files and the terminal."""
    if document.language == ENGLISH:
        return document
    return _composed(contents, document.edition, interactive=True)


def _composed(contents: Contents, edition: str, interactive: bool) -> Document:
    summary: list[Part] = []
    body: list[Part] = []
    answers = 0
    cells = called_for(contents.cells, lambda cell: cell.tags, lambda c: c.code and c.parts)
    cells = [piece for cell in cells for piece in _answers_apart(cell)]
    if edition == "publish":
        cells = with_included(contents.included, cells)
    cells = without(contents.omitted, [cell for cell in cells if _belongs(cell.tags, edition)])
    explained = {p.name for cell in cells for p in cell.parts if isinstance(p, Section)}
    for cell in cells:
        code = _code(cell, edition)
        parts = [shown for part in cell.parts for shown in _shown(part, edition, interactive)]
        parts = [p.within(explained) if isinstance(p, Table) else p for p in parts]
        if not parts:  # folded code is there to explain an output
            code = [part for part in code if not getattr(part, "folded", False)]
        if "answer" in cell.tags:
            if not (body and isinstance(body[-1], AnswerSection)):
                answers += 1
                body.append(AnswerSection(answers, []))
            assert isinstance(body[-1], AnswerSection)
            body[-1].parts.extend(map(_unlisted, code + parts))
        elif "summary" in cell.tags:
            summary += parts
            body += code
        else:
            opening = list(takewhile(lambda part: isinstance(part, Section), parts))
            body += opening + code + parts[len(opening) :]  # code belongs under its own heading
    title = _take_title(contents, summary, body)
    own = dict(contents.sections)
    if notice := list(paragraphs_of(own.pop("correction", []))):
        notice[0] = say("correction.notice", date=contents.imprint.date, words=notice[0])
        summary.insert(0, Prose(paragraphs=notice, style="caution"))
    if own:
        body = with_own(own, body)
    anchors: Counter[str] = Counter()
    summary, body = (_outline(_filled(parts), anchors, title) for parts in (summary, body))
    datasets = list(contents.datasets.values())
    cards = [None, *contents.all(Cards)][-1]
    return Document(edition, title, contents.imprint, summary, body, datasets, cards, spoken())


def _answers_apart(cell: ReadCell) -> Iterator[ReadCell]:
    """Yield the cell, with each answer that it shows as a cell of its own, tagged `answer`."""
    runs = groupby(cell.parts, lambda part: isinstance(part, Prose) and part.is_answer)
    pieces = [(is_answer, list(parts)) for is_answer, parts in runs] or [(False, [])]
    for position, (is_answer, parts) in enumerate(pieces):
        tags = cell.tags | {"answer"} if is_answer else cell.tags
        yield replace(cell, tags=tags, parts=parts, code=None if position else cell.code)


def _belongs(tags: frozenset[str], edition: str) -> bool:
    if "answer" in tags:
        return edition == "teach"
    return edition in tags or tags.isdisjoint(EDITIONS)


def _code(cell: ReadCell, edition: str) -> list[Part]:
    """An audit shows all of it. A lesson shows what was written for it, and folds the rest."""
    if cell.code is None or edition == "publish":
        return []
    if edition == "teach" and "hide-code" in cell.tags:
        return []
    if edition == "audit" or cell.tags & {"teach", "answer"}:
        return [cell.code]
    is_plumbing = cell.tags & {"parameters", INJECTED, "summary"}
    return [] if is_plumbing else [replace(cell.code, folded=True)]


def _shown(part: Part, edition: str, interactive: bool) -> Iterator[Part]:
    if isinstance(part, Results):
        if edition == "audit" and part.values:
            yield _results_table(part)
    elif isinstance(part, Superseded):
        if edition == "audit":
            yield part
    elif isinstance(part, Comparison):
        if interactive and len(part.names) > 1:
            yield part
    elif isinstance(part, Prose):
        if paragraphs := [paragraph for paragraph in part.paragraphs if paragraph]:
            yield part.model_copy(update={"paragraphs": paragraphs})
    elif isinstance(part, Table):
        if part.columns and part.only in (None, "screen" if interactive else "paper"):
            yield part
    elif not isinstance(part, Title | Dataset | Summaries | Cards):
        yield part


def _results_table(results: Results) -> Table:
    values = [
        f"{value:.6g}" if isinstance(value, float) else "none" if value is None else str(value)
        for value in results.values.values()
    ]
    columns = [
        Column(label="Result", cells=list(results.values), names_row=True),
        Column(label="Value", cells=values, numeric=True),
    ]
    return Table(caption="Results recorded in the manifest", columns=columns)


def _unlisted(part: Part) -> Part:
    """A heading inside an answer is only bold text."""
    if isinstance(part, Section):
        return Markup([{"tag": "p", "children": [{"tag": "strong", "children": part.nodes}]}])
    return _described(part, say("page.chart-for-answer"))


def _described(part: Part, description: str) -> Part:
    if isinstance(part, Picture) and not part.description:
        return part.model_copy(update={"description": description})
    return part


def _take_title(contents: Contents, summary: list[Part], body: list[Part]) -> Title:
    """The title block, or else the setting, or else the notebook's top heading, which goes."""
    heading = ""
    for parts in (summary, body):
        first = next((n for n, part in enumerate(parts) if isinstance(part, Section)), None)
        top = parts[first] if first is not None else None
        if not heading and isinstance(top, Section) and top.level == 1:
            heading = top.text
            parts.remove(top)
    imprint = contents.imprint
    title = [Title(title=imprint.title or heading), *contents.all(Title)][-1]
    if title.is_usual and heading and name_of(heading) not in TEMPLATE_NAMES:
        title = title.model_copy(update={"title": heading})  # she has changed it in her copy
    notice = notice_of(imprint.status, imprint.simulated, title.notice)
    return title.model_copy(update={"notice": notice, "title": title.title or say("page.untitled")})


def _filled(parts: list[Part]) -> list[Part]:
    """Without the headings that have nothing under them in this edition."""
    kept: list[Part] = []
    for part in reversed(parts):
        if isinstance(part, Section):
            following = kept[-1] if kept else part
            if isinstance(following, Section) and following.level <= part.level:
                continue
        kept.append(part)
    return kept[::-1]


def _outline(parts: list[Part], anchors: Counter[str], title: Title) -> list[Part]:
    """Give each heading an anchor, and a level from 2 that skips none."""
    outlined: list[Part] = []
    above: list[Section] = []
    for part in parts:
        if isinstance(part, Section):
            above = [section for section in above if section.level < part.level] + [part]
            slug = re.sub(r"\W+", "-", part.text.lower()).strip("-")
            anchors[slug] += 1
            anchor = f"s-{slug}" + (f"--{anchors[slug]}" if anchors[slug] > 1 else "")
            part = replace(part, level=min(len(above) + 1, 6), anchor=anchor)
        under = above[-1].text if above else title.title
        outlined.append(_described(part, say("page.chart-for", section=under)))
    return outlined


def _walk(parts: list[Part]) -> Iterator[Part]:
    for part in parts:
        yield part
        if isinstance(part, AnswerSection):
            yield from part.parts
