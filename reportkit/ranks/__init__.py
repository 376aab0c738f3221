"""Every summary of draws, and the sets and flags that need none."""
