"""What the database servers have in common: addresses, scratch copies and locking reads."""
