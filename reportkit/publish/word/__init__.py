"""The publish edition as a Word file."""
