"""One measure's figures, from the rows of units, age groups or people."""
