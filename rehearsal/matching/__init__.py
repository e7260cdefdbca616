"""Finding duplicates in a stream of rows, with no labels and no settings. Knows no database."""

from rehearsal.matching.columns import Column, Role, kind_by_name
from rehearsal.matching.evidence import Explainer
from rehearsal.matching.kinds import Kind
from rehearsal.matching.search import MOST_FURTHER, Matches, search

__all__ = ["MOST_FURTHER", "Column", "Explainer", "Kind", "Matches", "Role", "kind_by_name", "search"]
