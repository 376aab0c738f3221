"""A file becomes one validated table of units: files, then layout, values and units."""
