"""Composite indices: several measures, weighted into one rank."""
