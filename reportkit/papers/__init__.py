"""Each paper's printed claims, and how each is checked."""
