"""Two periods, ranked apart and compared."""
