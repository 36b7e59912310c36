"""Reading a stream a block at a time."""
