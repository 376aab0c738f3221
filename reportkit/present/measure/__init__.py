"""The presentation of one measure in one period."""
