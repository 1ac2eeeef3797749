"""Other wordings, other orders of the options, other descriptions, and a question in parts."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.models.prompts import spoken
from trueplumb.phrases import percent
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.recalibration.logistic import log_odds_line
from trueplumb.stress import changes
from trueplumb.stress.claims import Claim
from trueplumb.stress.items import Labelled
from trueplumb.stress.probes import MAIN, Probe, Put, Subject, described, with_ask, with_options
from trueplumb.stress.sheets import Sheet
from trueplumb.stress.study import CHANGE, Study, figure_of

WORDING, LEADING = "wording ", "leading wording "
REVERSED, SHUFFLED = "the options reversed", "the options shuffled, draw "
NAMES_ONLY, VAGUE = "no descriptions", "vague descriptions"
NEGATIVES, SWAPPED = "descriptions of what is not meant", "two descriptions swapped"
_SHUFFLES = 2
_DRAWS = 2_000
_FEWEST_TO_FIT = 20


def probes(subject: Subject) -> Iterator[Probe]:
    """Ask in every wording, and each choice in other orders and with other descriptions."""
    for name, own in subject.questions():
        wordings = subject.wordings[name]
        for start, asks in ((WORDING, wordings.paraphrases), (LEADING, wordings.adversarial)):
            for number, ask in enumerate(asks, 1):
                yield from subject.reworded(f"{start}{number}", name, with_ask(own.question, ask))
    for name, own in subject.questions("choice"):
        backwards = dict(reversed(described(own.question).items()))
        yield from subject.reworded(REVERSED, name, with_options(own.question, backwards))
        for arm, options in _descriptions(subject, name, own):
            yield from subject.reworded(arm, name, with_options(own.question, options))
    yield from shuffles(subject)
    for name, own in subject.item.questions.items():
        if own.part_of is not None:
            yield Probe(MAIN, subject.item.state, {name: Put(own.question, own.gold)})


def shuffles(subject: Subject) -> Iterator[Probe]:
    """Ask each choice in random orders. All orders are as likely, its own among them."""
    for name, own in subject.questions("choice"):
        for number in range(1, _SHUFFLES + 1):
            options = list(described(own.question).items())
            subject.rng(f"{name}/{SHUFFLED}{number}").shuffle(options)
            asked = {name: Put(with_options(own.question, dict(options)), own.gold)}
            yield Probe(f"{SHUFFLED}{number}", subject.item.state, asked, repeat=number + 1)


def results(study: Study) -> Iterator[Claim | Finding]:
    """Claim that neither the wording nor the order matters, and describe the rest."""
    for sheet in study.sheets():
        wordings = [*sheet.named(WORDING), *sheet.named(LEADING)]
        yield from changes.steady(study, sheet, "wording", "Other wordings", wordings)
        yield from _spread(study, sheet, wordings)
        orders = [REVERSED, *sheet.named(SHUFFLED)]
        yield from changes.steady(study, sheet, "option_order", "Option order", orders)
        yield from changes.figures(study, sheet, [NAMES_ONLY, VAGUE, NEGATIVES, SWAPPED])
        yield from _in_parts(study, sheet)
    yield from study.unless(WORDING, "Wording", "no other wording differs from the question's own")
    yield from study.unless(SHUFFLED, "Option order", "no question is a choice")
    yield from study.unless(
        NAMES_ONLY, "Changing the descriptions", "no option has one. Give them in --question FILE"
    )
    if not study.facts.parts:
        yield study.skipped("Decomposition", "no question has parts (`decomposition_of`)")


def _descriptions(
    subject: Subject, name: str, own: Labelled
) -> Iterator[tuple[str, dict[str, str | None]]]:
    usual, wordings = described(own.question), subject.wordings[name]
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
    if own.gold is not None:
        other = subject.rng(f"{name}/{SWAPPED}").choice([o for o in usual if o != own.gold])
        yield SWAPPED, usual | {own.gold: usual[other], other: usual[own.gold]}


def _spread(study: Study, sheet: Sheet, wordings: list[str]) -> Iterator[Finding]:
    """Give accuracy as a median over the wordings, with its range beside the range of noise."""
    if not wordings or not (rows := np.all([sheet.paired(a) for a in wordings], axis=0)).any():
        return
    each = {arm: float(sheet.arms[arm].right[rows].mean()) for arm in (MAIN, *wordings)}
    median, least, most = map(float, np.quantile(list(each.values()), (0.5, 0, 1)))
    text = (
        f"Over {len(each)} wordings, accuracy on {sheet.title} has a median of {percent(median)}, "
        f"and runs from {percent(least)} to {percent(most)}."
    )
    floor = None
    if sheet.again is not None:
        spread = np.sqrt((sheet.main.right != sheet.again.right)[rows].sum() / 2) / rows.sum()
        drawn = spread * np.ptp(
            study.settings.rng("range").normal(size=(_DRAWS, len(each))), axis=1
        )
        floor = Floor(mean=float(drawn.mean()), p95=float(np.quantile(drawn, 0.95)))
        text += (
            f" Asking as often unchanged would give a range of about {100 * floor.mean:.1f} "
            f"points, and up to {100 * floor.p95:.1f}."
        )
    stated = [sheet.arms[arm].stated[rows] for arm in each]
    deaf = all(np.allclose(own, stated[0], rtol=0, atol=1e-6) for own in stated)
    details = {
        "same_probabilities": deaf,
        "median": median,
        "least": least,
        "most": most,
        "accuracy": each,
    }
    yield figure_of(
        sheet,
        "accuracy_range",
        text,
        value=most - least,
        n=int(rows.sum()),
        floor=floor,
        details=details,
    )


def _in_parts(study: Study, sheet: Sheet) -> Iterator[Finding]:
    """Compare a yes/no answer with what the answers to its parts add up to."""
    parts = [
        part.main
        for part in study.every_sheet
        if (part.model, study.facts.parts.get(part.name)) == (sheet.model, sheet.name)
        and part.type == sheet.type == "noul"
    ]
    rows = np.all([sheet.main.asked, *(part.asked for part in parts)], axis=0)
    if not parts or rows.sum() < _FEWEST_TO_FIT:
        return
    yes = np.column_stack([np.where(p.whole, p.stated[:, 1], p.chosen == 1) for p in parts])
    truth, usable = sheet.main.gold == 1, np.all([part.answered for part in parts], axis=0)
    fitted = np.zeros(rows.size, bool)
    for half in (study.half, ~study.half):
        fitted[half] = _logistic(yes[rows & ~half], truth[rows & ~half], yes[half])
    right = {
        "any_part": ((1 - yes).prod(axis=1) <= 0.5) == truth,
        "fitted": fitted == truth,
    }
    shares = {name: float((marks & usable)[rows].mean()) for name, marks in right.items()}
    gain = (right["fitted"] & usable).astype(np.float64) - sheet.main.right
    direct = float(sheet.main.right[rows].mean())
    yield figure_of(
        sheet,
        "decomposition",
        f"Asked directly, {sheet.title} is right on {percent(direct)} of the items. From its "
        f"{len(parts)} parts it is right on {percent(shares['any_part'])} by noisy-OR, and on "
        f"{percent(shares['fitted'])} by a logistic fit on the other half of the items.",
        value=float(gain[rows].mean()),
        n=int(rows.sum()),
        interval=study.interval(gain, rows, CHANGE),
        alpha=study.settings.alpha,
        details={"direct": direct, **shares},
    )


def _logistic(known: Floats, truth: Bools, new: Floats) -> Bools:
    """Predict by a logistic line. It weighs yes and no alike, so their odds are put back."""
    if truth.all() or not truth.any():
        return np.full(len(new), truth.any())
    line = log_odds_line(known, truth.astype(np.float64), np.ones(truth.size))
    return np.asarray(new @ line[:-1] + line[-1] + special.logit(truth.mean()) > 0)
