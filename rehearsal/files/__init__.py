"""Reading and writing the files that users save, type or open."""
