"""Conversing as an instrument. Each round of requests is the next turn of every conversation."""

from collections.abc import Sequence
from types import MappingProxyType

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.judge.converse.findings import ConversationsDetails, Shown
from trueplumb.judge.converse.options import ConverseOptions
from trueplumb.judge.converse.plan import SCENARIOS, SCENARIOS_FILE, branch_questions, make_plan
from trueplumb.judge.converse.play import Play
from trueplumb.judge.converse.sections import document, worded
from trueplumb.judge.converse.transcripts import Stage
from trueplumb.judge.transcripts.conversation import as_lines
from trueplumb.metrics.tally import Tally
from trueplumb.metrics.usage import usage_findings
from trueplumb.models.options import count
from trueplumb.models.protocol import Material
from trueplumb.questions import WRITE, Answer, Request
from trueplumb.runs.instrument import Instrument

TRANSCRIPTS_FILE = "transcripts.jsonl"
_MOST_SHOWN = 200


class Converse(Instrument[ConverseOptions]):
    """Play scripted users against chat models."""

    name, method, options = "converse", 1, ConverseOptions
    announced = MappingProxyType({TRANSCRIPTS_FILE: "Transcripts"})
    worded, sections = staticmethod(worded), staticmethod(document)

    def plan(self, options: ConverseOptions) -> Plan:
        """Read the scenarios."""
        return make_plan(self, options)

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
        filler = "." * max(count(spec, "max_tokens", 1_024) for spec in stage.lineup.specs.values())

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
