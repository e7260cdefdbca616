"""A plan as a person reviews it: a card for each merge, their choices on it, and what those would change."""
