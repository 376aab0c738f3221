"""The Release of a report, and its views: cards, sentences and data files."""
