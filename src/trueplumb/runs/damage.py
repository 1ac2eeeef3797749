"""Name the damaged entry of an unfinished run, whose ledger no checksum vouches for yet."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from trueplumb.engine.limits import Terms
from trueplumb.engine.money.budget import Account
from trueplumb.errors import InputError, TrueplumbError
from trueplumb.evidence.bundle import LEDGER_FILE, Bundle
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan

if TYPE_CHECKING:
    from trueplumb.runs.instrument import Instrument

_MISFITS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, StopIteration)


@contextmanager
def blaming_damage(instrument: "Instrument[Any]", bundle: Bundle) -> Iterator[None]:
    """Turn a failure into a message, if one of the entries that were there before brings it about.

    To check every entry first would double the time of each sound run.
    """
    count = bundle.ledger().next_seq()
    try:
        yield
    except TrueplumbError:
        raise
    except _MISFITS:
        plan, lines = bundle.plan(checked=False), [*bundle.ledger().lines()][:count]
        line = bisect_left(
            range(count + 1), True, key=lambda n: _fails(instrument, plan, lines[:n])
        )
        if not 0 < line <= count:
            raise
        raise InputError(
            f"{bundle.path / LEDGER_FILE}, line {line}: this entry is damaged, or does not fit "
            "those above it. Restore the file from a copy, or run again."
        ) from None


def _fails(instrument: "Instrument[Any]", plan: Plan, lines: list[bytes]) -> bool:
    ledger = Ledger(lines=lines)
    try:
        Terms.of(ledger)
        Account(ledger)
        instrument.foreseen(plan, ledger)
        instrument.sections(instrument.findings(plan, ledger))
    except TrueplumbError:
        return False
    except _MISFITS:
        return True
    return False
