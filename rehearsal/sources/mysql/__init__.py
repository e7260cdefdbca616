from rehearsal.sources.mysql.database import MySQL

__all__ = ["MySQL"]
