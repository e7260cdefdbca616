"""The smallest form of each fault that a generative test has found."""

from support import shops
from support.shops import apply, decide, merges, undo

NUMBERED = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(80), email VARCHAR(80), number INTEGER UNIQUE);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total_cents INTEGER);
INSERT INTO customers VALUES
    (1, 'Ines Duarte', 'ines@example.com', 101), (2, 'Ines Duarte', 'ines@example.com', 102),
    (3, 'Lena Vogt', 'lena@example.com', 103), (4, 'Lena Vogt', 'lena@example.com', 104);
"""


def propose(trial, script, proposal, **options):
    workspace, shop = trial
    workspace.connect("shop", shop.run(script).location, **options)
    return workspace.propose("shop", proposal)


def test_a_unique_number_is_not_offered_for_adding_up(trial):
    (conflict,) = propose(trial, NUMBERED, merges((1, 2))).conflicts
    assert conflict.choices == ("keep", "take")
