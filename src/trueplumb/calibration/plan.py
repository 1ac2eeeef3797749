"""Read the user's files and freeze them in a plan."""

import shlex
from dataclasses import replace
from itertools import compress
from typing import Any

from trueplumb.calibration import items, stored
from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.analysis.promises import require_yes_no
from trueplumb.calibration.comparison import sides_in
from trueplumb.calibration.inputs import Inputs, unlabelled_predictions, unlabelled_texts
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.errors import UsageError
from trueplumb.evidence.plan import Plan
from trueplumb.files.labels import Options
from trueplumb.files.table import Reading
from trueplumb.metrics.scope import scopes_of
from trueplumb.models.lineup import Lineup
from trueplumb.models.providers import gives_probabilities
from trueplumb.models.specs import each_signal, read_lineup
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.cost_matrix import read_cost_matrix
from trueplumb.predictions.declarations import require_unweighted
from trueplumb.predictions.question_file import QuestionError, QuestionFile, read_question_file
from trueplumb.predictions.reader import holds_predictions
from trueplumb.predictions.roles import find_roles
from trueplumb.predictions.rows import UNKNOWN, Predictions
from trueplumb.predictions.signs import sign_of_predictions
from trueplumb.predictions.texts import read_examples, read_labelled
from trueplumb.production.saved import costs_kept, read_policy
from trueplumb.spelling import either, named

FOR_TEXTS = ("question", "examples", "base_url", "device")
_FOR_PREDICTIONS = (
    "probability",
    "confidence",
    "predicted",
    "correct",
    "scale",
    "multi_label",
)


def goals_of(options: CalibrationOptions) -> Goals:
    """Read what the user wants beyond the verdict."""
    values = {name: value for name, value in options if name in vars(Goals())}
    matrix = None if options.cost_matrix is None else read_cost_matrix(options.cost_matrix)
    if options.policy is not None:
        values["policy"] = read_policy(options.policy)
        if matrix is None and options.error_cost is None:
            matrix, fee = costs_kept(values["policy"])
            values["escalation_cost"] = (
                fee if options.escalation_cost is None else options.escalation_cost
            )
    goals = Goals(**values, matrix=matrix)
    if options.escalate_to is not None and goals.escalation_cost is None:
        costs = f"{named('escalation_cost')} and {named('error_cost')}"
        raise UsageError(f"{named('escalate_to')} needs the costs: {costs}.")
    return goals


def revised(plan: Plan, changes: CalibrationOptions) -> Plan:
    """Return a plan with the settings, threshold and costs that are given in place of its own."""
    old, given = stored.Contents(plan), changes.given("derive")
    new = {name: given.pop(name) for name in vars(old.goals) if name in given}
    new["cut_after_map"] = changes.cut_after_map or old.goals.cut_after_map
    if new.keys() & {"coverage", "class_coverage"}:
        new = {"coverage": None, "class_coverage": None} | new
    # The cost of an error and a cost matrix each take the place of the other.
    if (matrix := given.pop("cost_matrix", None)) is not None:
        new = {"error_cost": None, "matrix": read_cost_matrix(matrix)} | new
    elif "error_cost" in new:
        new["matrix"] = None
    settings, goals = old.settings.changed(**given), replace(old.goals, **new)
    return stored.frozen(plan.record.subject, plan.inputs, plan.record.settings, settings, goals)


def make_plan(options: CalibrationOptions, *notes: str) -> Plan:
    """Read a file of predictions, or of texts for models to answer, into a plan."""
    goals = goals_of(options)
    inputs = Inputs(options)
    _refuse_a_manifest(inputs)
    asks = _asks_a_model(inputs)
    (lineup, second), positive = _lineup(inputs, goals, asks=asks), None
    if asks:
        files, rows, reading = _texts(inputs)
        key, names = "models", [name for name in lineup.routes if name != second]
        if (positive := _positive(inputs, rows)) is None:
            require_yes_no(list(scopes_of(rows, inputs.settings)), goals)
    else:
        if (several := sides_in(inputs)) is None:
            rows, reading = inputs.predictions()
        sides, reading = several or ({inputs.table.name: rows}, reading)
        key, names, rows = "sides", list(sides), next(iter(sides.values()))
        files = stored.side_files(sides) | unlabelled_predictions(inputs, rows, reading)
        files |= _texts_to_escalate(inputs, rows, reading) if second else {}
    files |= lineup.to_files() if lineup.routes else {}
    reading.notes += notes
    rows = inputs.finished(rows, reading)
    if (options.unlabelled or goals.policy) and len(names) > 1:
        both = f"{named('unlabelled')} and {named('policy')}"
        raise UsageError(f"{both} are about one model. Measure one at a time.")
    if goals.matrix is not None:
        goals.matrix.for_classes(rows.names(rows.gold)[0])
    files |= stored.reading_files(rows, reading)
    choices: dict[str, Any] = {key: names, "limit": options.limit}
    choices |= {name: own for name, own in (("second", second), ("positive", positive)) if own}
    return stored.frozen(reading.source, files, choices, inputs.settings, goals)


def _lineup(inputs: Inputs, goals: Goals, *, asks: bool) -> tuple[Lineup, str | None]:
    """Read the models that are to be asked, and name the one to escalate to, if there is one."""
    options, second = inputs.options, inputs.second_model
    models = [
        *each_signal(options.model or ["embedded"] * asks),
        *([] if second is None else [second]),
    ]
    if not models:
        return Lineup.model_construct(), None
    lineup = read_lineup(models, options.placement)
    routes = list(lineup.routes)
    escalated_to = None if second is None else routes.pop()
    if options.examples:
        lineup.require_a_learner()
    if options.save_policy and len(routes) > 1:
        raise UsageError(f"{named('save_policy')} is for one model. Measure one at a time.")
    plain = replace(goals, recalibrate=False, per_class=False, min_accuracy=None) == Goals()
    specs = [lineup.specs[step.model] for name in routes for step in lineup.routes[name]]
    needs_probabilities = asks and (options.save_policy or options.by or not plain)
    if needs_probabilities and not any(map(gives_probabilities, specs)):
        raise UsageError(
            "Thresholds, costs, slices and policies need probabilities, and "
            f"{listed(routes)} gives none. Leave those options out, or use another model."
        )
    return lineup, escalated_to


def _positive(inputs: Inputs, rows: Predictions) -> str | None:
    """Spell the class that is yes as the options do. Every row must offer it."""
    if (positive := inputs.hints.positive) is None:
        return None
    offered = [Options(names) for names in rows.option_sets]
    for options in (options for options in offered if options.find(positive) < 0):
        stranger = options.stranger(positive, "positive class")
        raise inputs.table.error(f"{stranger}. Correct {named('positive')}.")
    return offered[0].spelling(positive)


def _texts_to_escalate(inputs: Inputs, rows: Predictions, reading: Reading) -> dict[str, bytes]:
    """Return the files of the texts that a file of predictions holds, for the second model."""
    options, table = inputs.options, inputs.table
    if rows.text is None or (rows.gold == UNKNOWN).all():
        raise table.error(
            f"to put its rows to the model of {named('escalate_to')}, they need their texts and "
            f"their true labels. {table.listing()} Name them with {named('text', 'COLUMN')} and "
            f"{named('gold', 'COLUMN')}."
        )
    stated = read_question_file(options.question) if options.question else None
    try:
        to_ask = {items.ROWS_FILE: items.asked_again(rows, stated or QuestionFile())}
    except QuestionError as error:
        raise table.error(
            f"its question cannot be sent to a second model: {error}. List the options with "
            f"{named('classes')}."
        ) from None
    if options.examples is not None:
        texts = to_ask[items.ROWS_FILE]
        to_ask[items.EXAMPLES_FILE] = read_examples(
            options.examples, options, texts, stated, reading
        )
    return items.items_to_files(to_ask)


def _refuse_a_manifest(inputs: Inputs) -> None:
    """A manifest has several questions an item, each with its own truth, and no label a row."""
    table, file = inputs.whole, inputs.options.file
    questions = table.find("questions")
    if questions is None or questions.shape != "map" or table.find("state") is None:
        return
    asked = (q for cell in questions.sample.nested if isinstance(cell, dict) for q in cell.values())
    typed = any(isinstance(question, dict) and "type" in question for question in asked)
    if typed and inputs.hints.gold is inputs.hints.correct is None:
        word = shlex.quote(file) if isinstance(file, str) else "FILE"
        call = either(
            f"trueplumb stress {word} --suite calibration",
            'stress.measure(items, suites="calibration")',
        )
        raise table.error(
            "this is a manifest in sys1bench's format, whose items hold their own questions. To "
            f"measure calibration on it, run: {call}"
        )


def _asks_a_model(inputs: Inputs) -> bool:
    """Only a model that is named sets a file's own predictions aside."""
    table, hints = inputs.table, inputs.hints
    if inputs.options.model or not holds_predictions(table, hints):
        return True
    if inputs.second_model is not None:
        return False
    for option in (named(name) for name in FOR_TEXTS if getattr(inputs.options, name)):
        if find_roles(table, hints).text is None:
            raise table.error(
                f"{option} is for texts that a model answers, and none were found. "
                f"{table.listing()} Leave it out, or name them with {named('text', 'COLUMN')}."
            )
        raise table.error(
            f"it seems to hold a model's predictions, and {option} is for texts that are sent to a "
            "model. To measure the predictions, leave it out. To measure another model on the "
            f"texts, name it, as in {named('model', 'embedded')}."
        )
    return False


def _texts(inputs: Inputs) -> tuple[dict[str, bytes], Predictions, Reading]:
    """Return the files of the texts to ask and the examples, and all that is known of the rows."""
    options, table, hints = inputs.options, inputs.table, inputs.hints
    for name in (name for name in _FOR_PREDICTIONS if getattr(options, name)):
        raise UsageError(
            f"{named(name)} describes a file of predictions, but these texts are to be sent to a "
            "model. Leave it out."
        )
    stated = read_question_file(options.question) if options.question else None
    texts, reading = read_labelled(table, hints, stated, every_row=True)
    require_unweighted(table, reading.roles)
    if (sign := sign_of_predictions(table, hints)) is not None:
        reading.notes.append(f"{quoted(sign.name)} is not measured: the texts were asked anew.")
    texts = list(compress(texts, inputs.sampled(len(texts), reading)))
    to_ask, files = {items.ROWS_FILE: texts}, dict[str, bytes]()
    if options.examples is not None:
        examples = read_examples(options.examples, options, texts, stated, reading)
        to_ask[items.EXAMPLES_FILE] = examples
    rows = inputs.context.attached(items.unanswered(texts), inputs.whole, reading)
    if options.unlabelled is not None:
        to_ask[items.UNLABELLED_FILE], files = unlabelled_texts(inputs, stated, rows, reading)
    return items.items_to_files(to_ask) | stored.unscored_file(rows) | files, rows, reading
