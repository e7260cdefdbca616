"""Scratch tables on MySQL or MariaDB."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rehearsal.cells import Row
from rehearsal.shop.schema import Reference, Table
from rehearsal.sources.mysql import sql_mode
from rehearsal.sources.server import coercion
from rehearsal.sources.server.scratch import ScratchTables
from rehearsal.sources.server.session import ServerSession

if TYPE_CHECKING:
    from rehearsal.sources.mysql.session import MySQLSession

SCRATCH_PRIMARY = "rehearsal_primary"
"""The name, in a scratch table, of the unique key that stands for the real table's primary key."""

# SHOW CREATE TABLE puts each column and key on a line of its own. A quoted name or text is one token.
_TOKEN = re.compile(r"`(?:[^`]|``)*`|'(?:[^'\\]|''|\\.)*'|,\n|\n\)|[^`',\n]+|.", re.DOTALL)
_NOT_FOR_TEMPORARY = re.compile(r"\s*(FULLTEXT|SPATIAL|VECTOR|PERIOD|CONSTRAINT `(?:[^`]|``)*` FOREIGN) ")
_ESCAPES = {r"\0": "\0", r"\n": "\n", r"\r": "\r", r"\Z": "\x1a"}


class MySQLScratchTables(ScratchTables):
    session: "MySQLSession"

    def create(self, table: Table, name: str) -> None:
        """Create it from the table's own definition, since LIKE fails on partitions and on a full-text index."""
        definition = self.session.details[table.name].definition
        tokens = [_without_primary_key(_with_bytes_in_hex(token)) for token in _TOKEN.findall(definition)]
        start, end = tokens.index("\n"), tokens.index("\n)")
        parts = [part for part in _split_lines(tokens[start:end]) if not _NOT_FOR_TEMPORARY.match(part)]
        # MariaDB loses a temporary table's row if its primary key is reused and that is rolled back. So the copy
        # has a primary key of its own, and the table's becomes a unique key.
        parts.append("rehearsal_row BIGINT AUTO_INCREMENT PRIMARY KEY")
        options = "ENGINE=InnoDB"
        if charset := re.search(r"DEFAULT CHARSET=\w+( COLLATE=\w+)?", "".join(tokens[end:])):
            options += f" {charset[0]}"
        self.session.query(f"CREATE TEMPORARY TABLE IF NOT EXISTS {name} ({', '.join(parts)}) {options}")

    def load(self, table: Table, rows: Sequence[Row]) -> None:
        session, scratch = self.session, self.ensure(table)
        names = [column.name for column in table.columns if not column.generated]
        session.query(f"SET SESSION sql_mode = '{sql_mode.LENIENT}' /*M!, check_constraint_checks = 0 */")
        session.insert_rows(scratch, names, list(map(table.getter(names), rows)))
        session.query(f"SET SESSION sql_mode = '{sql_mode.STRICT}' /*M!, check_constraint_checks = 1 */")

    def unique_clashes(self, table: Table, source: ServerSession) -> Iterator[tuple[str, Sequence[Row]]]:
        """Yield, for a key on prefixes, the rows that are equal in full. The application meets any other clash."""
        for unique in table.uniques:
            if not unique.plain and unique.name in self.session.details[table.name].indexes:
                keys = list(
                    {key for batch in self.session.reads.scan(table, unique.columns) for key in batch}
                )
                for rows in source.reads.lookup(Reference.own(table.name, unique.columns), keys):
                    yield unique.name, rows


def _with_bytes_in_hex(token: str) -> str:
    """Return a token of a definition, as a hexadecimal literal if it is a string that is not UTF-8."""
    if coercion.text(token) is not None:
        return token
    text = re.sub(r"''|\\.", lambda escape: _ESCAPES.get(escape[0], escape[0][1]), token[1:-1])
    return f"x'{text.encode(errors='surrogateescape').hex()}'"


def _without_primary_key(token: str) -> str:
    """Return a token of a definition with no AUTO_INCREMENT, and with its primary key as a unique key."""
    if token[0] in "`'":
        return token
    return token.replace(" AUTO_INCREMENT", "").replace("PRIMARY KEY", f"UNIQUE KEY {SCRATCH_PRIMARY}")


def _split_lines(tokens: list[str]) -> list[str]:
    """Join tokens into one text for each column, key or constraint."""
    lines = [""]
    for token in tokens:
        if token == ",\n":
            lines.append("")
        else:
            lines[-1] += token
    return lines
