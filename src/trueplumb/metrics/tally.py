"""Count one model's answers, and the questions that got no usable one."""

import math
from array import array
from collections.abc import Callable, Sequence
from typing import get_args

import numpy as np

from trueplumb.engine.results import Use
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import AnsweredDetails, FirstFailure, Purpose
from trueplumb.questions import Answer, Failure
from trueplumb.stats.calibration.rounding import EXACT_TOTAL
from trueplumb.stats.tails import rate_bounds

UNUSABLE = (*get_args(Failure), "missing")
_FLAWED = ("truncated", "renormalised", "partial", "off_target", "no_probability")
# With more than this share unanswered, a verdict on the others passes no gate.
MOST_UNANSWERED = 0.05


class Tally:
    """The `n` questions that were to be put to a model or a route. `where` names a line.

    `right` counts the right answers, for the caller to set where each question is a row.
    """

    def __init__(
        self,
        model: str,
        n: int,
        uses: Sequence[Use],
        where: Callable[[int], str],
        purpose: Purpose = "questions",
    ) -> None:
        self.model, self.n, self.uses, self.purpose, self.right = model, n, uses, purpose, 0
        self._where = where
        self._counts = dict.fromkeys((*UNUSABLE, *_FLAWED), 0) | {"missing": n}
        self._first: dict[str, tuple[int, str]] = {}
        self._covered, self._slack = array("d"), array("d")

    @property
    def missing(self) -> int:
        """The questions that were never asked."""
        return self._counts["missing"]

    @property
    def lacking(self) -> int:
        """The questions that have no usable answer, asked or not."""
        return sum(self._counts[key] for key in UNUSABLE)

    @property
    def gates(self) -> bool:
        """Whether so many rows lack an answer that a verdict on the others must pass no gate."""
        lacks_many = bool(self.missing) or self.lacking > MOST_UNANSWERED * self.n
        return self.purpose == "rows" and lacks_many

    def add(self, line: int, answer: Answer, kind: str | None = None) -> None:
        """Count the answer on this line, from a model with this kind of probability."""
        counts = self._counts
        counts["missing"] -= 1
        if answer.failure is not None:
            counts[answer.failure] += 1
            own = (line, answer.cause or "")
            self._first[answer.failure] = min(self._first.get(answer.failure, own), own)
            return
        if self.purpose in ("replies", "rewrites"):
            return
        total = sum(filter(None, answer.probabilities or (1.0,)))
        counts["truncated"] += answer.truncated
        counts["partial"] += answer.partial
        counts["renormalised"] += not answer.partial and abs(total - 1) > EXACT_TOTAL
        counts["no_probability"] += kind == "none" or answer.probabilities is None
        if answer.covered is not None:
            self._covered.append(answer.covered)
            counts["off_target"] += answer.covered < 0.5
        self._slack.append(answer.slack or 0.0)

    def finding(self, alpha: float) -> Finding:
        """Return the share that got a usable answer, with the rate of each other outcome."""
        details = AnsweredDetails(
            counts=self._counts,
            rates={key: count / self.n for key, count in self._counts.items()},
            first={
                key: FirstFailure(line=line, cause=cause, where=self._where(line))
                for key, (line, cause) in sorted(self._first.items())
            },
            median_covered=float(np.median(self._covered)) if self._covered else None,
            mean_slack=math.fsum(self._slack) / max(len(self._slack), 1),
            purpose=self.purpose,
        )
        asked = self.n - self.missing
        if self.purpose == "rows":
            details = details.model_copy(
                update={"accuracy_of_all_rows": self.right / asked if asked else None}
            )
        elif self.purpose != "questions":
            details = details.model_copy(update={"insists": True})
        return Finding(
            id="answered",
            scope={"model": self.model},
            value=1 - self.lacking / self.n,
            n=self.n,
            interval=rate_bounds(self.n - self.lacking, self.n, alpha=alpha),
            alpha=alpha,
            verdict="INCONCLUSIVE" if self.gates else None,
            gates=self.gates,
            details=details.dump(),
        )
