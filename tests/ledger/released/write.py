"""Write a workspace with this release, for later ones to open.

    PYTHONPATH=tests python tests/ledger/released/write.py NEW_FOLDER

Keep its two files here, in a folder named after the release. The ledger records NEW_FOLDER's path and your account.
"""

import shutil
import sys
from pathlib import Path

from rehearsal import Workspace
from rehearsal.kata import Kata
from support import traces
from support.shops import PLAIN, Shop, apply, decide, merges, undo

MORE = """
ALTER TABLE customers ADD photo; ALTER TABLE customers ADD last_login; ALTER TABLE customers ADD credit;
UPDATE customers SET photo = x'00ff', credit = 0.1 WHERE id = 2;
CREATE TABLE tags (customer_id REFERENCES customers, tag, PRIMARY KEY (customer_id, tag));
INSERT INTO tags VALUES (1, 'vip'), (2, 'vip'), (2, 'trade');
INSERT INTO customers (id, name, email) VALUES (8, 'Ty Ng', 'ty@example.com'), (9, 'Ty Ng', 'ty@example.com');
"""


def write(folder):
    folder.mkdir(parents=True)
    shop = Shop("sqlite", folder / "shop.sqlite").run(PLAIN + MORE)
    with Workspace(folder) as workspace:
        workspace.connect("shop", shop.location, scope="touched", mapping={"fields": {"credit": "sum"}})
        plan = decide(
            workspace, workspace.propose("shop", merges((1, 2), (3, 4), (6, 7))), identity="different"
        )
        plan = decide(workspace, plan, value="take")
        shop.run("UPDATE customers SET last_login = 'since the rehearsal' WHERE id = 2")
        apply(workspace, plan)
        undo(workspace, plan, merges=[7])
        apply(workspace, workspace.propose("shop", merges((8, 9), reason="one person")))
        workspace.erase("shop", 9, by="reviewer")
        workspace.propose("shop", merges((6, 7), reassign=False))
        workspace.propose("shop", merges((6, 7)))
    with Kata(folder) as kata:
        kata.enable()
        for owner in ("ana", "ben", "chi", "dev"):
            traces.record(kata, owner, traces.triage(owner))
        [routine] = kata.discover()
        kata.approve(routine.id, digest=routine.digest, by="reviewer", name="triage")
        turn = traces.triage("eve")
        kata.run(routine.id, routine.inputs_for(*turn[0][:2]), dispatch=traces.Tools(turn))
    for made in [path for path in folder.iterdir() if path.is_dir()]:
        shutil.rmtree(made)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
