"""What a calibration plan keeps under inputs/ and in its settings, and how it is read back."""

import io
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from trueplumb.calibration import items
from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.analysis.traffic import Traffic
from trueplumb.engine.results import Results
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.files.table import Reading
from trueplumb.metrics.settings import MeasureSettings, checked
from trueplumb.metrics.usage import Tally
from trueplumb.models.lineup import Lineup
from trueplumb.predictions.rows import UNKNOWN, Predictions, as_parquet, constant, unscored_frame
from trueplumb.predictions.sheets import LINE
from trueplumb.predictions.texts import LabelledRow
from trueplumb.predictions.weights import right_by_weight
from trueplumb.questions import Answer, ProbabilityKind, Request
from trueplumb.stats.arrays import NO_ROWS

METHOD = 2
UNLABELLED = "unlabelled-"
QUESTION_NAME = "label"
POOL_FILE = "sheet-pool.parquet"
_READING_FILE = "reading.json"
_CONTEXT_FILE = "context.parquet"
_UNSCORED_FILE = "unscored.parquet"
_GOAL_FILES = {"matrix": "costs.json", "policy": "policy.json"}


def frozen(
    subject: str,
    files: Mapping[str, bytes],
    choices: dict[str, Any],
    settings: MeasureSettings,
    goals: Goals,
) -> Plan:
    """Freeze a plan. Of its `choices`, `models` are to be asked, and `sides` have predictions.

    A `second` model is asked too, and only prices what is escalated.
    """
    inputs = {name: data for name, data in files.items() if name not in _GOAL_FILES.values()}
    if goals.matrix is not None:
        inputs[_GOAL_FILES["matrix"]] = goals.matrix.model_dump_json(indent=1).encode()
    if goals.policy is not None:
        inputs[_GOAL_FILES["policy"]] = json.dumps(goals.policy, indent=1).encode()
    plain = {name: value for name, value in vars(goals).items() if name not in _GOAL_FILES}
    choices = {"models": [], "sides": [], "limit": None} | choices
    choices |= {"measure": asdict(settings), "asks": plain}
    return Plan.of("calibration", METHOD, subject, inputs, choices)


def reading_files(rows: Predictions, reading: Reading) -> dict[str, bytes]:
    """Return the files that keep how the rows were read, and the columns that describe them."""
    files = {_READING_FILE: reading.model_dump_json(indent=1).encode()}
    return files if rows.context is None else files | {_CONTEXT_FILE: as_parquet(rows.context)}


def side_files(sides: Mapping[str, Predictions]) -> dict[str, bytes]:
    """Return the files that keep several models' predictions."""
    files: dict[str, bytes] = {}
    for at, rows in enumerate(sides.values()):
        files |= rows.to_files(_prefix(at)) | unscored_file(rows, at)
    return files


def unscored_file(rows: Predictions, at: int = 0) -> dict[str, bytes]:
    """Return the file that keeps one side's unscored rows."""
    frame = unscored_frame(NO_ROWS, NO_ROWS, None) if rows.unscored is None else rows.unscored
    return {_prefix(at) + _UNSCORED_FILE: as_parquet(frame)}


def request_for(row: LabelledRow, file: str, model: str) -> Request:
    """Return the request for one row of one of the plan's files."""
    id_ = f"{UNLABELLED if file == items.UNLABELLED_FILE else ''}{row.line}"
    return Request(id=id_, model=model, state=row.state, questions={QUESTION_NAME: row.question})


class Side(NamedTuple):
    """One model's rows that have an answer. A model that was asked has its `tally` too."""

    rows: Predictions
    tally: Tally | None = None


class Contents:
    """A plan, read back. The `incomplete` sides of a comparison lacked answers in their runs."""

    def __init__(self, plan: Plan) -> None:
        self.plan, choices = plan, plan.record.settings
        self.settings = MeasureSettings.of(plan.record)
        files = {
            key: json.loads(plan.inputs.get(name, "null")) for key, name in _GOAL_FILES.items()
        }
        # Method 1 marks a comparison only by its list of incomplete sides.
        self.goals = checked(Goals, {"no_worse": "incomplete" in choices} | choices["asks"] | files)
        self.incomplete: list[str] = choices.get("incomplete", [])
        self.models: list[str] = choices["models"]
        self.second: str | None = choices.get("second")
        # Answers to a choice are measured on this class, against the rest.
        self.positive: str | None = choices.get("positive")
        self.reading = Reading.model_validate_json(plan.inputs[_READING_FILE])
        self.context, self.pool = self._frame(_CONTEXT_FILE), self._frame(POOL_FILE)

    def sides(self, ledger: Ledger, second: Side | None = None) -> dict[str, Side]:
        """Return each model's predictions, asked for or given, beside any `escalated` answers."""
        sides = {name: self._asked(ledger, name, items.ROWS_FILE) for name in self.models}
        for at, name in enumerate(self.plan.record.settings["sides"]):
            rows = Predictions.from_files(self.plan.inputs, _prefix(at))
            sides[name] = Side(replace(rows, context=self.context, unscored=self._unscored(at)))
        if second is None:
            return sides
        return {n: Side(items.with_second(s.rows, second.rows), s.tally) for n, s in sides.items()}

    def escalated(self, ledger: Ledger) -> Side | None:
        """Return the answers of the model to escalate to, if one was to be asked."""
        return self._asked(ledger, self.second, items.ROWS_FILE) if self.second else None

    def traffic(self, ledger: Ledger) -> Traffic | None:
        """Return the predictions on any unlabelled rows."""
        if self.pool is None:
            return None
        lines = self.pool[LINE].to_numpy()
        if not self.models:
            return Traffic(Predictions.from_files(self.plan.inputs, UNLABELLED), lines)
        rows, tally = self._asked(ledger, self.models[0], items.UNLABELLED_FILE)
        return Traffic(rows, lines, tally.lacking if tally else 0)

    def requests(self, model: str, file: str, rows: list[LabelledRow]) -> dict[int, Request]:
        """Return each row's request by its place, shuffled so that any start is a fair sample."""
        order = self.settings.rng("order").permutation(len(rows)).tolist()
        return {at: request_for(rows[at], file, model) for at in order}

    def _asked(self, ledger: Ledger, model: str, file: str) -> Side:
        rows = items.items_from_files(self.plan.inputs, file)
        requests, unit = self.requests(model, file, rows), self.reading.unit
        results = Results(ledger, Lineup.of(self.plan).routes[model], list(requests.values()))
        tally = Tally(model, len(rows), results.uses, lambda line: f"{unit} {line}", "rows")
        order, failed = list(requests), np.zeros(len(rows), bool)

        def answers() -> Iterator[tuple[int, Answer, ProbabilityKind | None]]:
            for place, answer, use, _ in results:
                at, kind = order[place], use.card.probability_kind if use.card else None
                failed[at] = answer.chosen is None
                tally.add(rows[at].line, answer, kind)
                asked, pair = rows[at].question, measured[at].question
                yield at, answer if pair is asked else items.as_yes_or_no(answer, asked, pair), kind

        positive = self.positive
        measured = [items.against_the_rest(row, positive) for row in rows] if positive else rows
        known = items.unanswered(measured)
        if file == items.ROWS_FILE and model != self.second:
            known = replace(known, context=self.context, unscored=self._unscored(0))
        # The rows that a stopped run never asked are a random sample, and `answered` gates on them.
        answered = items.answered(known, answers()).with_unscored(known.take(failed))
        tally.right = right_by_weight(answered, known.take(failed))
        return Side(answered, tally)

    def _unscored(self, at: int) -> pl.DataFrame | None:
        """Method 1 has no file of these, and tells them only by why they were set aside."""
        if (rows := self._frame(_prefix(at) + _UNSCORED_FILE)) is not None:
            return rows
        unlabelled = ("there is no true label", "there is no right or wrong")
        lines = [row.line for row in self.reading.set_aside if not row.cause.startswith(unlabelled)]
        types = constant(UNKNOWN, len(lines))
        return unscored_frame(np.array(lines), types, None) if lines else None

    def _frame(self, name: str) -> pl.DataFrame | None:
        content = self.plan.inputs.get(name)
        return None if content is None else pl.read_parquet(io.BytesIO(content))


def _prefix(at: int) -> str:
    return f"{at + 1}-" if at else ""
