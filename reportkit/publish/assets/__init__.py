"""The design: page templates, style sheet, script and Typst layout."""

from pathlib import Path

ASSETS = Path(__file__).parent
