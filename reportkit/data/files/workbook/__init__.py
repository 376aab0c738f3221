"""Workbooks, read as their reader sees them: the values, and what the sheet does to them."""
