"""What each unit's own data say: one file for each kind of evidence."""
