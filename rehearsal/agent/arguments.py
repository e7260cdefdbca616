"""The tools' arguments. A model's docstring is its tool's description.

Importing pydantic takes longer than a plugin's start may, so hosts read the schemas from schemas.json.
Run this module to write that file again; a test fails while it is out of date.
"""

import json
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt, StrictStr, ValidationError

from rehearsal.agent import SCHEMAS_FILE
from rehearsal.errors import invalid
from rehearsal.models import Model, Tier
from rehearsal.proposal import Proposal, few_fields
from rehearsal.render.text import Section

_Database = Annotated[str, Field(max_length=200, description="A name from rehearsal_databases.")]
_Offset = Annotated[int, Field(ge=0, le=10**12, description="Items to skip: a page's next_offset.")]
_Limit = Annotated[int, Field(ge=1, le=100, description="The most items to return.")]


class Demo(Model):
    """Make a fresh synthetic sample shop with duplicate customers, and return its name."""


class Databases(Model):
    """List the shop databases that the user has connected. Only the user can connect one."""

    offset: _Offset = 0


class Inspect(Model):
    """Look at a shop without changing it: its schema, totals, customers, candidate duplicates with the
    conflicts that merging them would raise, and guest orders that have a customer's email."""

    database: _Database
    view: Annotated[
        Literal["overview", "tables", "customers", "duplicates", "guest_orders", "facts"],
        Field(
            description="The overview has the totals and the first tables and duplicates. The facts are the "
            "mapping's entries with the basis of each, guesses first."
        ),
    ] = "overview"
    search: Annotated[
        str | None, Field(max_length=200, description="Show customers whose details contain this text.")
    ] = None
    keys: Annotated[
        tuple[StrictInt | StrictStr, ...] | None,
        Field(max_length=100, description="Show the customers with these keys."),
    ] = None
    tier: Annotated[Tier | None, Field(description="Show only duplicates of this tier.")] = None
    offset: _Offset = 0
    limit: _Limit = 20


class Propose(Proposal):
    """Rehearse customer merges, claims of guest orders, or both on a copy of a shop, and return the plan with
    its checks and conflicts. This never changes the shop: only the user can decide a conflict or apply
    a plan."""

    database: _Database


class Report(Model):
    """Read a plan: its status, checks, evidence and, once applied, its receipt. With no plan, list them."""

    plan: Annotated[str | None, Field(max_length=100, description="A plan's id.")] = None
    section: Annotated[
        Section | None, Field(description="Page through one list of the plan; changes are its measured rows.")
    ] = None
    offset: _Offset = 0
    limit: _Limit = 20


class KataRun(Model):
    """Run a routine that the user has approved: several tool calls in one, with every result returned.
    With no routine, list the approved ones and their inputs."""

    routine: Annotated[str | None, Field(max_length=100, description="The routine's name.")] = None
    inputs: Annotated[dict[str, Any], Field(description="The routine's inputs, by name.")] = {}  # noqa: RUF012


TOOLS: dict[str, type[Model]] = {
    "rehearsal_demo": Demo,
    "rehearsal_databases": Databases,
    "rehearsal_inspect": Inspect,
    "rehearsal_propose": Propose,
    "rehearsal_report": Report,
    "kata_run": KataRun,
}
READ_ONLY = ("rehearsal_databases", "rehearsal_inspect", "rehearsal_report")
"""The others add a sample or a plan to the workspace, or run a routine."""


def parse(name: str, given: object) -> Model:
    """Return a tool call's validated arguments, or refuse them without repeating their values."""
    model = TOOLS[name]
    try:
        return model.model_validate({} if given is None else few_fields(given))
    except ValidationError as error:
        advice = (
            f"{name} takes {', '.join(model.model_fields) or 'no arguments'}; see its schema. "
            "No argument approves or applies anything: only the user can."
        )
        raise invalid("invalid_arguments", "call", error, advice) from None


def schemas() -> list[dict[str, Any]]:
    """Generate each tool's name, description and parameters from its model."""
    found = []
    for name, model in TOOLS.items():
        schema = model.model_json_schema()
        parameters = _plain(schema, schema.pop("$defs", {}))
        description = " ".join(parameters.pop("description").split())
        found.append({"name": name, "description": description, "parameters": parameters})
    return found


def _plain(node: Any, definitions: dict[str, Any]) -> Any:
    """Return a schema without references, null unions or titles.

    Some providers refuse the first two, and titles only cost tokens.
    """
    if isinstance(node, list):
        return [_plain(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: value for key, value in node.items() if key != "title" and value is not None}
    if reference := node.pop("$ref", None):
        return _plain(definitions[reference.rpartition("/")[2]] | node, definitions)
    if {"type": "null"} in node.get("anyOf", ()):
        return _plain(node.pop("anyOf")[0] | node, definitions)
    return {key: _plain(value, definitions) for key, value in node.items()}


if __name__ == "__main__":
    SCHEMAS_FILE.write_text(json.dumps(schemas(), indent=2) + "\n", "utf-8")
