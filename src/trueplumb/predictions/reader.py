"""Read a table of predictions: recast it, pick its layout, and read its rows."""

from dataclasses import replace

import numpy as np

from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.table import Reading, Sieve, Table
from trueplumb.phrases import quoted
from trueplumb.predictions import layouts
from trueplumb.predictions.declarations import declared_kinds, declared_types, require_unweighted
from trueplumb.predictions.draft import Draft, reading_of
from trueplumb.predictions.hints import NONE, Hints
from trueplumb.predictions.multilabel import reader as multilabel
from trueplumb.predictions.multilabel.scores import are_independent
from trueplumb.predictions.multilabel.search import Marked, find_marked
from trueplumb.predictions.probabilities.answers import read_answers
from trueplumb.predictions.roles import Roles, find_roles, holds_labels, only_gold
from trueplumb.predictions.rows import UNKNOWN, Predictions, constant, distinct
from trueplumb.predictions.signs import sign_of_predictions
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES, QuestionType
from trueplumb.spelling import either, named

_BARE = PROBABILITY_KINDS.index("none")


def holds_predictions(table: Table, hints: Hints) -> bool:
    """Tell a file of predictions from one of texts that a model has yet to answer."""
    roles = find_roles(table, hints)
    if roles.text is None or hints.probability or hints.no_probabilities or hints.multi_label:
        return True
    if table.tool or sign_of_predictions(table, hints):
        return True
    # A log's lines, such as fastText's with several labels each, may pass for sentences.
    is_recast = layouts.recast(table, hints)[0] is not table
    return bool(is_recast or find_marked(table, hints) or layouts.pick(table, roles, hints))


def read_predictions(table: Table, hints: Hints) -> tuple[Predictions, Reading]:
    """Return the rows that can be scored, and how they were read.

    Rows of each declared type and kind are read on their own, since their layouts may differ.
    """
    table, hints = layouts.recast(table, hints)
    if (marked := find_marked(table, hints)) is not None:
        if are_independent(hints, marked.scores, marked.marks.values):
            return _read_labels(table, hints, marked)
        table, hints = marked.as_one_choice(table, hints)
    elif hints.multi_label:
        raise table.error(
            f"no probability and mark were found for each label. {table.listing()} Name them with "
            f"{named('probability', [*'ABC'])} and {named('gold', 'COLUMN')}."
        )
    sieve = Sieve(table)
    types, kinds = declared_types(sieve), declared_kinds(sieve)
    alike = len(distinct(types)) == len(distinct(kinds)) == 1
    group = constant(0, len(table)) if alike else types * (len(PROBABILITY_KINDS) + 1) + kinds
    parts: dict[Draft, Predictions] = {}
    errors: list[InputError] = []
    for code in distinct(group if sieve.kept.all() else group[sieve.kept]):
        member = (group == code) & sieve.kept
        part, first = table if member.all() else table.take(np.flatnonzero(member)), member.argmax()
        try:
            rows, draft = _read_group(part, hints, types[first], kinds[first])
            if rows.kind[0] == UNKNOWN:
                rows = replace(rows, kind=constant(kinds[first], len(part)))
            parts[draft] = rows.take(draft.kept)
        except InputError as error:
            # A handful of odd rows is set aside; a whole group that is unclear needs an answer.
            if len(part) >= 0.1 * len(table) and len(part) > 3:
                raise
            errors.append(error)
            cause, _, mend = str(error).removeprefix(f"{table.name}: ").partition(". ")
            sieve.drop(member, cause, mend)
    if errors and not parts:
        raise errors[0]
    reading = reading_of(table, [*parts], [*table.unanswered, *sieve.set_aside.values()])
    if not hints.unlabelled:
        require_unweighted(table, reading.roles)
    if not any(parts.values()):
        raise reading.nothing_left()
    return Predictions.joined([*parts.values()]), reading


def _read_labels(table: Table, hints: Hints, marked: Marked) -> tuple[Predictions, Reading]:
    rows, draft = multilabel.read(table, hints, marked)
    reading = reading_of(table, [draft], table.unanswered)
    require_unweighted(table, reading.roles)
    if not len(rows):
        raise reading.nothing_left()
    return rows, reading


def _read_group(table: Table, hints: Hints, type_: int, kind: int) -> tuple[Predictions, Draft]:
    undeclared: QuestionType | None = "score" if hints.ordered else None
    declared = undeclared if type_ == UNKNOWN else QUESTION_TYPES[type_]
    roles = find_roles(table, hints)
    if kind == _BARE:
        return _read_bare(Draft(table, roles, hints, declared), table.advice)
    if hints.no_probabilities or (pick := layouts.pick(table, roles, hints)) is None:
        if not (table.advice or hints.no_probabilities or _has_answers_alone(table, roles, hints)):
            raise _no_probabilities(table, roles, hints)
        advice = table.advice or (
            'To measure calibration, add a column "confidence" with the probability of each '
            f"answer, or put the texts to a model with {named('model', 'NAME')}."
        )
        return _read_bare(Draft(table, roles, hints, declared), advice)
    rows, draft = pick.read(table, hints, declared)
    spare = (c for c in pick.roles.rest if c.shape == "number" and c not in pick.source.columns)
    signal, stated = next((c for c in spare if c.key == "confidence"), None), rows.probability
    if signal and not np.allclose(draft.of_kept(signal.numbers), draft.of_kept(stated), atol=1e-6):
        rows = replace(rows, signal=signal.numbers)
        draft.used[signal.name] = "ranking signal"
        draft.notes.append(
            f"{quoted(signal.name)} stands beside the probabilities, so it is taken as a "
            "ranking signal: it gets an AUROC and no ECE."
        )
    return rows, draft


def _read_bare(draft: Draft, advice: str) -> tuple[Predictions, Draft]:
    """Read answers that come with no probability."""
    if draft.roles.gold is draft.roles.correct is None:
        draft.roles = draft.roles.assign(gold=only_gold(draft.table, draft.roles.unnamed_labels()))
    n = len(draft.table)
    rows = read_answers(draft, np.full(n, np.nan), draft.classes(draft.hints.classes))
    draft.notes[:0] = [advice] if advice else []
    return replace(rows, kind=constant(_BARE, n)), draft


def _has_answers(roles: Roles) -> bool:
    return bool(roles.correct or (roles.gold and roles.predicted))


def _has_answers_alone(table: Table, roles: Roles, hints: Hints) -> bool:
    """Say whether no column that is left could be a probability under an unknown name."""
    words = names.NUMBER_WORDS | names.PERCENT_WORDS | names.DOUBT_WORDS
    return (
        _has_answers(roles)
        and not (roles.text or hints.probability or hints.scale or _left_empty(table))
        and all(
            c.words & names.OTHER_MEASURES
            or (holds_labels(c) and not c.words & words and not _holds_numbers(c))
            for c in roles.rest
        )
    )


def _left_empty(table: Table) -> Column | None:
    """Find a column that was meant for probabilities, and has none."""
    words = names.PROBABILITY_WORDS | names.CONFIDENCE_WORDS | names.SCORE_WORDS | names.LOG_WORDS
    return next((c for c in table.columns if c.shape == "empty" and c.words & words), None)


def _holds_numbers(column: Column) -> bool:
    """A whole number may be a percentage or a rating, and a text may hold a fraction."""
    if column.shape == "number":
        return not column.words & (names.ID_WORDS | names.ABOUT_WORDS | names.NO_UNITS)
    return bool(column.sample.strings.str.contains(r"\b0[.,]\d|\d ?%").any())


def _no_probabilities(table: Table, roles: Roles, hints: Hints) -> InputError:
    for column in roles.rest:
        if column.shape == "text" and column.words & (names.CONFIDENCE_WORDS | {"probability"}):
            commonest = column.labels.counts().most_common(1)[0][0]
            return table.error(
                f"{quoted(column.name)} holds mostly words, such as {quoted(commonest)}. "
                "Write the probability that each stands for, such as 0.9."
            )
    if talk := next((c for c in table.columns if c.key in ("messages", "traj")), None):
        call = either("trueplumb judge run, or judge compare", "judge.measure")
        return table.error(
            f"no probabilities were found, and {quoted(talk.name)} seems to hold conversations. "
            f"For those, use {call}. Else name the column with {named('probability', 'COLUMN')}."
        )
    alone = f" For accuracy alone, say {named('probability', NONE)}." if _has_answers(roles) else ""
    if alone and (empty := _left_empty(table)):
        return table.error(f"{quoted(empty.name)} is empty in every row. Fill it in.{alone}")
    other_way = (
        f". {quoted(sign.name)} looks like a model's output, so the texts are not sent to another "
        f"model unless you name one, as in {named('model', 'embedded')}"
        if roles.text and (sign := sign_of_predictions(table, hints))
        else f", or the texts to send to a model with {named('text', 'COLUMN')} and "
        f"{named('model', 'NAME')}"
    )
    return table.error(
        f"no probabilities were found. {table.listing()} "
        f"Name them with {named('probability', 'COLUMN')}{other_way}.{alone}"
    )
