"""Finding duplicates in batches of rows, with no labels and no settings. Knows no shop's database."""
