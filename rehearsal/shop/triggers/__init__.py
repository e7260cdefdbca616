"""Triggers: what their definitions say that they do, which of them a merge fires, and which may be accepted."""
