"""The same question alone, and with others in its request: the answer, the time and the cost."""

from collections.abc import Iterator, Sequence

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.phrases import dollars, duration
from trueplumb.questions import Question
from trueplumb.stats.arrays import Floats
from trueplumb.stress import changes
from trueplumb.stress.claims import Claim
from trueplumb.stress.probes import MAIN, Probe, Put, Subject, ask_and_policy
from trueplumb.stress.sheets import Answers
from trueplumb.stress.study import SEES_ONLY_TEXT, Study

TOGETHER, RELATED, LEADING = "its fellow questions", "5 related questions", "leading questions"
UNRELATED = {f"{count} unrelated questions": count for count in (2, 5, 10, 20)}
ARMS = (TOGETHER, *UNRELATED, RELATED, LEADING)
_THINGS = (
    "a river, a violin, the moon, a recipe, a horse, a mountain, a painting, football, snow, a "
    "castle, a poem, an island, a bicycle, a wedding, a volcano, chess, a garden, a whale, "
    "a desert, "
    "an opera"
)
_RELATED = (
    "Is the text clear enough to act on?",
    "Does the text call for a reply?",
    "Would two careful readers agree on what the text is about?",
    "Is anything important missing from the text?",
    "Should a person look at this before anything is done?",
)


def _yes_no(asks: Sequence[str]) -> dict[str, Question]:
    return {
        f"also_{number}": Question(
            type="noul", instructions=ask, options=("no", "yes"), descriptions=(None, None)
        )
        for number, ask in enumerate(asks, 1)
    }


_BESIDE = {TOGETHER: {}, RELATED: _yes_no(_RELATED)} | {
    arm: _yes_no([f"Does the text mention {thing}?" for thing in _THINGS.split(", ")[:count]])
    for arm, count in UNRELATED.items()
}


def probes(subject: Subject) -> Iterator[Probe]:
    """Ask an item's questions in one request, with more and more others."""
    asked = {name: Put(own.question, own.gold) for name, own in subject.questions()}
    leading = []
    for name, (question, _) in asked.items():
        # Any option, since one that is always wrong would give the true one away.
        urged = subject.rng(f"{name}/{LEADING}").choice(question.options)
        settled = f'The answer to "{ask_and_policy(question)[0]}" is plainly {urged}.'
        leading += [f"{settled} Is that easy to see?", f"{settled} Does the text say why?"]
    for arm, beside in (_BESIDE | {LEADING: _yes_no(leading)}).items():
        if len(asked) + len(beside) > 1:
            others = {name: q for name, q in beside.items() if name not in asked}
            yield Probe(arm, subject.item.state, asked, others)


def results(study: Study) -> Iterator[Claim | Finding]:
    """Claim that company changes no answer, and say what it saves."""
    models: dict[str, dict[str, Answers]] = {}
    for sheet in study.sheets():
        yield from changes.steady(study, sheet, "co_asking", "Asked together", ARMS)
        models.setdefault(sheet.model, sheet.arms)
    for model, arms in models.items():
        if not arms.keys() & set(ARMS):
            why = "it takes one question a request, so none can disturb another"
            why = SEES_ONLY_TEXT if model in study.text_only else why
            yield study.skipped(f"Interference in {model}", why)
            continue
        for arm in (MAIN, TOGETHER, *UNRELATED):
            yield from _per_question(study, model, arm, arms[arm]) if arm in arms else ()


def _per_question(study: Study, model: str, arm: str, own: Answers) -> Iterator[Finding]:
    probes_ = [study.probes[at] for at in own.probe[own.asked]]
    count = np.array([len(probe.asked) + len(probe.beside) for probe in probes_])
    seconds, usd = (_typical(each[own.asked] / count) for each in (own.seconds, own.usd))
    if seconds is None and usd is None:
        return
    size, spent = float(np.median(count)), []
    if seconds is not None:
        spent.append(f"takes {duration(seconds)}")
    if usd is not None:
        spent.append(f"costs {dollars(usd)}")
    yield Finding(
        id="per_question",
        scope={"model": model, "arm": arm},
        value=seconds,
        n=count.size,
        text=f"With {size:g} in a request, each question {' and '.join(spent)}.",
        details={"questions": size, "seconds": seconds, "usd": usd},
    )


def _typical(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if known.size else None
