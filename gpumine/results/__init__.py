"""Result tables, and writing, printing and drawing them."""
