"""Who the units are: their labels, the rows that are none of theirs, and other files on them."""
