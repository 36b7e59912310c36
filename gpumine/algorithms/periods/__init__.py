"""Finding the length of a rhythm."""
