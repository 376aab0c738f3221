"""Cells become numbers, ids and periods."""
