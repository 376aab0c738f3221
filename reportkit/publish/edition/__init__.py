"""One edition of an executed notebook, in reading order, for any format."""
