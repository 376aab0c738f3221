"""A sheet becomes a table of units: roles, totals and repeats."""

from reportkit.data.units.read import read_units

__all__ = ["read_units"]
