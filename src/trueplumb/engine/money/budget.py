"""The ceiling. The most that a request can cost is set aside in the ledger before it is sent."""

import math
from array import array
from collections import Counter, defaultdict
from typing import Any

from trueplumb.evidence.ledger import Ledger
from trueplumb.questions import Request


class Account:
    """What a ledger says was spent.

    `doubtful` holds the charges of attempts that may have been billed, and `unpriced` counts each
    model's replies that nothing was charged for, since no price was known. `overlong` holds the
    most tokens that each wrote past a request's limit.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.sent = self.retries = 0
        self.known, self.doubtful = array("d"), array("d")
        self.unpriced: Counter[str] = Counter()
        self.overlong: Counter[str] = Counter()
        self.answered_by: dict[str, set[str]] = defaultdict(set)
        # By model: how far a bill has passed its bound, and the largest bill that did.
        self._overruns: dict[str, tuple[float, float]] = defaultdict(lambda: (1.0, 0.0))
        unsettled: dict[int, float | None] = {}
        for entry in ledger.entries("reservation", "answer", "retry", "sample"):
            if entry["kind"] == "reservation":
                unsettled[entry["seq"]], self.sent = _charge(entry["usd"]), self.sent + 1
            elif "reservation" in entry:
                self._settle(entry, unsettled.pop(entry["reservation"], None))
        self.doubtful.extend(filter(None, unsettled.values()))

    @property
    def most(self) -> float:
        """The most that the priced requests can have cost."""
        return math.fsum(self.known) + math.fsum(self.doubtful)

    def _settle(self, entry: dict[str, Any], reserved: float | None) -> None:
        (self.known if "usd" in entry else self.doubtful).append(_charge(entry["charged"]) or 0.0)
        self.retries += entry["kind"] == "retry"
        if entry.get("blank") == "no_price" and reserved is None:
            self.unpriced[entry["model"]] += 1
        if "answered_by" in entry:
            self.answered_by[entry["model"]].add(entry["answered_by"])
        if "overlong" in entry:
            self.overlong[entry["model"]] = max(self.overlong[entry["model"]], entry["overlong"])
        if "overrun" in entry:
            self._overran(entry["model"], entry["overrun"], entry["charged"])

    def _overran(self, model: str, overrun: float, charged: float) -> None:
        stretch, worst = self._overruns[model]
        self._overruns[model] = max(stretch, overrun), max(worst, charged)


def _charge(usd: float | None) -> float | None:
    """A ledger from elsewhere must not lift the ceiling by a charge below zero, or by NaN."""
    return usd if usd is None or usd > 0 else 0.0


class Budget(Account):
    """A reservation that was never settled counts in full, since its request may have been sent."""

    def __init__(self, ledger: Ledger, ceiling: float | None) -> None:
        super().__init__(ledger)
        self._ledger, self.ceiling, self.spent = ledger, ceiling, self.most
        self._held: dict[int, float] = {}
        self._bounds: dict[int, tuple[str, float | None]] = {}

    def needed(self, model: str, bound: float | None) -> float:
        """Return what must be set aside for a request that should cost at most `bound`."""
        stretch, worst = self._overruns[model]
        return max((bound or 0.0) * stretch, worst)

    def reserve(self, request: Request, bound: float | None) -> int | None:
        """Set a request's cost aside, and return that entry; None if it would pass the ceiling."""
        usd, ceiling = self.needed(request.model, bound), self.ceiling
        if ceiling is not None and usd and self.spent + sum(self._held.values()) + usd > ceiling:
            return None
        entry = {"model": request.model, "request": request.id}
        seq = self._ledger.append("reservation", [entry | {"usd": None if bound is None else usd}])
        self._held[seq], self._bounds[seq] = usd, (request.model, bound)
        return seq

    def settle(self, seq: int, usd: float | None, raised: float | None = None) -> dict[str, Any]:
        """Release a reservation, and return what the ledger is to say. None charges it in full.

        `raised` is the request's bound, if its reply has changed that.
        """
        held, (model, bound) = self._held.pop(seq), self._bounds.pop(seq)
        bound = raised or bound
        entry = {"reservation": seq, "charged": held if usd is None else usd}
        self.spent += entry["charged"]
        if usd is not None and bound is not None and usd > bound:
            entry["overrun"] = usd / bound if bound else 1.0
            self._overran(model, entry["overrun"], usd)
        return entry
