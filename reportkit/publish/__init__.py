"""Runs a notebook, exports it and writes the output folder."""
