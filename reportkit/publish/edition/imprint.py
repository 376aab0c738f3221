"""Who publishes a report, and how it should look. It travels in the notebook's metadata."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from reportkit.blocks import Frozen
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.publish.edition.pictures import Picture, picture_from
from reportkit.text import say
from reportkit.text.language import ENGLISH, Language
from reportkit.text.words import dated

IMPRINT_NAMES = (
    *("title", "publisher", "logo", "colour", "date"),
    *("source", "contact", "paper", "simulated", "status", "style", "text", "omit", "include"),
    *("language", "translations"),
)
MAX_PICTURE_BYTES = 10_000_000
LOGO_PIXELS, PICTURE_PIXELS = 800, 1000
TEXT_CONTRAST = 6.0  # against white, which leaves 4.5 against every tint in the design


class Imprint(Frozen):
    title: str = ""
    publisher: str = ""
    logo: Picture | None = None
    colour: str = "#12436D"
    date: str = ""
    source: str = ""
    contact: str = ""
    paper: str = "a4"
    simulated: bool = False
    status: str = ""
    text: str = ""  # the author's Markdown itself
    pictures: dict[str, Picture] = Field({})  # that it shows, by address
    omit: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    language: Language = ENGLISH  # of the publish edition
    batch: Literal["", "main", "each"] = ""  # its part in a batch, where `text` or `omit` must know

    @classmethod
    def from_settings(cls, settings: Parameters, batch: str = "") -> Self:
        values = settings.model_dump(include=set(cls.model_fields), exclude_none=True)
        values["language"] = settings.readers_language
        if settings.logo:
            description = _of_logo(settings.publisher)
            values["logo"] = _read(Path(settings.logo), "logo", LOGO_PIXELS, description)
        if settings.text:
            from reportkit.publish.edition import author_file  # its parsers are slow to load

            values["text"] = author_file.read_text(Path(settings.text))
            files = author_file.pictures_beside(Path(settings.text)).items()
            values["pictures"] = {a: _read(file, "picture", PICTURE_PIXELS) for a, file in files}
        if values.get("text") or settings.omit or settings.include:
            values["batch"] = batch
        return cls(**values)

    def translated(self) -> Self:
        """Return it with its date and its logo's description in the language spoken."""
        logo = self.logo and self.logo.model_copy(update={"description": _of_logo(self.publisher)})
        return self.model_copy(update={"date": dated(self.date), "logo": logo})

    @property
    def ink(self) -> str:
        """The colour, darkened if need be until it can be read as text."""
        channels = self._channels()
        while contrast_with_white(channels) < TEXT_CONTRAST:
            channels = [int(channel * 0.96) for channel in channels]
        return _hex(channels)

    @property
    def tint(self) -> str:
        """A wash of the colour, to lie behind text."""
        return _hex([round(255 - (255 - channel) * 0.07) for channel in self._channels()])

    @property
    def facts(self) -> list[tuple[str, str]]:
        facts = {name: getattr(self, name) for name in ("publisher", "date", "source", "contact")}
        return [(say(f"page.fact-{name}"), fact) for name, fact in facts.items() if fact]

    def _channels(self) -> list[int]:
        return list(bytes.fromhex(self.colour[1:]))


def _of_logo(publisher: str | None) -> str:
    return say("page.logo" if publisher else "page.logo-unnamed", publisher=publisher)


def contrast_with_white(channels: list[int]) -> float:
    """The WCAG contrast ratio."""
    red, green, blue = (
        level / 12.92 if level <= 0.04045 else ((level + 0.055) / 1.055) ** 2.4
        for level in (channel / 255 for channel in channels)
    )
    return 1.05 / (0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05)


def _hex(channels: list[int]) -> str:
    return f"#{bytes(channels).hex()}"


def _read(path: Path, what: str, pixels: int, description: str = "") -> Picture:
    try:
        if path.stat().st_size > MAX_PICTURE_BYTES:
            raise InputError(f"The {what} {path.name} is over {MAX_PICTURE_BYTES:,} bytes.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}.") from None
    if picture := picture_from(content, description, max_pixels=pixels):
        return picture
    raise InputError(f"The {what} {path.name} is not a PNG, JPEG or SVG picture.")
