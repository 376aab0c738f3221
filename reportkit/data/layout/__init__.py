"""A grid becomes a sheet: one table of text under its headings."""
