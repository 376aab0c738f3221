"""The output folder: its files, its manifest, and how new files move in."""
