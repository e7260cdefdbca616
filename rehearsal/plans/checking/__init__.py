"""Judging what a plan's changes did: to the orders, the totals and the references, and whether they can be undone."""
