"""An undo also reads the tables below the rows that it hands back, although it never writes them."""

import pytest
import sqlalchemy as sa

from support.shops import apply, merges, names

LINES = """
CREATE TABLE lines (id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders (id));
INSERT INTO lines VALUES (1, 20)
"""


@pytest.mark.parametrize(("withheld", "noted"), [("INSERT, UPDATE, DELETE", False), ("ALL", True)])
def test_a_merge_and_its_undo_need_no_privilege_on_them(workspace, postgresql, user, withheld, noted):
    before, url = postgresql.run(LINES).dump(), user(postgresql)
    postgresql.run(f"REVOKE {withheld} ON lines FROM {sa.make_url(url).username}")
    workspace.connect("shop", url)
    plan = workspace.propose("shop", merges((1, 2)))
    apply(workspace, plan)
    reverse = workspace.undo(plan.id)
    assert names(reverse.notes, "lines") == noted
    apply(workspace, reverse)
    assert postgresql.dump() == before
