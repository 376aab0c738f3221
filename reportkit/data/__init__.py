"""A file becomes one validated table of units."""
