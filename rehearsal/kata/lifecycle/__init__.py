"""A stored routine's life: found, approved, run, suspended and retired, and the settings that govern it."""
