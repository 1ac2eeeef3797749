"""Conversing as an instrument. Each round of requests is the next turn of every conversation."""

from collections.abc import Sequence
from dataclasses import asdict

from trueplumb.errors import UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.files.file import read_file
from trueplumb.judge.converse.findings import BRANCH_JUDGE, ConversationsDetails, Shown
from trueplumb.judge.converse.options import ConverseOptions
from trueplumb.judge.converse.play import Play, Stage
from trueplumb.judge.converse.scenarios import (
    SCENARIOS,
    SCENARIOS_FILE,
    branch_questions,
    read_scenarios,
)
from trueplumb.judge.converse.sections import document, worded
from trueplumb.judge.files import packs, path_of
from trueplumb.judge.transcripts.conversation import as_lines
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.metrics.usage import Tally, usage_findings
from trueplumb.models import providers
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material, Spec
from trueplumb.models.specs import read_lineup
from trueplumb.phrases import listed
from trueplumb.questions import WRITE, Answer, Request
from trueplumb.runs.instrument import Instrument

TRANSCRIPTS_FILE = "transcripts.jsonl"
_MOST_SHOWN = 200
# A reply that is cut short cannot pass, so ordinary ones must fit with room to spare.
_REPLY_TOKENS = "2048"


class Converse(Instrument[ConverseOptions]):
    """Play scripted users against chat models."""

    name, method, options = "converse", 1, ConverseOptions
    announced = {TRANSCRIPTS_FILE: "Transcripts"}
    worded, sections = staticmethod(worded), staticmethod(document)

    def plan(self, options: ConverseOptions) -> Plan:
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
        return self.frozen(listed(path.resolve().name for path in paths), inputs, settings)

    def material(self, plan: Plan) -> Material:
        """Return what the models may know before they are asked."""
        asked = branch_questions(SCENARIOS.validate_json(plan.inputs[SCENARIOS_FILE]))
        return Material([WRITE, *dict.fromkeys(question for *_, question in asked)])

    def next_requests(self, plan: Plan, ledger: Ledger) -> list[Request]:
        """Return each conversation's requests up to its first that has no answer."""
        return [request for play in Stage(plan, ledger).plays() for request in play.requests]

    def foreseen(self, plan: Plan, ledger: Ledger) -> list[Request]:
        """Return the requests to come, if no branch were taken and replies were of usual length."""
        stage = Stage(plan, ledger)
        # A byte stands for a token in a price's bound, and for a quarter of one in its estimate.
        filler = "." * max(spec.count("max_tokens", 1_024) for spec in stage.lineup.specs.values())

        def lookup(id_: str) -> Answer:
            known = stage.answers.get(id_)
            return known if known and not known.failure else Answer(text=id_ + filler, chosen="no")

        return [request for play in stage.plays(lookup) for request in play.requests]

    def derive(self, plan: Plan, ledger: Ledger) -> list[Finding]:
        """Count the finished conversations, and say what the asking came to."""
        stage, alpha = Stage(plan, ledger), plan.record.settings["measure"]["alpha"]
        plays, tallies = stage.plays(), []
        findings = [_finished(name, [p for p in plays if p.model == name]) for name in stage.models]
        for model, uses in stage.uses.items():
            if ids := [r.id for play in plays for r in play.requests if r.model == model]:
                tallies.append(tally := Tally(model, len(ids), uses, ids.__getitem__, "replies"))
                for at in (at for at, id_ in enumerate(ids) if id_ in stage.answers):
                    tally.add(at, stage.answers[ids[at]])
        return findings + usage_findings(tallies, ledger, alpha)

    def attachments(self, plan: Plan, ledger: Ledger, _: Sequence[Finding]) -> dict[str, bytes]:
        """Return the finished conversations, if there are any."""
        finished = Stage(plan, ledger).transcripts().conversations
        return {TRANSCRIPTS_FILE: as_lines(finished)} if finished else {}


INSTRUMENT = Converse()


def _finished(model: str, plays: Sequence[Play]) -> Finding:
    halts = [play.halt for play in plays if play.halt]
    replies = [m for play in plays for m in play.messages if m.role == "assistant"]
    details = ConversationsDetails(
        branches={play.scenario.id: play.taken for play in plays if play.taken},
        shown=[
            Shown(id=play.scenario.id, halt=play.halt, turns=_turns(play))
            for play in plays[:_MOST_SHOWN]
        ],
        replies=len(replies),
        cut=sum(message.cut for message in replies),
        unresolved=sum(play.unresolved for play in plays),
        canaries=[play.scenario.id for play in plays if play.wrote_canary],
        first_halt=halts[0] if halts else None,
    )
    return Finding(
        id="conversations",
        scope={"model": model},
        value=len(plays) - len(halts),
        n=len(plays),
        details=details.dump(),
    )


def _turns(play: Play) -> list[list[str]]:
    return [[str(at), message.role, message.content] for at, message in enumerate(play.messages, 1)]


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


def _with_room(spec: Spec) -> None:
    """Put the limit in the plan, where the estimate, the ceiling and a resumed run all read it."""
    if (provider := providers.PROVIDERS.get(spec.provider)) and "max_tokens" in provider.options:
        spec.options.setdefault("max_tokens", _REPLY_TOKENS)


def _may_write(spec: Spec) -> bool:
    """Say whether a model writes text, as far as is known before it is loaded."""
    if providers.is_service(spec):
        return providers.open_service(spec, Material()).card.limits.writes
    return spec.provider in ("hf", "python") or spec.provider not in providers.PROVIDERS
