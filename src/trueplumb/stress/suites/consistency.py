"""Yes/no answers against their negations, against a choice, and under another task's threshold."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.models.prompts import meanings, names, spoken
from trueplumb.phrases import percent
from trueplumb.questions import Question
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.paired import mean_bounds
from trueplumb.stress import changes
from trueplumb.stress.claims import Case, Claim
from trueplumb.stress.class_cases import by_class
from trueplumb.stress.items import Item, Labelled
from trueplumb.stress.probes import Probe, Put, Subject, ask_and_policy, described, twice, with_ask
from trueplumb.stress.sheets import NONE, Answers, Sheet
from trueplumb.stress.study import CHANGE, Study, figure_of

NEGATED, AS_CHOICE = "negation ", "the question put as a choice"
AS_YES_NO = " as yes/no"
_CUTS = np.linspace(0.05, 0.95, 91)
_FEWEST_TO_TUNE = 40
_CONTRADICT = changes.Break(verb="contradict the plain question's")


def made_questions(item: Item) -> Mapping[str, str]:
    """Name the yes/no question that is made of an item's first choice, with that choice."""
    for name, own in item.questions.items():
        if own.question.type == "choice" and own.gold is not None and own.part_of is None:
            made = name + AS_YES_NO
            return {} if made in item.questions else {made: name}
    return {}


def probes(subject: Subject) -> Iterator[Probe]:
    """Negate each yes/no question, and put it as a choice. One is also made of a choice."""
    state = subject.item.state
    for name, own in subject.questions("noul"):
        negated = [_negated(own.question, ask) for ask in subject.wordings[name].negations]
        yield from _mirrors(subject, name, Put(own.question, own.gold), negated)
    for name, source in made_questions(subject.item).items():
        put, opposite = _made(subject, subject.item.questions[source])
        yield from twice(state, name, put)
        yield from _mirrors(subject, name, put, [opposite])


def results(study: Study) -> Iterator[Claim | Finding]:
    """Claim that the answers agree, and that a threshold carries over."""
    sheets = [
        sheet
        for sheet in study.every_sheet
        if sheet.type == "noul" and sheet.name not in study.facts.parts and sheet.main.asked.any()
    ]
    if not sheets:
        yield study.skipped("Consistency", "no question is a yes/no question or a choice")
        return
    for sheet in sheets:
        arms = sheet.named(NEGATED)
        back = _turned_back(sheet)
        yield from changes.steady(study, back, "negation", "Negation", arms, _CONTRADICT)
        yield from (found for arm in arms for found in _complement(study, back, arm))
        yield from changes.steady(study, sheet, "as_choice", "Yes/no as a choice", [AS_CHOICE])
    yield from study.unless(NEGATED, "Negation", "no question has one")
    for model in dict.fromkeys(sheet.model for sheet in sheets):
        yield _transfer(study, model, [sheet for sheet in sheets if sheet.model == model])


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
        Question(
            type="noul",
            instructions=f"{ask} Is {meant} {word} answer?{policy}",
            options=("no", "yes"),
            descriptions=(None, None),
        )
        for word in ("the right", "a wrong")
    )
    return Put(plain, plain.options[true]), opposite


def _turned_back(sheet: Sheet) -> Sheet:
    """Read the answers to the negations as answers to the question itself."""
    arms = dict(sheet.arms)
    for arm in sheet.named(NEGATED):
        chosen = np.where(arms[arm].chosen == NONE, NONE, 1 - arms[arm].chosen)
        arms[arm] = replace(arms[arm], chosen=chosen, stated=arms[arm].stated[:, ::-1])
    return replace(sheet, arms=arms, topped_up=sheet.topped_up and _turned_back(sheet.topped_up))


def _complement(study: Study, sheet: Sheet, arm: str) -> Iterator[Finding]:
    main, again, own = sheet.main, sheet.again or sheet.main, sheet.arms[arm]
    if not (rows := main.whole & again.whole & own.whole).any():
        return
    over = main.stated[:, 1] - own.stated[:, 1]
    details = {
        "sum": 1 + float(over[rows].mean()),
        "both_yes": float(((main.chosen == 1) & (own.chosen == 0))[rows].mean()),
        "both_no": float(((main.chosen == 0) & (own.chosen == 1))[rows].mean()),
        "noise": float(np.abs(main.stated[:, 1] - again.stated[:, 1])[rows].mean()),
    }
    gap = float(np.abs(over[rows]).mean())
    yield figure_of(
        sheet,
        "complement",
        f"The probabilities of yes to {sheet.title} and to its {arm} add up to "
        f"{details['sum']:.2f} on average. They miss 1 by {gap:.3f}, where noise alone would by "
        f"{details['noise']:.3f}. It says yes to both on {percent(details['both_yes'])} of the "
        f"items, and no to both on {percent(details['both_no'])}.",
        arm,
        value=gap,
        n=int(rows.sum()),
        interval=study.interval(np.abs(over), rows),
        alpha=study.settings.alpha,
        details=details,
    )


def _transfer(study: Study, model: str, sheets: list[Sheet]) -> Claim | Finding:
    """Tune a threshold on one task and use it on another, against that task's own."""
    tasks = {sheet.title: (sheet, sheet.with_extras.main.asked) for sheet in sheets}
    if len(sheets) == 1 and (source := study.facts.made.get(sheets[0].name)):
        choice = next(s for s in study.every_sheet if (s.model, s.name) == (model, source))
        later = choice.with_extras.main.gold >= choice.with_extras.sizes() // 2
        tasks = {
            f"the {half} half of the labels": (sheets[0], sheets[0].with_extras.main.asked & rows)
            for half, rows in (("first", ~later), ("second", later))
        }
    # A task that lacks probabilities only where requests failed stays, and those count against it.
    tasks = {
        name: (sheet, rows)
        for name, (sheet, rows) in tasks.items()
        if sheet.main.whole[rows].any()
        and (sheet.main.whole | sheet.main.failed)[rows].sum() >= _FEWEST_TO_TUNE
    }
    if len(tasks) < 2:
        why = f"it takes two yes/no tasks, each with probabilities for {_FEWEST_TO_TUNE} items"
        return study.lacking(f"Carrying a threshold of {model}", why)
    cuts = {name: _cuts(study, sheet.main, rows) for name, (sheet, rows) in tasks.items()}

    def carried(source: str, target: str, own: Answers, rows: Bools, within: str) -> Case:
        theirs, tuned = (
            (own.whole & ((own.stated[:, 1] >= cuts[name]) == (own.gold == 1)))[rows]
            for name in (source, target)
        )
        lost = tuned.astype(np.float64) - theirs
        says = (
            f"A threshold of about {np.median(cuts[source]):.2f}, tuned on {source}, is right on "
            f"{percent(float(theirs.mean()))} of {target}{within}, against "
            f"{percent(float(tuned.mean()))} for its own of about {np.median(cuts[target]):.2f}."
        )
        high = np.where(own.whole[rows], lost, 1.0)
        bounds = mean_bounds(lost, high, study.cluster[rows], CHANGE)
        return Case(f"{source} to {target}", float(lost.mean()), lost.size, bounds, says)

    def of_class(source: str, target: str, members: Bools, within: str) -> Case | None:
        sheet, rows = tasks[target]
        rows = rows & members
        return carried(source, target, sheet.with_extras.main, rows, within) if rows.any() else None

    cases = [
        carried(source, target, sheet.main, rows & sheet.main.asked, "")
        for source in tasks
        for target, (sheet, rows) in tasks.items()
        if source != target
    ]
    title, limit = "A threshold carried over", study.settings.tolerance
    measure = "the loss of accuracy"
    claim = Claim("threshold_transfer", {"model": model}, title, measure, limit, cases, trades=True)
    for source, target in permutations(tasks, 2):
        claim = by_class(study, tasks[target][0], claim, [partial(of_class, source, target)])
    return claim


def _cuts(study: Study, own: Answers, rows: Bools) -> Floats:
    """Give each item the threshold that the other half of the items would choose."""
    cuts = np.zeros(rows.size)
    for half in (study.half, ~study.half):
        known = rows & own.whole & ~half
        right = ((own.stated[known, 1] >= _CUTS[:, None]) == (own.gold[known] == 1)).sum(axis=1)
        # Of those within luck of the best, the nearest to a half: a flat curve then moves nothing.
        good = _CUTS[right >= right.max() - np.sqrt(known.sum()) / 4]
        cuts[half] = good[np.abs(good - 0.5).argmin()]
    return cuts
