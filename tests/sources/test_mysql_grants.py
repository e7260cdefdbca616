"""The lines are as MySQL 8.0 and 9.6 print them, and the verdicts are whether those servers then list triggers."""

import pytest

from rehearsal.sources.mysql.grants import Grants


def grants(*lines, patterns=True):
    return Grants(
        [f"{line} {'FROM' if line.startswith('REVOKE') else 'TO'} `u`@`%`" for line in lines],
        patterns=patterns,
    )


@pytest.mark.parametrize(
    ("line", "writes"),
    [
        ("GRANT SELECT, INSERT, DELETE ON `t_1`.*", True),
        ("GRANT DELETE ON *.*", True),
        ("GRANT ALL PRIVILEGES ON `t%`.*", True),
        ("GRANT SELECT (`a`), UPDATE (`a`, `b`) ON `t_1`.`o`", True),
        ("GRANT UPDATE (`a`) ON `t_1`.`other`", False),
        ("GRANT SELECT (`x, UPDATE, y`) ON `t_1`.`o`", False),
        ("GRANT SELECT, CREATE TEMPORARY TABLES ON `t_1`.*", False),
    ],
)
def test_any_way_to_write_a_table_counts(line, writes):
    assert grants(line).may_write("t_1", "o") is writes


@pytest.mark.parametrize(
    ("lines", "held"),
    [
        (["GRANT TRIGGER ON `t_1`.`o`"], True),
        (["GRANT SELECT, UPDATE ON `t_1`.*", "GRANT TRIGGER ON `t%`.*"], False),
        (["GRANT SELECT, UPDATE ON `t\\_1`.*", "GRANT TRIGGER ON `t_1`.*"], False),
        (["GRANT SELECT, UPDATE ON `t_1`.*", "GRANT TRIGGER ON `t\\_1`.*"], True),
        (["GRANT SELECT ON `%`.*", "GRANT SELECT, UPDATE, TRIGGER ON `t_1`.*"], True),
        (["GRANT UPDATE, TRIGGER ON *.*", "REVOKE TRIGGER ON `t_1`.*"], False),
        (["GRANT UPDATE (`a`, `b, TRIGGER, c`) ON `t_1`.`o`"], False),
    ],
)
def test_a_privilege_is_held_only_where_the_server_heeds_its_grant(lines, held):
    assert grants(*lines).allow("TRIGGER", "t_1", "o") is held


def test_partial_revokes_turn_wildcards_off():
    assert grants("GRANT TRIGGER ON `t%`.*").allow("TRIGGER", "t_1", "o")
    assert not grants("GRANT TRIGGER ON `t%`.*", patterns=False).allow("TRIGGER", "t_1", "o")
