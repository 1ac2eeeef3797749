"""A matrix of numbers to probabilities, and those to rows with their answers and true labels."""

from collections.abc import Sequence

import numpy as np

from trueplumb.files.column import Column, labelled_numbers
from trueplumb.files.labels import Options
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.draft import Draft, outside_note
from trueplumb.predictions.hints import FoundScale
from trueplumb.predictions.probabilities import classes, scale
from trueplumb.predictions.probabilities.matrix import Matrix
from trueplumb.predictions.probabilities.placeholders import how_to_name
from trueplumb.predictions.roles import is_missing
from trueplumb.predictions.rows import UNKNOWN, Predictions
from trueplumb.spelling import named
from trueplumb.stats.arrays import Ints
from trueplumb.stats.calibration.rounding import find_grid, sums_to_one


def read_distributions(draft: Draft, matrix: Matrix, form: str, where: str) -> Predictions:
    """Read a matrix. Its `form` and `where` describe it: "a list of" logits "per row in ..."."""
    classes.name_classes(draft, matrix)
    unit = draft.scale = _to_probabilities(draft, matrix)
    draft.parts.append(f"{form} {scale.PLURALS[unit]} {where}")
    if [column.shape for column in matrix.source.columns] == ["number_map"]:
        classes.merge_spellings(draft, matrix)
    return _rows(draft, matrix)


def _to_probabilities(draft: Draft, matrix: Matrix) -> FoundScale:
    """Convert the numbers, and set aside the rows that are no distribution."""
    numbers, sizes = matrix.numbers, matrix.sizes

    def unreadable(row: int) -> str:
        option = matrix.option_sets[matrix.option_set[row]][np.isnan(numbers[row]).argmax()]
        return f"the probability of {quoted(option)} is missing or not a number"

    def out_of_range(row: int) -> str:
        option = matrix.option_sets[matrix.option_set[row]][at := outside[row].argmax()]
        return f"the probability {stated[row, at]:g} of {quoted(option)} is outside 0 to 1"

    draft.drop((~np.isnan(numbers)).sum(axis=1) < sizes, unreadable, "Fill it in.")
    unit = scale.scale_of_matrix(draft, matrix)
    if unit == "logit":
        draft.drop(~np.isfinite(np.fmax.reduce(numbers, axis=1)), "its largest logit is infinite")
        draft.drop(sizes < 2, "one logit alone gives no probability", "Add the others.")
    stated = scale.as_probabilities(numbers, unit)
    outside = (stated < -scale.OVERSHOOT) | (stated > 1 + scale.OVERSHOOT)
    draft.drop(outside.any(axis=1), out_of_range)
    matrix.numbers = stated = draft.clipped(stated)
    off, total = ~sums_to_one(stated, find_grid(draft.of_kept(stated))), np.nansum(stated, axis=1)
    short = matrix.top_k & off & draft.kept & (total > 0) & (total < 1)
    adds_up = "its probabilities add up to {:.4g}, not 1".format
    draft.drop(off & ~short, lambda row: adds_up(total[row]), "Correct them.")
    if short.any():
        draft.notes.append(
            f"In {counted(int(short.sum()), 'row')} the listed classes add up to less than 1. "
            "They are taken as the likeliest of more, and their probabilities stand as stated."
        )
    matrix.total = np.where(short | (unit == "log probability"), 1.0, total)
    return unit


def _rows(draft: Draft, matrix: Matrix) -> Predictions:
    """Read the true labels, and the answers: the model's own, else the most probable."""
    roles, stated, options = draft.roles, matrix.numbers, [*map(Options, matrix.option_sets)]
    predicted = _most_probable(matrix, options)
    if roles.gold is not None:
        if options[0].yes() < 0 and draft.hints.gold is None and not matrix.tokens:
            draft.require_true_labels()
        gold = _positions(draft, matrix, options, roles.gold, "true label")
        if len(options) == 1:
            classes.require_fitting_order(draft, roles.gold, matrix, predicted)
    if (answers := roles.predicted) is not None:
        predicted = _positions(draft, matrix, options, answers, role := "predicted label")
        draft.drop(
            predicted < 0,
            lambda row: options[matrix.option_set[row]].stranger(answers.cell(row), role),
            "Correct it, or give that class a probability.",
        )
        predicted = np.maximum(predicted, 0)
    if roles.gold is not None:
        draft.cross_check(correct := gold == predicted)
    elif roles.correct is not None:
        correct = draft.stated_rightness(roles.correct)
        gold = np.where(correct, predicted, np.where(matrix.sizes == 2, 1 - predicted, UNKNOWN))
    if (yes := _yes_positions(draft, matrix, options)) is not None:
        return _as_yes_or_no(draft, matrix, gold, predicted, yes)
    if roles.gold is not None and (outside := (gold == UNKNOWN) & draft.kept).any():
        labels = [roles.gold.labels.names[code] for code in roles.gold.labels.codes[outside]]
        draft.notes.append(outside_note(labels, "If it is misspelt, correct it."))
    whole = not matrix.top_k or sums_to_one(draft.of_kept((stated.T / matrix.total).T), None).all()
    return draft.choices(
        matrix.option_sets,
        option_set=matrix.option_set,
        gold=gold,
        predicted=predicted,
        correct=correct,
        probability=stated[np.arange(len(stated)), predicted],
        total=matrix.total,
        distribution=stated if whole else None,
    )


def _most_probable(matrix: Matrix, options: Sequence[Options]) -> Ints:
    """A tie goes to the class that the row itself lists first, which ranked it before rounding."""
    stated = matrix.numbers
    top: Ints = np.nan_to_num(stated, nan=-1.0).argmax(axis=1)
    if matrix.shuffled:
        tied = stated == stated[np.arange(len(top)), top][:, None]
        for row in np.flatnonzero(tied.sum(axis=1) > 1).tolist():
            cell = labelled_numbers(matrix.source.columns[0].nested[row]) or ()
            places = map(options[matrix.option_set[row]].find, cell)
            top[row] = next((at for at in places if at >= 0 and tied[row, at]), top[row])
    return top


def _positions(
    draft: Draft, matrix: Matrix, options: Sequence[Options], column: Column, role: str
) -> Ints:
    """Find each row's label among its own options, by name or, failing that, as an index."""
    labels, kept = column.labels, draft.kept
    if draft.hints.unlabelled and column is draft.roles.gold:
        draft.use(column, role, labels.codes < 0)
        return np.zeros(len(column), np.int64)
    if len(options) == 1:
        places = labels.mapped(options[0].find)
    else:
        pairs = zip(matrix.option_set.tolist(), labels.codes.tolist(), strict=True)
        places = np.array([options[s].find(labels.names[c]) if c >= 0 else -1 for s, c in pairs])
        if matrix.top_k and not matrix.tokens:
            # A list of just 0 and 1, out of more classes, is no yes and no.
            every = Options(sorted(set().union(*matrix.option_sets)))
            places[labels.mapped(every.find) < 0] = -1
    draft.use(column, role, (places < 0) & is_missing(column))
    numeric = any(name.isdecimal() for offered in options for name in offered.names)
    unmatched = (places < 0)[kept]
    if kept.any() and unmatched.all():
        index = labels.mapped(lambda name: int(name) if name.isdecimal() and len(name) < 9 else -1)
        if numeric or matrix.top_k or matrix.shuffled or np.mean(index[kept] >= 0) < 0.5:
            raise draft.error(_no_match(matrix, column, role))
        first = int(not (index == 0).any() and (index == matrix.sizes).any())
        places = np.where(index - first < matrix.sizes, index - first, -1)
        draft.parts[-1] += f" (as a position, from {first})"
    elif numeric and matrix.named and len(options) == 1:
        classes.require_same_start(draft, column, options[0].names)
    elif draft.roles.options and column.shape == "number" and 2 * unmatched.sum() > kept.sum():
        raise draft.error(
            f"{quoted(column.name)} could hold positions among each row's options, but some rows "
            "have it as an option. Write each label as the option that it stands for."
        )
    return np.maximum(places, UNKNOWN)


def _no_match(matrix: Matrix, column: Column, role: str) -> str:
    theirs = listed(matrix.option_sets[0]) if matrix.named else "which have no names"
    mend = f"Name those in their order with {named('classes', [*'ABC'])}."
    if matrix.top_k or len(matrix.option_sets) > 1:
        mend = "Write both in the same terms."
    elif matrix.shuffled:
        mend = (
            "Write both in the same terms or, if the labels are positions, list those classes in "
            f"the order that they count with {named('classes', [*'ABC'])}."
        )
    ours, mend = listed(column.labels.names), how_to_name(matrix.option_sets[0]) or mend
    return f"no {role} ({ours}) matches the probabilities' classes ({theirs}). {mend}"


def _yes_positions(draft: Draft, matrix: Matrix, options: Sequence[Options]) -> Ints | None:
    """Return where yes stands in each option set, if the rows are to be measured on it."""
    positive = draft.hints.positive
    if positive is draft.declared is None and draft.hints.wants_yes_no:
        # Only two classes that spell yes and no say which is which.
        spelt = np.array([o.yes() for o in options])
        return spelt if (spelt >= 0).all() else None
    if draft.declared != "noul" and (positive is None or draft.declared is not None):
        return None
    yes: Ints = np.array([-1 if positive is None else o.find(positive) for o in options])
    if draft.declared == "noul":
        yes = np.where(yes < 0, [o.yes() for o in options], yes)
    if (yes[matrix.option_set[draft.kept]] >= 0).all():
        return yes.clip(0)
    if positive is not None and matrix.top_k and (yes >= 0).any():
        raise draft.error(
            f"some rows of {matrix.source.title} do not list {quoted(positive)}. Save every "
            f"class's score, or add {named('multi_label', True)} to judge it where it is listed."
        )
    if positive is not None:
        stranger = options[int(yes.argmin())].stranger(positive, "positive class")
        raise draft.error(f"{stranger}. Correct {named('positive')}.")
    draft.notes.append(
        "The yes/no rows offer options other than yes and no, so they are measured as "
        f"two-option choices. Name the one that means yes with {named('positive')}."
    )
    return None


def _as_yes_or_no(draft: Draft, matrix: Matrix, gold: Ints, said: Ints, yes: Ints) -> Predictions:
    unknown = (gold == UNKNOWN) & draft.kept
    if (truth := draft.roles.gold) is None:
        draft.drop(unknown, "its answer is wrong, and no class is named as true", "Add it.")
    elif draft.hints.positive is None:
        neither = "the true label {} is neither yes nor no".format
        draft.drop(unknown, lambda row: neither(quoted(truth.cell(row))))
    pairs = [
        (names[1 - at] if len(names) == 2 else f"not {names[at]}", names[at])
        for names, at in zip(matrix.option_sets, yes.tolist(), strict=True)
    ]
    draft.parts.append(f"measured on the probability of {quoted(pairs[0][1])}")
    draft.options = list(matrix.option_sets[0]) if len(pairs) == 1 and not matrix.tokens else []
    at = yes[matrix.option_set]
    arrays = {"option_set": matrix.option_set, "total": matrix.total}
    probability = matrix.numbers[np.arange(len(at)), at]
    return draft.yes_or_no(pairs, gold == at, said == at, probability=probability, **arrays)
