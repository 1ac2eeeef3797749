"""What a policy decides on each row of a log, in the form that a watch keeps."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from trueplumb import policy
from trueplumb.errors import InputError, TrueplumbError, UsageError
from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.table import Reading, Sieve, Table
from trueplumb.monitor.logs.context import Context
from trueplumb.monitor.logs.keys import digest_of_rows
from trueplumb.monitor.logs.labels import Labels, labels_in
from trueplumb.monitor.options import NONE, MonitorOptions
from trueplumb.monitor.watch.record import (
    CERTAIN,
    MOST_MEMBERS,
    OTHER,
    UNKNOWN,
    UNUSABLE,
    USED,
    Record,
    Rows,
    Terms,
    code_of,
)
from trueplumb.phrases import counted, listed, quoted
from trueplumb.policy import Rule
from trueplumb.predictions.context import digests
from trueplumb.predictions.declarations import declared_types, identifier, without_weights
from trueplumb.predictions.groups import identifiers
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.multilabel.rows import labels_of
from trueplumb.predictions.reader import read_predictions
from trueplumb.predictions.roles import find_roles
from trueplumb.predictions.rows import Predictions, distinct
from trueplumb.predictions.unlabelled import read_unlabelled
from trueplumb.production.arrays import coded
from trueplumb.production.decisions import Decisions
from trueplumb.production.request import Request
from trueplumb.production.tables import of_table, with_unread
from trueplumb.questions import QUESTION_TYPES
from trueplumb.spelling import named
from trueplumb.stats.calibration.scores import SMALLEST

_FLAGS = {"no": 0, "review": 1, "yes": 2}
_MOST_ANSWERS, _ROWS_TO_RECOGNISE, _EARLY_ROWS = 1_000, 5_000, 100_000


@dataclass(frozen=True)
class Piece:
    """A table, with each row's kept form and any label. It `is_reused` if it made the policy."""

    table: Table
    context: Context
    rows: Rows
    labels: Labels
    is_reused: bool


def hints_for(table: Table, options: MonitorOptions, notes: list[str]) -> Hints:
    """Return what the user has said of the columns. A log may lack the labels' for a day."""
    given = {role: getattr(options, role) for role in ("gold", "correct")}
    given = {role: name for role, name in given.items() if name not in (None, NONE)}
    for role, name in list(given.items()):
        if table.find(name.split(",")[0]) is table.find(name) is None:
            notes.append(f"{table.name} has no column {quoted(given.pop(role))}.")
    return Hints(
        probability=(options.confidence,) if options.confidence else options.probability,
        of_answer=options.confidence is not None,
        predicted=options.predicted,
        scale=options.scale,
        **given,
    )


def piece_of(table: Table, record: Record, options: MonitorOptions, notes: list[str]) -> Piece:
    """Read a log. A watch with no policy takes its form from the first."""
    columns = table.columns
    if table.find("policy_act"):
        columns = [column for column in columns if not column.name.startswith("policy_")]
    broken = [row for row in table.unread if not row.unlabelled]
    table = replace(table, columns=columns, unread=broken)
    table = with_unread(table) if broken else table
    hints = hints_for(table, options, notes)
    context = Context.of(table, record, options, notes)
    bare = _without(table, context, hints, record)
    if record.content is None:
        record.content = _content_like(bare, hints, record.terms)
        record.require_a_promise()
    if not record.has_probabilities:
        bare, hints = _as_certain(bare, hints, record)
        notes.append(
            "No probabilities are read, so the error alone is watched. If the logs have some, "
            f"name them with {named('probability')}, and say {named('restart', True)}."
        )
    request = Request(record.content, hints)
    rows = np.zeros(len(table), record.dtype)
    decisions = _decided(request, bare)
    _fill(rows, decisions, bare, record)
    context.fill(rows, table, record, notes)
    rows["slice"][np.isin(table.lines, [row.line for row in broken])] = UNKNOWN
    notes += request.cautions
    _account_for_faults(table, decisions, broken, options, notes)
    labels = Labels.blank(len(table), len(record.rules))
    if options.gold != NONE or options.correct:
        titles = [column.name for column in bare.columns]
        numbers = request.numbers(policy.rules_for(record.rules, record.rules[0]["type"]), titles)[
            0
        ]
        hints = replace(hints, probability=tuple(numbers), predicted=request.answers(titles))
        kept = [c for c in bare.columns if c not in context.slices or c.name == hints.predicted]
        labels = labels_in(replace(bare, columns=kept), record.rules, hints, notes, rows["said"])
    require_answers(table, rows, labels)
    where = f"true labels in {listed(map(quoted, labels.columns), most=3)}"
    roles = {"ids": context.id, "times": context.time}
    read = [
        *(request.notes if record.has_probabilities else ()),
        where if labels.columns else "no true labels",
    ]
    read += [f"{role} in {quoted(c.name)}" for role, c in roles.items() if c is not None]
    notes.append(f"Read as {table.form}: {'; '.join(dict.fromkeys(read))}.")
    is_early = record.rows < _EARLY_ROWS + 2 * record.rules[0]["rows"]
    return Piece(table, context, rows, labels, is_early and _made_the_policy(request, bare, table))


def require_answers(table: Table, rows: Rows, labels: Labels) -> None:
    """Refuse true classes for rows that do not say what the model answered."""
    is_idle = (rows["use"] == USED) & (rows["said"] < 0) & (labels.truth >= 0) & (labels.right < 0)
    if is_idle.any():
        raise table.error(
            "it gives true labels for rows whose answers the log does not hold. Name the log's "
            f"column of answers with {named('predicted')}, or say whether each answer was right "
            'in a column "correct".'
        )


def _without(table: Table, context: Context, hints: Hints, record: Record) -> Table:
    """Leave out the context, so that none of it is taken for a probability or a label."""
    made = (record.content or {}).get("input", policy.NO_INPUT)
    titles = [*hints.probability, hints.predicted, hints.gold, hints.correct, made["answer"]]
    titles += [*made["columns"], *map(policy.sliced_by, record.rules)]
    needed = [table.find(title) for title in titles if title]
    spare = [
        c for c in context.columns if c not in needed and c.key not in names.PREDICTED | names.TYPE
    ]
    return without_weights(replace(table, columns=[c for c in table.columns if c not in spare]))


def _as_certain(table: Table, hints: Hints, record: Record) -> tuple[Table, Hints]:
    if hints.probability or hints.scale:
        raise UsageError(
            "This watch began with logs that had no probabilities. To watch them too, start a "
            f"new one with {named('restart', True)}."
        )
    roles = find_roles(table, hints)
    made = (record.content or {})["input"]["answer"]
    answers = roles.predicted or (table.find(made) if made else None)
    if answers is roles.correct is None and made:
        raise table.error(f"it lacks the answers, which earlier logs had in {quoted(made)}.")
    certain = Column(CERTAIN, pl.ones(len(table), eager=True))
    kept = [
        c for c in table.columns if c in (answers, roles.gold, roles.correct) or not c.fractional
    ]
    hints = replace(
        hints, probability=(CERTAIN,), of_answer=True, predicted=answers.name if answers else None
    )
    return replace(table, columns=[*kept, certain]), hints


def _decided(request: Request, table: Table) -> Decisions:
    if request.hints.of_answer and any(r["type"] == "noul" for r in request.content["rules"]):
        raise UsageError(
            f"This watch is of the probability of yes, and {named('confidence')} is that of the "
            f"answer. Give the first with {named('probability')}."
        )
    try:
        return of_table(request, table)
    except TrueplumbError:
        raise
    except ValueError as error:
        cause = str(error).replace("Name one with type=.", 'Give each row its "type".')
        cause = cause.replace("answer=", named("predicted"))
        raise table.error(cause[0].lower() + cause[1:]) from None


def _fill(rows: Rows, decisions: Decisions, table: Table, record: Record) -> None:
    types = declared_types(Sieve(table))
    types = np.where(types == UNKNOWN, QUESTION_TYPES.index("choice"), types)
    is_one_type = len({rule["type"] for rule in record.rules}) == 1
    rows["truth"] = rows["right"] = rows["link"] = UNKNOWN
    for at, rule in enumerate(record.rules):
        own = decisions.labels[rule["label"]] if decisions.labels and "label" in rule else decisions
        is_own = is_one_type or types == QUESTION_TYPES.index(rule["type"])
        rows["use"][:, at] = np.where(
            is_own, np.where(np.isnan(own.probability), UNUSABLE, USED), OTHER
        )
        rows["p"][:, at], rows["act"][:, at] = np.nan_to_num(own.probability), own.act
        answers = coded(own.model_answer, len(rows), "answer")
        codes = [UNKNOWN if name is None else code_of(rule, name) for name in answers.values]
        rows["said"][:, at] = np.array(codes)[answers.codes]
        if not rule["classes"] and len(record.answers) < _MOST_ANSWERS:
            pairs = zip(codes[:_MOST_ANSWERS], answers.values, strict=False)
            record.answers |= {code: name[:80] for code, name in pairs if code >= 0}
        by_class = {code_of(rule, name): flags for name, flags in (own.flags or {}).items()}
        for place, flags in ({0: own.flag} if own.flag is not None else by_class).items():
            if "flag" in rule and place >= 0:
                named_flags = coded(flags, len(rows), "flag")
                rows["flag"][:, at, place] = named_flags.mapped(lambda f: _FLAGS.get(f, 1), int)
        if own.set is not None and policy.sets_of(rule):
            sets, width = coded(own.set, len(rows), "set"), rows["set"].shape[2]
            members = [_members(rule, chosen or (), width) for chosen in sets.values]
            rows["set"][:, at] = np.array(members)[sets.codes]
    rows["check"] = digest_of_rows(rows["p"].round(4), rows["said"]).astype(np.uint32)


def _members(rule: Rule, chosen: tuple[str, ...], width: int) -> Any:
    codes = [code_of(rule, name) for name in chosen]
    if not rule["classes"]:
        return np.array([*codes[:MOST_MEMBERS], *[UNKNOWN] * width][:width])
    return np.packbits(np.isin(np.arange(32 * width), codes), bitorder="little").view("<i4")


def _account_for_faults(
    table: Table, decisions: Decisions, broken: list[Any], options: MonitorOptions, notes: list[str]
) -> None:
    if not (faulty := np.flatnonzero(np.isnan(decisions.probability))).size:
        return
    line = table.lines[faulty[0]]
    cause = next((f"{row.cause}." for row in broken if row.line == line), None)
    cause = (cause or str(decisions.problem[faulty[0]])).replace(
        "logits=True", named("scale", "logit")
    )
    count, first = counted(faulty.size, "row"), f"First, {table.unit} {line}: {cause}"
    if options.strict or (faulty.size == len(table) and table.unit != "index"):
        raise table.error(f"{count} cannot be used, so nothing was added to the watch. {first}")
    notes.append(f"{table.name}: {count} cannot be used, and will count against a pass. {first}")


def _made_the_policy(request: Request, bare: Table, table: Table) -> bool:
    """Look for the few rows that a rule keeps of those that made it."""
    rules = request.content["rules"]
    if not (marks := {tuple(mark) for mark in rules[0]["landmarks"]}):
        return False
    as_stated = request.content | {"rules": [rule | {"map": []} for rule in rules]}
    decisions = _decided(Request(as_stated, request.hints), bare)
    stated = next(iter((decisions.labels or {"": decisions}).values())).probability
    if not any(tag for _, tag in marks):
        seen = np.isin(np.round([p for p, _ in marks], 12), stated.round(12)).sum()
    else:
        at = np.flatnonzero(np.isin(stated.round(4), [p for p, _ in marks]))
        tags = (
            c for c in table.columns if c is identifier(table) or c.prose or c.key in names.TEXT[0]
        )
        pairs = (
            zip(stated[at].round(4), digests(identifiers(c).gather(at)), strict=True) for c in tags
        )
        seen = max((len(marks & set(own)) for own in pairs), default=0)
    return bool(seen >= max(3, len(marks) / 4))


def _content_like(table: Table, hints: Hints, terms: Terms) -> dict[str, Any]:
    """Make a policy that acts on every row, or from the threshold, and recalibrates nothing."""
    rule = {
        **{"type": "choice", "classes": [], "threshold": terms.threshold or 0.0},
        **{"after_map": False, "max_error": terms.max_error, "alpha": terms.alpha, "map": []},
        **{"needs_distribution": False, "least": SMALLEST, "grid": None},
        **{"rows": 0, "fingerprint": "", "landmarks": []},
    }

    def of_one_rule(*columns: str, answer: str | None) -> dict[str, Any]:
        made = {"columns": list(columns), "answer": answer, "scale": hints.scale or "probability"}
        return {"format": policy.FORMAT, "input": made, "rules": [rule]}

    if hints.of_answer:
        return of_one_rule(*hints.probability, answer=hints.predicted)
    rows, reading = _recognised(table.take(np.arange(min(len(table), _ROWS_TO_RECOGNISE))), hints)
    if np.isnan(rows.probability).all():
        roles = find_roles(table, hints)
        needs_some = hints.probability or terms.threshold or terms.tolerance is not None
        if terms.max_error and not needs_some and (roles.predicted or roles.correct):
            return of_one_rule(CERTAIN, answer=roles.predicted.name if roles.predicted else None)
        hint = "" if needs_some else f" With {named('max_error')}, answers and labels are enough."
        raise table.error(
            f"no probabilities were found. {table.listing()} Name them with "
            f"{named('probability')}.{hint}"
        )
    rules = [
        rule | {"type": "noul", "classes": [f"not {n}", n], "label": n} for n in labels_of(rows)
    ]
    for code in () if rules else distinct(rows.type):
        own, type_ = rows.take(rows.type == code), QUESTION_TYPES[code]
        options = {own.option_sets[at] for at in distinct(own.option_set)}
        is_named = len(options) == 1 and (type_ == "noul" or own.distribution is not None)
        classes = list(options.pop()) if is_named else ["no", "yes"] if type_ == "noul" else []
        rules.append(rule | {"type": type_, "classes": classes})
    columns = [name for name, role in reading.roles.items() if role == "probability"]
    answer = next((name for name, role in reading.roles.items() if role == "predicted label"), None)
    made = {"columns": columns, "answer": answer, "scale": reading.scale}
    return {"format": policy.FORMAT, "input": made, "rules": rules}


def _recognised(table: Table, hints: Hints) -> tuple[Predictions, Reading]:
    """Read rows as calibration would or, where labels are too few for that, without them."""
    roles = find_roles(table, hints)
    truths = roles.gold or roles.correct
    if truths is None or len(truths.labels.names) > 1 or roles.correct:
        with suppress(InputError):
            return read_predictions(table, hints)
    hints = replace(hints, gold=None, correct=None)
    if roles.predicted is None and not any(c.words & names.TOP_WORDS for c in table.columns):
        with suppress(InputError):
            rows, reading = read_unlabelled(table, hints, ("no", "yes"))
            if distinct(rows.type) == [QUESTION_TYPES.index("noul")]:
                return rows, reading
    return read_unlabelled(table, hints, ())
