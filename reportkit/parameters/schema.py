"""The one schema. Validation, help, `init` and the reference page all come from it."""

from collections.abc import Collection
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from reportkit.errors import InputError
from reportkit.parameters.fields import (
    AutoOrAnswer,
    Choice,
    Entries,
    Figure,
    Line,
    Listed,
    Names,
    Text,
    files_named,
    parts_of,
)
from reportkit.parameters.languages import checked_tag, language_of
from reportkit.text.language import Language, gettext

EXPECTED_RANK, RANK_INTERVALS = "expected-rank", "rank-intervals"
RANK_CHANGE, QUARTILE_CERTAINTY = "rank-change", "quartile-certainty"
SCORECARD = "scorecard"
ONE_MEASURE = (EXPECTED_RANK, RANK_INTERVALS, RANK_CHANGE)
TEMPLATE_NAMES = (*ONE_MEASURE, QUARTILE_CERTAINTY, SCORECARD)

_COMPOSITE = (QUARTILE_CERTAINTY,)
_JUDGING = (RANK_INTERVALS, SCORECARD)  # the templates with an outlier policy
_BORROWING = (*_JUDGING, QUARTILE_CERTAINTY)

MAX_DRAWS = 1_000_000
PERSON_LEVEL_RULE = 6
Lender = Annotated[Literal["years", "neighbours"], Choice]


def _field(
    description: str, default: Any = None, *, only: Collection[str] = TEMPLATE_NAMES, **limits: Any
) -> Any:
    extra: Any = {"templates": list(only)}
    return Field(default, description=description, json_schema_extra=extra, **limits)


_role = partial(_field, only=(*ONE_MEASURE, SCORECARD))
_policy = partial(_field, only=_JUDGING)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Source(Strict):
    """Which rows of which file to read."""

    data: Text | None = _field("The table's file. Without it a template runs on its example.")
    sheet: Text | None = _field("The worksheet, or the object in an R data file.")
    where: Text | None = _field(
        "Row filter, such as `Year=2022;Cases>=30`. A vertical bar between values means 'or'."
    )
    decimal: Annotated[Literal["point", "comma"], Choice] | None = _field(
        "The decimal mark, needed only where a column of numbers such as `1,234` cannot settle it."
    )
    encoding: Text | None = _field(
        "The text's encoding, such as `cp1252`, needed only where accents come out wrong."
    )
    unit: Names | None = _field("Column that identifies a unit; several make a compound id.")
    names_from: Text | None = _field(
        "Where a figure and its limits are rows: the column that names each row's statistic. The "
        "roles then name those statistics."
    )
    values_from: Names | None = _field("The column of their values, or one for each period.")


class Roles(Strict):
    """The columns that hold one measure."""

    events: Names | None = _role(
        "Column of counts, with `trials`, `exposure`, `expected`, or their rate as `estimate`. "
        "Several are added."
    )
    trials: Names | None = _role(
        "Column of cases that the events, or an `estimate`, are out of. Several are added."
    )
    exposure: Names | None = _role(
        "Column of population or time at risk, for a rate. Several are added."
    )
    expected: Text | None = _role("Column of expected counts, for observed over expected.")
    estimate: Text | None = _role(
        "Column of published estimates, with `se`, `margin`, `ci_low` and `ci_high`, `trials` or "
        "`events`. A cell such as `5.5 [3.4-8.1]` needs no other column."
    )
    se: Text | None = _role("Column of the estimates' standard errors.")
    margin: Text | None = _role("Column of the estimates' margins of error, at `ci_level`.")
    ci_low: Text | None = _role("Column of the estimates' lower limits.")
    ci_high: Text | None = _role("Column of the estimates' upper limits.")
    ci_level: float = _role(
        "The level of the intervals or margins in the file.", 0.95, ge=0.5, lt=1
    )
    smoothed: bool | None = _role(
        "`yes` or `no`: has the publisher already shrunk these estimates? Required for an "
        "estimate with an error or interval, because shrinking twice erases real differences."
    )
    better: Annotated[Literal["higher", "lower"], Choice] | None = _role(
        "`higher` or `lower`. Required: a guess could publish the table upside down."
    )
    label: Text | None = _role("What is measured, in words, such as `pregnancy rate`.")
    per: float | None = _role(
        "Display scale for counts, such as 100 or 100000. For an `estimate`, "
        "the scale that the file uses.",
        gt=0,
    )

    def check_roles(self) -> None:
        """Refuse columns that cannot go together. What is missing may still be in the file."""
        given = {name for name in Roles.model_fields if getattr(self, name) is not None}
        for rivals in (
            ("trials", "exposure", "expected"),
            ("se", "margin", "ci_low"),
            ("estimate", "expected"),
        ):
            if len(clash := [name for name in rivals if name in given]) > 1:
                raise InputError(f"Give only one of {' and '.join(clash)}.")
        if ("ci_low" in given) != ("ci_high" in given):
            raise InputError("An interval needs both ci_low and ci_high.")
        if given & {"se", "margin", "ci_low"} and "estimate" not in given:
            raise InputError("A standard error, margin or interval needs its estimate column.")
        if given & {"se", "margin", "ci_low"} and self.smoothed is None:
            raise InputError(
                "Say whether the publisher has already shrunk these estimates towards the "
                "average: set smoothed to yes or no. Shrinking twice erases real differences."
            )
        if self.smoothed and "estimate" not in given:
            raise InputError("Counts cannot be smoothed already: smoothed needs an estimate.")
        if self.better is None:
            raise InputError(
                "Say which way is good: set better to higher or lower. "
                "A guess could publish the table upside down."
            )


class Measure(Roles, Source):
    """One part of a composite or a scorecard, from the main table unless it names its `data`."""

    # An indicator may set most of the parameters too. `validate` checks which, and their values.
    model_config = ConfigDict(extra="allow")

    weight: float = _field("Its share of the composite, on any scale.", 1, gt=0)
    domain: Text | None = _field("A part of the index, ranked on its own too.")
    age: Names | None = _field(
        "Column of age groups, and any of sex: deaths become years lost before 75."
    )
    family: Annotated[Literal["binomial", "lognormal", "normal"], Choice] | None = _field(
        "How to model an `estimate`. By default its interval's shape decides."
    )
    thin: float | None = _field(
        "Keep this share of the events, at random, and of the exposure, to stand for a shorter "
        "period.",
        gt=0,
        lt=1,
    )
    source: Text | None = _field("Where the measure comes from, in words.")

    @property
    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)

    @property
    def has_own_table(self) -> bool:
        return bool(self.data or self.sheet or self.names_from)


class Covariate(Strict):
    """A column that informs a composite's estimates."""

    cuts: Annotated[tuple[float, ...], Listed] = _field(
        "Boundaries that turn numbers into categories.", ()
    )
    levels: Annotated[tuple[Text, ...], Listed] = _field(
        "Names for the categories that the cuts make, lowest first.", ()
    )
    label: Text | None = _field("Its name in the report.")


class Parameters(Roles, Source):
    """Everything a template can be told."""

    name: Text | None = _field("Column of display names.")
    group: Text | None = _field(
        "Column of the parent, such as a state. A level of the model in `quartile-certainty`; "
        "elsewhere a label for ordering and for ranks within it."
    )
    period: Text | None = _field(
        "Column of periods. Where periods stand side by side, put `{period}` in column names. "
        "Outside `rank-change`, the latest is ranked and the rest are its history.",
        only=(RANK_CHANGE, *_BORROWING),
    )
    note: Text | None = _field("Column of notes on a unit's value, or its reply.")
    release_notes: Names | None = _field(
        "Ids of units whose notes you have read, and found to give no withheld count away."
    )
    complete: Text | None = _role(
        "Column of each unit's completeness, as a share or a percentage. People's rows, and "
        "events of unknown age, give it themselves."
    )
    min_complete: float = _role(
        "Units that are less complete are listed, and neither ranked nor judged.", 0.8, ge=0, le=1
    )
    sum: bool = _role("Add up the counts in a unit's several rows.", False)
    exclude: Names | None = _field("Ids of units to leave out.")
    keep: Names | None = _field(
        "Ids of units to rank although they look like totals, or are named like `Other`."
    )
    rename: dict[Text, Text] = _role(
        "Corrections to ids and names, as `old: new`. They join up a unit whose id changed.", {}
    )
    expected_rate: Text | None = _role(
        "Column of the publisher's expected rates, beside `events` and `trials`."
    )
    adjusted_rate: Text | None = _role(
        "Column of the publisher's risk-adjusted rates, beside `events` and `trials`."
    )
    outcome: Text | None = _role(
        "With one row per person: the yes-or-no outcome column. "
        "`Status=Dead` names the value that is the event."
    )
    adjust: Names | None = _role("With one row per person: the case-mix columns.")
    risk: Text | None = _role(
        "With one row per person: the column of each one's risk of the outcome, from your own "
        "model. It takes the place of `adjust`."
    )
    score: Text | None = _role("With one row per person: the column of a numeric outcome.")
    age: Names | None = _role(
        "Column of age groups, and any of sex, by which `events` over `exposure` is standardised."
    )
    standard: Text | None = _role(
        "The standard population: `esp2013`, `us2000`, `who2000`, or a column of weights."
    )

    join: Annotated[tuple[Text, ...], Listed] = _field("Further tables, matched on the unit.", ())
    previous: Text | None = _field(
        "The output folder of the last edition, or of the one that is being corrected."
    )
    peers: Text | None = _field(
        "Column of peer groups, or of a number such as deprivation, for a second comparison.",
        only=(EXPECTED_RANK, *_JUDGING),
    )
    indicator: Text | None = _field(
        "In a long table, the column that names each row's indicator.", only=(SCORECARD,)
    )
    measures: Annotated[dict[Text, Measure], Entries] = _field(
        "The measures of an index, or the indicators of a scorecard, by name, each with its own "
        "roles. Not needed for a County Health Rankings file, nor where `indicator` says it all.",
        {},
        only=(*_COMPOSITE, SCORECARD),
    )
    covariates: Annotated[dict[Text, Covariate], Entries] = _field(
        "Columns that inform the estimates, by name.", {}, only=_COMPOSITE
    )
    population: Text | None = _field("Column of each unit's population.", only=_COMPOSITE)
    shapes: Text | None = _field(
        "The units' outlines: GeoJSON, TopoJSON, a shapefile or GeoPackage. US counties need none."
    )

    method: Annotated[Literal["calibrated", "published"], Choice] = _field(
        "`calibrated`, or `published` for the paper's method as the paper describes it.",
        "calibrated",
    )
    level: float = _field(
        "The level of the report's intervals; 0.90 in `quartile-certainty`.", 0.95, ge=0.5, le=0.999
    )
    draws: int = _field("How many plausible tables to draw.", 10_000, ge=200, le=MAX_DRAWS)
    seed: int = _field("The seed of the random draws.", 2009, ge=0)
    size_trend: Annotated[Literal["auto", "yes", "no"], AutoOrAnswer] = _role(
        "Shrink each unit towards units of its own size, not towards the overall average: "
        "`yes`, `no`, or `auto` to do so where the data show a trend.",
        "auto",
    )
    design_effect: float | None = _role(
        "How many times larger each unit's variance is than independent cases would make it.",
        ge=1,
        le=100,
    )
    cluster: Text | None = _role(
        "With one row per person or episode: the column, such as the patient, whose rows are "
        "alike. Each unit's design effect is estimated from it."
    )
    borrow: Annotated[tuple[Lender, ...], Listed] = _field(
        "Rank each unit in the light of its earlier `years` (needs `period`), its `neighbours` "
        "(needs `shapes`, or US counties), or both.",
        (),
        only=_BORROWING,
    )
    benchmark: Text | None = _policy(
        "Id of the row, such as the nation's, that units are compared with. It is not ranked."
    )
    alert: float = _policy(
        "The two-sided level of the limits beyond which a unit is an alert.", 0.95, ge=0.5, lt=1
    )
    alarm: float = _policy("The same, for an alarm.", 0.998, ge=0.5, lt=1)
    overdispersion: bool = _policy(
        "`yes` or `no`: do those limits allow for the ordinary spread between units?", False
    )
    min_cases: float | None = _policy(
        "Units with a smaller denominator are listed, and neither ranked nor judged.", ge=0
    )
    show_ranks: bool = _policy("`no` leaves ranks out of every file.", True)
    target: Figure | None = _policy(
        "Compare units with this value in place of the average: `85`, as the report shows its "
        "figures, or with the scale, as `0.5%` or `2 per 1000`."
    )
    top: int | None = _field(
        "The k of 'top k' and 'bottom k'. By default 5, or fewer in a small table.", ge=1
    )
    compare: Names | None = _field(
        "The two periods to compare. By default the last, and the latest before it that does "
        "not overlap it.",
        only=(RANK_CHANGE,),
    )
    suppress_below: int | None = _field(
        "Withhold counts from 1 up to but not including this. By default 6 with one row per "
        "person, and otherwise 0, which is off.",
        ge=0,
    )

    round_counts: int = _field(
        "Under that rule, counts that could add up to a withheld one are rounded to this "
        "multiple. Set 1 only if you know that no figures overlap.",
        5,
        ge=1,
        le=100,
    )
    focus: Names | None = _field("Units, or a group, to highlight.")
    order: Annotated[Literal["rank", "name", "group"], Choice] = _field(
        "The league table's order: `rank`, `name` or `group`.", "rank", validate_default=True
    )
    title: Text | None = _field("The report's title.")
    text: Text | None = _field("A Markdown file of your own sections and wording.")
    omit: Annotated[tuple[Text, ...], Listed] = _field("Sections to leave out, by name.", ())
    include: Annotated[tuple[Text, ...], Listed] = _field(
        "Sections of the audit edition to publish too, by name.", ()
    )
    status: Line | None = _field(
        "Words for every page and figure, such as `Draft: not for publication`."
    )
    style: Text | None = _field("A Word file whose styles, header and footer `report.docx` takes.")
    noun: Text = _field(
        "What a unit is called, such as `clinic`; a heading such as `Hospital` supplies it. "
        "Give an irregular plural as `person/people`.",
        "unit",
    )
    language: Annotated[Text, AfterValidator(checked_tag)] = _field(
        "The publish edition's language: `nl`, `fr`, `en-US`, or any that `translations` supplies.",
        "en-GB",
    )
    translations: Text | None = _field(
        "A gettext `.po` file, which supplies a language or changes single words of one."
    )
    simulated: bool = _field("The data are simulated: every page and figure says so.", False)
    source: Text | None = _field("Where the data come from and what period they cover.")
    publisher: Text | None = _field("The publisher's name.")
    contact: Text | None = _field("Whom to ask about the report.")
    date: Text | None = _field(
        "The date of publication, as it should be printed. With `language`, one like `2024-03-01` "
        "is spelt out."
    )
    logo: Text | None = _field("The publisher's logo: a PNG, JPEG or SVG file.")
    colour: str = _field(
        "The publisher's colour, such as `#12436D`.", "#12436D", pattern=r"^#[0-9a-fA-F]{6}$"
    )
    paper: Annotated[Literal["a4", "letter"], Choice] = _field("`a4` or `letter`.", "a4")

    @property
    def readers_language(self) -> Language:
        """Return the language of the publish edition, with the author's own words for it."""
        language = language_of(self.language, self.translations)
        is_known = language.is_english or "/" in self.noun or self.noun in language.messages
        if not is_known and "noun" in self.model_fields_set:
            raise InputError(
                f"With language {self.language}, give the noun its plural too, as in "
                f"'{self.noun}/PLURAL'."
            )
        return language

    @property
    def notice(self) -> str:
        """What every page and figure must say."""
        return notice_of(self.status, self.simulated)

    @field_validator("order")
    @classmethod
    def _no_hidden_ranking(cls, order: str, info: ValidationInfo) -> str:
        return "name" if order == "rank" and not info.data.get("show_ranks", True) else order

    @property
    def by_person(self) -> bool:
        """Whether each row of the file is a person."""
        return bool(self.outcome or self.score)

    @property
    def small_count_rule(self) -> int:
        """Counts from 1 up to but not including this are withheld."""
        if self.suppress_below is not None:
            return self.suppress_below
        return PERSON_LEVEL_RULE if self.by_person else 0

    @property
    def has_policy(self) -> bool:
        """Whether the publisher has said how units are to be judged."""
        chosen = self.benchmark or self.min_cases or self.overdispersion or self.has_limits
        return bool(chosen) or not self.show_ranks

    @property
    def has_limits(self) -> bool:
        """Return whether the publisher has set the level of an alert or an alarm."""
        return bool({"alert", "alarm"} & self.model_fields_set)

    def files(self) -> list[str]:
        """Every file that these parameters name, once each."""
        return list(dict.fromkeys([*files_named(self.model_dump()), *parts_of(self.shapes)]))


def notice_of(status: str | None, simulated: bool, own: str = "") -> str:
    """The status, any notice of a template's own, and whether the data are simulated, once each."""
    simulation = gettext("Simulated data") if simulated else ""
    pieces = [*(status or "").split(" · "), *own.split(" · "), simulation]
    return " · ".join(dict.fromkeys(filter(None, pieces)))


def names_for(template: str) -> list[str]:
    """The parameters that a built-in template takes."""
    return [
        name
        for name, field in Parameters.model_fields.items()
        if template in field.json_schema_extra["templates"]  # type: ignore[index, operator]
    ]
