"""Merging while the shop goes on taking orders."""

import itertools
import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from unittest import mock

import pymysql
import pytest

from rehearsal import RehearsalError
from rehearsal.sources.server.locks import Locks
from rehearsal.sources.server.session import ServerSession
from rehearsal.sources.server.writes import ServerWrites
from support import servers
from support.effort import choose
from support.faults import watching
from support.guests import KEY_VALUE, KEY_VALUE_MAPPING, claims
from support.shops import apply, decide, merges

CASCADING = """
CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(80), email VARCHAR(80));
CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT NOT NULL, total_cents INT,
    FOREIGN KEY (customer_id) REFERENCES customers (id) ON DELETE CASCADE);
INSERT INTO customers VALUES {}
""".format(", ".join(f"({n}, 'Ada Lind', 'ada{(n + 1) // 2}@example.com')" for n in range(1, 41)))

NOTES = "CREATE TABLE notes (id INT PRIMARY KEY, owner INT); CREATE INDEX by_owner ON notes (owner)"
FOLLOW_NOTES = {"references": [{"table": "notes", "column": "owner"}]}


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as threads:
        yield threads


@pytest.fixture
def before(monkeypatch):
    """Runs an action inside an application, just before it writes (`run`) or commits (`commit`)."""

    def hook(step, action):
        owner = {"run": ServerWrites, "commit": ServerSession}[step]
        original = getattr(owner, step)

        def preceded(self, *arguments):
            session = self.session if step == "run" else self
            if session.mode == "lock":
                action()
            return original(self, *arguments)

        monkeypatch.setattr(owner, step, preceded)

    return hook


@contextmanager
def uncommitted(shop, statement):
    with closing(servers.connect(shop.location, autocommit=False)) as connection:
        connection.cursor().execute(statement)
        yield connection


def until_someone_waits(shop):
    query = {
        "postgresql": "SELECT 1 FROM pg_locks WHERE NOT granted",
        "mysql": "SELECT 1 FROM information_schema.innodb_trx WHERE trx_state = 'LOCK WAIT'",
    }[shop.dialect]
    deadline = time.monotonic() + 30
    while not shop.rows(query):
        assert time.monotonic() < deadline
        # InnoDB refreshes this table only after a tenth of a second without a reader.
        time.sleep(0.15)


def proposed(workspace, shop, **options):
    workspace.connect("shop", shop.location, **options)
    return workspace.propose("shop", merges((1, 2)))


def test_an_order_that_commits_while_the_application_waits_makes_the_plan_stale(workspace, empty, pool):
    plan = proposed(workspace, shop := empty.run(CASCADING))
    with uncommitted(shop, "INSERT INTO orders VALUES (1, 2, 500)") as writer:
        applying = pool.submit(apply, workspace, plan)
        until_someone_waits(shop)
        writer.commit()
    assert applying.exception().code == "stale_plan"
    assert shop.rows("SELECT * FROM orders") == [(1, 2, 500)]


def test_an_order_that_gains_an_owner_while_its_claim_waits_stays_theirs(workspace, empty, pool):
    workspace.connect("shop", empty.run(KEY_VALUE).location, mapping=KEY_VALUE_MAPPING)
    plan = workspace.propose("shop", claims((1, 100)))
    with uncommitted(empty, "UPDATE meta SET content = '2' WHERE id = 4") as writer:
        applying = pool.submit(apply, workspace, plan)
        until_someone_waits(empty)
        writer.commit()
    assert applying.exception().code == "stale_plan"
    assert empty.column("SELECT content FROM meta WHERE id = 4") == ["2"]


@pytest.mark.parametrize("step", ["run", "commit"])
def test_an_order_during_the_application_waits_and_fails_its_key(workspace, empty, pool, before, step):
    plan, late = proposed(workspace, shop := empty.run(CASCADING)), []

    def order():
        shop.run("INSERT INTO orders VALUES (1, 3, 100)")
        late.append(pool.submit(shop.run, "INSERT INTO orders VALUES (2, 2, 500)"))
        until_someone_waits(shop)

    before(step, order)
    apply(workspace, plan)
    assert "foreign key" in str(late[0].exception())
    assert shop.rows("SELECT * FROM orders") == [(1, 3, 100)]


def test_a_row_that_refers_to_a_unique_column_waits_too(workspace, shop, pool, before):
    shop.run("""
        ALTER TABLE customers ADD card INT; UPDATE customers SET card = 100 + id;
        CREATE UNIQUE INDEX one_card ON customers (card);
        CREATE TABLE stamps (id INT PRIMARY KEY, card INT,
            FOREIGN KEY (card) REFERENCES customers (card) ON DELETE CASCADE)""")
    plan, late = proposed(workspace, shop, mapping={"fields": {"card": "keep"}}), []

    def stamp():
        late.append(pool.submit(shop.run, "INSERT INTO stamps VALUES (1, 102)"))
        until_someone_waits(shop)

    before("run", stamp)
    apply(workspace, plan)
    assert "foreign key" in str(late[0].exception())


def test_a_row_without_a_foreign_key_cannot_slip_in_before_the_commit(workspace, shop, pool, before):
    plan, late = proposed(workspace, shop.run(NOTES), mapping=FOLLOW_NOTES), []

    def note():
        late.append(pool.submit(shop.run, "INSERT INTO notes VALUES (1, 2)"))
        until_someone_waits(shop)

    before("run", note)
    apply(workspace, plan)
    late[0].result()
    # What remains: nothing tells the writer that the customer has gone.
    assert shop.rows("SELECT * FROM notes") == [(1, 2)]


def test_an_uncommitted_row_without_a_foreign_key_is_waited_for(workspace, shop, pool):
    plan = proposed(workspace, shop.run(NOTES), mapping=FOLLOW_NOTES)
    with uncommitted(shop, "INSERT INTO notes VALUES (1, 2)") as writer:
        applying = pool.submit(apply, workspace, plan)
        until_someone_waits(shop)
        writer.commit()
    assert applying.exception().code == "stale_plan"


BECOMING_THEIRS = [
    "INSERT INTO meta VALUES (20, 102, 'buyer', '2')",
    "UPDATE meta SET content = '2' WHERE id = 4",
    "UPDATE meta SET name = 'buyer', content = '2' WHERE id = 11",
]


def proposed_among_attributes(workspace, shop, indexed):
    shop.run(f"{KEY_VALUE} CREATE INDEX by_name ON meta ({indexed}); CREATE INDEX by_post ON meta (post_id)")
    return decide(
        workspace, proposed(workspace, shop, mapping=KEY_VALUE_MAPPING), identity="same", value="keep"
    )


@pytest.mark.parametrize("empty", ["mysql"], indirect=True)
@pytest.mark.parametrize("indexed", ["name", "name, content(9)"])
def test_no_attribute_comes_to_name_a_removed_customer_before_the_commit(workspace, empty, before, indexed):
    plan, refusals = proposed_among_attributes(workspace, empty, indexed), []

    def write():
        for statement in BECOMING_THEIRS:
            with pytest.raises(pymysql.OperationalError) as refused:
                empty.run(f"SET sql_mode = ''; SET innodb_lock_wait_timeout = 0; {statement}")
            refusals.append(refused.value.args[0])

    before("commit", write)
    apply(workspace, plan)
    assert refusals == [pymysql.constants.ER.LOCK_WAIT_TIMEOUT] * 3


@pytest.mark.parametrize("empty", ["mysql"], indirect=True)
@pytest.mark.parametrize("statement", BECOMING_THEIRS, ids=["new", "value", "key"])
def test_an_uncommitted_attribute_that_names_a_removed_customer_is_waited_for(
    workspace, empty, pool, statement
):
    plan = proposed_among_attributes(workspace, empty, "name")
    with uncommitted(empty, statement) as writer:
        applying = pool.submit(apply, workspace, plan)
        until_someone_waits(empty)
        writer.commit()
    assert applying.exception().code == "stale_plan"


def test_a_table_made_just_before_the_first_lock_stops_the_application(workspace, shop, monkeypatch):
    plan, start = proposed(workspace, shop), Locks.start

    def preceded(self, mapped):
        shop.run("""
            CREATE TABLE reviews (author INT, FOREIGN KEY (author) REFERENCES customers (id) ON DELETE CASCADE);
            INSERT INTO reviews VALUES (2)""")
        start(self, mapped)

    monkeypatch.setattr(Locks, "start", preceded)
    with pytest.raises(RehearsalError, match="schema is being changed"):
        apply(workspace, plan)
    assert shop.column("SELECT id FROM customers WHERE id = 2") == [2]


def test_a_held_lock_stops_no_rehearsal_and_times_the_application_out(workspace, shop):
    with uncommitted(shop, "UPDATE customers SET name = 'x' WHERE id = 2"):
        plan = proposed(workspace, shop)
        with pytest.raises(RehearsalError) as refused:
            apply(workspace, plan)
    assert refused.value.code == "source_locked"
    apply(workspace, workspace.plan(plan.id))


def test_a_lock_on_another_customer_is_not_waited_for(workspace, shop):
    plan = proposed(workspace, shop)
    with (
        uncommitted(shop, "UPDATE customers SET name = 'x' WHERE id = 3"),
        uncommitted(shop, "UPDATE orders SET total_cents = 1 WHERE id = 30"),
    ):
        assert apply(workspace, plan).merges == 1


def test_writers_lose_no_order_to_a_series_of_merges(workspace, empty, pool):
    shop, numbers, done = empty.run(CASCADING), itertools.count(1), threading.Event()
    accepted, merging, chances = {}, [], defaultdict(itertools.count)
    last = choose(quick=6, full=12)

    def write(seed):
        chance = random.Random(seed)
        with closing(servers.connect(shop.location)) as connection:
            while not done.wait(0.004):
                order, customer = next(numbers), chance.randint(1, 3 * last)
                # Customers who are being merged order only so often, or no plan of theirs would ever be fresh.
                if customer in merging and next(chances[customer]) > 2:
                    continue
                try:
                    connection.cursor().execute("INSERT INTO orders VALUES (%s, %s, 1)", (order, customer))
                    accepted[order] = customer
                except connection.IntegrityError:
                    assert customer % 2 == 0

    def merge(keep):
        try:
            plan = workspace.propose("shop", merges((keep, keep + 1)))
            return workspace.apply(plan.id, digest=plan.digest, by="reviewer")
        except RehearsalError as error:
            assert error.code == "stale_plan"

    workspace.connect("shop", shop.location)
    writers = [pool.submit(write, seed) for seed in range(2)]
    try:
        for keep in range(1, last, 2):
            merging[:] = keep, keep + 1
            assert any(merge(keep) for _ in range(10))
    finally:
        done.set()
    for writer in writers:
        writer.result()
    expected = {order: key - 1 if key % 2 == 0 and key <= last else key for order, key in accepted.items()}
    assert dict(shop.rows("SELECT id, customer_id FROM orders")) == expected != accepted


def test_a_receipt_times_the_locks_from_the_first_on_a_table(workspace, shop):
    plan, clock, taken = proposed(workspace, shop), [0], []

    def tick(statement):
        if statement.place == "source" and statement.done:
            clock[0] += 1
            taken.append(statement.sql)

    with watching(tick), mock.patch("time.perf_counter", lambda: clock[0]):
        receipt = apply(workspace, plan)
    first = {"postgresql": "LOCK TABLE", "mysql": "START TRANSACTION"}[shop.dialect]
    locking = taken[next(n for n, sql in enumerate(taken) if sql.startswith(first)) :]
    assert len(locking) <= receipt.lock_seconds < len(locking) + 5 < len(taken)
