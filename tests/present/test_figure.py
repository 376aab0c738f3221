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


def test_the_last_digits_of_a_layout_leave_no_trace_in_the_drawing():
    @styled
    def draw(pad):
        figure, axes = canvas(2)
        axes.plot([0, 1])
        figure.get_layout_engine().set(w_pad=pad)
        said = dict.fromkeys(("name", "headline", "subtitle", "description"), "a")
        return finish(figure, Parameters(), data=pd.DataFrame(), **said).image

    assert draw(0.04) == draw(0.04 + 1e-13) != draw(0.05)
