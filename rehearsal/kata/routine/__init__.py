"""What a routine is, and how one runs."""
