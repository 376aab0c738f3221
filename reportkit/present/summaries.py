"""What a report hands on to the one-unit or one-group reports of a batch."""

from collections.abc import Sequence
from dataclasses import asdict

from reportkit.blocks import Summaries
from reportkit.parameters import Parameters
from reportkit.present.display import Display

_CARRIED = {"title", "noun", "label", "better", "level", "order", "simulated", "source"}


def summaries(
    settings: Parameters,
    group_label: str,
    rank_note: str,
    cautions: Sequence[str],
    display: Display | None = None,
    **more: object,
) -> Summaries:
    """`rank_note` says what is ranked and what the interval promises."""
    return Summaries(
        values={
            "settings": settings.model_dump(mode="json", include=_CARRIED),
            "group_label": group_label,
            "rank_note": rank_note,
            "cautions": list(cautions),
            "display": asdict(display) if display else None,
            **more,
        }
    )
