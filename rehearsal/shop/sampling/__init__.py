"""Reads a sample of each table's rows, and measures what the values are."""
