"""Ask for a library function, where nobody is there to agree to paid work or to follow it."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from trueplumb.engine.limits import Changes, Terms
from trueplumb.engine.scheduler import Engine
from trueplumb.engine.watcher import Advance
from trueplumb.errors import StoppedError, UsageError
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.lineup import Lineup, Step
from trueplumb.models.local.python import as_model
from trueplumb.models.protocol import Material, Spec
from trueplumb.models.specs import read_lineup
from trueplumb.questions import Request


def lineup_of(model: object) -> Lineup:
    """Return the lineup of a model's name, or of a function or an estimator."""
    if isinstance(model, str):
        return read_lineup([model])
    spec = Spec(name=getattr(model, "__name__", type(model).__name__), provider="python")
    return Lineup(routes={spec.name: [Step(model=spec.name)]}, specs={spec.name: spec})


def ask_unattended(
    model: object,
    lineup: Lineup,
    material: Material,
    requests: Sequence[Request],
    ledger: Ledger,
    max_cost_usd: float | None,
) -> None:
    """Fill a ledger. `model` is what the lineup was made of."""
    own = {} if model is None or isinstance(model, str) else lineup.specs
    ready = {name: as_model(model, spec, material) for name, spec in own.items()}
    terms = Terms().changed(Changes(max_cost_usd))
    with closing(Engine(lineup, material, terms, Quiet(), None)) as engine:
        engine.prepare(engine.estimates(requests, ledger), ledger, ready=ready)
        engine.terms.record(ledger)
        try:
            engine.ask(requests, ledger)
        except StoppedError as error:
            warnings.warn(f"The run stopped, and is measured as it stands. {error}", stacklevel=3)


class Quiet:
    """A watcher that shows nothing."""

    cancelled = False

    def say(self, message: str) -> None:
        """Pass over a note."""

    def confirm(self, question: str) -> bool | None:
        """Refuse, since nobody can agree."""
        raise UsageError(f"{question.removesuffix(' Go on?')} Give a ceiling with max_cost_usd=.")

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Advance]:  # noqa: ARG002
        """Follow nothing."""
        yield lambda *_: None
