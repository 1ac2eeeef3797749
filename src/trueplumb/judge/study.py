"""A judge's plan, opened: what it froze, and what it asks."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from pydantic import BaseModel, TypeAdapter

from trueplumb.evidence.plan import Plan
from trueplumb.files.streams import uncollected
from trueplumb.judge.checks.check import USUAL_THRESHOLDS, Check, Thresholds
from trueplumb.judge.checks.functions import COMPUTED, FUNCTIONS_FILE
from trueplumb.judge.checks.judgments import Judgment
from trueplumb.judge.checks.probes import Questioner, Visited
from trueplumb.judge.checks.scene import Computed
from trueplumb.judge.checks.thresholds import THRESHOLDS_FILE, Fitted
from trueplumb.judge.learned.saved import LEARNED_FILE, Learned
from trueplumb.judge.sections.phrases import of_groups
from trueplumb.judge.transcripts.conversation import Conversation, LeftOut
from trueplumb.judge.transcripts.groups import Groups, groups_of
from trueplumb.judge.transcripts.labels import LABELS_FILE, Labels, Said
from trueplumb.metrics.settings import MeasureSettings, checked
from trueplumb.questions import Request

CONVERSATIONS_FILE = "conversations.jsonl"
CHECKS_FILE = "checks.json"
CHECKS = TypeAdapter(list[Check])
USUAL_TRUST = 0.7


class Settings(BaseModel):
    """The settings of plan.json. `models` holds the judge; `played` how each model conversed.

    A field takes the option of its name. `group` is a column, or whether groups are looked for.
    A learned judge answers the `unasked` checks alone.
    """

    models: list[str]
    limit: int | None = None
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
    versions: str | None = None
    margin: float | None = None
    only_compares: bool = False
    unasked: list[str] = []


class Study:
    """Everything that a plan holds."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.settings = plan, checked(Settings, plan.record.settings)
        self.sha256 = hashlib.sha256(plan.record.to_bytes()).hexdigest()
        self.checks = CHECKS.validate_json(plan.inputs[CHECKS_FILE])
        self.labels = Labels.model_validate_json(plan.inputs.get(LABELS_FILE, b"{}"))
        stored = plan.inputs.get(THRESHOLDS_FILE)
        self.fits = Fitted.model_validate_json(stored).checks if stored else {}
        learned, alone = plan.inputs.get(LEARNED_FILE), self.settings.unasked
        self.learned = Learned.parse(learned, LEARNED_FILE) if learned else None
        asked = [check for check in self.checks if check.id not in alone]
        self.questioner = Questioner(asked, self.settings.context)
        self.measure = self.settings.measure
        # There is none where code answers all that is asked.
        self.judge = next(iter(self.settings.models), None)
        self.judged_checks = [
            c for c in self.checks if (self.judge or c.id in alone) and not c.is_exact
        ]

    @property
    def questioned_checks(self) -> list[Check]:
        """The checks whose verdicts the judge's answers and their thresholds decide."""
        lessons = self.learned.lessons if self.learned else {}
        return [check for check in self.judged_checks if check.id not in lessons]

    @cached_property
    def conversations(self) -> list[Conversation]:
        """The conversations, in the order of their files."""
        lines = self.plan.inputs[CONVERSATIONS_FILE].splitlines()
        with uncollected():
            return list(map(Conversation.model_validate_json, lines))

    @cached_property
    def computed(self) -> Sequence[Computed]:
        """What the user's functions said of each conversation."""
        stored = self.plan.inputs.get(FUNCTIONS_FILE)
        return COMPUTED.validate_json(stored) if stored else [{}] * len(self.conversations)

    @cached_property
    def groups(self) -> Groups | None:
        """The groups of conversations that are not independent, if there are any."""
        group = self.settings.group
        return groups_of(self.conversations, None if group is True else group) if group else None

    @cached_property
    def visited(self) -> list[Visited]:
        """The conversations, each with what the checks ask of it."""
        pairs = enumerate(zip(self.conversations, self.computed, strict=True))
        with uncollected():
            return [Visited(self.questioner, own, at, computed) for at, (own, computed) in pairs]

    @cached_property
    def sheets(self) -> dict[str, list[int]]:
        """The places of each model's conversations, in the order that they are to be labelled."""
        sheets: dict[str, list[int]] = {own.model: [] for own in self.conversations}
        for at in self.measure.rng("labelling").permutation(len(self.conversations)).tolist():
            sheets[self.conversations[at].model].append(at)
        return sheets

    @property
    def group_notes(self) -> list[str]:
        """What the groups are, if there are any."""
        groups = self.groups
        return [of_groups(groups.by, len(groups.of), groups.n)] if groups else []

    def notes(self, most_left_out: int) -> list[str]:
        """Return what there is to know of the conversations before anything is asked."""
        left_out = [f"Left out: {out.why}" for out in self.settings.left_out[:most_left_out]]
        return [*self.settings.notes, *self.group_notes, *left_out]

    def limit(self, check: Check) -> float:
        """Return the failure rate that a check is allowed."""
        return check.tolerance or self.measure.tolerance

    def thresholds(self, check: Check) -> dict[str, Thresholds]:
        """Return each question's thresholds: fitted ones, or else its own, or else the plan's."""
        usual = self.settings.thresholds
        own = {n: q.thresholds or usual for n, q in check.questions.items() if not q.code}
        return own | self.fits[check.id].questions if check.id in self.fits else own

    def fitted_on(self, check: str) -> set[str]:
        """Return the digests of the conversations whose labels fitted a check's thresholds."""
        return set(self.fits[check].fitted_on if check in self.fits else ())

    def label_of(self, judgment: Judgment) -> Said | None:
        """Return what a labeller said of the same conversation and check."""
        return self.labels.by_key.get((judgment.model, judgment.conversation, judgment.check))

    def requests(self, *, blank: bool = False) -> Iterator[Request]:
        """Yield every request, so that a run which stops has judged a random sample.

        The `blank` ones lack their texts, which only the judge needs.
        """
        if self.judge is None:
            return
        for place in self.measure.rng("asking").permutation(len(self.conversations)).tolist():
            yield from self.visited[place].requests(self.judge, blank=blank)
