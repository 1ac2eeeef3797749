"""The models that converse, and the numbers that they write under."""

from typing import Any

from trueplumb.errors import UsageError
from trueplumb.judge.converse.play import REPLY
from trueplumb.judge.findings import BRANCH_JUDGE
from trueplumb.judge.options import ConverseOptions
from trueplumb.models import providers
from trueplumb.models.lineup import Lineup
from trueplumb.models.prompts import MOST_WRITTEN
from trueplumb.models.protocol import Material, Spec
from trueplumb.models.specs import read_lineup
from trueplumb.questions import WRITE, Request
from trueplumb.spelling import named

# A reply that is cut short cannot pass, so ordinary ones must fit with room to spare.
_REPLY_LIMITS = {"max_tokens": "2048"}


def lineup_of(options: ConverseOptions, *, with_judge: bool) -> Lineup:
    """Return the chat models, and any judge of branches."""
    models, judge = read_lineup(options.model, options.placement), read_lineup([options.judge])
    for name, route in models.routes.items():
        if not any(_may_write(models.specs[step.model]) for step in route):
            raise UsageError(
                f"{name} only chooses among options, and writes no replies. Give --model a chat "
                "model: openai:, nebius:, anthropic:, hf: or python:."
            )
    writers = list(models.specs.values())
    for spec in writers if options.temperature is not None else ():
        _set_temperature(spec, f"{options.temperature:g}")
    if with_judge:
        (models.routes[BRANCH_JUDGE],) = judge.routes.values()
        for name, spec in judge.specs.items():
            if models.specs.setdefault(name, spec) != spec:
                raise UsageError(f"Two models go by {name}. Add ,name=OTHER to the judge's.")
    # The limit goes in the plan, where the estimate, the ceiling and a resumed run all read it.
    for spec in writers:
        provider = providers.PROVIDERS.get(spec.provider)
        for key in _REPLY_LIMITS.keys() & (provider.options if provider else ()):
            spec.options.setdefault(key, _REPLY_LIMITS[key])
    return models


def _set_temperature(spec: Spec, temperature: str) -> None:
    provider, key = providers.PROVIDERS.get(spec.provider), "temperature"
    if provider and "body.NAME" in provider.options and spec.provider != "anthropic":
        key = "body.temperature"
    elif not provider or key not in provider.options:
        raise UsageError(f"{spec.name} takes no temperature. Leave out {named('temperature')}.")
    if spec.options.setdefault(key, temperature) != temperature:
        raise UsageError(f"{spec.name} has a {key} of its own. Leave out one of the two.")


def _may_write(spec: Spec) -> bool:
    """Say whether a model writes text, as far as is known before it is loaded."""
    if providers.is_service(spec):
        return providers.open_service(spec, Material()).card.limits.writes
    return spec.provider in ("hf", "python") or spec.provider not in providers.PROVIDERS


def generation(spec: Spec) -> dict[str, Any]:
    """Return the numbers that a model was asked to write under."""
    if spec.provider == "hf":
        temperature = float(spec.options.get("temperature", 0)) or 0
        return {"temperature": temperature, "max_tokens": spec.count("max_tokens", MOST_WRITTEN)}
    if not providers.is_service(spec):
        return {}
    service = providers.open_service(spec, Material())
    if not service.card.limits.writes:
        return {}
    body = service.body(Request(id="", model=spec.name, state="", questions={REPLY: WRITE}))
    return {key: value for key, value in body.items() if isinstance(value, int | float)}
