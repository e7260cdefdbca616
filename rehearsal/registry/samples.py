"""Making sample shops, and letting orders arrive in them."""

from itertools import count
from pathlib import Path

from rehearsal.errors import RehearsalError
from rehearsal.models import Key, Source
from rehearsal.registry import connect
from rehearsal.registry.context import Context
from rehearsal.runtime.actor import Actor
from rehearsal.shop import sample


def create(context: Context, actor: Actor) -> Source:
    """Make a sample shop under the first free name, and connect it."""
    taken = {source.name for source in context.sources()}
    names = ("sample" if number == 1 else f"sample-{number}" for number in count(1))
    while True:
        name = next(names)
        path = context.home.folder("samples") / f"{name}.sqlite"
        if name not in taken and sample.create(path):
            try:
                return connect.connect(context, actor, name, connect.Options(path), sample=True)
            except RehearsalError as error:
                if error.code == "not_permitted":
                    path.unlink()
                raise


def simulate_order(context: Context, name: str, customer: Key) -> None:
    source = context.source(name)
    if not source.sample:
        raise RehearsalError(
            "not_a_sample", f"{name} is a real database. Orders are simulated in samples only."
        )
    if not sample.place_order(Path(source.location), customer):
        raise RehearsalError("unknown_customer", f"{name} has no such customer. Choose another.")
