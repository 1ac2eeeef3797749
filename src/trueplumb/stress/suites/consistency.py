"""Yes/no answers against their negations, against a choice, and under another task's threshold."""

from collections.abc import Iterator, Mapping
from copy import copy
from functools import partial
from itertools import permutations

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.models.prompts import meanings, names, spoken
from trueplumb.phrases import quoted
from trueplumb.questions import Question
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stress.analysis import changes
from trueplumb.stress.analysis.answers import NONE, Answers
from trueplumb.stress.analysis.claims import Case, Claim
from trueplumb.stress.analysis.study import Results, Sheet, Study, means, skipped
from trueplumb.stress.findings import ComplementDetails, Figures
from trueplumb.stress.items import Item, Labelled, ask_and_policy, described, with_ask, yes_no
from trueplumb.stress.probes import Probe, Put, Subject, twice

NEGATED, AS_CHOICE = "negation ", "the question put as a choice"
AS_YES_NO = " as yes/no"
FEWEST_TO_TUNE = 40
_THRESHOLDS = np.linspace(0.05, 0.95, 91)


def made_questions(item: Item) -> Mapping[str, str]:
    """Name the yes/no question that is made of an item's first choice, with that choice."""
    for name, choice in item.wholes("choice").items():
        if choice.gold is not None:
            made = name + AS_YES_NO
            return {} if made in item.questions else {made: name}
    return {}


def probes(subject: Subject) -> Iterator[Probe]:
    """Negate each yes/no question, and put it as a choice. One is also made of a choice."""
    state = subject.item.state
    for name, asked in subject.item.wholes("noul").items():
        negated = [_negated(asked.question, ask) for ask in subject.wordings[name].negations]
        yield from _mirrors(subject, name, Put(asked.question, asked.gold), negated)
    for name, source in made_questions(subject.item).items():
        put, opposite = _made(subject, subject.item.questions[source])
        yield from twice(state, name, put)
        yield from _mirrors(subject, name, put, [opposite])


def results(study: Study) -> Results:
    """Claim that the answers agree, and that a threshold carries over."""
    sheets = [
        sheet
        for sheet in study.every_sheet
        if sheet.type == "noul" and sheet.name not in study.facts.parts and sheet.main.asked.any()
    ]
    yield from study.unless(bool(sheets), "Consistency", "no_yes_no")
    for sheet in sheets:
        arms, back = sheet.named(NEGATED), _turned_back(sheet)
        yield from changes.steady(back, "negation", arms)
        yield from (each for arm in arms for each in _complement(back, arm))
        yield from changes.steady(sheet, "as_choice", [AS_CHOICE])
    yield from study.unless(study.tried(NEGATED) or not sheets, "Negation", "no_negation")
    for model in dict.fromkeys(sheet.model for sheet in sheets):
        yield _transfer([sheet for sheet in sheets if sheet.model == model])


def _mirrors(subject: Subject, name: str, put: Put, negated: list[Question]) -> Iterator[Probe]:
    (question, gold), state = put, subject.item.state
    for number, opposite in enumerate(negated, 1):
        other = gold and opposite.options[1 - question.options.index(gold)]
        yield Probe(f"{NEGATED}{number}", state, {name: Put(opposite, other)})
    words = (
        text or f"The answer is {word}."
        for text, word in zip(meanings(question), ("no", "yes"), strict=True)
    )
    update = {"type": "choice", "instructions": "".join(ask_and_policy(question))}
    choice = question.model_copy(update=update | {"descriptions": tuple(words)})
    yield Probe(AS_CHOICE, state, {name: Put(choice, gold)})


def _negated(question: Question, ask: str) -> Question:
    """What yes and no mean changes places too. Sides with names of their own become no and yes."""
    negated = with_ask(question, ask)
    if names(question) == ("no", "yes"):
        return negated.model_copy(update={"descriptions": question.descriptions[::-1]})
    return negated.model_copy(update={"options": ("no", "yes"), "descriptions": (None, None)})


def _made(subject: Subject, choice: Labelled) -> tuple[Put, Question]:
    """Ask whether one option is right: the true one half of the time."""
    rng, options = subject.rng("as yes/no"), described(choice.question)
    true = rng.random() < 0.5
    option = rng.choice([o for o in options if (o == choice.gold) == true])
    ask, policy = ask_and_policy(choice.question)
    meant = f'"{spoken(option)}"' + (f" ({text.rstrip('.')})" if (text := options[option]) else "")
    plain, opposite = (
        yes_no(f"{ask} Is {meant} {word} answer?{policy}") for word in ("the right", "a wrong")
    )
    return Put(plain, plain.options[true]), opposite


def _turned_back(sheet: Sheet) -> Sheet:
    """Read the answers to the negations as answers to the question itself."""
    back = copy(sheet)
    back.arms = dict(sheet.arms)
    for arm in sheet.named(NEGATED):
        negated = back.arms[arm] = copy(back.arms[arm])
        negated.chosen = np.where(negated.chosen == NONE, NONE, 1 - negated.chosen)
        negated.stated = negated.stated[:, ::-1]
    back.with_extras = back if sheet.with_extras is sheet else _turned_back(sheet.with_extras)
    return back


def _complement(sheet: Sheet, arm: str) -> Iterator[Finding]:
    main, again, negated = sheet.main, sheet.again, sheet.arms[arm]
    if not (rows := main.whole & again.whole & negated.whole).any():
        return
    over = main.stated[:, 1] - negated.stated[:, 1]
    yes, no = (main.chosen == 1) & (negated.chosen == 0), (main.chosen == 0) & (negated.chosen == 1)
    shares = means(rows, both_yes=yes, both_no=no, noise=abs(main.stated - again.stated)[:, 1])
    details = ComplementDetails(sum=1 + over[rows].mean(), **shares)
    yield sheet.mean("complement", details, rows, np.abs(over), arm=arm, arms=[arm])


def _transfer(sheets: list[Sheet]) -> Claim | Finding:
    """Tune a threshold on one task and use it on another, against that task's own."""
    first, tasks = sheets[0], {quoted(s.name): (s, s.with_extras.main.asked) for s in sheets}
    if len(sheets) == 1 and (choice := first.made_of()):
        later = choice.with_extras.main.gold >= choice.with_extras.main.sizes // 2
        tasks = {
            f"the {half} half of the labels": (first, first.with_extras.main.asked & rows)
            for half, rows in (("first", ~later), ("second", later))
        }
    # A task that lacks probabilities only where requests failed stays, and those count against it.
    tasks = {
        name: (sheet, rows)
        for name, (sheet, rows) in tasks.items()
        if sheet.main.whole[rows].any()
        and (sheet.main.whole | sheet.main.failed)[rows].sum() >= FEWEST_TO_TUNE
    }
    if len(tasks) < 2:
        return skipped(f"Carrying a threshold of {first.model}", "too_few_to_tune")
    tuned = {name: _thresholds(*task) for name, task in tasks.items()}

    def carried(pair: tuple[str, str], own: Answers, members: Bools) -> Case | None:
        sheet, rows = tasks[pair[1]]
        if not (rows := rows & members).any():
            return None
        theirs, ours = (
            own.whole & ((own.stated[:, 1] >= tuned[name]) == (own.gold == 1)) for name in pair
        )
        shares, lost = means(rows, observed=theirs, reference=ours), 1.0 * ours - theirs
        medians = np.median(tuned[pair[0]]), np.median(tuned[pair[1]])
        figures = Figures(**shares, pair=pair, thresholds=medians)
        return sheet.case(" to ".join(pair), figures, rows, lost, high=np.where(own.whole, lost, 1))

    targets = {(a, b): tasks[b][0] for a, b in permutations(tasks, 2)}
    cases = filter(None, (carried(pair, s.main, s.main.asked) for pair, s in targets.items()))
    claim = first.claim("threshold_transfer", [*cases], scope={"model": first.model}, trades=True)
    for pair, sheet in targets.items():
        claim = sheet.by_class(claim, [partial(carried, pair, sheet.with_extras.main)])
    return claim


def _thresholds(sheet: Sheet, rows: Bools) -> Floats:
    """Give each item the threshold that the other half of the items would choose."""
    main, chosen = sheet.main, np.zeros(rows.size)
    for half in sheet.study.halves:
        known = rows & main.whole & ~half
        right = ((main.stated[known, 1] >= _THRESHOLDS[:, None]) == (main.gold[known] == 1)).sum(1)
        # Of those within luck of the best, the nearest to a half: a flat curve then moves nothing.
        good = _THRESHOLDS[right >= right.max() - np.sqrt(known.sum()) / 4]
        chosen[half] = good[np.abs(good - 0.5).argmin()]
    return chosen
