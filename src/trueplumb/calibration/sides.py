"""Each model's predictions on a plan's rows, whether they were given or asked for."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trueplumb.calibration import items, stored
from trueplumb.calibration.analysis.traffic import Traffic
from trueplumb.engine.results import Results
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.usage import Tally
from trueplumb.models.lineup import Lineup
from trueplumb.predictions.rows import Predictions
from trueplumb.predictions.sheets import LINE
from trueplumb.predictions.texts import LabelledRow
from trueplumb.questions import Answer, ProbabilityKind, Request

QUESTION_NAME = "label"


class Side(NamedTuple):
    """The rows that have an answer. A model that was asked has its `tally` too."""

    rows: Predictions
    tally: Tally | None = None


def request_for(row: LabelledRow, file: str, model: str) -> Request:
    """Return the request for one row of one of the plan's files."""
    id_ = f"{stored.UNLABELLED if file == items.UNLABELLED_FILE else ''}{row.line}"
    return Request(id=id_, model=model, state=row.state, questions={QUESTION_NAME: row.question})


def sides_of(plan: Plan, ledger: Ledger) -> dict[str, Side]:
    """Return each model's side."""
    asked = {name: _asked(plan, ledger, name, items.ROWS_FILE) for name in Lineup.of(plan).routes}
    return asked | {name: Side(rows) for name, rows in stored.given_sides(plan).items()}


def traffic_of(plan: Plan, ledger: Ledger) -> Traffic | None:
    """Return the predictions on any unlabelled rows."""
    if (pool := stored.frame_of(plan, stored.POOL_FILE)) is None:
        return None
    lines = pool[LINE].to_numpy()
    if not (models := plan.record.settings["models"]):
        return Traffic(Predictions.from_files(plan.inputs, stored.UNLABELLED), lines)
    rows, tally = _asked(plan, ledger, models[0], items.UNLABELLED_FILE)
    return Traffic(rows, lines, tally.lacking if tally else 0)


def asking_order(plan: Plan, count: int) -> list[int]:
    """Return the places of a file's rows in a seeded order, so that any start is a fair sample."""
    order: list[int] = stored.choices_of(plan)[0].rng("order").permutation(count).tolist()
    return order


def _asked(plan: Plan, ledger: Ledger, name: str, file: str) -> Side:
    rows = items.items_from_files(plan.inputs, file)
    order, unit = asking_order(plan, len(rows)), stored.reading_of(plan).unit
    requests = [request_for(rows[at], file, name) for at in order]
    results = Results(ledger, Lineup.of(plan).routes[name], requests)
    tally = Tally(name, len(rows), results.uses, lambda line: f"{unit} {line}", "rows")
    failed = np.zeros(len(rows), bool)

    def answers() -> Iterator[tuple[int, Answer, ProbabilityKind | None]]:
        for place, answer, use, _ in results:
            at, kind = order[place], use.card.probability_kind if use.card else None
            failed[at] = answer.chosen is None
            tally.add(rows[at].line, answer, kind)
            yield at, answer, kind

    context = stored.context_of(plan) if file == items.ROWS_FILE else None
    unscored = stored.unscored_of(plan) if file == items.ROWS_FILE else None
    known = replace(items.unanswered(rows), context=context, unscored=unscored)
    # The rows that a stopped run never asked are a random sample, and `answered` gates on them.
    answered = items.answered(known, answers()).with_unscored(known.take(failed))
    tally.right = int(answered.correct.sum())
    return Side(answered, tally)
