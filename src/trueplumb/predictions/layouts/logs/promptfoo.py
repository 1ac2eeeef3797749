"""promptfoo's results, whole or as its rows: one for each test, prompt and provider."""

import math
from hashlib import blake2b
from typing import Any

import polars as pl

from trueplumb.files.paths import getter
from trueplumb.predictions.layouts.logs import tokens
from trueplumb.predictions.layouts.logs.log import (
    CONFIDENCE,
    FAULT,
    GRADE,
    ID,
    MODEL,
    NO_ANSWER,
    PREDICTED,
    Columns,
    Log,
    Record,
    Request,
    Source,
    failed,
    grade_of,
)

# The `failureReason` of a provider's error, where 1 is a failed assertion.
_ERROR = 2
_PROMPT, _PLACE = "prompt", "column"
_reason = getter("gradingResult.reason")


class Promptfoo(Log):
    """Its `score` is a grade, and no probability."""

    tool = "promptfoo's results"
    fields = (ID, MODEL, _PROMPT, _PLACE, GRADE, PREDICTED, CONFIDENCE, FAULT)
    within = ("vars", "testCase.vars", "testCase.metadata", "metadata")

    def __init__(self, source: Source, request: Request) -> None:
        super().__init__(source, request)
        metrics = [
            _metrics(r) for r in source.first.records if "success" in r or r.get("gradingResult")
        ]
        names = dict.fromkeys(name for own in metrics for name in own)
        grades = {name: [grade_of(own.get(name)) for own in metrics] for name in names}
        self.metric = self.metric_among(grades, ["success"], request.hints.correct)

    @staticmethod
    def fits(record: Record, _: Request, /) -> bool:
        """Know a row by its prompt, its provider and its outcome."""
        graded = "success" in record or "gradingResult" in record
        return graded and "provider" in record and isinstance(record.get("prompt"), dict)

    def advice(self) -> str:
        """Name the setting."""
        return (
            "promptfoo's `score` is a grade, and no probability. To get probabilities, give an "
            "OpenAI provider `config: {passthrough: {logprobs: true}}`."
        )

    def row(self, record: Record) -> tuple[Any, ...]:
        """Read a row. Repeats of a test have the same variables, and so form a group."""
        provider, prompt = record["provider"], record["prompt"]
        model = provider.get("label") or provider["id"] if isinstance(provider, dict) else provider
        label = str(prompt.get("label") or prompt.get("display") or "")[:30]
        place = None if (at := record.get("promptIdx")) is None else int(at)
        id_ = record.get("testIdx")
        if variables := record.get("vars") or (record.get("testCase") or {}).get("vars"):
            id_ = blake2b(repr(variables).encode(), digest_size=8).hexdigest()
        response, row = record.get("response") or {}, (id_, model, label, place)
        ungraded = record.get("error") and not record.get("gradingResult")
        if record.get("failureReason") == _ERROR or response.get("error") or ungraded:
            return *row, None, None, None, failed(response.get("error") or record.get("error"))
        grade = grade_of(self.metric_value(record, _metrics(record)))
        if self.metric == "success" and _reason(record) == "No assertions":
            grade = None
        numbers = response.get("logProbs")
        chance = math.exp(min(math.fsum(numbers), 0)) if numbers else None
        answer = str(response.get("output"))[:100].strip(tokens.WRAPPING) or NO_ANSWER
        return *row, grade, answer, chance, None

    def finished(self, columns: Columns) -> Columns:
        """Take each pair of a provider and a prompt as a model, as promptfoo's own table does."""
        prompts, places = (columns.pop(key, None) for key in (_PROMPT, _PLACE))
        if prompts is not None and prompts.n_unique() > 1:
            columns[MODEL] = columns[MODEL] + ", " + prompts
        if places is not None and places.n_unique() > columns[MODEL].n_unique():
            columns[MODEL] = columns[MODEL] + ", column " + (places + 1).cast(pl.String)
        if PREDICTED in columns and GRADE not in columns and not self.request.has_labels:
            raise self.ungraded([])
        if CONFIDENCE in columns:
            self.notes.append(
                "The probability is that of the whole reply, so a long one gets a low one."
            )
        return columns


def _metrics(record: Record) -> Record:
    success = record["success"] if "success" in record else record["gradingResult"]["pass"]
    return {"success": success} | (record.get("namedScores") or {})
