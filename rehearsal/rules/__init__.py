"""What needs a person. A rule pack needs only the names here, and `rehearsal.rules.testing`."""

from rehearsal.rules.rule import Customer, Flag, Merge, Rule

__all__ = ["Customer", "Flag", "Merge", "Rule"]
