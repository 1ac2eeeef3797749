"""A request that a service is sent several times, for one answer made from all the replies.

Each reply has a ledger entry of its own, a `sample`, which holds its bill. The cache takes a
request's replies together, so a fresh sample of its rows checks all that it gives.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from trueplumb.engine.reply import Reply
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.remote.service import Service

# The ledger's entries for a request's samples, by their numbers.
Bought = dict[int, dict[str, Any]]


def bought_before(ledger: Ledger, model: str) -> dict[str, Bought]:
    """Return the samples of the requests that still lack some, by each request's key."""
    bought: dict[str, Bought] = defaultdict(dict)
    for entry in ledger.entries("sample", "answer", models=[model]):
        if "sample_of" in entry:
            bought[entry["sample_of"]][entry["sample"]] = entry
        bought.pop(entry.get("completes", ""), None)
    return bought


def together(service: Service, parts: Sequence[Reply]) -> Reply:
    """Return the answer that a request's samples make, with the cost and the time of them all."""
    request = parts[0].request
    facts: dict[str, Any] = {"samples": len(parts)}
    for name in ("usd", "seconds"):
        if all(part.facts.get(name) is not None for part in parts):
            facts[name] = sum(part.facts[name] for part in parts)
    for name in ("answered_by", "blank", "cached", "price"):
        facts[name] = next(filter(None, (part.facts.get(name) for part in parts)), None)
    return Reply(request, service.combined(request, [part.answers for part in parts]), facts)
