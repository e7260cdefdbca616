"""Drafting an undo: which rows should change back."""
