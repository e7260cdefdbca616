"""Scratch tables on MySQL or MariaDB."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rehearsal.cells import Row
from rehearsal.errors import RehearsalError
from rehearsal.shop.schema import Reference, Table
from rehearsal.sources.base import Rejected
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
_LONG_STRING = re.compile(
    r"\s*(?P<name>`(?:[^`]|``)*`) var(?P<type>char|binary)\((?P<size>\d{2,})\)(?P<rest>.*)", re.DOTALL
)
_ENUM = re.compile(r"\s*(?P<name>`(?:[^`]|``)*`) (?:enum|set)\((?P<members>(?:x?'(?:[^'\\]|''|\\.)*',?)+)\)")
_DEFAULT = re.compile(r"^([\w ]* DEFAULT )(x?'(?:[^'\\]|''|\\.)*'|0x\w+)")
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
        charset = re.search(r"DEFAULT CHARSET=\w+( COLLATE=\w+)?", "".join(tokens[end:]))
        self.session.create_temporary(name, parts, charset[0] if charset else "")

    def load(self, table: Table, rows: Sequence[Row]) -> None:
        session, scratch = self.session, self.ensure(table)
        columns = [column for column in table.columns if not column.generated]
        names = [column.name for column in columns]
        sendable = [tuple(map(session.packets.for_scratch, row)) for row in map(table.getter(names), rows)]
        session.query(f"SET SESSION sql_mode = '{sql_mode.LENIENT}' /*M!, check_constraint_checks = 0 */")
        try:
            session.insert_rows(scratch, names, columns, sendable)
        except Rejected as error:
            cause = str(error).replace(f"{scratch}.", "")
            raise RehearsalError(
                "unsupported_schema",
                f"A row of {table.name} cannot be copied, since the server does not take one of its values back "
                f"({cause}). Correct that value, and try again.",
            ) from None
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


def with_unknown_members_as_text(part: str) -> str:
    """Return a column as a VARCHAR if it is an ENUM or SET with a "?" in a member.

    The catalogue puts that in place of an emoji, or of a byte that is not Unicode.
    """
    column = _ENUM.match(part)
    if not column or "?" not in column["members"]:
        return part
    return f"{column['name']} varchar(255){part[column.end() :]}"


def with_strings_off_row(parts: Sequence[str]) -> list[str]:
    """Return a table's columns and keys with each long VARCHAR that no key has as a TEXT, which takes less of a row."""
    keys = " ".join(part for part in parts if not part.lstrip().startswith("`"))
    changed, checks = [], []
    for part in parts:
        column = _LONG_STRING.fullmatch(part)
        if not column or column["name"] in keys:
            changed.append(part)
            continue
        # MySQL takes the default of a TEXT only in brackets.
        rest = _DEFAULT.sub(r"\1(\2)", column["rest"])
        changed.append(
            f"{column['name']} {'text' if column['type'] == 'char' else 'blob'}({column['size']}){rest}"
        )
        checks.append(f"CHECK (CHAR_LENGTH({column['name']}) <= {column['size']})")
    return changed + checks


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
