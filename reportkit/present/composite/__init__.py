"""The figures, tables and sentences of a report on a composite index."""
