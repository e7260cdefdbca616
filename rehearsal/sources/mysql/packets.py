"""Sending long strings. The server takes no statement, and builds no string, longer than `max_allowed_packet`."""

import hashlib
from functools import cached_property
from typing import TYPE_CHECKING

from rehearsal import cells
from rehearsal.cells import Cell
from rehearsal.sources.mysql.charsets import DIGEST

if TYPE_CHECKING:
    from rehearsal.sources.mysql.session import MySQLSession

# A statement can have many values, and each can double in size when it is written out.
_SHORT_VALUES_IN_A_PACKET = 256


class Packets:
    """Sends long values in pieces, and gives a scratch table stand-ins for those that cannot be sent at all."""

    def __init__(self, session: "MySQLSession") -> None:
        self._session = session
        self._variables: dict[bytes, str] = {}
        self.stood_for: dict[Cell, Cell] = {}
        """The real value of each stand-in."""

    @cached_property
    def limit(self) -> int:
        """The server's `max_allowed_packet`, in bytes."""
        return int(self._session.query("SELECT @@max_allowed_packet")[0][0])

    def is_short(self, value: str | bytes) -> bool:
        """Return whether the value can be written out in a statement."""
        return len(value) < _SHORT_VALUES_IN_A_PACKET or len(value) * _SHORT_VALUES_IN_A_PACKET <= self.limit

    def can_send(self, value: Cell) -> bool:
        """Return whether the server can be given this value, in one piece or several."""
        if not isinstance(value, str | bytes):
            return True
        if stored := cells.stored_text(value):
            return stored.charset != DIGEST
        return self.is_short(value) or len(_encoded(value)) <= self.limit

    def string(self, data: bytes, charset: str) -> str:
        """Return SQL for these bytes as a string in this character set."""
        if self.is_short(data):
            return f"_{charset} x'{data.hex()}'"
        if data not in self._variables:
            name, step = f"@rehearsal_{len(self._variables)}", self.limit // 4
            for start in range(0, len(data), step):
                earlier = name if start else "_binary ''"
                piece = data[start : start + step].hex()
                self._session.query(f"SET {name} = CONCAT({earlier}, _binary x'{piece}')")
            self._variables[data] = name
        return f"CONVERT({self._variables[data]} USING {charset})"

    def for_scratch(self, value: Cell) -> Cell:
        """Return the value, or if it cannot be sent a short one that the session reads as that value.

        So a row that holds such a value can be rehearsed, as long as the value itself is not written.
        """
        if not isinstance(value, str | bytes) or self.can_send(value):
            return value
        # In quotes it is also valid JSON.
        text = f'"rehearsal {hashlib.sha256(_encoded(value)).hexdigest()}"'
        stand_in = text if isinstance(value, str) else text.encode()
        self.stood_for[stand_in] = value
        return stand_in


def _encoded(value: str | bytes) -> bytes:
    return value if isinstance(value, bytes) else value.encode(errors="surrogateescape")
