"""Rows that hold the answer given, or whether it was right, with its probability."""

import numpy as np

from trueplumb.files.column import Column
from trueplumb.files.labels import Options, classes_of
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.draft import Draft, require_known_order
from trueplumb.predictions.probabilities.placeholders import how_to_name
from trueplumb.predictions.roles import is_missing
from trueplumb.predictions.rows import UNKNOWN, Predictions, constant
from trueplumb.spelling import named
from trueplumb.stats.arrays import Floats, Ints


def read_answers(draft: Draft, probability: Floats, classes: Options) -> Predictions:
    """Read rows that hold the answer given, or whether it was right."""
    roles, hints, options = draft.roles, draft.hints, classes.names
    gold = predicted = constant(UNKNOWN, len(draft.table))
    if roles.gold is not None and roles.predicted is not None:
        every = _with_strangers(draft, classes, [roles.gold, roles.predicted])
        gold = draft.positions(roles.gold, every, "true label")
        predicted = draft.positions(roles.predicted, every, "predicted label")
        if not hints.unlabelled:
            _require_shared_labels(draft, every, gold, predicted)
        draft.cross_check(correct := gold == predicted)
        if draft.declared == "score":
            # A label outside the levels has no place in their order.
            gold, predicted = (np.where(at < len(options), at, UNKNOWN) for at in (gold, predicted))
        else:
            options = every.names
    elif roles.correct is not None:
        correct = draft.stated_rightness(roles.correct)
        if roles.predicted is not None:
            predicted = roles.predicted.labels.mapped(classes.find)
            gold = np.where(correct, predicted, UNKNOWN)
        elif roles.gold is not None:
            gold = roles.gold.labels.mapped(classes.find)
            predicted = np.where(correct, gold, UNKNOWN)
    else:
        how = named("predicted", "COLUMN")
        raise draft.error(f"no predicted labels were found. Name them with {how}.")
    if draft.declared == "noul" or (hints.positive is not None and draft.declared is None):
        yes = -1 if hints.positive is None else Options(options).find(hints.positive)
        yes = Options(options).yes() if yes < 0 and draft.declared else yes
        if len(options) == 2 and yes >= 0 and (predicted[draft.kept] >= 0).all():
            said, pair = predicted == yes, (options[1 - yes], options[yes])
            of_yes = np.where(said, probability, 1 - probability)
            return draft.yes_or_no([pair], said == correct, said, probability=of_yes)
        if draft.declared is None:
            raise draft.error(
                f"the probability of an answer gives that of {quoted(hints.positive)} only if it "
                f"is one of two classes, and these are {listed(options) or 'not known'}. Save "
                f"every class's probability, or leave out {named('positive')}."
            )
        draft.notes.append(
            "The yes/no rows do not say which answer is yes, so they are measured as choices."
        )
    if hints.ordered and not hints.classes:
        require_known_order(draft.table, options)
    if not hints.classes and not draft.kept.all():
        # Some classes show only in rows that were set aside, such as the "Total" of a last line.
        seen = np.setdiff1d(np.union1d(gold[draft.kept], predicted[draft.kept]), [UNKNOWN])
        place = np.full(len(options) + 1, UNKNOWN)
        place[seen] = np.arange(seen.size)
        options, gold, predicted = tuple(options[at] for at in seen), place[gold], place[predicted]
    return draft.choices(
        [options], gold=gold, predicted=predicted, correct=correct, probability=probability
    )


def _with_strangers(draft: Draft, classes: Options, columns: list[Column]) -> Options:
    """Add the labels that the user's list of classes lacks: their rows are scored all the same."""
    if not draft.hints.classes or draft.hints.unlabelled:
        return classes
    known = [c.take(np.flatnonzero(~is_missing(c) & draft.kept)).labels.counts() for c in columns]
    if strangers := [name for name in classes_of(known, []) if classes.find(name) < 0]:
        draft.notes.append(
            f"Scored as classes too, though {named('classes')} does not list them: "
            f"{listed(map(quoted, strangers), most=3)}."
        )
    return Options([*classes.names, *strangers])


def _require_shared_labels(draft: Draft, classes: Options, gold: Ints, predicted: Ints) -> None:
    labels, kept = np.array(classes.names), draft.kept
    true, said = (np.bincount(at[kept], minlength=len(labels)) > 0 for at in (gold, predicted))
    if min(true.sum(), said.sum()) > 1 and not (true & said).any():
        draft.require_true_labels()
        raise draft.error(
            f"the true labels ({listed(labels[true])}) and the predicted ones "
            f"({listed(labels[said])}) have none in common. "
            + (how_to_name(labels[said]) or "Write both columns in the same terms.")
        )
    if strangers := int(np.count_nonzero(~true[predicted[kept]])):
        draft.notes.append(
            f"In {counted(strangers, 'row')} the answer is a label that is never true "
            f"({listed(labels[said & ~true], most=3)}); each counts as wrong."
        )
