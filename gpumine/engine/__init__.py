"""Arrays in, arrays out. The engine knows no item names, files or percentages."""
