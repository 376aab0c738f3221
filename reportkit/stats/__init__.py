"""Arrays in, frozen results out: models, draws, ranks and checks."""

HIGH_CERTAINTY = 0.8  # the chance of its quarter at which a unit is sure of it
