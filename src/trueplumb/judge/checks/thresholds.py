"""Thresholds that were fitted to labels, with the conversations whose labels they have used up."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.formats import Stored
from trueplumb.files.documents import read_document
from trueplumb.judge.checks import rules
from trueplumb.judge.checks.check import Check, Thresholds
from trueplumb.judge.checks.judgments import Case
from trueplumb.judge.checks.reader import in_order
from trueplumb.judge.transcripts.conversation import Conversation
from trueplumb.phrases import quoted
from trueplumb.spelling import named
from trueplumb.stats.arrays import Floats

THRESHOLDS_FILE = "thresholds.json"
FEWEST_OF_A_KIND = 5
_MOST_TRIED = 40

Labelled = Sequence[tuple[Case, bool]]


class Fit(BaseModel, extra="forbid"):
    """One check's thresholds by question. `fitted_on` holds digests of conversations."""

    sha256: str
    questions: dict[str, Annotated[Thresholds, AfterValidator(in_order)]]
    fitted_on: list[str]


class Fitted(Stored, extra="forbid"):
    """The content of thresholds.json. It suits one judge, and checks as they were written."""

    NOUN = "file of thresholds"
    REMEDY = "Fit them again with `trueplumb judge validate`."

    format: int = 1
    judge: str
    context: int | None = None
    checks: dict[str, Fit]

    def to_bytes(self) -> bytes:
        """Return the file."""
        return self.model_dump_json(indent=1).encode() + b"\n"

    def require_fit_for(
        self, judge: str, context: int | None, checks: Sequence[Check], where: str
    ) -> None:
        """Refuse thresholds that were fitted to other probabilities than this plan's."""
        own = [(check, self.checks[check.id]) for check in checks if check.id in self.checks]
        faults = {
            f"these are for the judge {self.judge}, not {judge}": judge != self.judge,
            f"these were fitted under another {named('context')}": context != self.context,
            "these are for none of the plan's checks": not own,
        }
        for check, fit in own:
            edited = fit.sha256 != check.sha256 or fit.questions.keys() != check.questions.keys()
            faults[f"the check {check.id} has changed since"] = edited
        for fault in filter(faults.get, faults):
            raise InputError(f"{where}: {fault}. {self.REMEDY}")


def read_thresholds(stated: str) -> Sequence[float] | Fitted:
    """Read a pair, as in 0.3,0.7, or a file of fitted thresholds."""
    try:
        pair = [float(part) for part in stated.split(",")]
    except ValueError:
        return Fitted.of(*read_document(stated, typed=True))
    try:
        return in_order(pair)
    except ValueError:
        raise UsageError(
            f"{named('thresholds')} is {quoted(stated)}. Give the most that means no and the least "
            "that means yes, as in 0.35,0.65, or a file that `validate` wrote."
        ) from None


def is_for_fitting(conversation: Conversation) -> bool:
    """Deal a conversation by its content, so that no later run or seed moves it across."""
    return int(conversation.digest, 16) % 2 == 0


def credit(check: Check, cases: Labelled, thresholds: Mapping[str, Thresholds]) -> Floats:
    """Score each verdict: 1 if it agrees with the label on failing, and a half if it is open."""
    scores = []
    for case, failed in cases:
        steps = rules.walk(check, case.turns, rules.as_read(case.turns, thresholds))
        ways = {outcome == "FAIL" for outcome in rules.outcomes(steps)}
        scores.append((failed in ways) / len(ways))
    return np.array(scores)


def balanced_accuracy(check: Check, cases: Labelled, thresholds: Mapping[str, Thresholds]) -> float:
    """Return the mean of sensitivity and specificity."""
    right, failed = credit(check, cases, thresholds), np.array([f for _, f in cases])
    return float(right[failed].mean() + right[~failed].mean()) / 2


def fit(check: Check, cases: Labelled, start: Mapping[str, Thresholds]) -> dict[str, Thresholds]:
    """Move one question's threshold at a time to the middle of those about as good as the best.

    The very best threshold follows one or two labels, and does worse on new ones. What is left
    unresolved is the gap around it, where the labels say nothing.
    """
    best, failures = dict(start), sum(failed for _, failed in cases)
    one_label = 0.5 / min(failures, len(cases) - failures)
    for name in check.questions:
        gaps = list(pairwise(_probabilities(cases, name)))
        if len(gaps) > _MOST_TRIED:
            gaps = [gaps[at] for at in np.linspace(0, len(gaps) - 1, _MOST_TRIED).astype(int)]
        now = balanced_accuracy(check, cases, best)
        scores = [balanced_accuracy(check, cases, best | {name: gap}) for gap in gaps]
        least = max(scores, default=0.0) - one_label
        if good := [g for g, s in zip(gaps, scores, strict=True) if s > now and s >= least]:
            best[name] = good[len(good) // 2]
    return best


def _probabilities(cases: Labelled, question: str) -> list[float]:
    stated = (turn.probabilities.items() for case, _ in cases for turn in case.turns)
    return sorted({p for own in stated for f, p in own if f.question == question and p is not None})
