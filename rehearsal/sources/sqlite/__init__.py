"""The dialect for SQLite files."""

from rehearsal.sources.sqlite.database import SQLite

__all__ = ["SQLite"]
