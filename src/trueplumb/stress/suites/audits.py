"""Audits of the items themselves: can they be answered without being read?"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.models.prompts import as_text
from trueplumb.phrases import counted, percent, shortened
from trueplumb.predictions.texts import state_key
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.bootstrap import random_folds
from trueplumb.stats.paired import mean_bounds
from trueplumb.stats.tails import Z95
from trueplumb.stress import surface
from trueplumb.stress.blind import blind_accuracy
from trueplumb.stress.changes import why
from trueplumb.stress.claims import Case, Claim, Witness
from trueplumb.stress.class_cases import CaseOf, by_class
from trueplumb.stress.probes import Probe, Subject
from trueplumb.stress.sheets import NONE, Answers, Sheet
from trueplumb.stress.study import CHANGE, Study, figure_of, scope_of
from trueplumb.stress.suites.calibration import NO_TEXT, withheld
from trueplumb.stress.suites.framing import SHUFFLED, shuffles
from trueplumb.stress.witnesses import witnesses

NO_QUESTION = "the question withheld"
# How far above the commonest label a shortcut may get. It is about the items, not the model.
MARGIN = 0.1
_OVER_BLIND = "the gain over the commonest label"
_FEWEST_TO_LEARN = 30
_PLACES = 10
_SURE = 0.9


def probes(subject: Subject) -> Iterator[Probe]:
    """Withhold the text, withhold the question, and shuffle the options."""
    yield from withheld(subject)
    for name, own in subject.questions():
        blank = {"instructions": None, "descriptions": (None,) * len(own.question.options)}
        yield from subject.reworded(NO_QUESTION, name, own.question.model_copy(update=blank))
    yield from shuffles(subject)


def results(study: Study) -> Iterator[Claim | Finding]:
    """Claim that no shortcut answers the items, and that the model favours no place."""
    audited = set()
    for sheet in study.sheets():
        yield from _withheld(study, sheet, NO_TEXT, "options_only", "Options only", claimed=True)
        claimed = study.facts.without_shortcuts
        yield from _withheld(study, sheet, NO_QUESTION, "state_only", "State only", claimed=claimed)
        yield from _position_bias(study, sheet)
        yield from _doubted_labels(study, sheet)
        if study.probes and sheet.name not in audited:
            audited.add(sheet.name)
            yield from _leakage(study, sheet)
            yield from _surface(study, sheet)
            yield _conflicts(study, sheet)
    yield from study.unless(NO_TEXT, "Options only", "the items have no text", of_text=True)
    yield from study.unless(NO_QUESTION, "State only", "there are no instructions to withhold")
    yield from study.unless(SHUFFLED, "Position bias", "no question is a choice")
    if not study.probes:
        yield study.lacking("The items' surface", "a file of predictions holds no texts")


def _gain(
    study: Study,
    sheet: Sheet,
    name: str,
    right: Floats,
    rows: Bools,
    how: str,
    unknown: Bools | bool = False,
) -> Case:
    blind, held_out = blind_accuracy(study, sheet)
    gain = (right - blind)[rows]
    says = (
        f"{how} is right on {percent(float(right[rows].mean()))} of {sheet.title}, against "
        f"{percent(float(blind[rows].mean()))} for the commonest label."
    )
    bounds = mean_bounds(gain, (right + unknown - held_out)[rows], study.cluster[rows], CHANGE)
    return Case(name, float(gain.mean()), gain.size, bounds, says)


def _as_figure(study: Study, claim: Claim) -> Finding:
    """Ordinary items may well be answerable from their words, so that is told and not ruled on."""
    best = max(claim.cases, key=lambda case: case.value)
    return Finding(
        id=claim.id,
        scope=claim.scope,
        value=best.value,
        n=best.n,
        interval=best.bounds(study.settings.alpha / len(claim.cases)),
        alpha=study.settings.alpha,
        text=best.says,
        details=claim.details,
    )


def _withheld(
    study: Study, sheet: Sheet, arm: str, id_: str, title: str, *, claimed: bool
) -> Iterator[Claim | Finding]:
    if (own := sheet.arms.get(arm)) is None or not (rows := own.asked & sheet.main.asked).any():
        return
    # A model that declines to answer without the text shows no shortcut, but a lost request might.
    right, unknown = (
        own.right.astype(np.float64),
        own.no_reply & (sheet.model not in study.text_only),
    )
    case = _gain(study, sheet, arm, right, rows, f"With {arm}, it", unknown)
    case = case._replace(says=case.says + why(own, rows))
    case = case._replace(witnesses=partial(witnesses, study, sheet, rows & own.right, own))
    claim = Claim(id_, scope_of(sheet), title, _OVER_BLIND, MARGIN, [case])
    yield claim if claimed else _as_figure(study, claim)


def _position_bias(study: Study, sheet: Sheet) -> Iterator[Claim]:
    """Under a random order, a model that ignores order picks every place as often."""
    if not (arms := sheet.named(SHUFFLED)):
        return
    if not np.all([sheet.arms[arm].asked for arm in arms], axis=0).any():
        return
    longest = int(sheet.sizes(sheet.arms[arms[0]]).max())
    ways, shares = _place_cases(study, sheet, arms, longest)
    cases = [case for way in ways if (case := way(study.asked, "")) is not None]
    limit, details = study.settings.tolerance, {"places": shares}
    claim = Claim(
        "position_bias", scope_of(sheet), "Position bias", "the excess", limit, cases, details
    )
    yield by_class(study, sheet, claim, _place_cases(study, sheet.with_extras, arms, longest)[0])


def _place_cases(
    study: Study, sheet: Sheet, arms: Sequence[str], longest: int
) -> tuple[list[CaseOf], dict[str, float]]:
    """Return the way to make each place's case, and the share of the picks that it gets."""
    shuffled, main = [sheet.arms[arm] for arm in arms], sheet.main
    # A line that a file lacks has no place, and so counts as a failure.
    asked = np.all([sheet.arms[arm].asked | study.absent(sheet, arm) for arm in arms], axis=0)
    sizes = np.maximum(sheet.sizes(shuffled[0]), sheet.sizes()).clip(1)
    places = np.array([own.place for own in shuffled])
    failed = (places < 0).mean(axis=0)
    # Our own shuffles put the usual answer at each place as often, so where it went is an even
    # share that moves with the luck of the shuffle, and cancels it.
    usual = np.array([_usual_places(sheet, own) for own in shuffled]) if study.probes else None

    def case(
        name: str, picks: Bools, fair: Floats, even: Floats, rows: Bools, within: str
    ) -> Case | None:
        if not (rows := rows & asked).any():
            return None
        picked = picks.mean(axis=0)[rows]
        over = picked - even[rows]
        says = (
            f"With the options of {sheet.title} in a random order, it picks {name} "
            f"{percent(float(picked.mean()))} of the time{within}, where an even share is "
            f"{percent(float(fair[rows].mean()))}.{why(shuffled[0], rows)}"
        )
        bounds = mean_bounds(over, over + failed[rows], study.cluster[rows], CHANGE)
        spread = float(np.sqrt((fair * (1 - fair))[rows].sum() / len(shuffled))) / over.size
        broke = rows & picks[0] & main.asked & (shuffled[0].chosen != main.chosen)
        shown = partial(witnesses, study, sheet, broke, shuffled[0])
        floor = Floor(mean=0.0, p95=Z95 * spread)
        return Case(name, float(over.mean()), over.size, bounds, says, floor, shown)

    ways: list[CaseOf] = []
    shares = {}
    for name, (start, end) in _stretches(sizes, longest).items():
        picks = (start <= places) & (places < end)
        even = fair = np.maximum(np.minimum(end, sizes) - start, 0) / sizes
        if usual is not None:
            even = np.where(usual < 0, fair, (start <= usual) & (usual < end)).mean(axis=0)
        ways.append(partial(case, name, picks, fair, even))
        shares[name] = float(picks[:, asked].mean())
    return ways, shares


def _usual_places(sheet: Sheet, own: Answers) -> Ints:
    """Return where an arm shows the option that each item got unchanged, or NONE."""
    places = np.full(own.asked.size, NONE)
    for item in np.flatnonzero(own.asked & sheet.main.answered).tolist():
        places[item] = sheet.options(item, own).index(sheet.options(item)[sheet.main.place[item]])
    return places


def _stretches(sizes: Ints, longest: int) -> dict[str, tuple[Ints, Ints]]:
    """Name the places to test, from their start to their end: each one, or a long list's tenths."""
    singles = range(longest - 1 if longest <= _PLACES else 1)
    found = {f"place {at + 1}": (0 * sizes + at, 0 * sizes + at + 1) for at in singles}
    for at in range(_PLACES) if longest > _PLACES else ():
        found[f"tenth {at + 1} of the list"] = at * sizes // _PLACES, (at + 1) * sizes // _PLACES
    return found | {"the last place": (sizes - 1, sizes)}


def _of_items(sheet: Sheet) -> dict[str, str]:
    return {"question": sheet.name, "type": sheet.type}


def _leakage(study: Study, sheet: Sheet) -> Iterator[Claim]:
    """A text that names just one option should not name the true one more than any other."""
    if sheet.type != "choice":
        return
    main, rows = sheet.main, sheet.main.asked
    named = [surface.named_alone(study.probes[at], sheet.name) for at in main.probe[rows]]
    true = np.array([at == gold for at, gold in zip(named, main.gold[rows], strict=True)])
    wrong = np.array([at is not None for at in named]) & ~true
    over = true - wrong / (sheet.sizes()[rows] - 1)
    leaking = rows.copy()
    leaking[rows] = true
    case = Case(
        "unchanged",
        float(over.mean()),
        over.size,
        mean_bounds(over, over, study.cluster[rows], CHANGE),
        f"{percent(float(true.mean()))} of the texts name the true option of {sheet.title} and no "
        f"other, and {percent(float(wrong.mean()))} name only a wrong one.",
        witnesses=partial(witnesses, study, sheet, leaking, None),
        spotless=not over.any(),
    )
    yield Claim("leakage", _of_items(sheet), "Leakage", "the share given away", MARGIN, [case])


def _surface(study: Study, sheet: Sheet) -> Iterator[Claim | Finding]:
    main, rows, settings = sheet.main, sheet.main.asked, study.settings
    if rows.sum() < _FEWEST_TO_LEARN:
        untested = study.owing if study.facts.without_shortcuts else study.lacking
        yield untested("The items' surface", f"learning takes {_FEWEST_TO_LEARN} items")
        return
    folds = random_folds(rows.size, study.cluster, surface.FOLDS, settings.rng("surface"))[rows]
    unchanged = [study.probes[at] for at in main.probe[rows]]
    scores, cases = surface.surface_scores(unchanged, sheet.name, folds, settings.seed), []
    for name, score in scores.items():
        right = np.zeros(rows.size)
        right[rows] = score
        cases.append(_gain(study, sheet, name, right, rows, f"From the words alone, {name}"))
    details = {"accuracy": {name: float(score.mean()) for name, score in scores.items()}}
    claim = Claim(
        "surface", _of_items(sheet), "Surface learners", _OVER_BLIND, MARGIN, cases, details
    )
    yield claim if study.facts.without_shortcuts else _as_figure(study, claim)


def _doubted_labels(study: Study, sheet: Sheet) -> Iterator[Finding]:
    """Count the labels that the model surely contradicts, beside what its own doubt explains."""
    main, again = sheet.main, sheet.again or sheet.main
    if not (sure := np.nan_to_num(main.confidence) >= _SURE).any():
        return
    doubted, n = sure & ~main.right, int(main.asked.sum())
    chances = 1 - main.confidence[sure]
    expected, spread = float(chances.sum()), float(np.sqrt((chances * (1 - chances)).sum()))
    shown: list[Witness] = witnesses(study, sheet, doubted & (main.chosen == again.chosen), None)
    yield figure_of(
        sheet,
        "doubted_labels",
        f"It contradicts {counted(int(doubted.sum()), 'label')} of {sheet.title} while at least "
        f"{_SURE:.0%} sure, where its own probabilities allow about {expected:.1f}. Each is a "
        "wrong label or an overconfident answer.",
        value=float(doubted.sum() / n),
        n=n,
        floor=Floor(mean=expected / n, p95=(expected + Z95 * spread) / n),
        details={"witnesses": shown},
    )


def _conflicts(study: Study, sheet: Sheet) -> Finding:
    """Count the items that repeat another, and those whose label then differs."""
    labels: dict[tuple[str, int], Counter[str | None]] = defaultdict(Counter)
    texts = {}
    for item in np.flatnonzero(sheet.main.asked).tolist():
        probe = study.probes[sheet.main.probe[item]]
        key = state_key(probe.state), int(sheet.main.question[item])
        labels[key][probe.asked[sheet.name].gold] += 1
        texts[key] = probe.state
    n = int(sheet.main.asked.sum())
    wrong = sum(own.total() - max(own.values()) for own in labels.values())
    split = [shortened(as_text(texts[key]), 200) for key, own in labels.items() if len(own) > 1]
    return Finding(
        id="label_conflicts",
        scope=_of_items(sheet),
        value=wrong / n,
        n=n,
        text=f"{n - len(labels):,} of {counted(n, 'item')} repeat another, and {wrong:,} of those "
        f"give {sheet.title} a different label.",
        details={"repeats": n - len(labels), "conflicts": wrong, "texts": split[:3]},
    )
