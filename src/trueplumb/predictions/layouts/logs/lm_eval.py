"""lm-evaluation-harness's samples: a record for each question and filter."""

import re
from typing import Any

import polars as pl

from trueplumb.errors import InputError
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.layouts.logs import choices
from trueplumb.predictions.layouts.logs.log import (
    GOLDS,
    GRADE,
    ID,
    LOGITS,
    PREDICTED,
    TASK,
    Columns,
    Log,
    Record,
    Request,
    Source,
    grade_of,
)
from trueplumb.spelling import named

_NAME = re.compile(r"(?<=samples_).+(?=_\d{4}-\d\d-\d\dT)|.+(?=_write_out_info)")
_OWN_KEYS = frozenset({"doc_id", "doc", "target", "arguments", "resps", "filtered_resps"})
_USUAL = ("acc", "acc_norm", "exact_match", "em")
# These keep the true and the predicted choice.
_PAIRS = ("f1", "mcc")
_RANKINGS = {
    "acc_norm": choices.PER_CHARACTER,
    "acc_bytes": choices.PER_BYTE,
    "acc_mutual_info": choices.MUTUAL_INFORMATION,
}
_MOST_PASSES, _MOST_CHOICES = 200, 1_000
_TEXT = {str}
_POSITIONS = {str(at): at for at in range(_MOST_CHOICES)}


class Harness(Log):
    """`target` is a position, a choice's text, a list or what follows each choice, by the task."""

    tool = "lm-evaluation-harness's samples"
    fields = (ID, TASK, GRADE, PREDICTED, LOGITS, *GOLDS)
    within = ("doc",)

    def __init__(self, source: Source, request: Request) -> None:
        super().__init__(source, request)
        records, under = source.first.records, source.first.under
        in_name = _NAME.search(source.stream.name)
        self.task = under[1] if len(under) > 1 else in_name[0] if in_name else source.stream.name
        self.model = source.folders[-1] if source.folders else None
        wanted, _, wanted_filter = (request.hints.correct or "").partition(",")
        self.filter, self.filters = wanted_filter or None, dict[tuple[Any, Any], bool]()
        self.first_filters: dict[Any, Any] = {}
        self.kept_filter = object()
        self.task_key = next((key for key in ("task_name", "task") if key in records[0]), None)
        self.metric = self.metric_among(_metrics(records), _USUAL, wanted or None)
        self.ranking = _RANKINGS.get(self.metric, choices.PLAIN)
        self.is_greedy = any(map(_scores_one_text, records))
        self.lacks_choices = not any(len(_texts(record)) > 1 for record in records)
        self.texts: list[str] | None = _texts(records[0])

    @staticmethod
    def fits(record: Record, _: Request, /) -> bool:
        """Know a sample by its responses."""
        return "filtered_resps" in record

    def advice(self) -> str:
        """Say why this kind of task has none."""
        if self.lacks_choices and self.ranking is not choices.PLAIN:
            return f"This log lacks the choices that {self.metric} ranks. Use a later version."
        why = "keeps no probability for text that the model writes"
        if self.is_greedy:
            why = "keeps the probability of the true text here, and not of the model's own answer"
        return (
            f"lm-evaluation-harness {why}. To get probabilities, give the task `output_type: "
            "multiple_choice` and `doc_to_choice`, and run it with --log_samples."
        )

    def row(self, record: Record) -> tuple[Any, ...] | None:
        """Keep one filter's records."""
        get = record.get
        task, filter_ = self.task_key and get(self.task_key), get("filter")
        if (task is not None or filter_ != self.kept_filter) and not self._keeps(task, filter_):
            return None
        if type(grade := get(self.metric)) is not float or grade not in (0.0, 1.0):
            grade = self._grade(record)
        responses = record["filtered_resps"]
        if len(responses) < 2 or type(responses[0]) is str:
            wrote = self.request.has_labels and responses and type(responses[0]) is str
            return get("doc_id"), task, grade, responses[0] if wrote else None, None, None, None
        numbers = [response[0] for response in responses]
        # Numbers that were saved as text are read later, many at a time, unless they are needed.
        if self.ranking is not choices.PLAIN or {*map(type, numbers)} != _TEXT:
            numbers = [*map(float, numbers)]
        texts = _texts(record) if "arguments" in record else []
        if "acc_mutual_info" in record:
            texts = texts[: len(texts) // 2] or [""] * (len(numbers) // 2)
        if self.ranking is not choices.PLAIN and self.lacks_choices:
            numbers = []
        elif self.ranking is not choices.PLAIN or 0 < len(texts) < len(numbers):
            numbers = self.ranking.scores(choices.Choices(numbers, texts))
        target, at = str(get("target")), None
        if texts != self.texts:
            self.texts = None
        if texts and texts.count(text := f" {target}" if texts[0][:1] == " " else target) == 1:
            at = texts.index(text)
        position = _POSITIONS.get(target, _MOST_CHOICES)
        position_or_none = position if position < len(numbers) else None
        return get("doc_id"), task, grade, None, numbers, position_or_none, at

    def _keeps(self, task: object, filter_: object) -> bool:
        if not isinstance(filter_, str | None):
            raise TypeError
        kept = filter_ == (self.filter or self.first_filters.setdefault(task, filter_))
        self.filters[task, filter_] = kept
        if kept and task is None:
            self.kept_filter = filter_
        return kept

    def _grade(self, record: Record) -> float | None:
        """A file that holds several tasks may hold several metrics."""
        if not self.metric:
            return None
        others = () if self.request.hints.correct else _USUAL
        value = self.metric_value(record, record)
        value = next((record[m] for m in others if m in record), None) if value is None else value
        if (grade := _grade(self.metric, value)) is None:
            raise KeyError(self.metric)
        return grade

    def finished(self, columns: Columns) -> Columns:
        """Find what `target` means, and tell apart the passes of a file that does not name them."""
        filters = {name: kept for (_, name), kept in self.filters.items() if name is not None}
        if self.filter and self.filter not in filters:
            raise InputError(
                f"{self.source.stream.name}: it has no filter {quoted(self.filter)}. "
                f"Its filters are {listed(filters) or 'not named'}."
            )
        if others := [name for name, kept in filters.items() if not kept]:
            first = next((quoted(name) for name in filters if filters[name]), "with no name")
            self.notes.append(
                f"Only the filter {first} is "
                f"measured. For another, say {named('correct', f'{self.metric},{others[0]}')}."
            )
        if TASK not in columns and (ids := columns.get(ID)) is not None:
            passes = (ids == ids.drop_nulls()[0]).fill_null(False).cum_sum().clip(1)
            if 1 < passes[-1] <= _MOST_PASSES:
                columns["pass"] = passes.cast(pl.String)
                self.notes.append(
                    f"The questions start again {passes[-1] - 1} times, as they do for another "
                    "filter, task or model, so each pass through them is measured too."
                )
        self.classes = choices.class_names(self.texts)
        golds = [columns.pop(name) for name in GOLDS if name in columns]
        return choices.settled(self, columns, self.ranking, golds)


class WriteOut(Harness):
    """What version 0.3 saves with --write_out: a prompt and a result for each request."""

    def __init__(self, source: Source, request: Request) -> None:
        source.first.records[:] = map(_as_sample, source.first.records)
        super().__init__(source, request)

    @staticmethod
    def fits(record: Record, _: Request, /) -> bool:
        """Know a question by its first request."""
        return {"doc_id", "prompt_0", "logit_0"} <= record.keys()

    def row(self, record: Record) -> tuple[Any, ...] | None:
        """Read it as a later version's sample."""
        return super().row(_as_sample(record))


def _as_sample(record: Record) -> Record:
    """Only under `acc` is each request one choice. LAMBADA's second result is no number."""
    results = [value for key, value in record.items() if key.startswith("logit_")]
    keys = (key for key in record if not key.startswith(("prompt_", "logit_")))
    are_choices = "acc" in record and all(type(result) is float for result in results)
    return {
        "metrics": [key for key in keys if key not in ("doc_id", "truth")],
        "target": record.get("truth"),
        "filtered_resps": [[result] for result in results] if are_choices else [],
    } | record


def refuse_results(name: str, header: Record) -> None:
    """Stop at a file of totals, and say where its rows are."""
    if not (isinstance(header.get("results"), dict) and header.keys() & {"configs", "n-shot"}):
        return
    date = re.search(r"\d{4}-\d\d-\d\dT[\d.-]+\d", name)
    task = next(iter(header.get("configs") or ()), "TASK")
    raise InputError(
        f"{name}: it holds lm-evaluation-harness's totals, and no rows. A run with --log_samples "
        f"saves those beside it, as in samples_{task}_{date[0] if date else 'DATE'}.jsonl. Name "
        "such a file, or the folder for all the tasks."
    )


def _metrics(records: list[Record]) -> dict[str, list[float | None]]:
    first, stated = records[0], records[0].get("metrics")
    others = stated if isinstance(stated, list) else [k for k in first if k not in _OWN_KEYS]
    names = [*(metric for metric in _USUAL if metric in first), *others]
    return {str(name): [_grade(name, record.get(name)) for record in records] for name in names}


def _grade(metric: str, value: object) -> float | None:
    if metric in _PAIRS and isinstance(value, list) and len(value) == 2:
        return float(value[0] == value[1])
    return grade_of(value)


def _texts(record: Record) -> list[str]:
    """Return what was scored after the question. The oldest logs keep only the first request."""
    arguments = record.get("arguments")
    if isinstance(arguments, dict):
        try:
            texts = [request["arg_1"] for request in arguments.values()]
        except (KeyError, TypeError):
            # Parquet gives every row a field for each request that any row has.
            texts = [own["arg_1"] for own in arguments.values() if own and "arg_1" in own]
    else:
        texts = [r[1] for r in arguments or () if type(r) is not str and len(r) > 1]
    return texts if texts and isinstance(texts[0], str) else []


def _scores_one_text(record: Record) -> bool:
    responses = record.get("filtered_resps")
    one = responses[0] if isinstance(responses, list) and len(responses) == 1 else None
    return isinstance(one, list) and len(one) == 2 and grade_of(one[1]) is not None
