"""A relay on loopback stands between Rehearsal and the server, and drops the connection at the commit."""

import select
import socket
import socketserver
import threading

import pytest
import sqlalchemy as sa

from rehearsal import RehearsalError
from rehearsal.sources import open_database
from support.shops import apply, merges, undo


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    loses = None
    """The next commit's "request" or "reply"."""
    stays_down = down = False


class Forward(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client = self.server, self.request
        with socket.create_connection(relay.target) as server:
            while not relay.down:
                sender = select.select([client, server], [], [])[0][0]
                if not (data := sender.recv(65536)):
                    return
                if relay.loses and sender is client and data.rstrip(b"\0").endswith(b"COMMIT"):
                    if relay.loses == "reply":
                        server.sendall(data)
                        server.recv(65536)
                    relay.loses, relay.down = None, relay.stays_down
                    return
                (server if sender is client else client).sendall(data)


@pytest.fixture
def relay(workspace, shop):
    url = sa.make_url(shop.location)
    with Relay(("127.0.0.1", 0), Forward) as relay:
        relay.target = (url.host, url.port)
        threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
        plain = {"ssl_disabled": "true"} if shop.dialect == "mysql" else {}
        workspace.connect("shop", url.set(port=relay.server_address[1], query=plain).render_as_string())
        yield relay
        relay.shutdown()


def test_a_commit_whose_reply_is_lost_gets_its_receipt(workspace, shop, relay):
    before, plan = shop.dump(), workspace.propose("shop", merges((1, 2)))
    relay.loses = "reply"
    assert apply(workspace, plan).recovered
    undo(workspace, plan)
    assert shop.dump() == before


def test_a_commit_that_never_arrives_leaves_the_plan_ready(workspace, shop, relay):
    before, plan = shop.dump(), workspace.propose("shop", merges((1, 2)))
    relay.loses = "request"
    with pytest.raises(RehearsalError) as refused:
        apply(workspace, plan)
    assert (refused.value.code, shop.dump()) == ("not_applied", before)
    assert not apply(workspace, workspace.plan(plan.id)).recovered


@pytest.mark.parametrize(("lost", "status"), [("reply", "applied"), ("request", "ready")])
def test_recovery_settles_it_once_the_server_is_back(workspace, shop, relay, lost, status):
    plan = workspace.propose("shop", merges((1, 2)))
    relay.loses, relay.stays_down = lost, True
    with pytest.raises(RehearsalError) as refused:
        apply(workspace, plan)
    assert refused.value.code == "outcome_unknown"
    assert [found.status for found in workspace.recover()] == ["applying"]
    relay.down = False
    shop.run("INSERT INTO orders VALUES (31, 3, 5)")
    assert [found.status for found in workspace.recover()] == [status]
    assert workspace.plan(plan.id).status == status


def test_recovery_does_not_judge_while_the_server_still_has_the_transaction(workspace, shop, relay):
    plan = workspace.propose("shop", merges((1, 2)))
    relay.loses, relay.stays_down = "request", True
    with pytest.raises(RehearsalError):
        apply(workspace, plan)
    relay.down = False
    with open_database(shop.location).lock():
        assert [found.status for found in workspace.recover()] == ["applying"]
    assert [found.status for found in workspace.recover()] == ["ready"]
