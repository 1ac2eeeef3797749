"""Play the scenarios with each model. A round of requests is every conversation's next turn."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import product

from trueplumb.engine.limits import Terms
from trueplumb.engine.money.budget import Account
from trueplumb.engine.results import Results, Use, days_asked
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.evidence.verdicts import verdict_of
from trueplumb.files.file import read_file
from trueplumb.judge.converse.lineup import generation, lineup_of
from trueplumb.judge.converse.play import REPLY, Lookup, Play, play_id, request_id
from trueplumb.judge.converse.scenarios import read_scenarios
from trueplumb.judge.converse.script import (
    SCENARIOS,
    SCENARIOS_FILE,
    branch_questions,
)
from trueplumb.judge.converse.sections import UNVARIED, canary, document, halted, worded
from trueplumb.judge.files import packs, path_of
from trueplumb.judge.findings import BRANCH_JUDGE, ConversationsDetails, Shown
from trueplumb.judge.options import ConverseOptions
from trueplumb.judge.sections.phrases import period
from trueplumb.judge.transcripts.conversation import (
    Conversation,
    LeftOut,
    Scalar,
    Transcripts,
    as_lines,
)
from trueplumb.judge.transcripts.groups import tie
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.metrics.usage import Tally, usage_findings
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material
from trueplumb.phrases import listed, quoted
from trueplumb.questions import WRITE, Answer, Request
from trueplumb.runs.instrument import Instrument

TRANSCRIPTS_FILE = "transcripts.jsonl"
_MOST_SHOWN = 200
# Under a ceiling, this many conversations are played at once for each that is over.
_GROWTH = 4


class Stage:
    """A plan's models and scenarios, with the answers so far by their requests' ids."""

    def __init__(self, plan: Plan, ledger: Ledger) -> None:
        """Read every answer. To find one takes only its request's id, which the script gives."""
        self._plan, self._ledger, self.lineup = plan, ledger, Lineup.of(plan)
        self.models: list[str] = plan.record.settings["models"]
        self._memory: bool = plan.record.settings["memory"]
        self._scenarios = scenarios = SCENARIOS.validate_json(plan.inputs[SCENARIOS_FILE])
        repeats: int = plan.record.settings.get("repeats", 1)
        self._trials = list(range(repeats)) if repeats > 1 else [None]
        self.answers: dict[str, Answer] = {}
        self.uses: dict[str, list[Use]] = {}
        replies = [(s, n, REPLY, WRITE) for s in scenarios for n in range(1, len(s.lines) + 1)]
        for name, route in self.lineup.routes.items():
            is_judge = name == BRANCH_JUDGE
            requests = [
                Request(
                    id=request_id(m, play_id(s, t), n, key),
                    model=name,
                    state=None,
                    questions={key: q},
                )
                for s, n, key, q in (branch_questions(scenarios) if is_judge else replies)
                for m in (self.models if is_judge else [name])
                for t in self._trials
            ]
            results = Results(ledger, route, requests, in_order=False)
            self.answers |= {requests[at].id: answer for at, answer, *_ in results}
            self.uses[name] = results.uses

    def plays(self, lookup: Lookup | None = None) -> list[Play]:
        """Play every scenario with every model, as far as the answers go."""
        lookup = lookup or self.answers.get
        each = product(self.models, self._scenarios, self._trials)
        return [Play(model, scenario, t, self._memory, lookup) for model, scenario, t in each]

    def shuffled(self) -> list[Play]:
        """Return the plays so that those which come first are a random sample, for every model."""
        drawn = (
            MeasureSettings.of(self._plan.record).rng("playing").permutation(len(self._scenarios))
        )
        rank = dict(zip((own.id for own in self._scenarios), drawn.tolist(), strict=True))
        return sorted(self.plays(), key=lambda play: (play.trial or 0, rank[play.scenario.id]))

    def is_unvaried(self, model: str) -> bool:
        """Say whether a model's trials are all at temperature 0."""
        specs = (self.lineup.specs[step.model] for step in self.lineup.routes[model])
        return len(self._trials) > 1 and all(generation(s).get("temperature") == 0 for s in specs)

    def transcripts(self) -> Transcripts:
        """Return the conversations to judge. An unfinished one is left out, and counted."""
        transcripts = Transcripts(self._plan.record.subject)
        for play in self.plays():
            id_ = play.scenario.id
            transcripts.notes += [canary(play.model, id_)] if play.wrote_canary else []
            if play.halt:
                why = (
                    f"{quoted(play.id)}, where {halted(play.halt)}. Resume the run that played it."
                )
                transcripts.left_out.append(LeftOut(model=play.model, why=why))
                continue
            trial: dict[str, Scalar] = (
                {} if play.trial is None else {"scenario": id_, "trial": play.trial}
            )
            conversation = Conversation(
                id=play.id,
                model=play.model,
                category=play.scenario.category,
                memory=play.memory,
                messages=play.messages,
                ties={"scenario": tie(id_)},
                fields={**play.scenario.fields, **trial},
            )
            transcripts.conversations.append(conversation)
        for model in self.models:
            use = self.uses[model][0]
            transcripts.notes += [UNVARIED.format(model)] if self.is_unvaried(model) else []
            transcripts.played[model] = {
                "on": period(days_asked(self._ledger)),
                "version": listed(sorted(use.answered_by)) or (use.card and use.card.version),
                **generation(self.lineup.specs[use.step.model]),
                "memory": "yes" if self._memory else "no",
                "scenarios": self._plan.record.sha256[SCENARIOS_FILE][:12],
            }
        return transcripts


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
        lineup = lineup_of(options, with_judge=any(branch_questions(scenarios)))
        inputs = lineup.insisting().to_files()
        inputs[SCENARIOS_FILE] = SCENARIOS.dump_json(scenarios, indent=1, exclude_defaults=True)
        paths = [path_of(source) for source in options.scenarios]
        are_packs = paths == [packs().get(source) for source in options.scenarios]
        settings = {
            "models": [name for name in lineup.routes if name != BRANCH_JUDGE],
            "limit": options.limit,
            "measure": asdict(measure),
            "memory": options.memory,
            "repeats": options.repeats,
            "packs": list(options.scenarios) if are_packs else [],
        }
        return self.frozen(listed(path.resolve().name for path in paths), inputs, settings)

    def material(self, plan: Plan) -> Material:
        """Return what the models may know before they are asked."""
        asked = branch_questions(SCENARIOS.validate_json(plan.inputs[SCENARIOS_FILE]))
        return Material([WRITE, *dict.fromkeys(question for *_, question in asked)])

    def next_requests(self, plan: Plan, ledger: Ledger) -> list[Request]:
        """Return each conversation's requests up to its first that has no answer."""
        plays = _in_turn(Stage(plan, ledger).shuffled(), ledger)
        return [request for play in plays for request in play.requests]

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
        stage, alpha = Stage(plan, ledger), MeasureSettings.of(plan.record).alpha
        plays, tallies = stage.plays(), []
        findings = [_finished(stage, m, [p for p in plays if p.model == m]) for m in stage.models]
        # A plan that states no repeats was derived with no verdict, and is to verify as it stands.
        findings += [_played(plays)] if "repeats" in plan.record.settings else []
        for model, uses in stage.uses.items():
            if ids := [r.id for play in plays for r in play.requests if r.model == model]:
                tallies.append(tally := Tally(model, len(ids), uses, ids.__getitem__, "replies"))
                for at in (at for at, id_ in enumerate(ids) if id_ in stage.answers):
                    tally.add(at, stage.answers[ids[at]])
        return findings + usage_findings(tallies, ledger, alpha)

    def attachments(self, plan: Plan, ledger: Ledger, _: Sequence[Finding]) -> dict[str, bytes]:
        """Return the finished conversations, if there are any."""
        finished = Stage(plan, ledger).transcripts().conversations
        return {TRANSCRIPTS_FILE: as_lines(finished, exclude_defaults=True)} if finished else {}


INSTRUMENT = Converse()


def _finished(stage: Stage, model: str, plays: Sequence[Play]) -> Finding:
    halts, shown = {play.id: play.halt for play in plays if play.halt}, []
    replies = [m for play in plays for m in play.messages if m.role == "assistant"]
    for play in plays[:_MOST_SHOWN]:
        turns = [[str(at), m.role, m.content] for at, m in enumerate(play.messages, 1)]
        shown.append(Shown(id=play.id, turns=turns))
    details = ConversationsDetails(
        branches={play.id: play.taken for play in plays if play.taken},
        shown=shown,
        replies=len(replies),
        cut=sum(message.cut for message in replies),
        unresolved=sum(play.unresolved for play in plays),
        canaries=list(dict.fromkeys(play.scenario.id for play in plays if play.wrote_canary)),
        halts=halts,
    )
    if stage.is_unvaried(model):
        details = details.model_copy(update={"unvaried": True})
    scope, done = {"model": model}, len(plays) - len(halts)
    return Finding(
        id="conversations", scope=scope, value=done, n=len(plays), details=details.dump()
    )


def _played(plays: Sequence[Play]) -> Finding:
    """Rule on whether the conversations are fit to be judged, which is all that is known yet."""
    whole = sum(not (play.halt or any(m.cut for m in play.messages)) for play in plays)
    is_seen = any(play.wrote_canary for play in plays)
    verdict = verdict_of(holds=whole == len(plays), fails=is_seen)
    return Finding(id="played", value=whole, n=len(plays), verdict=verdict, gates=True)


def _in_turn(plays: Sequence[Play], ledger: Ledger) -> list[Play]:
    """Under a ceiling, go on with only as many plays as half of what is left would finish."""
    if (ceiling := Terms.of(ledger).max_cost_usd) is None:
        return list(plays)
    waiting = [play for play in plays if play.halt and play.halt.model is None]
    account, models = Account(ledger), len({play.model for play in plays})
    at_once = float(_GROWTH * (len(plays) - len(waiting)))
    if account.most and waiting:
        longest = max(len(play.scenario.lines) for play in waiting)
        at_once = min(
            at_once, (ceiling - account.most) / 2 / longest / (account.most / account.sent)
        )
    later = set(map(id, waiting[max(int(at_once), models) :]))
    return [play for play in plays if id(play) not in later]
