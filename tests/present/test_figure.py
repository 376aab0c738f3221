from base64 import b64decode

import pandas as pd
import pytest

from reportkit.parameters import Parameters
from reportkit.present.figure import canvas, finish, styled


@pytest.mark.parametrize("words", ["cost of $5_$6", "from $5 to $10", r"\$ and $^$"])
def test_dollar_signs_are_drawn_as_typed(words):
    @styled
    def draw():
        figure, axes = canvas(2)
        axes.set_xlabel(words, wrap=True)
        axes.set_yticks([0], [words])
        axes.set_title(words)
        said = dict.fromkeys(("name", "headline", "subtitle", "description"), "a")
        return finish(figure, Parameters(), data=pd.DataFrame(), **said)

    assert b64decode(draw().image).decode().count(f"<!-- {words} -->") == 3
