"""Results as people see them, at a prompt, in a notebook or on a terminal."""
