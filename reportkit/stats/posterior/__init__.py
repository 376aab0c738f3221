"""What the data say about every unit's true level, under the default model or a paper's."""
