"""Through a real PgBouncer, which hands each transaction to another of its connections to the server."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

from rehearsal import RehearsalError, Workspace
from support import servers
from support.shops import Shop, apply, decide, merges, round_trip, undo

PROGRAM = shutil.which("pgbouncer", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
POOL_SIZE = 3
STATE = """
SELECT pg_backend_pid(), (SELECT array_agg(name || setting ORDER BY name) FROM pg_settings
        WHERE name <> 'application_name' AND name !~ '^plpgsql'),
    (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'),
    (SELECT count(*) FROM pg_class WHERE relpersistence = 't'),
    (SELECT count(*) FROM pg_prepared_statements)"""

pytestmark = pytest.mark.skipif(PROGRAM is None, reason="PgBouncer is not installed")


@contextmanager
def pooler(shop, mode):
    """Start PgBouncer in front of the shop, and give the shop's URL through it."""
    url = sa.make_url(shop.location)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        settings, log = Path(folder, "pgbouncer.ini"), Path(folder, "log")
        settings.write_text(
            f"[databases]\n{url.database} = host={url.host} port={url.port} user={url.username}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            f"pool_mode = {mode}\ndefault_pool_size = {POOL_SIZE}\nserver_round_robin = 1\n"
        )
        settings.chmod(0o644)
        # It does not run as root.
        user = "nobody" if os.geteuid() == 0 else None
        with (
            log.open("w") as output,
            subprocess.Popen([PROGRAM, settings], stderr=output, user=user) as process,
        ):
            try:
                while "process up" not in log.read_text():
                    assert process.poll() is None, log.read_text()
                    time.sleep(0.02)
                yield url.set(port=port).render_as_string()
            finally:
                process.kill()


def pool_state(url):
    """Hold all of the pool's connections at once, and return what a later client would inherit on each."""
    with ExitStack() as stack:
        clients = [
            stack.enter_context(closing(servers.connect(url, autocommit=False))) for _ in range(POOL_SIZE)
        ]
        state = sorted(client.execute(STATE).fetchone() for client in clients)
        for client in clients:
            client.rollback()
    return state


def test_a_merge_and_its_undo_work_in_transaction_mode_and_leave_nothing_behind(workspace, postgresql):
    shop = postgresql.run("""
        CREATE TABLE tags (customer_id int REFERENCES customers ON DELETE CASCADE, tag text, UNIQUE (customer_id, tag));
        INSERT INTO tags VALUES (1, 'vip'), (2, 'vip'), (2, 'new')""")
    with pooler(shop, "transaction") as url:
        before, state = shop.dump(), pool_state(url)
        assert len({pid for pid, *_ in state}) == POOL_SIZE
        workspace.connect("shop", url)
        assert workspace.find("shop").likely == 2
        apply(
            workspace, plan := decide(workspace, workspace.propose("shop", merges((1, 2))), collision="keep")
        )
        assert shop.rows("SELECT * FROM tags") == [(1, "new"), (1, "vip")]
        undo(workspace, plan)
        assert shop.dump() == before
        assert pool_state(url) == state


def test_statement_mode_is_refused_by_name(workspace, postgresql):
    with pooler(postgresql, "statement") as url, pytest.raises(RehearsalError) as refused:
        workspace.connect("shop", url)
    assert "statement pooling mode" in refused.value.message
    assert "is running" not in refused.value.message


@pytest.mark.full_only
def test_a_shared_ledger_works_through_it(team, lite):
    with pooler(Shop("postgresql", team.server.url(team.database)), "transaction") as url:
        before = pool_state(url)
        with Workspace(team.home("pooled"), ledger=url) as workspace:
            with round_trip(workspace, lite, merges((1, 2))):
                pass
            assert workspace.verify_audit().problems == ()
        assert pool_state(url) == before
