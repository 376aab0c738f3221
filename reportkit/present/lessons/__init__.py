"""The lessons' figures, sliders and checks. Their statistics and answers are in the notebooks."""
