"""lighteval's details: `doc`, `model_response` and `metric` since 0.10, and flat columns before."""

import re
from contextlib import suppress
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.files.column import parsed
from trueplumb.predictions.layouts.logs import choices
from trueplumb.predictions.layouts.logs.log import (
    GOLDS,
    GRADE,
    ID,
    LOGITS,
    TASK,
    Columns,
    Log,
    Record,
    Request,
    Source,
    grade_of,
)

_NAME = re.compile(r"details_(.+)_\d{4}-\d\d-\d\dT")
_USUAL = ("acc", "acc_norm", "em", "qem", "extractive_match")
# The name of a metric does not say which of these it ranks by.
_NORMALISED = (
    choices.PER_CHARACTER_OR_SPACE,
    choices.PER_CHARACTER,
    choices.PER_TOKEN,
    choices.MUTUAL_INFORMATION,
)


class Lighteval(Log):
    """Older versions write each cell as Python prints it."""

    tool = "lighteval's details"
    fields = (ID, TASK, GRADE, LOGITS, GOLDS[0])
    within = ("doc", "doc.specific", "specifics")

    def __init__(self, source: Source, request: Request) -> None:
        super().__init__(source, request)
        records, in_name = source.first.records, _NAME.search(source.stream.name)
        self.task = in_name[1] if in_name else source.stream.name
        # The folders are those of the model's name, and then the date.
        self.model = source.folders[-2] if len(source.folders) > 1 else None
        metrics = [_metrics(record) for record in records]
        names = dict.fromkeys(name for own in metrics for name in own)
        grades = {name: [grade_of(own.get(name)) for own in metrics] for name in names}
        self.metric, rows = self.metric_among(grades, _USUAL, request.hints.correct), []
        for record, grade in zip(records, grades.get(self.metric, ()), strict=False):
            with suppress(LookupError, TypeError, ValueError):
                if (own := _choices(record)) and (gold := _gold(record)) is not None:
                    rows.append((own, gold, grade or 0.0))
        rankings = [choices.PLAIN, *_NORMALISED]
        rankings = [*_NORMALISED, choices.PLAIN] if "norm" in self.metric else rankings
        self.ranking = choices.best_ranking(rankings, rows)
        self.texts = rows[0][0].texts if rows else None
        self.count = 0

    @staticmethod
    def fits(record: Record, _: Request, /) -> bool:
        """Know either form by its columns."""
        keys = record.keys()
        older = {"predictions", "metrics", "gold_index"} <= keys
        return older or {"doc", "metric", "model_response"} <= keys

    def advice(self) -> str:
        """Name the kind of metric that keeps them."""
        return (
            "To get probabilities from lighteval, run a task that has choices, with the metric "
            "loglikelihood_acc and --save-details."
        )

    def row(self, record: Record) -> tuple[Any, ...]:
        """Reduce a row. The older form has no ids, and the same order for every model."""
        self.count += 1
        doc = record.get("doc") or {}
        if (grade := grade_of(self.metric_value(record, _metrics(record)))) is None and self.metric:
            raise KeyError(self.metric)
        own = _choices(record)
        if own and own.texts != self.texts:
            self.texts = None
        numbers, id_ = own and self.ranking.scores(own), doc.get("id") or str(self.count)
        return id_, doc.get("task_name"), grade, numbers, _gold(record)

    def finished(self, columns: Columns) -> Columns:
        """Check the true choices against the grades."""
        self.classes = choices.class_names(self.texts)
        golds = [columns.pop(name) for name in GOLDS if name in columns]
        return choices.settled(self, columns, self.ranking, golds)


def refuse_results(name: str, header: Record) -> None:
    """Stop at a file of totals, and say where its rows are."""
    if {"config_general", "results"} <= header.keys():
        raise InputError(
            f"{name}: it holds lighteval's totals, and no rows. A run with --save-details saves "
            "those in the folder `details`. Name a Parquet file in it, or the folder."
        )


def _unpacked(cell: Any) -> Any:
    return parsed(cell) if isinstance(cell, str) else cell


def _metrics(record: Record) -> Record:
    metrics = _unpacked(record.get("metric") or record.get("metrics"))
    return metrics if isinstance(metrics, dict) else {}


def _gold(record: Record) -> int | None:
    gold = _unpacked((record.get("doc") or record).get("gold_index"))
    gold = gold[0] if isinstance(gold, list) and len(gold) == 1 else gold
    return gold if type(gold) is int and 0 <= gold < limits.COLUMNS else None


def _choices(record: Record) -> choices.Choices | None:
    texts = _unpacked((record.get("doc") or record).get("choices")) or []
    if (response := record.get("model_response")) is not None:
        numbers, tokens = response.get("logprobs") or [], response.get("output_tokens")
    else:
        # Each is a number, or a pair of a number and whether it is greedy, or a text.
        given, tokens = _unpacked(record["predictions"]), record.get("cont_tokens")
        numbers = [own[0] if isinstance(own, list | tuple) else own for own in given]
        numbers = [number for number in numbers if not isinstance(number, str | list)]
    # A text that the model wrote has a log-probability for each token, or none.
    wrote = response is not None and any(response.get("text") or ())
    methods = (record.get("doc") or {}).get("sampling_methods") or ()
    if len(texts) < 2 or len(numbers) < len(texts) or (wrote and "LOGPROBS" not in methods):
        return None
    return choices.Choices([float(number) for number in numbers], texts, _unpacked(tokens) or ())
