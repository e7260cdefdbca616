"""What a proposal asks for, checked against the source and against a person's decisions."""
