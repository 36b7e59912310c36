"""Arrays in, arrays out. Nothing here knows of names, files or percentages."""
