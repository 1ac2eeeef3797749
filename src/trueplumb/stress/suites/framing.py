"""Other wordings, other orders of the options, other descriptions, and a question in parts."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.models.prompts import spoken
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.logistic import log_odds_line
from trueplumb.stress.analysis import changes
from trueplumb.stress.analysis.study import CHANGE, Results, Sheet, Study, means
from trueplumb.stress.findings import DecompositionDetails, RangeDetails
from trueplumb.stress.items import Labelled, described, with_ask, with_options
from trueplumb.stress.probes import MAIN, Probe, Put, Subject

WORDING, LEADING = "wording ", "leading wording "
REVERSED, SHUFFLED = "the options reversed", "the options shuffled, draw "
NAMES_ONLY, VAGUE = "no descriptions", "vague descriptions"
NEGATIVES, SWAPPED = "descriptions of what is not meant", "two descriptions swapped"
_SHUFFLES = 2
_DRAWS = 2_000
_FEWEST_TO_FIT = 20


def probes(subject: Subject) -> Iterator[Probe]:
    """Ask in every wording, and each choice in other orders and with other descriptions."""
    for name, asked in subject.item.wholes().items():
        wordings = subject.wordings[name]
        for start, asks in ((WORDING, wordings.paraphrases), (LEADING, wordings.adversarial)):
            for number, ask in enumerate(asks, 1):
                yield from subject.reworded(f"{start}{number}", name, with_ask(asked.question, ask))
    for name, asked in subject.item.wholes("choice").items():
        backwards = dict(reversed(described(asked.question).items()))
        yield from subject.reworded(REVERSED, name, with_options(asked.question, backwards))
        for arm, options in _descriptions(subject, name, asked):
            yield from subject.reworded(arm, name, with_options(asked.question, options))
    yield from shuffles(subject)
    for name, asked in subject.item.questions.items():
        if asked.part_of is not None:
            yield Probe(MAIN, subject.item.state, {name: Put(asked.question, asked.gold)})


def shuffles(subject: Subject) -> Iterator[Probe]:
    """Ask each choice in random orders. All orders are as likely, its own among them."""
    for name, choice in subject.item.wholes("choice").items():
        for number in range(1, _SHUFFLES + 1):
            options = list(described(choice.question).items())
            subject.rng(f"{name}/{SHUFFLED}{number}").shuffle(options)
            asked = {name: Put(with_options(choice.question, dict(options)), choice.gold)}
            yield Probe(f"{SHUFFLED}{number}", subject.item.state, asked, repeat=number + 1)


def results(study: Study) -> Results:
    """Claim that neither the wording nor the order matters, and describe the rest."""
    for sheet in study.sheets():
        wordings = sheet.named(WORDING, LEADING)
        yield from changes.steady(sheet, "wording", wordings)
        yield from _spread(sheet, wordings)
        yield from changes.steady(sheet, "option_order", sheet.named(REVERSED, SHUFFLED))
        yield from changes.described(sheet, [NAMES_ONLY, VAGUE, NEGATIVES, SWAPPED])
        yield from _in_parts(sheet)
    yield from study.unless(study.tried(WORDING), "Wording", "same_wording")
    yield from study.unless(study.tried(SHUFFLED), "Option order", "no_choice")
    yield from study.unless(study.tried(NAMES_ONLY), "Changing the descriptions", "no_descriptions")
    yield from study.unless(bool(study.facts.parts), "Decomposition", "no_parts")


def _descriptions(
    subject: Subject, name: str, choice: Labelled
) -> Iterator[tuple[str, dict[str, str | None]]]:
    usual, wordings = described(choice.question), subject.wordings[name]
    if wordings.with_negatives.keys() & usual:
        joined = {
            o: " ".join(filter(None, (d, wordings.with_negatives.get(o)))) for o, d in usual.items()
        }
        yield NEGATIVES, {option: text or None for option, text in joined.items()}
    if not any(usual.values()):
        return
    if wordings.label_only:
        yield NAMES_ONLY, dict.fromkeys(usual)
    if wordings.vague:
        yield VAGUE, {option: f"Anything to do with {spoken(option)}." for option in usual}
    if choice.gold is not None:
        other = subject.rng(f"{name}/{SWAPPED}").choice([o for o in usual if o != choice.gold])
        yield SWAPPED, usual | {choice.gold: usual[other], other: usual[choice.gold]}


def _spread(sheet: Sheet, wordings: list[str]) -> Iterator[Finding]:
    """Give accuracy as a median over the wordings, with its range beside the range of noise."""
    if not wordings or not (rows := sheet.paired(*wordings)).any():
        return
    each = {arm: sheet.arms[arm].right[rows].mean() for arm in (MAIN, *wordings)}
    median, least, most = np.quantile(list(each.values()), (0.5, 0, 1))
    floor = None
    if sheet.twice:
        spread = np.sqrt((sheet.main.right != sheet.again.right)[rows].sum() / 2) / rows.sum()
        draws = sheet.study.settings.rng("range").normal(size=(_DRAWS, len(each)))
        ranges = spread * np.ptp(draws, axis=1)
        floor = Floor(mean=ranges.mean(), p95=float(np.quantile(ranges, 0.95)))
    stated = [sheet.arms[arm].stated[rows] for arm in each]
    deaf = all(np.allclose(own, stated[0], rtol=0, atol=1e-6) for own in stated)
    details = RangeDetails(
        same_probabilities=deaf, median=median, least=least, most=most, accuracy=each
    )
    yield sheet.figure("accuracy_range", details, rows, value=most - least, floor=floor)


def _in_parts(sheet: Sheet) -> Iterator[Finding]:
    """Compare a yes/no answer with what the answers to its parts add up to."""
    study, main = sheet.study, sheet.main
    parts = [
        part.main
        for part in study.every_sheet
        if (part.model, study.facts.parts.get(part.name)) == (sheet.model, sheet.name)
        and part.type == sheet.type == "noul"
    ]
    rows = np.all([own.asked for own in (main, *parts)], axis=0)
    if not parts or rows.sum() < _FEWEST_TO_FIT:
        return
    yes = np.column_stack([np.where(p.whole, p.stated[:, 1], p.chosen == 1) for p in parts])
    truth, usable = main.gold == 1, np.all([part.answered for part in parts], axis=0)
    fitted = np.zeros(rows.size, bool)
    for half in study.halves:
        fitted[half] = _logistic(yes[rows & ~half], truth[rows & ~half], yes[half])
    right, any_part = (usable & (own == truth) for own in (fitted, (1 - yes).prod(axis=1) <= 0.5))
    shares = means(rows, direct=main.right, any_part=any_part, fitted=right)
    details = DecompositionDetails(**shares, parts=len(parts))
    yield sheet.mean("decomposition", details, rows, right.astype(np.float64) - main.right, CHANGE)


def _logistic(known: Floats, truth: Bools, new: Floats) -> Bools:
    """Predict by a logistic line. It weighs yes and no alike, so their odds are put back."""
    if truth.all() or not truth.any():
        return np.full(len(new), truth.any())
    line = log_odds_line(known, truth.astype(np.float64), np.ones(truth.size))
    return np.asarray(new @ line[:-1] + line[-1] + special.logit(truth.mean()) > 0)
