"""Findings about who answered, and about the questions that got no usable answer."""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, get_args

import numpy as np

from trueplumb.engine.results import Use
from trueplumb.evidence.findings import Finding
from trueplumb.phrases import counted, figure, listed, percent, shortened
from trueplumb.questions import Answer, Failure
from trueplumb.stats.calibration.rounding import EXACT_TOTAL
from trueplumb.stats.tails import rate_bounds

WORDS = {
    "refused": "refused",
    "abstained": "abstained",
    "over_limit": "over a limit",
    "off_label": "off the list of options",
    "unreadable": "unreadable",
    "error": "failed",
    "missing": "not asked",
    "truncated": "cut short",
    "renormalised": "renormalised",
    "partial": "without every option's probability",
    "off_target": "with the options under half of the next token",
    "no_probability": "with no probability",
}
UNUSABLE = (*get_args(Failure), "missing")
# With more than this share unanswered, a verdict on the others passes no gate.
MOST_UNANSWERED = 0.05
_COUNTS_AS_WRONG = "A failure counts as a wrong answer."
_SLACK_WORTH_SAYING = 0.001


class Tally:
    """Counts one model's answers as they are read."""

    def __init__(self, n: int) -> None:
        self.n = n
        self._counts = Counter({"missing": n})
        self._first: dict[str, tuple[int, str]] = {}
        self._covered, self._slack = array("d"), array("d")

    def add(self, line: int, answer: Answer, *, measurable: bool) -> None:
        """Count the answer to the row on this line. A `measurable` one has a probability."""
        self._counts["missing"] -= 1
        if answer.failure is not None:
            self._counts[answer.failure] += 1
            own = (line, answer.cause or "")
            self._first[answer.failure] = min(self._first.get(answer.failure, own), own)
            return
        total = sum(filter(None, answer.probabilities or (1.0,)))
        self._counts["truncated"] += answer.truncated
        self._counts["partial"] += answer.partial
        self._counts["renormalised"] += not answer.partial and abs(total - 1) > EXACT_TOTAL
        self._covered.extend([] if answer.covered is None else [answer.covered])
        self._counts["off_target"] += answer.covered is not None and answer.covered < 0.5
        self._counts["no_probability"] += not measurable
        self._slack.append(answer.slack or 0.0)

    def finding(self, name: str, right: int, unit: str, alpha: float) -> Finding:
        """Return the share that got a usable answer, with the rate of each other outcome."""
        counts = {key: self._counts[key] for key in WORDS}
        lacking, asked = sum(counts[key] for key in UNUSABLE), self.n - counts["missing"]
        text = f"{self.n - lacking:,} of {counted(self.n, 'row')} got a usable answer."
        if lacking:
            text += f" The others count against a pass: {self._rates(UNUSABLE)}."
        if counts["missing"] < lacking < self.n:
            text += f" With failures counted as wrong, accuracy is {percent(right / asked)}."
        doubts = self._doubts(self.n - lacking, asked)
        text = " ".join([text, *doubts]) if lacking < self.n else text
        found = self._finding(name, text, lambda at: f"{unit} {at}", alpha, gates=bool(doubts))
        found.details["accuracy_of_all_rows"] = right / asked if asked else None
        return found

    def of_questions(
        self, name: str, where: Callable[[int], str], alpha: float, so: str = _COUNTS_AS_WRONG
    ) -> Finding:
        """Return the same for questions. `where` names a line; `so` says what a failure means."""
        lacking = sum(self._counts[key] for key in UNUSABLE)
        text = f"{self.n - lacking:,} of {counted(self.n, 'question')} got a usable answer."
        if lacking:
            text += f" The others: {self._rates(UNUSABLE)}. {so}"
        return self._finding(name, text, where, alpha, gates=False, noun="question")

    def _finding(
        self,
        name: str,
        text: str,
        where: Callable[[int], str],
        alpha: float,
        *,
        gates: bool,
        noun: str = "row",
    ) -> Finding:
        counts = {key: self._counts[key] for key in WORDS}
        lacking, first = sum(counts[key] for key in UNUSABLE), sorted(self._first.items())
        return Finding(
            id="answered",
            scope={"model": name},
            value=1 - lacking / self.n,
            n=self.n,
            interval=rate_bounds(self.n - lacking, self.n, alpha=alpha),
            alpha=alpha,
            verdict="INCONCLUSIVE" if gates else None,
            gates=gates,
            text=text,
            details={
                "counts": counts,
                "rates": {key: count / self.n for key, count in counts.items()},
                "first": {key: {"line": at, "cause": why} for key, (at, why) in first},
                "median_covered": float(np.median(self._covered)) if self._covered else None,
                "mean_slack": self._mean_slack(),
                "notes": [
                    *([text] if lacking or gates else []),
                    *(
                        f"{WORDS[key].capitalize()}, first at {where(at)}: {shortened(why, 200)}."
                        for key, (at, why) in first
                    ),
                    *self._cautions(noun),
                ],
            },
        )

    def _doubts(self, usable: int, asked: int) -> list[str]:
        """Say why a verdict on the usable answers passes no gate."""
        doubts = []
        if asked < self.n:
            doubts.append(
                "The run stopped early. The rows that it measures are a random sample, but it "
                "does not pass --gate until it is resumed."
            )
        if asked - usable > MOST_UNANSWERED * asked:
            doubts.append("So many failed that the run does not pass --gate.")
        return doubts

    def _mean_slack(self) -> float:
        return math.fsum(self._slack) / max(len(self._slack), 1)

    def _rates(self, keys: Sequence[str]) -> str:
        found = ((key, self._counts[key]) for key in keys)
        return ", ".join(f"{n:,} {WORDS[key]} ({percent(n / self.n)})" for key, n in found if n)

    def _cautions(self, noun: str) -> list[str]:
        notes = []
        if cut := self._counts["truncated"]:
            long = counted(cut, "long text")
            notes.append(f"The model read only part of {long} ({percent(cut / self.n)}).")
        if partial := self._counts["partial"]:
            notes.append(
                f"On {counted(partial, noun)} ({percent(partial / self.n)}) the probabilities do "
                "not cover exactly these options. What is missing is unknown, not zero, so only "
                "the answer's own probability is measured."
            )
        if partial and (slack := self._mean_slack()) > _SLACK_WORTH_SAYING:
            notes[-1] += (
                " That is taken at the least it can be, and so is the verdict; it could be "
                f"{figure(slack)} higher on average. A longer list (,top=N) narrows this."
            )
        if astray := self._counts["off_target"]:
            notes.append(
                f"On {counted(astray, noun)} ({percent(astray / self.n)}) the options held under "
                "half of the next token's probability, so the model wanted to write something "
                "else. They are measured as if it had to choose."
            )
        return notes


def model_finding(name: str, uses: Sequence[Use], n: int) -> Finding:
    """Say which model was asked for, and which answered. It holds nothing that timing changes."""
    steps = [_step(use) for use in uses]
    notes = [note for use in uses for note in (use.card.notes if use.card else [])]
    for use in uses:
        if len(use.answered_by) > 1:
            shares = listed(f"{by} ({count:,})" for by, count in sorted(use.answered_by.items()))
            notes.append(f"More than one model answered for {use.step.model}: {shares}.")
    details = steps[0] | {"name": name}
    if len(uses) > 1:
        ways = [
            f"{step['title']} ({percent(step['results'] / n)}"
            + ("" if step["threshold"] is None else f", when at least {step['threshold']:g} sure")
            + ")"
            for step in steps
        ]
        details = {"name": name, "title": f"{name}: {', then '.join(ways)}", "steps": steps}
    details["notes"] = notes = list(dict.fromkeys(notes))
    text = " ".join([f"The answers come from {details['title']}.", *notes])
    return Finding(id="model", n=n, text=text, details=details)


def _step(use: Use) -> dict[str, Any]:
    card: dict[str, Any] = use.card.model_dump() if use.card else {"title": use.step.model}
    asked = card.get("details", {}).get("asked")
    if use.answered_by and set(use.answered_by) != {asked}:
        card["title"] += f" as {listed(sorted(use.answered_by), most=3)}"
    return card | {
        "name": use.step.model,
        "threshold": use.step.threshold,
        "results": use.results,
        "answered_by": dict(sorted(use.answered_by.items())),
    }
