"""What JupyterLab's server needs of us: our exporters in its menu, and no saved widget."""

from typing import Any

from reportkit.analyst import LIVE, WIDGET


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    from jupyter_server.base.handlers import path_regex
    from jupyter_server.nbconvert.handlers import NbconvertFileHandler

    # The server's own route takes no hyphen in a format's name.
    route = rf"{server.base_url}nbconvert/(?P<format>reportkit-\w+){path_regex}"
    server.web_app.add_handlers(".*$", [(route, NbconvertFileHandler)])
    server.contents_manager.register_pre_save_hook(without_widgets)


def without_widgets(model: dict[str, Any], **_: Any) -> None:
    """Leave the still picture of each of our widgets, in a notebook that is about to be saved."""
    notebook: Any = model["content"] if model["type"] == "notebook" else {"cells": ()}
    for output in (output for cell in notebook["cells"] for output in cell.get("outputs", ())):
        if output.get("metadata", {}).get(LIVE):
            output["data"].pop(WIDGET, None)
            notebook["metadata"].pop("widgets", None)  # their contents, if JupyterLab saves those
