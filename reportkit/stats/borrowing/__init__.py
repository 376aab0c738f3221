"""True levels in the light of earlier periods and of neighbours. See docs/borrowing.md."""
