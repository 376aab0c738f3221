"""Arrays in, frozen results out: models, draws, ranks and checks."""
