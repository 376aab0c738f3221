"""A section that only some data call for."""

from reportkit.blocks import Block, Heading


def section(heading: str, *content: Block | list[Block] | None, level: int = 3) -> list[Block]:
    """The heading and its blocks; or nothing, so that no edition has an empty section."""
    parts = (part if isinstance(part, list) else [part] for part in content)
    blocks = [block for part in parts for block in part if block is not None]
    return [Heading.model_validate({"text": heading, "level": level}), *blocks] if blocks else []
