"""Statistics with their labels kept on: the Python API."""
