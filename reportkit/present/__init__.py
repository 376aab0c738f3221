"""Figures, tables, sentences and downloads, as notebook outputs."""
