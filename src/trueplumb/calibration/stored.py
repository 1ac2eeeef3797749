"""What a calibration plan keeps under inputs/ and in its settings, and how it is read back."""

import io
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import polars as pl

from trueplumb.calibration.analysis.goals import Asks
from trueplumb.evidence.plan import Plan, PlanRecord, hashes
from trueplumb.files.table import Reading
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.cost_matrix import CostMatrix
from trueplumb.predictions.rows import UNKNOWN, Predictions, as_parquet, constant, unscored_frame
from trueplumb.stats.arrays import NO_ROWS

METHOD = 2
UNLABELLED = "unlabelled-"
POOL_FILE = "sheet-pool.parquet"
_READING_FILE = "reading.json"
_CONTEXT_FILE = "context.parquet"
_UNSCORED_FILE = "unscored.parquet"
_COSTS_FILE = "costs.json"
_POLICY_FILE = "policy.json"


def frozen(
    files: Mapping[str, bytes],
    rows: Predictions,
    reading: Reading,
    settings: MeasureSettings,
    asks: Asks,
    **choices: Any,
) -> Plan:
    """Freeze a plan. Its `models` are to be asked, and its `sides` have their predictions."""
    inputs = {**files, _READING_FILE: reading.model_dump_json(indent=1).encode()}
    if rows.context is not None:
        inputs[_CONTEXT_FILE] = as_parquet(rows.context)
    choices = {"models": [], "sides": [], "limit": None} | choices
    return _plan(reading.source, inputs, choices, settings, asks)


def with_choices(plan: Plan, settings: MeasureSettings, asks: Asks) -> Plan:
    """Return a plan for the same rows and answers, measured in another way."""
    inputs = {n: data for n, data in plan.inputs.items() if n not in (_COSTS_FILE, _POLICY_FILE)}
    return _plan(plan.record.subject, inputs, plan.record.settings, settings, asks)


def _plan(
    subject: str, inputs: dict[str, bytes], rest: dict[str, Any], own: MeasureSettings, asks: Asks
) -> Plan:
    if asks.matrix is not None:
        inputs[_COSTS_FILE] = asks.matrix.model_dump_json(indent=1).encode()
    if asks.policy is not None:
        inputs[_POLICY_FILE] = json.dumps(asks.policy, indent=1).encode()
    plain = {name: value for name, value in vars(asks).items() if name not in ("matrix", "policy")}
    record = PlanRecord(
        instrument="calibration",
        method=METHOD,
        subject=subject,
        settings=rest | {"measure": asdict(own), "asks": plain},
        sha256=hashes(inputs),
    )
    return Plan(record, inputs)


def choices_of(plan: Plan) -> tuple[MeasureSettings, Asks]:
    """Return how the plan's rows are to be measured."""
    matrix, shipped = plan.inputs.get(_COSTS_FILE), plan.inputs.get(_POLICY_FILE)
    return MeasureSettings(**plan.record.settings["measure"]), Asks(
        # Method 1 marks a comparison only by its list of incomplete sides.
        **{"no_worse": "incomplete" in plan.record.settings} | plan.record.settings["asks"],
        matrix=CostMatrix.model_validate_json(matrix) if matrix else None,
        policy=json.loads(shipped) if shipped else None,
    )


def reading_of(plan: Plan) -> Reading:
    """Return how the plan's rows were read."""
    return Reading.model_validate_json(plan.inputs[_READING_FILE])


def incomplete_of(plan: Plan) -> list[str]:
    """Name the sides of a comparison whose own runs lacked answers, and passed no gate."""
    return list(plan.record.settings.get("incomplete", []))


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


def unscored_of(plan: Plan, at: int = 0) -> pl.DataFrame | None:
    """Return one side's labelled rows that have no usable prediction.

    A plan of method 1 has no file of them, and tells them only by why they were set aside.
    """
    if (rows := frame_of(plan, _prefix(at) + _UNSCORED_FILE)) is not None:
        return rows
    unlabelled = ("there is no true label", "there is no right or wrong")
    lines = [row.line for row in reading_of(plan).set_aside if not row.cause.startswith(unlabelled)]
    return unscored_frame(np.array(lines), constant(UNKNOWN, len(lines)), None) if lines else None


def given_sides(plan: Plan) -> dict[str, Predictions]:
    """Return the predictions that came in files, by model."""
    context = context_of(plan)
    return {
        name: replace(
            Predictions.from_files(plan.inputs, _prefix(at)),
            context=context,
            unscored=unscored_of(plan, at),
        )
        for at, name in enumerate(plan.record.settings["sides"])
    }


def context_of(plan: Plan) -> pl.DataFrame | None:
    """Return the columns that describe the rows."""
    return frame_of(plan, _CONTEXT_FILE)


def frame_of(plan: Plan, name: str) -> pl.DataFrame | None:
    """Read a Parquet input, if the plan has it."""
    return pl.read_parquet(io.BytesIO(plan.inputs[name])) if name in plan.inputs else None


def _prefix(at: int) -> str:
    return f"{at + 1}-" if at else ""
