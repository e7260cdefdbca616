"""Finds the routines in a history, validates them and measures them. It stores nothing."""
