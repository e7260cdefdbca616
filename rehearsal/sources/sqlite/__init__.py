from rehearsal.sources.sqlite.database import SQLite

__all__ = ["SQLite"]
