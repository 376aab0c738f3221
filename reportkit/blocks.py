"""What a cell can emit: the contract between the notebooks and the exporters.

A block displays in JupyterLab and carries its content as JSON, from which the runner makes
every file of the output folder. Each string in a block is plain text, never markup.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from html import escape
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    SerializationInfo,
    SerializeAsAny,
    TypeAdapter,
    ValidationInfo,
    WrapValidator,
    model_validator,
)

from reportkit.analyst import is_live
from reportkit.notebook import preview
from reportkit.notebook.preview import tag
from reportkit.text.paragraph import Paragraph, joined, mark, marked
from reportkit.text.words import number

MIME = "application/vnd.reportkit+json"

PASSAGES_MIME = "application/vnd.reportkit.passages+json"  # its `words`, with their marks
TRANSLATED_MIME = "application/vnd.reportkit.translated+json"  # what differs in its translation
# What an author's `text` can print in each of a batch's reports, besides the results.
OWN_NAMES = ("name", "unit", "group", "rank", "estimate", "observed")

Value = float | str | int | bool | None  # the commonest first, since pydantic tries each in turn


def _read_words(text: Any, check: Callable[[Any], str], info: ValidationInfo) -> str:
    if not isinstance(text, str):
        return check(text)
    return Paragraph(text) if info.context else text


def _written_words(text: str, info: SerializationInfo) -> str:
    return marked(text) if info.context else str(text)


# Text that an author may reword. It stays a `Paragraph` if it is one, and in a context its JSON
# keeps the passages' marks.
Words = Annotated[str, WrapValidator(_read_words), PlainSerializer(_written_words)]
Shade = Annotated[str, Field(pattern=r"^(#[0-9a-fA-F]{6})?$")]
FileStem = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,80}$")]


_ABOUT_RANK = re.compile(
    r"(^|_)(ranks?|ranked|tiers?|quartile|pcer|best|worst|top|bottom|certain|guaranteed"
    r"|simultaneous|places?)(_|$)"
)


def is_about_rank(name: str) -> bool:
    """Whether a column of data, or a result, is one that `show_ranks: no` leaves out."""
    return bool(_ABOUT_RANK.search(name))


def _check_lengths(*columns: list[Any] | None) -> None:
    if len({len(column) for column in columns if column is not None}) > 1:
        raise ValueError("Every column must have one value for each row.")


def _rectangular(columns: dict[str, list[Value]]) -> dict[str, list[Value]]:
    _check_lengths(*columns.values())
    return columns


Columns = Annotated[dict[str, list[SerializeAsAny[Value]]], AfterValidator(_rectangular)]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Block(Frozen):
    worded: ClassVar[tuple[str, ...]] = ()  # the fields that hold `Words`, or lists of them

    # It goes with this very block alone: a copy that has been changed has none.
    __slots__ = ("_translation",)

    def with_translation(self, other: "Block") -> Self:
        """Return a copy that gives the publish edition `other` in its place."""
        object.__setattr__(copy := self.model_copy(), "_translation", other)
        return copy

    @property
    def words(self) -> list[str]:
        """Return every paragraph that an author may reword, in the order of `worded`."""
        values = [getattr(self, field) for field in self.worded]
        for _ in range(2):  # a field may hold a list, and that may hold pairs
            values = [v for each in values for v in ([each] if isinstance(each, str) else each)]
        return values

    def reworded(self, edit: Callable[[str, str], list[str]]) -> Self:
        """Return the block with what `edit` gives for each field's name and paragraph."""
        changes: dict[str, Any] = {}
        for field in self.worded:
            value = getattr(self, field)
            if isinstance(value, str):
                changes[field] = joined(edit(field, value))
            elif value and isinstance(value[0], tuple):
                changes[field] = [tuple(joined(edit(field, t)) for t in pair) for pair in value]
            else:
                changes[field] = [new for text in value for new in edit(field, text)]
        return self.model_copy(update=changes)

    def preview(self) -> str:
        """HTML for JupyterLab."""
        return ""

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        # The classes stop JupyterLab from reading dollar signs in names as maths.
        html = f'<div class="tex2jax_ignore mathjax_ignore">{self.preview()}</div>'
        bundle = self._stored() | {"text/html": html}
        if translation := getattr(self, "_translation", None):
            other = translation._stored()
            differing = {name: v for name, v in other[MIME].items() if v != bundle[MIME][name]}
            bundle[TRANSLATED_MIME] = other | {MIME: differing}
        return bundle

    def _stored(self) -> dict[str, Any]:
        marks = [text.marked if isinstance(text, Paragraph) else "" for text in self.words]
        return {MIME: self.model_dump(mode="json")} | ({PASSAGES_MIME: marks} if any(marks) else {})

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class Title(Block):
    kind: Literal["title"] = "title"
    worded = ("title", "subtitle")
    title: Words
    subtitle: Words = ""
    notice: str = ""  # repeated on every page, as "Simulated data" must be
    source: str = ""  # for the imprint, where the template knows it and the user gave none
    ranked: bool = True  # if not, every edition leaves out the cells tagged `ranks`
    is_usual: bool = False  # nobody chose it, so a heading of the user's own takes its place

    def preview(self) -> str:
        return tag("h1", self.title) + tag("p", self.subtitle) + tag("strong", self.notice)


class Heading(Block):
    """The heading of a section that only some data call for."""

    kind: Literal["heading"] = "heading"
    worded = ("text",)
    text: Words
    level: Literal[2, 3] = 2
    new_page: bool = False  # on paper
    is_choice: bool = False  # the page shows one at a time of a run of such sections

    def preview(self) -> str:
        return tag(f"h{self.level}", self.text)


class Prose(Block):
    """Computed sentences. In a `finding` the first paragraph is the headline."""

    kind: Literal["prose"] = "prose"
    worded = ("paragraphs",)
    paragraphs: list[Words]
    style: Literal["body", "finding", "list", "note", "caution"] = "body"
    announce: bool = False  # the command prints it, as it does a caution
    is_answer: bool = False  # to an exercise: only the teach edition has it, folded away

    def preview(self) -> str:
        is_list = self.style == "list"
        words = f"<ul>{tag('li', *self.paragraphs)}</ul>" if is_list else tag("p", *self.paragraphs)
        words += preview.where_files_are(self.paragraphs)
        return preview.folded("Answer", words) if self.is_answer else words


class KeyFigures(Block):
    """Two to four numbers, set large, each with a few words on what it is."""

    kind: Literal["key_figures"] = "key_figures"
    worded = ("figures",)
    figures: list[tuple[Words, Words]]

    def preview(self) -> str:
        items = (f"<li>{tag('b', value)} {escape(words)}</li>" for value, words in self.figures)
        return f"<ul>{''.join(items)}</ul>"


class Bars(Frozen):
    """An interval drawn in each row that has one, on an axis that runs from 1 to `limit`."""

    low: list[float | None]
    point: list[float | None]
    high: list[float | None]
    limit: float
    sides: tuple[str, str] | None = (
        None  # these are no ranks: they lie either side of a middle line
    )

    @property
    def ends(self) -> tuple[str, str]:
        """Return the labels at the two ends of the axis."""
        return self.sides or ("1", number(self.limit))

    @property
    def positions(self) -> list[tuple[float, ...]]:
        """Return each bar's start, mark and end in hundredths of its axis, or nothing."""
        span = max(self.limit - 1, 1e-9)
        bars = zip(self.low, self.point, self.high, strict=True)
        at = {
            value: round(min(max(100 * (value - 1) / span, 0), 100), 1)
            for value in {*self.low, *self.point, *self.high}
            if value is not None
        }
        return [tuple(at[value] for value in bar if value is not None) for bar in bars]


class Column(Frozen):
    label: str
    cells: list[str]
    numeric: bool = False  # aligned right
    sort_by: list[float | None] | None = None  # where the text is not the order
    bars: Bars | None = None  # drawn beside the text
    filter: bool = False  # its values are categories that a reader may filter on
    names_row: bool = False  # the row's header
    optional: bool = False  # a PDF leaves it to the data files, if the table would not fit
    shades: list[Shade] | None = None  # each cell's pale background, which only repeats its text
    # Its cells are these symbols, each with its meaning. It is narrow, and its heading runs upward.
    marks: dict[str, str] = {}
    # It is shown, with its note, only in an edition that has the section of this name.
    explained_in: str = ""
    note: str = ""

    def preview(self, highlight: Collection[int]) -> Iterator[str]:
        cells = (tag("b", c) if n in highlight else escape(c) for n, c in enumerate(self.cells))
        if not self.bars:
            return cells
        rows = zip(cells, self.bars.positions, strict=True)
        return (f"{cell}&nbsp;{preview.bar(ends)}" if ends else cell for cell, ends in rows)

    @property
    def shows_ranks(self) -> bool:
        """Return whether it draws rank intervals."""
        return bool(self.bars and not self.bars.sides)


class Table(Block):
    kind: Literal["table"] = "table"
    worded = ("caption", "notes")
    caption: Words
    columns: list[Column]
    notes: list[Words] = []
    highlight: list[int] = []  # positions of the rows in focus
    pinned: int = 0  # so many rows, such as a benchmark's, stay at the top of any sort or search
    searchable: bool = False  # HTML adds search, sort and filter
    units: list[str] | None = None  # each row's id, where a row stands for a unit
    only: Literal["screen", "paper"] | None = None  # where the other has a table of its own

    @property
    def rows(self) -> int:
        return len(self.columns[0].cells) if self.columns else 0

    def within(self, sections: Collection[str]) -> Self:
        """Return the table as it stands in an edition that has these sections."""
        columns = [column for column in self.columns if column.explained_in in {"", *sections}]
        notes = [*self.notes, *(column.note for column in columns if column.note)]
        return self.model_copy(update={"columns": columns, "notes": notes})

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        bars = [column.bars for column in self.columns if column.bars]
        ends = [end for bar in bars for end in (bar.low, bar.point, bar.high)]
        _check_lengths(
            self.units,
            *ends,
            *(v for c in self.columns for v in (c.cells, c.sort_by or None, c.shades)),
        )
        return self

    def preview(self) -> str:
        if self.only == "paper":
            return ""
        focus = set(self.highlight)
        rows = zip(*(column.preview(focus) for column in self.columns), strict=True)
        table = preview.table(self.caption, (c.label for c in self.columns), rows, self.rows)
        return table + tag("p", *self.notes) + preview.where_files_are(self.notes)


class Category(Frozen):
    """A shade on a map. Its symbol says the same to a reader who cannot tell shades apart."""

    label: str
    shade: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]
    symbol: str = ""

    @property
    def ink(self) -> str:
        """For what is written on the shade."""
        red, green, blue = ((part / 255) ** 2.2 for part in bytes.fromhex(self.shade[1:]))
        return "#222222" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.23 else "#ffffff"


class Areas(Frozen):
    """A map as a page draws it. The units' shapes come first, and then those with no figure."""

    frame: tuple[float, float, float, float]  # left, top, width and height
    paths: list[str]  # SVG, in whole numbers
    names: list[str]
    borders: list[str]  # SVG: lines around the groups
    units: list[str]
    others: list[str] = []  # the ids of the rest, which may be of units that were left out
    groups: list[str]
    group_label: str
    details: list[str]
    category: list[int]  # each unit's position in `categories`, if there are any
    categories: list[Category]
    doubt: str  # what hatching means
    doubtful: list[int]  # positions of the units that are hatched,
    crossed: list[int]  # that have no data of their own,
    highlight: list[int]  # and that are in focus


class Figure(Block):
    kind: Literal["figure"] = "figure"
    worded = ("headline", "subtitle", "description")
    name: FileStem
    headline: Words  # what it shows
    subtitle: Words  # what is plotted
    description: Words  # alt text, computed from the data
    source: str = ""
    stamped: str | bool = False  # the notice that the image itself carries; True for the report's
    format: Literal["svg", "png"]
    image: str  # base64
    width: float  # inches
    height: float
    narrow: str = ""  # a drawing of the same for a phone, as base64 SVG
    data: Columns
    areas: Areas | None = None  # of a map
    is_locator: bool = False  # a small map with no number, which a PDF sets beside the finding

    @property
    def address(self) -> str:
        media = "image/svg+xml" if self.format == "svg" else "image/png"
        return f"data:{media};base64,{self.image}"

    def preview(self) -> str:
        image = f'<img src="{self.address}" alt="{escape(self.description)}" width="680">'
        words = tag("b", self.headline) + tag("p", self.subtitle)
        return words + image + tag("p", self.source)


class Dataset(Block):
    """A file of the output folder, `<name>.csv`, and a sheet of its workbook."""

    kind: Literal["dataset"] = "dataset"
    worded = ("title", "notes")
    name: FileStem
    title: Words
    columns: Columns
    meanings: dict[str, str] = {}  # by column
    notes: list[Words] = []

    def preview(self) -> str:
        count = max(map(len, self.columns.values()), default=0)
        words = f"{self.name}.csv: {self.title} ({count:,} rows)"
        if not is_live():
            return tag("p", words)
        cells = (map(_as_cell, row) for row in zip(*self.columns.values(), strict=True))
        note = tag("p", "The command 'reportkit run' saves these rows as a file.")
        return preview.folded(words, note + preview.table("", self.columns, cells, count))


def _as_cell(value: Value) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else escape(str(value))


class Results(Block):
    """Headline numbers for the manifest's `results`."""

    kind: Literal["results"] = "results"
    values: dict[str, Value]
    printed: dict[str, Value] = {}  # for an author's `text`: a value in words, or a further name

    def preview(self) -> str:
        return f"<ul>{tag('li', *(f'{name}: {value}' for name, value in self.values.items()))}</ul>"


class Comparison(Block):
    """Lets a reader of the page ask for the chance that one unit is better than another.

    A small table gives `chances[a][b]` itself. A large one gives a normal approximation, in
    which higher scores are better: a unit's score is its mean, plus its own error, plus
    `shared_sds` times an error common to its group.
    """

    kind: Literal["comparison"] = "comparison"
    names: list[str]
    units: list[str] = []  # ids, by which a reader may search too
    level: float = 0.95
    chances: list[list[float]] | None = None
    means: list[float] | None = None
    own_sds: list[float] | None = None
    shared_sds: list[float] | None = None
    groups: list[int] | None = None

    def preview(self) -> str:
        return tag("i", "This output shows only on the report's web page.")


class Cards(Block):
    """What a reader of the page sees on choosing a unit. The other formats leave it out.

    A card has the unit's sentence and note, its cell of each of the `facts`, and its rows of each
    of the `tables`, which say by their `units` whose each row is. An empty cell is not shown.
    """

    kind: Literal["cards"] = "cards"
    worded = ("caveats",)  # the notes are the units' own
    noun: str
    units: list[str]  # ids
    names: list[str]
    groups: list[str]
    sentences: list[str]
    notes: list[str]
    formerly: list[str] = []  # other names that it has had
    left_out: int = 0  # so many units, at the end, are in no table and have no facts
    facts: list[Column] = []
    tables: list[Table] = []
    caveats: list[Words] = []  # how to read a card, or a table that stands without its report

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        _check_lengths(self.units, self.names, self.groups, self.sentences, self.notes)
        shown = self.units[: len(self.units) - self.left_out]
        _check_lengths(shown, *(fact.cells for fact in self.facts))
        if any(table.units is None for table in self.tables):
            raise ValueError("A table for cards needs `units`, to say whose each row is.")
        return self

    def preview(self) -> str:
        return tag("i", "Cards show only on the report's web page.")


class Summaries(Block):
    """The Release, as a batch's sheets read it. No edition shows it."""

    kind: Literal["summaries"] = "summaries"
    values: dict[str, Any]


AnyBlock = (
    Title
    | Heading
    | Prose
    | KeyFigures
    | Table
    | Figure
    | Dataset
    | Results
    | Comparison
    | Cards
    | Summaries
)
_READER: TypeAdapter[AnyBlock] = TypeAdapter(Annotated[AnyBlock, Field(discriminator="kind")])


def _without_profile(block: Any) -> Any:
    """Return a block in which the profile of release 0.2.0's cards has become a table."""
    if not (isinstance(block, dict) and "profile" in block):
        return block
    block = dict(block)
    if old := block.pop("profile"):
        names = [old["indicators"][position] for position in old["indicator"]]
        cells = {"Indicator": names, "Status": old["statuses"], "Figures": old["details"]}
        columns = [Column(label=label, cells=each) for label, each in cells.items()]
        block["tables"] = [Table(caption=old["caption"], columns=columns, units=old["units"])]
    return block


def translation_in(output: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return an output's data as they are in the readers' language, if they differ."""
    other = output.get(TRANSLATED_MIME)
    return other and other | {MIME: output[MIME] | other[MIME]}


def read_block(output: Mapping[str, Any]) -> AnyBlock:
    """Return the block that an output's data hold, with the passages of its paragraphs."""
    block, marks = (
        _READER.validate_python(_without_profile(output[MIME])),
        output.get(PASSAGES_MIME),
    )
    if isinstance(marks, dict):  # release 0.2.0 stored each passage's paragraphs under its name
        passages = [(text, name) for name, texts in marks.items() for text in texts]
        marks = block.words
        for text, name in sorted(passages, key=lambda passage: -len(passage[0])):
            marks = [words.replace(text, mark(name, text)) for words in marks]
    given = iter(marks or ())
    return block.reworded(lambda _, text: [Paragraph(next(given, "") or text)]) if marks else block
