"""Where input comes from: files of each format, frames, and Python's own containers."""
