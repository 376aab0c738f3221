"""Everything that a report may publish, and the words in which it is put."""
