"""Row changes and operations as plain data, and the one executor that runs them."""
