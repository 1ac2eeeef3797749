"""The samples of an Inspect log, from its JSON or its `.eval` form."""

from collections import Counter
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files.paths import getter
from trueplumb.phrases import figure, quoted
from trueplumb.predictions.layouts.logs import tokens
from trueplumb.predictions.layouts.logs.log import (
    CONFIDENCE,
    FAULT,
    GRADE,
    ID,
    MODEL,
    NO_ANSWER,
    PREDICTED,
    TARGET,
    Columns,
    Log,
    Record,
    Request,
    Source,
    failed,
    grade_of,
)

# Correct, partly correct, incorrect, and no answer. None of them is an option's letter.
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_LONGEST_ANSWER = 100
_logprobs, _model = getter("output.choices.0.logprobs"), getter("output.model")


class Inspect(Log):
    """A sample's epochs share its id, and so form a group."""

    tool = "Inspect's log"
    fields = (ID, MODEL, GRADE, TARGET, PREDICTED, CONFIDENCE, FAULT)
    within = ("metadata", "store")
    shuffles = True

    def __init__(self, source: Source, request: Request) -> None:
        super().__init__(source, request)
        self.header = source.stream.header
        names = (getter(f"eval.{key}")(self.header) for key in ("task", "model"))
        self.task, self.model = (own if isinstance(own, str) else None for own in names)
        if arguments := getter("eval.task_args")(self.header):
            self.task = f"{self.task} {' '.join(f'{k}={v}' for k, v in arguments.items())}"
        self.ways = Counter[str]()

    @staticmethod
    def fits(record: Record, _: Request, /) -> bool:
        """Know a sample by its epoch, its target and its output."""
        return {"epoch", "target", "output"} <= record.keys() and isinstance(record["output"], dict)

    def advice(self) -> str:
        """Name the flags."""
        return (
            "To get probabilities, run `inspect eval` again with --logprobs --top-logprobs 5, on a "
            "provider that gives them, such as openai, vllm or hf."
        )

    def row(self, record: Record) -> tuple[Any, ...]:
        """Read a sample's score, and the probability of the answer that was scored."""
        id_, model, scores = record["id"], self.model or _model(record), _scores(record)
        values = {name: value for name, (value, _) in scores.items()}
        # A scorer gives NaN to a sample that it could not score.
        scored = any(value == value and value not in (None, "") for value in values.values())
        if not self.metric and (scored or (self.request.hints.correct and not record.get("error"))):
            self._choose(scores)
        grade = _grade(self.metric_value(record, values))
        if grade is None and (record.get("error") or not self.request.has_labels):
            unscored = "it has no score\nScore the log again, with `inspect score`."
            fault = failed(record["error"]) if record.get("error") else unscored
            return id_, model, None, None, None, None, fault
        answer = str(scores.get(self.metric, (None, None))[1] or "").strip()
        chance, target = None, record["target"]
        if own := tokens.tokens_in(_logprobs(record)):
            reply = tokens.Reply(own)
            span = _span(reply, answer, has_choices=bool(record.get("choices")))
            self.ways[span.how] += 1
            chance, answer = reply.chance(span)[0], answer or reply.said(span)
        target = target[0] if isinstance(target, list) and len(target) == 1 else target
        target, answer = str(target)[:_LONGEST_ANSWER], answer[:_LONGEST_ANSWER] or NO_ANSWER
        return id_, model, grade, target, answer, chance, None

    def finished(self, columns: Columns) -> Columns:
        """Count the samples that the run never reached, and compare with its own figure."""
        if self.ways:
            self.notes.append(tokens.note_on_answers(self.ways))
        status, epochs = self.header.get("status"), getter("eval.config.epochs")(self.header) or 1
        if status not in (None, "success"):
            self.notes.append(f"The run's status is {quoted(status)}, so it may not have ended.")
        planned = getter("eval.dataset.sample_ids")(self.header)
        if isinstance(planned, list) and isinstance(epochs, int) and status != "success":
            self.expected = len(planned) * epochs
        elif isinstance(total := getter("results.total_samples")(self.header), int):
            # A run that stops early, once its result is clear, leaves samples out on purpose.
            self.expected = 0 if getter("results.early_stopping")(self.header) else total
        own = self._reported().get(self.metric.rpartition(".")[2])
        if own is not None and GRADE in columns:
            right = columns[GRADE] == 1
            if abs(own - int(right.sum()) / right.count()) > 1e-6:
                self.notes.append(
                    f"Inspect's own accuracy is {figure(own)}, since it gives partial credit and "
                    "reduces each sample's epochs first. Here each epoch is right or wrong."
                )
        return columns

    def _choose(self, scores: dict[str, tuple[Any, Any]]) -> None:
        wanted = self.request.hints.correct
        bare = (wanted or "").removeprefix("scores.").replace(".value", "")
        grades = {name: [_grade(value)] for name, (value, _) in scores.items()}
        # One sample says little of a scorer, and those that report an accuracy give marks.
        marking = [name for name in scores if name.rpartition(".")[2] in self._reported()]
        grades |= {name: [1.0] for name in scores if name in marking or grades[name] == [0.5]}
        self.metric = self.metric_among(grades, marking, bare if bare in scores else wanted)

    def _reported(self) -> dict[str, float]:
        scores = getter("results.scores")(self.header)
        scores = (
            [own for own in scores if isinstance(own, dict)] if isinstance(scores, list) else []
        )
        accuracy = getter("metrics.accuracy.value")
        found = [(str(score.get("name")), grade_of(accuracy(score))) for score in scores]
        return {name: value for name, value in reversed(found) if value is not None}


def refuse_header(name: str, header: Record) -> None:
    """Stop at a log that has no samples."""
    if isinstance(header.get("eval"), dict) and "task" in header["eval"]:
        raise InputError(
            f"{name}: this Inspect log holds no samples, and its status is "
            f"{quoted(header.get('status', 'started'))}. Run it again, without --no-log-samples."
        )


def _scores(record: Record) -> dict[str, tuple[Any, Any]]:
    """Return each scorer's value and answer. A value that is a map gives one for each key."""
    scores = record.get("scores") or ({"score": record["score"]} if record.get("score") else {})
    found: dict[str, tuple[Any, Any]] = {}
    for name, score in scores.items():
        if not isinstance(value := score["value"], dict):
            found[name] = value, score.get("answer")
            continue
        found |= {f"{name}.{key}": (part, score.get("answer")) for key, part in value.items()}
    return found


def _grade(value: object) -> float | None:
    return _GRADES[value] if isinstance(value, str) and value in _GRADES else grade_of(value)


def _span(reply: tokens.Reply, answer: str, *, has_choices: bool) -> tokens.Span:
    """Find the scorer's answer. Choices may have been shuffled, and so have other letters."""
    marked = reply.marked()
    if marked and (has_choices or reply.said(marked) == answer):
        return marked
    whole, plain = reply.whole(), tokens.word_of(answer).casefold()
    if marked and plain in (reply.said(marked).casefold(), reply.said(whole).casefold()):
        return marked
    if plain == reply.said(whole).casefold() or len(answer) > _LONGEST_ANSWER:
        return whole
    return reply.mention(answer, "what the scorer took from the reply") or whole
