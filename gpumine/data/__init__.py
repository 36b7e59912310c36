"""A database and what its numbers mean: int64 ticks, item codes, steps and thresholds."""
