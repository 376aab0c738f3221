"""The tables of a composite index: its units, measures, covariates and outlines."""
