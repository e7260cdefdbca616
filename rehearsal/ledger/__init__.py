"""The workspace's own database: its engine, its upgrades and the audit trail."""

from rehearsal.ledger.engine import Ledger

__all__ = ["Ledger"]
