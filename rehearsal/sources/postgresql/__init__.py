"""The dialect for PostgreSQL servers."""

from rehearsal.sources.postgresql.database import PostgreSQL

__all__ = ["PostgreSQL"]
