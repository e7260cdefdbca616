"""A shared ledger on the tests' PostgreSQL, with the roles and the grants that docs/teams.md gives."""

import functools
import itertools
import re
from contextlib import ExitStack, contextmanager
from pathlib import Path

import sqlalchemy as sa

from rehearsal import Workspace
from support import servers

HOW_TO = (Path(__file__).parents[2] / "docs" / "teams.md").read_text(encoding="utf-8")
ROLES, GRANTS = re.findall(r"```sql\n(.*?)```", HOW_TO, re.DOTALL)
OWNER = "rehearsal_owner"
PASSWORD = "correct-horse"

_numbers = itertools.count(1)


class Team:
    """Each role has a home of its own, as if on its own machine. `team["alice"]` is her workspace."""

    def __init__(self, server, database, folder, stack):
        self.server, self.database, self._folder, self._stack = server, database, folder, stack
        self._open = {}

    def __getitem__(self, role):
        if role not in self._open:
            self._open[role] = self._stack.enter_context(Workspace(self.home(role), ledger=self.url(role)))
        return self._open[role]

    def home(self, role):
        return self._folder / f"home-{role}"

    def url(self, role):
        return self.server.url(self.database, role, PASSWORD)

    def sql(self, role, script, parameters=None):
        return servers.run(self.url(role), script, parameters)

    def administer(self, script):
        return servers.run(self.server.url(self.database), script)


@functools.cache
def _prepared():
    """The server, with the how-to's roles, and its database `ledger` set up for others to be copied from."""
    server = servers.shared("postgresql")
    for statement in filter(str.strip, ROLES.split(";")):
        servers.run(server.url("postgres"), statement.replace(" LOGIN", f" LOGIN PASSWORD '{PASSWORD}'"))
    Workspace(server.folder / "home", ledger=server.url("ledger", OWNER, PASSWORD)).close()
    servers.run(server.url("ledger"), GRANTS)
    return server


@contextmanager
def team(folder, *, empty=False):
    """A new ledger that is ready for use; or with `empty`, only its database."""
    server, name = _prepared(), f"ledger_{next(_numbers)}"
    template = "template0" if empty else "ledger"
    servers.run(server.url("postgres"), f"CREATE DATABASE {name} OWNER {OWNER} TEMPLATE {template}")
    try:
        with ExitStack() as stack:
            yield Team(server, name, folder, stack)
    finally:
        server.drop_database(server.url(name))


def without_password(url):
    return sa.make_url(url)._replace(password=None).render_as_string()
