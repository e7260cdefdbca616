"""Column types that are easy to damage, each with values as SQL that stores exactly the bytes meant."""

from typing import NamedTuple


class Sql(str):
    """A value that is written into a statement as it stands."""


class OddType(NamedTuple):
    name: str
    values: tuple[Sql, ...]
    indexable: bool


def _odd(name, *values, indexable=True):
    return OddType(name, tuple(map(Sql, values)), indexable)


def _text(charset, *stored, type="VARCHAR(20)"):
    """Text in a character set, from its bytes in hexadecimal."""
    values = (f"_{charset} x'{digits}'" for digits in stored)
    return _odd(f"{type} CHARACTER SET {charset}", *values, indexable=type != "TEXT")


# The first value of most has no way back from Unicode, and the second is what it would become.
CHARACTER_SETS = [
    _text("cp1251", "D098D0B2", "D03FD0B2", "C8E2E0ED"),
    _text("cp1251", "98", "3F", "E0", type="TEXT"),
    _text("cp1250", "4181", "413F", "8A9A", type="CHAR(4)"),
    _text("ascii", "636166E9", "6361663F", "41"),
    _text("sjis", "815F", "5C", "8740", "955C", "82A0"),
    _text("cp932", "8790", "81E0", "ED40", "FA5C", "955C27"),
    _text("ujis", "A1C0", "5C", "8FA2B7", "A4A2"),
    _text("big5", "A1C3", "A2CC", "A451", "B35C"),
    _text("gbk", "A140", "3F", "BF5C27", "D6D0"),
    _text("euckr", "C9A1", "3F", "B0A1"),
    _text("greek", "D2", "3F", "E1E2"),
    _text("latin1", "818D8F909D", "C3A9", "E9", "80"),
    _text("utf8mb3", "EDA080", "EFBFBD", "C3A9"),
    _text("utf8mb4", "F09F9880", "F09F9881", "6100", "65CC81", "EFBBBF61"),
    _text("ucs2", "D800", "00E9", "0061"),
    _text("utf16", "D83DDE00", "00E9", "00000061"),
    _text("utf32", "0001F600", "000000E9", "00000061"),
]

_MYSQL = [
    _odd("INT(6) UNSIGNED ZEROFILL", "42", "0", "1234567"),
    _odd("DECIMAL(8, 2) ZEROFILL", "4.2", "0", "17"),
    _odd("DOUBLE ZEROFILL", "4.2", "0.1e0 + 0.2e0"),
    _odd("BIGINT UNSIGNED", "18446744073709551615", "9223372036854775808", "0"),
    _odd("TINYINT(1)", "1", "0", "2", "-1"),
    _odd("BIT(1)", "b'1'", "b'0'"),
    _odd("BIT(64)", "x'FFFFFFFFFFFFFFFF'", "b'101'", "b'0'"),
    _odd("ENUM('2', '1', 'a,b', 'it''s')", "'1'", "'2'", "'a,b'", "'it''s'", "'wrong'"),
    _odd("ENUM('', 'x')", "''", "'x'", "'wrong'"),
    _odd("SET('b', 'a', '1', 'c')", "'a,b'", "''", "'1'", "'c'"),
    _odd("BINARY(2) DEFAULT 0x0fa9", "x'0fa9'", "x'61'", "x'6120'", "x'0000'"),
    _odd("VARBINARY(8)", "x'ff00'", "x'ff'", "x'5c27'", "''"),
    _odd("CHAR(5)", "'a '", "' a'", "'a\t'"),
    _odd("JSON", """'{"b": 1,  "a": 1.10}'""", "JSON_OBJECT('total', 1.50)", "'null'", "'[1e2]'", indexable=False),
    _odd("DECIMAL(65, 0)", "4" * 36, "-" + "1" * 64, "1"),
    _odd("DECIMAL(65, 30)", "1" * 35 + "." + "3" * 30, "0." + "0" * 29 + "1", "1"),
    _odd("FLOAT", "0.1", "16777217", "1.2345678", "1e-40", "3.4e38"),
    _odd("FLOAT(7, 2)", "0.1", "19.99", "12345.67"),
    _odd("DOUBLE", "5e-324", "1.7976931348623157e308", "0.1e0 + 0.2e0", "1e15", "-0e0"),
    _odd("DATE", "'0000-00-00'", "'2024-00-00'", "'2023-02-30'", "'9999-12-31'"),
    _odd("DATETIME(6)", "'0000-00-00 00:00:00'", "'2024-03-31 02:30:00.000001'", "'1000-01-01'"),
    _odd("TIMESTAMP NULL", "'0000-00-00 00:00:00'", "'2024-10-27 01:30:00'", "'2038-01-18 03:14:07'"),
    _odd("TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP", "'2020-01-02 03:04:05'", "'2021-06-07 08:09:10'"),
    _odd("DATETIME(3) ON UPDATE CURRENT_TIMESTAMP(3)", "'2020-01-02 03:04:05.678'", "'2021-06-07'"),
    _odd("TIME(3)", "'-838:59:59'", "'25:00:00.5'", "'00:00:00'"),
    _odd("YEAR", "0", "1901", "2000"),
    _odd("GEOMETRY", "POINT(1, 0.1)", "ST_GeomFromText('LINESTRING(0 0, 1 1)', 4326)", indexable=False),
]  # fmt: skip

_POSTGRESQL = [
    _odd("integer[]", "'{1,NULL}'", "'[0:1]={1,2}'", "'{1,2}'", "'{{1,2},{3,4}}'", "'{}'"),
    _odd("varchar(8)[]", """'{"NULL",NULL,""}'""", r"""'{"a,b","\\","\""}'""", "'{}'"),
    _odd("bytea[]", r"ARRAY['\x00ff'::bytea]", "'{}'"),
    _odd("mood", "'1'", "'2'", "''", "'it''s'"),
    _odd("mood[]", "'{1,2}'", """'{""}'"""),
    _odd("pair", "ROW(NULL, NULL)", "ROW(1, '')", "ROW(1, NULL)", "ROW(2, 'a,\"b')"),
    _odd("amount", "0", "1.5", "20"),
    _odd("code", "'a '", "'abc'", "''"),
    _odd("int4range", "'empty'", "'[1,5)'", "'(,)'"),
    _odd("numrange", "'[1.0,2.50]'", "'[1,3)'"),
    _odd("tstzrange", "'[2024-01-01 00:00+05:30,infinity)'", "'[2024-01-01 00:00+05:30,)'"),
    _odd("interval", "'1 day'", "'24 hours'", "'-1 mon +2 days -00:00:00.000001'", "'0'"),
    _odd("interval day to second(2)", "'1 day 00:00:01.25'", "'36 hours'"),
    _odd("numeric", "1.10", "1.1", "'NaN'", "4" * 36, "1e-40"),
    _odd("money", "12.34", "-0.01", "0"),
    _odd("real", "0.1", "'NaN'", "'-0'", "0", "1e-40", "16777217"),
    _odd("double precision", "'-Infinity'", "'-0'", "0", "5e-324", "0.1::float8 + 0.2"),
    _odd("boolean", "true", "false"),
    _odd("bit(3)", "B'001'", "B'100'"),
    _odd("varbit", "B''", "B'0'", "B'00'"),
    _odd("character(5)", "'a '", "' a'", "''"),
    _odd("bpchar", "'a '", "'a'", "'b  '"),
    _odd('"char"', "'a'", "''", r"'\351'"),
    _odd("json", """'{"b": 1,  "a": 1.10, "b": 2}'""", "'null'", r"""'"\u0000"'""", "'[1e2]'", indexable=False),
    _odd("jsonb", """'{"a": 1.10}'""", """'{"a": 2.0}'""", "'null'", "'[2, 1]'", """'"x"'"""),
    _odd("date", "'infinity'", "'0044-03-15 BC'", "'12024-01-02'", "'2024-01-02'"),
    _odd("timestamp", "'-infinity'", "'2024-03-31 02:30:00.000001'"),
    _odd("timestamptz", "'1890-01-01 00:00 Europe/Amsterdam'", "'2024-10-27 01:30+01'", "'infinity'"),
    _odd("timetz", "'24:00+00'", "'12:00+05:30'", "'06:30+00'"),
    _odd("uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "'00000000-0000-0000-0000-000000000000'"),
    _odd("inet", "'192.0.2.1'", "'192.0.2.1/24'", "'::ffff:192.0.2.1'"),
    _odd("point", "'(0.1,-0)'", "'(1e300,2)'", indexable=False),
    _odd("tsvector", "'a:1A b:2'", "''"),
    _odd("xml", "'<a  b=\"1\"/>'", "'text'", indexable=False),
    _odd("regclass", "'pg_class'", "'pg_type'"),
]  # fmt: skip

# SQLite keeps what it is given, whatever the type promises.
_SQLITE = [
    _odd("DATETIME", "'0000-00-00 00:00:00'", "2460000.5", "1700000000", "'2024-01-02T03:04:05Z'"),
    _odd("BOOLEAN", "1", "0", "'t'", "2"),
    _odd("JSON", """'{"b": 1,  "a": 1.10}'""", "'[1e2]'", "'12'", "x'0c'"),
    _odd("DECIMAL(65, 30)", "'" + "4" * 36 + "'", "0.1", "'1.10'", "'n/a'"),
    _odd("INTEGER", "-9223372036854775808", "9223372036854775807", "1.5", "'007x'"),
    _odd("TEXT", "CAST(x'D098' AS TEXT)", "CAST(x'C8E2' AS TEXT)", "CAST(x'EDA080' AS TEXT)", "'007'"),
    _odd("BLOB", "'61'", "x'61'", "'a'", "zeroblob(3)"),
]

PREPARATION = {
    "postgresql": """
        CREATE TYPE mood AS ENUM ('2', '1', '', 'it''s');
        CREATE TYPE pair AS (a integer, b text);
        CREATE DOMAIN amount AS numeric(12, 2) CHECK (VALUE >= 0);
        CREATE DOMAIN code AS varchar(3)""",
    "mysql": "SET sql_mode = 'ANSI_QUOTES,ALLOW_INVALID_DATES'",
}
"""What a session on a server runs before it stores these values."""

ALL = {"sqlite": _SQLITE, "postgresql": _POSTGRESQL, "mysql": CHARACTER_SETS + _MYSQL}
