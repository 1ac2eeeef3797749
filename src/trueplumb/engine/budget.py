"""The ceiling. The most that a request can cost is set aside in the ledger before it is sent."""

from typing import Any, NamedTuple

from trueplumb.evidence.ledger import Ledger
from trueplumb.questions import Request


class Reservation(NamedTuple):
    """A reservation's `seq`, the sum that it holds, and the bound that the sum came from."""

    seq: int
    usd: float
    bound: float


class Budget:
    """A reservation that was never settled counts in full, since its request may have been sent."""

    def __init__(self, ledger: Ledger, ceiling: float | None) -> None:
        self.ceiling = ceiling
        self.spent = 0.0
        self._held: dict[int, float] = {}
        # By model: how far a bill has passed its bound, and the largest bill that did.
        self._overruns: dict[str, tuple[float, float]] = {}
        unsettled = {}
        for entry in ledger.entries("reservation", "answer", "retry"):
            if entry["kind"] == "reservation":
                unsettled[entry["seq"]] = entry["usd"] or 0.0
            elif "reservation" in entry:
                unsettled.pop(entry["reservation"], None)
                self._count(entry["model"], entry)
        self.spent += sum(unsettled.values())

    def needed(self, model: str, bound: float | None) -> float:
        """Return what must be set aside for a request that should cost at most `bound`."""
        stretch, worst = self._overruns.get(model, (1.0, 0.0))
        return max((bound or 0.0) * stretch, worst)

    def reserve(self, ledger: Ledger, request: Request, bound: float | None) -> Reservation | None:
        """Set a request's cost aside; None if that would pass the ceiling."""
        usd = self.needed(request.model, bound)
        if (
            self.ceiling is not None
            and usd
            and self.spent + sum(self._held.values()) + usd > self.ceiling
        ):
            return None
        entry = {
            "model": request.model,
            "request": request.id,
            "usd": None if bound is None else usd,
        }
        seq = ledger.append("reservation", [entry])
        self._held[seq] = usd
        return Reservation(seq, usd, bound or 0.0)

    def settle(self, model: str, reservation: Reservation, usd: float | None) -> dict[str, Any]:
        """Release a reservation, and return what the ledger is to say. None charges it in full."""
        del self._held[reservation.seq]
        entry = {"reservation": reservation.seq, "charged": reservation.usd if usd is None else usd}
        if usd is not None and usd > reservation.bound > 0:
            entry["overrun"] = usd / reservation.bound
        self._count(model, entry)
        return entry

    def _count(self, model: str, entry: dict[str, Any]) -> None:
        self.spent += entry["charged"]
        if "overrun" in entry:
            stretch, worst = self._overruns.get(model, (1.0, 0.0))
            self._overruns[model] = max(stretch, entry["overrun"]), max(worst, entry["charged"])
