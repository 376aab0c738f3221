"""Figures, tables and sentences about change between periods."""
