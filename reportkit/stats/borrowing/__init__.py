"""True levels in the light of earlier periods and of neighbours. docs/borrowing.md has the model."""
