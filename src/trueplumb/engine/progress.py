"""Where each question stands on a route, read from the ledger into arrays of a fixed size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trueplumb.evidence.ledger import Ledger
from trueplumb.models.lineup import Step
from trueplumb.questions import Question, Request
from trueplumb.stats.arrays import Bools

_UNASKED, _ERROR, _PASSED_ON, _ACCEPTED = range(4)
NO_ENTRY = -1
# A chain notes this of the rows that it takes past a model which is down.
SKIPPED = "not asked, since the model was failing"


class Progress:
    """For each question and step: its last entry, and whether that ended the question's way.

    An error is asked again when a run is resumed; one from entry `since` onwards is not.
    """

    def __init__(
        self, ledger: Ledger, route: Sequence[Step], requests: Sequence[Request], since: int = 0
    ) -> None:
        self._route, self._requests = route, requests
        keys = ((request.id, name) for request in requests for name in request.questions)
        self.places = {key: at for at, key in enumerate(keys)}
        self.seq = np.full((len(self.places), len(route)), NO_ENTRY)
        self._code = np.full(self.seq.shape, _UNASKED, np.int8)
        questions = [question for request in requests for question in request.questions.values()]
        steps = {step.model: at for at, step in enumerate(route)}
        for entry in ledger.entries("answer", models=steps):
            step = steps[entry["model"]]
            chained = step + 1 < len(route) and route[step].threshold is None
            for name, answer in entry["answers"].items():
                if answer.get("cause") == SKIPPED and not chained:
                    continue
                if (at := self.places.get((entry["request"], name))) is not None:
                    self.seq[at, step] = entry["seq"]
                    self._code[at, step] = _code(
                        answer, questions[at], route[step], may_repeat=entry["seq"] < since
                    )

    def reached(self) -> Bools:
        """Mark the steps that each question comes to: those before which nothing ended its way."""
        passes = (self._code == _ERROR) | (self._code == _PASSED_ON)
        reached = np.ones(passes.shape, bool)
        reached[:, 1:] = np.logical_and.accumulate(passes[:, :-1], axis=1)
        return reached

    def finished(self) -> int:
        """Return how many questions, from the first on, have all come to the end of their way."""
        unasked = (self.reached() & (self._code == _UNASKED)).any(axis=1)
        return int(unasked.argmax()) if unasked.any() else len(unasked)

    def pending(self, step: int) -> tuple[list[Request], list[Request]]:
        """Return what one step has never been asked, and what it failed in an earlier sitting."""
        reached = self.reached()
        ended = (reached & (self._code == _ACCEPTED)).any(axis=1)
        code = np.where(reached[:, step] & ~ended, self._code[:, step], _ACCEPTED)
        failed = self._only(code == _ERROR, step)
        if self._route[step].insists:
            failed = [self._past_the_cache(request, step) for request in failed]
        return self._only(code == _UNASKED, step), failed

    def _past_the_cache(self, request: Request, step: int) -> Request:
        """The cache holds the reply that failed, so the request becomes a repeat of its own."""
        seq = max(self.seq[self.places[request.id, name], step] for name in request.questions)
        return request.model_copy(update={"repeat": int(seq) + 1})

    def _only(self, wanted: Bools, step: int) -> list[Request]:
        marks = iter(wanted.tolist())
        return [
            request.only(names, self._route[step].model)
            for request in (self._requests if wanted.any() else ())
            if (names := [name for name in request.questions if next(marks)])
        ]


def _code(answer: dict[str, Any], question: Question, step: Step, *, may_repeat: bool) -> int:
    if "failure" in answer:
        mendable = answer["failure"] == "error" or step.insists
        return _ERROR if mendable and may_repeat else _PASSED_ON
    if step.threshold is None:
        return _ACCEPTED
    stated = answer.get("probabilities")
    sure = stated[question.options.index(answer["chosen"])] if stated else 0.0
    return _ACCEPTED if sure >= step.threshold else _PASSED_ON
