"""Freeze scenarios and the models that are to play them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from pydantic import TypeAdapter

from trueplumb.errors import UsageError
from trueplumb.evidence.plan import Plan
from trueplumb.files.file import read_file
from trueplumb.judge.checks.probes import as_put
from trueplumb.judge.converse.options import ConverseOptions
from trueplumb.judge.converse.play import BRANCH_JUDGE
from trueplumb.judge.converse.scenarios import Scenario, read_scenarios
from trueplumb.judge.files import packs, path_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models import providers
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material, Spec
from trueplumb.models.specs import read_lineup
from trueplumb.phrases import listed
from trueplumb.questions import Question
from trueplumb.runs.instrument import Instrument

SCENARIOS_FILE = "scenarios.json"
SCENARIOS = TypeAdapter(list[Scenario])
# A reply that is cut short cannot pass, so ordinary ones must fit with room to spare.
_REPLY_TOKENS = "2048"


def make_plan(instrument: Instrument[ConverseOptions], options: ConverseOptions) -> Plan:
    """Plan every scenario with every model."""
    scenarios, measure = read_scenarios(options.scenarios), MeasureSettings(seed=options.seed)
    if options.system is not None:
        prompt = read_file(options.system).text.replace("\r\n", "\n").strip()
        scenarios = [scenario.model_copy(update={"system": prompt}) for scenario in scenarios]
    drawn = measure.rng("limit").permutation(len(scenarios))[: options.limit]
    scenarios = [scenarios[at] for at in sorted(drawn)]
    lineup = _lineup(options, with_judge=any(branch_questions(scenarios)))
    inputs = lineup.insisting().to_files()
    inputs[SCENARIOS_FILE] = SCENARIOS.dump_json(scenarios, indent=1, exclude_defaults=True)
    paths = [path_of(source) for source in options.scenarios]
    are_packs = paths == [packs().get(source) for source in options.scenarios]
    settings = {
        "models": [name for name in lineup.routes if name != BRANCH_JUDGE],
        "limit": options.limit,
        "measure": asdict(measure),
        "memory": options.memory,
        "packs": list(options.scenarios) if are_packs else [],
    }
    return instrument.frozen(listed(path.resolve().name for path in paths), inputs, settings)


def _lineup(options: ConverseOptions, *, with_judge: bool) -> Lineup:
    models, judge = read_lineup(options.model, options.placement), read_lineup([options.judge])
    for name, route in models.routes.items():
        if not any(_may_write(models.specs[step.model]) for step in route):
            raise UsageError(
                f"{name} only chooses among options, and writes no replies. Give --model a chat "
                "model: openai:, nebius:, anthropic:, hf: or python:."
            )
    writers = list(models.specs.values())
    if with_judge:
        (models.routes[BRANCH_JUDGE],) = judge.routes.values()
        for name, spec in judge.specs.items():
            if models.specs.setdefault(name, spec) != spec:
                raise UsageError(f"Two models go by {name}. Add ,name=OTHER to the judge's.")
    for spec in writers:
        _with_room(spec)
    return models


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
