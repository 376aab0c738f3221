"""Pictures that did not come as a figure block: a logo, a plain plot, an attachment."""

from base64 import b64encode
from io import BytesIO
from typing import Literal
from xml.etree import ElementTree

from reportkit.blocks import Frozen

_SVG = "{http://www.w3.org/2000/svg}"


class Picture(Frozen):
    kind: Literal["picture"] = "picture"
    format: Literal["png", "svg"]
    image: str  # base64
    description: str
    width: float | None = None  # inches

    @property
    def address(self) -> str:
        return f"data:image/{'svg+xml' if self.format == 'svg' else 'png'};base64,{self.image}"


def picture_from(
    content: bytes, description: str, *, max_pixels: int = 2400, shown_pixels: float | None = None
) -> Picture | None:
    """The picture without its metadata, which can name people and paths. None if it is not one."""
    from PIL import Image, ImageOps

    try:
        with Image.open(BytesIO(content), formats=["PNG", "JPEG", "GIF"]) as opened:
            image = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, Image.DecompressionBombError):
        return _drawing(content, description)
    width = (shown_pixels or image.width) / 96
    image.thumbnail((max_pixels, max_pixels))
    image.info.clear()
    image.save(saved := BytesIO(), "PNG")
    encoded = b64encode(saved.getvalue()).decode()
    return Picture(format="png", image=encoded, description=description, width=width)


def _drawing(content: bytes, description: str) -> Picture | None:
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError:
        return None
    if root.tag == "svg":  # as pasted from a web page
        root.set("xmlns", _SVG[1:-1])
        root = ElementTree.fromstring(ElementTree.tostring(root))
    if root.tag != f"{_SVG}svg":
        return None
    for parent in list(root.iter()):
        for child in list(parent):
            if child.tag in (f"{_SVG}metadata", f"{_SVG}script") or _is_linked_image(child):
                parent.remove(child)
        for name in [name for name in parent.attrib if "inkscape" in name or "sodipodi" in name]:
            del parent.attrib[name]
    encoded = b64encode(ElementTree.tostring(root)).decode()
    return Picture(format="svg", image=encoded, description=description)


def _is_linked_image(element: ElementTree.Element) -> bool:
    links = (value for name, value in element.attrib.items() if name.endswith("href"))
    return element.tag == f"{_SVG}image" and not all(link.startswith("data:") for link in links)
