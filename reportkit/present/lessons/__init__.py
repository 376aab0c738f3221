"""The figures, sliders and folded answers of the lessons."""
