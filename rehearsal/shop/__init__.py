"""What is known about a shop: its schema, its mapping, and how both are detected."""
