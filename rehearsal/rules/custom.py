"""Running the user's own rules over a merge."""

from collections import Counter
from collections.abc import Iterable, Iterator

from rehearsal import cells
from rehearsal.models import Finding, Side
from rehearsal.rules.conflicts import ConflictCollector, conflict_id, in_order
from rehearsal.rules.identity import side_label
from rehearsal.rules.rule import Merge, Rule, flags
from rehearsal.wording import listed


def consult(
    rules: Iterable[Rule], merge: Merge, table: str, questions: ConflictCollector
) -> Iterator[Finding]:
    """Raise the conflicts that the rules ask for, and yield whatever blocks the merge."""
    keep = merge.keep.key
    for rule in rules:
        try:
            found = flags(rule, merge)
        # A rule is the user's code. However it fails, it has not allowed the merge.
        except (Exception, SystemExit) as error:
            cause = cells.show(f"{type(error).__name__}: {error}")
            yield Finding(message=f"The rule {rule.name} failed ({cause}).", merge=keep)
            continue
        repeats: Counter[str] = Counter()
        for flag in dict.fromkeys(found):
            keys = in_order(set(flag.customers) or (customer.key for customer in merge.customers))
            message = f"Customer{'s' * (len(keys) > 1)} {listed(keys)}: {cells.show(flag.message)}"
            if flag.forbids:
                yield Finding(message=f"{message} (forbidden by {rule.name})", merge=keep)
                continue
            id = conflict_id("rule", rule.name, *keys)
            repeats[id] += 1
            leaving = [key for key in keys if key != keep] or [customer.key for customer in merge.remove]
            shown = [customer for customer in merge.customers if customer.key in (keep, *keys)]
            questions.ask(
                id if repeats[id] == 1 else f"{id}+{repeats[id]}",
                rule.name,
                message,
                {"accept": "Go on with the merge.", "reject": f"Take {listed(leaving)} out of the merge."},
                evidence=[str(rule.version), keep, flag.message],
                merge=keep,
                customers=keys,
                table=table,
                columns=(),
                sides=[
                    Side(label=side_label(c.key, keep), values={n: cells.show(v) for n, v in c.items()})
                    for c in shown
                ],
            )
