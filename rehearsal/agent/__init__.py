"""The tools that a model can call, defined once for every host.

`arguments` has their inputs, `tools.call` runs one, and `results` bounds what it returns. Importing this
package loads only the standard library, so a host can register the tools without slowing its start.
"""

import json
from pathlib import Path
from typing import Any

SCHEMAS_FILE = Path(__file__).with_name("schemas.json")


def schemas() -> list[dict[str, Any]]:
    """Return each tool's name, description and parameters, as `arguments` last generated them."""
    found: list[dict[str, Any]] = json.loads(SCHEMAS_FILE.read_bytes())
    return found
