"""The models of a run, as its plan keeps them."""

from typing import Self

from pydantic import BaseModel

from trueplumb.errors import UsageError
from trueplumb.evidence.plan import Plan
from trueplumb.models.protocol import Spec
from trueplumb.models.providers import ONLY_FOR, PROVIDERS
from trueplumb.spelling import named

LINEUP_FILE = "models.json"
_OF_A_SIGNAL = ("read", *ONLY_FOR)


class Step(BaseModel, defer_build=True):
    """A model to ask. Its answer is passed on if it failed, or is less sure than `threshold`.

    Where a step `insists`, a resumed run asks afresh after any failure, not only after an error.
    """

    model: str
    threshold: float | None = None
    insists: bool = False


class Lineup(BaseModel, defer_build=True):
    """Each measured model is a route of one or more steps. `specs` holds every step's model."""

    routes: dict[str, list[Step]] = {}
    specs: dict[str, Spec] = {}

    @classmethod
    def of(cls, plan: Plan) -> Self:
        """Read a plan's models; there are none for a file of predictions."""
        stored = plan.inputs.get(LINEUP_FILE)
        return cls.model_construct() if stored is None else cls.model_validate_json(stored)

    def signals(self) -> list[dict[str, str]]:
        """For each model that is read in several ways, return its routes' names by signal."""
        models: dict[str, dict[str, Spec]] = {}
        for name, (step, *others) in self.routes.items():
            spec = self.specs[step.model]
            rest = sorted(pair for pair in spec.options.items() if pair[0] not in _OF_A_SIGNAL)
            if (
                spec.provider in PROVIDERS
                and "read" in PROVIDERS[spec.provider].options
                and not others
            ):
                models.setdefault(repr((spec.provider, spec.target, rest)), {})[name] = spec
        return [_by_signal(specs) for specs in models.values() if len(specs) > 1]

    def require_a_learner(self) -> None:
        """Refuse examples that no model could use."""
        if not {"embedded", "finetuned", "majority"} & {
            spec.provider for spec in self.specs.values()
        }:
            raise UsageError(
                f"None of these models can learn from {named('examples')}. Use "
                f"{named('model', 'embedded')}, finetuned:REPO or majority."
            )

    def insisting(self) -> Self:
        """Return the lineup for work in which no failure is an answer."""
        routes = {
            name: [*steps[:-1], steps[-1].model_copy(update={"insists": True})]
            for name, steps in self.routes.items()
        }
        return self.model_copy(update={"routes": routes})

    def to_files(self) -> dict[str, bytes]:
        """Return the plan's input that keeps the models."""
        return {LINEUP_FILE: self.model_dump_json(indent=1, exclude_defaults=True).encode()}


def _by_signal(specs: dict[str, Spec]) -> dict[str, str]:
    """Name each route by its way of reading or, where two share that, by its own name."""
    reads = [spec.options.get("read", "default") for spec in specs.values()]
    pairs = zip(reads, specs, strict=True)
    return {read if reads.count(read) == 1 else name: name for read, name in pairs}
