"""The frequent cells of a sequence's periods."""
