"""Audits of the items themselves: can they be answered without being read?"""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.models.prompts import as_text, spoken
from trueplumb.phrases import shortened
from trueplumb.predictions.texts import state_key
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.bootstrap import random_folds
from trueplumb.stress.analysis import changes
from trueplumb.stress.analysis.answers import NONE, Answers
from trueplumb.stress.analysis.baseline import blind_accuracy
from trueplumb.stress.analysis.claims import Case, Claim
from trueplumb.stress.analysis.study import CaseOf, Results, Sheet, Study, by_chance, means, skipped
from trueplumb.stress.findings import ClaimDetails, ConflictDetails, Figures, WorstCase
from trueplumb.stress.items import described, grouped
from trueplumb.stress.probes import MAIN, Probe, Subject
from trueplumb.stress.suites.calibration import NO_TEXT, withheld
from trueplumb.stress.suites.framing import SHUFFLED, shuffles

NO_QUESTION = "the question withheld"
# How far above the commonest label a shortcut may get. It is about the items, not the model.
MARGIN = 0.1
FEWEST_TO_LEARN = 30
SURE = 0.9
_PLACES = 10
_FOLDS = 3
_TREES = 40
_FEATURES = 5_000
_MOST_CHARACTERS = 4_000
_WORD = re.compile(r"\w{3,}")


def probes(subject: Subject) -> Iterator[Probe]:
    """Withhold the text, withhold the question, and shuffle the options."""
    yield from withheld(subject)
    for name, asked in subject.item.wholes().items():
        blank = {"instructions": None, "descriptions": (None,) * len(asked.question.options)}
        yield from subject.reworded(NO_QUESTION, name, asked.question.model_copy(update=blank))
    yield from shuffles(subject)


def results(study: Study) -> Results:
    """Claim that no shortcut answers the items, and that the model favours no place."""
    audited = set()
    for sheet in study.sheets():
        yield from _withheld(sheet, NO_TEXT, "options_only")
        yield from map(partial(_if_claimed, study), _withheld(sheet, NO_QUESTION, "state_only"))
        yield from _position_bias(sheet)
        yield from _doubted_labels(sheet)
        if study.probes and sheet.name not in audited:
            audited.add(sheet.name)
            yield from [_leakage(sheet)] if sheet.type == "choice" else ()
            yield from [_surface(sheet)] if study.figures or study.facts.without_shortcuts else ()
            yield from [_conflicts(sheet)] if study.figures else ()
    yield from study.unless(study.tried(NO_TEXT), "Options only", "no_text", of_text=True)
    yield from study.unless(study.tried(NO_QUESTION), "State only", "no_instructions")
    yield from study.unless(study.tried(SHUFFLED), "Position bias", "no_choice")
    if not study.probes:
        yield skipped("The items' surface", "no_texts_in_file")


def _gain(sheet: Sheet, name: str, right: Floats, rows: Bools, unknown: Bools | int = 0) -> Case:
    blind, held_out = blind_accuracy(sheet)
    figures = Figures(**means(rows, observed=right, reference=blind))
    return sheet.case(name, figures, rows, right - blind, high=right + unknown - held_out)


def _if_claimed(study: Study, claim: Claim) -> Claim | Finding:
    """Ordinary items may well be answerable from their words, so that is told and not ruled on."""
    if study.facts.without_shortcuts:
        return claim
    best = max(claim.cases, key=lambda case: case.value)
    return Finding(
        id=claim.id,
        scope=claim.scope,
        value=best.value,
        n=best.n,
        interval=best.bounds(study.settings.alpha / len(claim.cases)),
        alpha=study.settings.alpha,
        details=claim.details.dump() | WorstCase(worst=best.name, figures=best.figures).dump(),
    )


def _withheld(sheet: Sheet, arm: str, id_: str) -> Iterator[Claim]:
    if (own := sheet.arms.get(arm)) is None or not (rows := own.asked & sheet.main.asked).any():
        return
    # A model that declines to answer without the text shows no shortcut, but a lost request might.
    unknown = own.no_reply & (sheet.model not in sheet.study.text_only)
    case = _gain(sheet, arm, own.right.astype(np.float64), rows, unknown)
    figures = case.figures.model_copy(update=changes.causes(own, rows))
    case = case._replace(figures=figures, witnesses=sheet.witnesses(rows & own.right, own))
    yield sheet.claim(id_, [case], limit=MARGIN)


def _position_bias(sheet: Sheet) -> Iterator[Claim]:
    """Under a random order, a model that ignores order picks every place as often."""
    arms = sheet.named(SHUFFLED)
    if not arms or not np.all([sheet.arms[arm].asked for arm in arms], axis=0).any():
        return
    longest = int(sheet.arms[arms[0]].sizes.max())
    cases = [case for way in _place_cases(sheet, arms, longest) if (case := way(sheet.study.asked))]
    details = ClaimDetails(places={case.name: case.figures.observed for case in cases})
    claim = sheet.claim("position_bias", cases, details=details)
    yield sheet.by_class(claim, _place_cases(sheet.with_extras, arms, longest))


def _place_cases(sheet: Sheet, arms: Sequence[str], longest: int) -> Iterator[CaseOf]:
    """Yield the way to make each place's case."""
    shuffled, first, main = [sheet.arms[arm] for arm in arms], sheet.arms[arms[0]], sheet.main
    # A line that a file lacks has no place, and so counts as a failure.
    asked = np.all([sheet.arms[arm].asked | sheet.absent(arm) for arm in arms], axis=0)
    sizes = np.maximum(first.sizes, sheet.main.sizes).clip(1)
    places = np.array([own.place for own in shuffled])
    failed, moved = (places < 0).mean(axis=0), main.asked & (first.chosen != main.chosen)
    # Our own shuffles put the usual answer at each place as often, so where it went is an even
    # share that moves with the luck of the shuffle, and cancels it.
    usual = np.array([_usual_places(sheet, own) for own in shuffled if sheet.study.probes])

    def case(name: str, picks: Bools, fair: Floats, even: Floats, rows: Bools) -> Case | None:
        if not (rows := rows & asked).any():
            return None
        picked, shown = picks.mean(axis=0), sheet.witnesses(rows & picks[0] & moved, first)
        shares = means(rows, observed=picked, reference=fair) | changes.causes(first, rows)
        floor = by_chance((fair * (1 - fair))[rows].sum() / len(arms), rows.sum())
        case = sheet.case(name, Figures(**shares), rows, picked - even, high=picked - even + failed)
        spotless = not (picked - even + failed)[rows].any()
        return case._replace(floor=floor, witnesses=shown, spotless=spotless, arms=tuple(arms))

    for name, (start, end) in _stretches(sizes, longest).items():
        even = fair = np.maximum(np.minimum(end, sizes) - start, 0) / sizes
        if usual.size:
            even = np.where(usual < 0, fair, (start <= usual) & (usual < end)).mean(axis=0)
        yield partial(case, name, (start <= places) & (places < end), fair, even)


def _usual_places(sheet: Sheet, own: Answers) -> Ints:
    """Return where an arm shows the option that each item got unchanged, or NONE."""
    places = np.full(own.asked.size, NONE)
    for item in np.flatnonzero(own.asked & sheet.main.answered).tolist():
        places[item] = own.options(item).index(sheet.main.options(item)[sheet.main.place[item]])
    return places


def _stretches(sizes: Ints, longest: int) -> dict[str, tuple[Ints, Ints]]:
    """Name the places to test, from their start to their end: each one, or a long list's tenths."""
    singles = range(longest - 1 if longest <= _PLACES else 1)
    places = {f"place {at + 1}": (0 * sizes + at, 0 * sizes + at + 1) for at in singles}
    for at in range(_PLACES) if longest > _PLACES else ():
        places[f"tenth {at + 1} of the list"] = at * sizes // _PLACES, (at + 1) * sizes // _PLACES
    return places | {"the last place": (sizes - 1, sizes)}


def _of_items(sheet: Sheet) -> dict[str, str]:
    return {"question": sheet.name, "type": sheet.type}


def _leakage(sheet: Sheet) -> Claim:
    """A text that names just one option should not name the true one more than any other."""
    main, rows, named = sheet.main, sheet.main.asked, np.full(sheet.main.asked.size, NONE)
    named[rows] = [_named_alone(sheet.study.probes[p], sheet.name) for p in main.probe[rows]]
    true, wrong = (named != NONE) & (named == main.gold), (named != NONE) & (named != main.gold)
    over, shown = true - wrong / (sheet.main.sizes - 1), sheet.witnesses(true)
    figures = Figures(**means(rows, observed=true, reference=wrong))
    case = sheet.case(MAIN, figures, rows, over, witnesses=shown, spotless=not over.any())
    return Claim("leakage", _of_items(sheet), MARGIN, [case])


def _surface(sheet: Sheet) -> Claim | Finding:
    study, rows, settings = sheet.study, sheet.main.asked, sheet.study.settings
    if rows.sum() < FEWEST_TO_LEARN:
        return skipped("The items' surface", "too_few_to_learn", owed=study.facts.without_shortcuts)
    folds = random_folds(rows.size, study.cluster, _FOLDS, settings.rng("surface"))[rows]
    unchanged = [study.probes[at] for at in sheet.main.probe[rows]]
    cases = []
    if (key := (sheet.name, rows.tobytes())) not in study.learned:
        study.learned[key] = surface_scores(unchanged, sheet.name, folds, settings.seed)
    for name, score in study.learned[key].items():
        right = np.zeros(rows.size)
        right[rows] = score
        cases.append(_gain(sheet, name, right, rows))
    details = ClaimDetails(accuracy={case.name: case.figures.observed for case in cases})
    return _if_claimed(study, Claim("surface", _of_items(sheet), MARGIN, cases, details))


def _doubted_labels(sheet: Sheet) -> Iterator[Finding]:
    """Count the labels that the model surely contradicts, beside what its own doubt explains."""
    main, n = sheet.main, sheet.main.asked.sum()
    if not (sure := main.sureness >= SURE).any():
        return
    doubted, chances = sure & ~main.right, 1 - main.confidence[sure]
    floor = by_chance((chances * (1 - chances)).sum(), n, chances.sum() / n)
    shown = WorstCase(witnesses=sheet.witnesses(doubted & (main.chosen == sheet.again.chosen))())
    yield sheet.figure("doubted_labels", shown, main.asked, value=doubted.sum() / n, floor=floor)


def _conflicts(sheet: Sheet) -> Finding:
    """Count the items that repeat another, and those whose label then differs."""
    main, n = sheet.main, len(sheet.main.questions)
    states = {item: sheet.study.probes[main.probe[item]].state for item in sorted(main.questions)}
    alike = grouped(states, lambda item: (state_key(states[item]), main.questions[item]))
    labels = {items[-1]: Counter(map(main.truth, items)) for items in alike.values()}
    wrong = sum(counts.total() - max(counts.values()) for counts in labels.values())
    split = [shortened(as_text(states[at]), 200) for at, each in labels.items() if len(each) > 1]
    own = ConflictDetails(repeats=n - len(labels), conflicts=wrong, texts=split[:3])
    return sheet.figure("label_conflicts", own, main.asked, value=wrong / n, scope=_of_items(sheet))


def surface_scores(probes: Sequence[Probe], name: str, folds: Ints, seed: int) -> dict[str, Floats]:
    """Return how right each learner is on each item."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    puts = [probe.asked[name] for probe in probes]
    codes = np.unique([put.gold or "" for put in puts], return_inverse=True)[1]
    texts = [
        f"{as_text(probe.state)[:_MOST_CHARACTERS]}\n{put.question.instructions or ''}\nitem"
        for probe, put in zip(probes, puts, strict=True)
    ]
    tfidf = TfidfVectorizer(ngram_range=(1, 2), min_df=2, max_features=_FEATURES, sublinear_tf=True)
    features = tfidf.fit_transform(texts)
    learners = {
        "logistic regression": LogisticRegression(C=10, max_iter=100, tol=1e-3),
        "a forest": RandomForestClassifier(_TREES, random_state=seed % 2**32),
    }
    scores = {title: np.zeros(len(probes)) for title in learners}
    for fold in np.unique(folds):
        known, new = folds != fold, folds == fold
        seen = np.unique(codes[known])
        for title, learner in learners.items():
            if seen.size < 2:
                scores[title][new] = np.isin(codes[new], seen)
                continue
            with threadpool_limits(1), warnings.catch_warnings():
                # Few items of many labels, or a fit that ends early, only weaken a learner.
                warnings.simplefilter("ignore", UserWarning)
                guessed = learner.fit(features[known], codes[known]).predict(features[new])
            scores[title][new] = guessed == codes[new]
    if puts[0].question.type == "choice":
        scores["word overlap"] = np.array([_overlap(probe, name) for probe in probes])
    return scores


def _named_alone(probe: Probe, name: str) -> int:
    """Return the place of the one option whose name the state holds, or NONE."""
    text = _spaced(as_text(probe.state))
    options = probe.asked[name].question.options
    places = [at for at, option in enumerate(options) if any(way in text for way in _names(option))]
    return places[0] if len(places) == 1 else NONE


@lru_cache(maxsize=4_096)
def _names(option: str) -> frozenset[str]:
    """Write `cardArrival` both as it is and as "card arrival"."""
    return frozenset(way for way in map(_spaced, (option, spoken(option))) if way.strip())


def _spaced(text: str) -> str:
    """Put spaces around each word and each sign, so that a name is found only whole."""
    pieces = re.findall(r"[^\W_]+|[^\w\s-]", text.casefold())
    return f" {' '.join(pieces)} "


def _overlap(probe: Probe, name: str) -> float:
    """Pick the option that shares most words with the state; a tie is shared out."""
    (question, gold), words = probe.asked[name], set(_WORD.findall(as_text(probe.state).casefold()))
    texts = {o: f"{spoken(o)} {text or ''}".casefold() for o, text in described(question).items()}
    shared = {o: len(words.intersection(_WORD.findall(text))) for o, text in texts.items()}
    counts = list(shared.values())
    return (shared.get(gold or "") == max(counts)) / counts.count(max(counts))
