"""Each status's mark and shade, which are the same in every table, chart and map."""

from typing import NamedTuple

from reportkit.text.language import N_

NO_FIGURE = N_("no figure")


class Look(NamedTuple):
    mark: str  # says what the colour does
    pale: str  # behind a table's words
    shade: str  # on a map


BEST, NEITHER, WORST, UNJUDGED, UNTOLD = "#2B86B0", "#F0F0F0", "#6B1240", "#BDBDBD", "#8F8F8F"
STATUS_LOOKS = {
    N_("much better"): Look("++", "#9CCFE6", BEST),
    N_("better"): Look("+", "#DCEFF7", "#B3DDEE"),
    "as expected": Look("", "", NEITHER),
    "alert": Look("!", "#FBDCC4", "#EE8A45"),
    "alarm": Look("!!", "#EFA9BF", WORST),
    N_("too few cases"): Look("?", "#EBEBEB", UNJUDGED),
    N_("too few peers"): Look("?", "#EBEBEB", UNJUDGED),
    N_("incomplete"): Look("~", "#EBEBEB", UNJUDGED),
    "withheld": Look("×", "#EBEBEB", UNTOLD),
    NO_FIGURE: Look("–", "", NEITHER),
}
CHANGE_LOOKS = {
    N_("improved"): STATUS_LOOKS["much better"]._replace(mark="+"),
    N_("unclear"): STATUS_LOOKS["as expected"],
    N_("worsened"): STATUS_LOOKS["alarm"]._replace(mark="!"),
    N_("too few periods"): STATUS_LOOKS["too few cases"],
    "withheld": STATUS_LOOKS["withheld"],
}
