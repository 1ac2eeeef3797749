"""A judge's plan, opened: what it froze, what it asks, and what the ledger makes of it."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel, TypeAdapter

from trueplumb.engine.results import Results
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.judge.checks.check import USUAL_THRESHOLDS, Check, Thresholds
from trueplumb.judge.checks.judgments import Case, judge
from trueplumb.judge.checks.probes import Questioner
from trueplumb.judge.checks.thresholds import THRESHOLDS_FILE, Fitted
from trueplumb.judge.transcripts.conversation import Conversation, LeftOut, as_lines
from trueplumb.judge.transcripts.groups import Groups, groups_of
from trueplumb.judge.transcripts.labels import LABELS_FILE, Labels
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.metrics.tally import Tally
from trueplumb.models.answers import failed
from trueplumb.models.lineup import Lineup
from trueplumb.phrases import quoted
from trueplumb.questions import Answer, Request

CONVERSATIONS_FILE = "conversations.jsonl"
CHECKS_FILE = "checks.json"
CHECKS = TypeAdapter(list[Check])
USUAL_TRUST = 0.7


class Settings(BaseModel):
    """The settings of plan.json. `models` holds the judge; `played` how each model conversed.

    `group` is the column that makes groups, or whether they are looked for.
    """

    models: list[str]
    limit: int | None
    measure: MeasureSettings
    day: str
    thresholds: Thresholds = USUAL_THRESHOLDS
    context: int | None = None
    trust: float = USUAL_TRUST
    played: dict[str, Any] = {}
    left_out: list[LeftOut] = []
    notes: list[str] = []
    requests: int = 0
    estimated_usd: float | None = None
    group: str | bool = True


class Hearing(NamedTuple):
    """Each check's cases, in the order of the conversations, and what came of the asking.

    `bare` counts the answers that came with no probability.
    """

    cases: dict[str, list[Case]]
    tally: Tally
    bare: int

    def judgments(self) -> bytes:
        """Return judgments.jsonl, a conversation at a time."""
        by_conversation = zip(*self.cases.values(), strict=True)
        return as_lines((case.judgment for own in by_conversation for case in own), whole=True)


def mixes_turns(judge: Lineup) -> bool:
    """Say whether a judge reads a text as one whole, whoever said its parts."""
    return all(spec.provider == "entailment" for spec in judge.specs.values())


class Study:
    """Everything that a plan holds."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.settings = plan, Settings.model_validate(plan.record.settings)
        self.sha256 = hashlib.sha256(plan.record.to_bytes()).hexdigest()
        self.checks = CHECKS.validate_json(plan.inputs[CHECKS_FILE])
        self.labels = Labels.model_validate_json(plan.inputs.get(LABELS_FILE, b"{}"))
        stored = plan.inputs.get(THRESHOLDS_FILE)
        self.fits = Fitted.model_validate_json(stored).checks if stored else {}
        self.questioner = Questioner(self.checks, self.settings.context)
        (self.judge,) = self.settings.models

    @cached_property
    def conversations(self) -> list[Conversation]:
        """The conversations, in the order of their files."""
        lines = self.plan.inputs[CONVERSATIONS_FILE].splitlines()
        return list(map(Conversation.model_validate_json, lines))

    @cached_property
    def groups(self) -> Groups | None:
        """The groups of conversations that are not independent, if there are any."""
        group = self.settings.group
        return groups_of(self.conversations, None if group is True else group) if group else None

    def notes(self, most_left_out: int) -> list[str]:
        """Return what there is to know of the conversations before anything is asked."""
        left_out = [f"Left out: {out.why}" for out in self.settings.left_out[:most_left_out]]
        return [*self.settings.notes, *([self.groups.note()] if self.groups else []), *left_out]

    def thresholds(self, check: Check) -> dict[str, Thresholds]:
        """Return each question's thresholds: fitted ones, or else its own, or else the plan's."""
        if check.id in self.fits:
            return self.fits[check.id].questions
        return {n: q.thresholds or self.settings.thresholds for n, q in check.questions.items()}

    def shuffled(self, purpose: str) -> list[int]:
        """Return the conversations' places in a seeded order."""
        order: list[int] = (
            self.settings.measure.rng(purpose).permutation(len(self.conversations)).tolist()
        )
        return order

    def requests(self) -> Iterator[Request]:
        """Yield every request, so that a run which stops has judged a random sample."""
        for place in self.shuffled("asking"):
            yield from self.questioner.requests(self.conversations[place], place, self.judge)

    def hear(self, ledger: Ledger) -> Hearing:
        """Derive every verdict."""
        requests = list(self.requests())
        keys = [(request.id, name) for request in requests for name in request.questions]
        results = Results(ledger, Lineup.of(self.plan).routes[self.judge], requests)
        tally = Tally(
            self.judge, len(keys), results.uses, lambda at: self._where(keys[at][0]), "judgments"
        )
        answers, bare = dict[tuple[str, str], Answer](), 0
        for at, given, *_ in results:
            cut = given.truncated and given.failure is None
            answer = (
                failed("over_limit", "the judge read only a part of the text") if cut else given
            )
            answers[keys[at]] = answer
            bare += answer.failure is None and answer.probabilities is None
            tally.add(at, answer)
        cases = {check.id: list(self._cases(check, answers)) for check in self.checks}
        return Hearing(cases, tally, bare)

    def _cases(self, check: Check, answers: dict[tuple[str, str], Answer]) -> Iterator[Case]:
        thresholds = self.thresholds(check)
        for place, conversation in enumerate(self.conversations):
            visits = self.questioner.visits(conversation, check)
            probes = [probe for visit in visits for own in visit.probes.values() for probe in own]
            probes += self.questioner.unanswered(conversation, check)
            given = {probe: answers.get((probe.request(place), probe.name)) for probe in probes}
            yield judge(conversation, check, visits, given, thresholds, self.sha256)

    def _where(self, request: str) -> str:
        return f"conversation {quoted(self.conversations[int(request.partition(':')[0])].id)}"
