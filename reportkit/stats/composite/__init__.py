"""A weighted index of several measures: fit it, draw from it, rank it and check it."""
