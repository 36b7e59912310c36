"""A table's columns, and what each is for."""
