"""The workspace's own database: its tables, its upgrades, the audit trail, and a module for each dialect."""

from rehearsal.home import Home
from rehearsal.ledger.base import Ledger
from rehearsal.ledger.sqlite import SQLiteLedger

__all__ = ["Ledger", "open_ledger"]


def open_ledger(home: Home) -> Ledger:
    """Open a workspace's ledger, creating or upgrading it if need be."""
    return SQLiteLedger(home)
