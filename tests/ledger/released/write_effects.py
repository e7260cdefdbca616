"""Write a workspace with this release that has approved triggers, claims, an accepted card and a draft.

    PYTHONPATH=tests python tests/ledger/released/write_effects.py NEW_FOLDER

Keep its files here, in a folder named `RELEASE-effects`. The ledger records NEW_FOLDER's path and your account.
"""

import json
import shutil
import sys
from pathlib import Path

from rehearsal import Workspace
from rehearsal.models import CardChoices
from rehearsal.registry import drafts
from support import triggers
from support.guests import GUESTS
from support.shops import Shop, apply, decide, merges

LOG = "CREATE TABLE log (id INTEGER PRIMARY KEY, customer_id INTEGER);"


def write(folder):
    folder.mkdir(parents=True)
    shop = triggers.log_deletions(Shop("sqlite", folder / "shop.sqlite").run(GUESTS + LOG))
    with Workspace(folder) as workspace:
        workspace.connect("shop", shop.location, scope="touched", allow_effects=True)
        proposed = workspace.propose("shop", merges((1, 2)) | {"claims": [{"customer": 1, "orders": [100]}]})
        [email] = [field for field in workspace.card(proposed.id, 1).fields if field.columns == ("email",)]
        card = CardChoices(merge=1, picks={email.id: email.options[-1].id})
        applied = workspace.resolve(proposed.id, {}, cards=[card], by="reviewer", reason="her work address")
        apply(workspace, applied := decide(workspace, applied, claim="attach"))
        claim = workspace.propose("shop", {"claims": [{"customer": 3, "orders": [103]}]})
        claim = decide(workspace, claim, claim="attach")
        where = drafts.place(workspace._context, "reason", plan=claim.id)
        drafts.write(workspace._context, where, [drafts.Change("text", "typed, and not yet recorded")])
    (folder / "plans.json").write_text(json.dumps({"applied": applied.id, "claim": claim.id}) + "\n")
    for made in [path for path in folder.iterdir() if path.is_dir()]:
        shutil.rmtree(made)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
