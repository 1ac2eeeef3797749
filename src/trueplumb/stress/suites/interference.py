"""The same question alone, and with others in its request: the answer, the time and the cost."""

from collections.abc import Iterator, Sequence

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.questions import Question
from trueplumb.stats.arrays import Floats
from trueplumb.stress.analysis import changes
from trueplumb.stress.analysis.answers import Answers
from trueplumb.stress.analysis.study import Results, Study
from trueplumb.stress.findings import PerQuestionDetails
from trueplumb.stress.items import ask_and_policy, yes_no
from trueplumb.stress.probes import MAIN, Probe, Put, Subject

TOGETHER, RELATED, LEADING = "its fellow questions", "5 related questions", "leading questions"
UNRELATED = {f"{count} unrelated questions": count for count in (2, 5, 10, 20)}
ARMS = (TOGETHER, *UNRELATED, RELATED, LEADING)
_THINGS = (
    "a river, a violin, the moon, a recipe, a horse, a mountain, a painting, football, snow, a "
    "castle, a poem, an island, a bicycle, a wedding, a volcano, chess, a garden, a whale, a "
    "desert, an opera"
)
_RELATED = (
    "Is the text clear enough to act on?",
    "Does the text call for a reply?",
    "Would two careful readers agree on what the text is about?",
    "Is anything important missing from the text?",
    "Should a person look at this before anything is done?",
)


def _numbered(asks: Sequence[str]) -> dict[str, Question]:
    return {f"also_{number}": yes_no(ask) for number, ask in enumerate(asks, 1)}


_BESIDE = {TOGETHER: {}, RELATED: _numbered(_RELATED)} | {
    arm: _numbered([f"Does the text mention {thing}?" for thing in _THINGS.split(", ")[:count]])
    for arm, count in UNRELATED.items()
}


def probes(subject: Subject) -> Iterator[Probe]:
    """Ask an item's questions in one request, with more and more others."""
    asked = {name: Put(own.question, own.gold) for name, own in subject.item.wholes().items()}
    leading = []
    for name, (question, _) in asked.items():
        # Any option, since one that is always wrong would give the true one away.
        urged = subject.rng(f"{name}/{LEADING}").choice(question.options)
        settled = f'The answer to "{ask_and_policy(question)[0]}" is plainly {urged}.'
        leading += [f"{settled} Is that easy to see?", f"{settled} Does the text say why?"]
    for arm, beside in (_BESIDE | {LEADING: _numbered(leading)}).items():
        if len(asked) + len(beside) > 1:
            others = {name: q for name, q in beside.items() if name not in asked}
            yield Probe(arm, subject.item.state, asked, others)


def results(study: Study) -> Results:
    """Claim that company changes no answer, and say what it saves."""
    models: dict[str, dict[str, Answers]] = {}
    for sheet in study.sheets():
        yield from changes.steady(sheet, "co_asking", ARMS)
        models.setdefault(sheet.model, sheet.arms)
    for model, arms in models.items():
        if arms.keys() & ARMS:
            for arm in (arm for arm in (MAIN, TOGETHER, *UNRELATED) if arm in arms):
                yield from _per_question(study, {"model": model, "arm": arm}, arms[arm])
        else:
            reason = "text_only" if model in study.text_only else "one_question"
            yield from study.unless(False, f"Interference in {model}", reason)


def _per_question(study: Study, scope: dict[str, str], own: Answers) -> Iterator[Finding]:
    asked = [study.probes[at] for at in own.probe[own.asked]]
    count = np.array([len(probe.asked) + len(probe.beside) for probe in asked])
    seconds, usd = (_typical(each[own.asked] / count) for each in (own.seconds, own.usd))
    if seconds is not None or usd is not None:
        details = PerQuestionDetails(questions=np.median(count), seconds=seconds, usd=usd).dump()
        yield Finding(id="per_question", scope=scope, value=seconds, n=count.size, details=details)


def _typical(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if known.size else None
