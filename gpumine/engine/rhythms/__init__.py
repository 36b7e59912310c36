"""Work over every period at once: counting cells for `cycles`, and scoring for `periods`."""
