"""Freeze scenarios and the models that are to play them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from pydantic import TypeAdapter

from trueplumb.errors import UsageError
from trueplumb.evidence.plan import Plan, PlanRecord, hashes
from trueplumb.judge.converse.playing import BRANCH_JUDGE
from trueplumb.judge.converse.scenarios import Scenario
from trueplumb.judge.probes import as_put
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models import providers
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material, Spec
from trueplumb.questions import Question

METHOD = 1
SCENARIOS_FILE = "scenarios.json"
# A reply that is cut short cannot pass, so ordinary ones must fit with room to spare.
_REPLY_TOKENS = "2048"
_SCENARIOS = TypeAdapter(list[Scenario])


def make_plan(
    scenarios: Sequence[Scenario],
    subject: str,
    models: Lineup,
    judge: Lineup,
    *,
    memory: bool,
    limit: int | None,
    measure: MeasureSettings,
) -> Plan:
    """Plan every scenario with every model. The `judge` is kept only if a branch needs it."""
    for name, route in models.routes.items():
        if not any(_may_write(models.specs[step.model]) for step in route):
            raise UsageError(
                f"{name} only chooses among options, and writes no replies. Give --model a chat "
                "model: openai:, nebius:, anthropic:, hf: or python:."
            )
    if limit is not None:
        drawn = measure.rng("limit").permutation(len(scenarios))[:limit]
        scenarios = [scenarios[at] for at in sorted(drawn)]
    lineup = models.model_copy(deep=True)
    if any(branch_questions(scenarios)):
        (lineup.routes[BRANCH_JUDGE],) = judge.routes.values()
        for name, spec in judge.specs.items():
            if lineup.specs.setdefault(name, spec) != spec:
                raise UsageError(f"Two models go by {name}. Add ,name=OTHER to the judge's.")
    for name in models.specs:
        _with_room(lineup.specs[name])
    inputs = lineup.insisting().to_files()
    inputs[SCENARIOS_FILE] = _SCENARIOS.dump_json(list(scenarios), indent=1, exclude_defaults=True)
    settings = {"models": list(models.routes), "limit": limit, "measure": asdict(measure)}
    record = PlanRecord(
        instrument="converse",
        method=METHOD,
        subject=subject,
        settings=settings | {"memory": memory},
        sha256=hashes(inputs),
    )
    return Plan(record, inputs)


def scenarios_of(plan: Plan) -> list[Scenario]:
    """Return the scenarios that a plan froze."""
    return _SCENARIOS.validate_json(plan.inputs[SCENARIOS_FILE])


def branch_questions(
    scenarios: Sequence[Scenario],
) -> Iterator[tuple[Scenario, int, str, Question]]:
    """Yield the question of every branch that asks a judge."""
    for scenario in scenarios:
        for number, line in enumerate(scenario.lines, 1):
            for at, branch in enumerate(line.branches, 1):
                if branch.judged:
                    yield scenario, number, f"branch_{at}", as_put(branch.judged, "assistant")


def _with_room(spec: Spec) -> None:
    """Put the limit in the plan, where the estimate, the ceiling and a resumed run all read it."""
    if (provider := providers.PROVIDERS.get(spec.provider)) and "max_tokens" in provider.options:
        spec.options.setdefault("max_tokens", _REPLY_TOKENS)


def _may_write(spec: Spec) -> bool:
    """Say whether a model writes text, as far as is known before it is loaded."""
    if providers.is_service(spec):
        return providers.open_service(spec, Material()).card.limits.writes
    return spec.provider in ("hf", "python") or spec.provider not in providers.PROVIDERS
