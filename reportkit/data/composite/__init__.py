"""The tables of a composite index: its units, measures and covariates."""
