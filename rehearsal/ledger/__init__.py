"""The workspace's own database: its engine, its upgrades and the audit trail."""

from rehearsal.ledger.engine import Ledger, table

__all__ = ["Ledger", "table"]
