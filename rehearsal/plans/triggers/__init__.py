"""What approved triggers add to the life of a plan."""
