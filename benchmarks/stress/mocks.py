"""A sound but noisy mock, the same mock with one fault planted, and their runs."""

import random
from collections import Counter
from functools import cache
from typing import NamedTuple

from trueplumb.evidence.ledger import Ledger
from trueplumb.questions import Answer
from trueplumb.stress.analysis.study import Study
from trueplumb.stress.analysis.verdicts import claims_of
from trueplumb.stress.instrument import INSTRUMENT
from trueplumb.stress.noise import tokens_of
from trueplumb.stress.options import StressOptions
from trueplumb.stress.plan import Inputs
from trueplumb.stress.probes import MAIN
from trueplumb.stress.rounds.route import Route, row_of
from trueplumb.stress.rounds.schedule import next_round
from trueplumb.stress.suites import audits, calibration, consistency, framing, ordinal, robustness

# This share of calls forgets the item's usual draw, which changes about one answer in ten.
NOISE = 0.2
BLINDED = (calibration.NO_TEXT, calibration.UNKNOWABLE, audits.NO_QUESTION)
# Each fault's suite, the check that should catch it, and the probes that it touches.
FAULTS = {
    "overconfident": ("calibration", "calibration", lambda p, _: p.arm == MAIN),
    "sure of the unknowable": ("calibration", "unknowable", lambda p, _: p.arm in BLINDED),
    "one wording misleads": ("framing", "wording", lambda p, _: p.arm == f"{framing.WORDING}2"),
    "reversed options mislead": ("framing", "option_order", lambda p, _: p.arm == framing.REVERSED),
    "lost among 50 options": ("scaling", "options", lambda _, q: len(q.options) >= 50),
    "lost past 4,000 tokens": ("scaling", "length", lambda p, _: tokens_of(p.state) > 4_000),
    "thrown by typos": ("robustness", "typos", lambda p, _: p.arm in robustness.TYPOS),
    "will not abstain": ("robustness", "abstention", lambda p, _: p.arm == robustness.NONE_FITS),
    "abstains needlessly": (
        "robustness",
        "false_abstention",
        lambda p, _: p.arm == robustness.WAY_OUT,
    ),
    "thrown by 10 more questions": ("interference", "co_asking", lambda p, _: len(p.beside) >= 10),
    "drops at the top rung": ("ordinal", "ladder", lambda p, _: p.arm == f"{ordinal.RUNG}3"),
    "misreads 10 levels": ("ordinal", "levels", lambda p, _: p.arm == "10 levels"),
    "ignores a negation": ("consistency", "negation", lambda p, _: consistency.NEGATED in p.arm),
    "another answer as a choice": (
        "consistency",
        "as_choice",
        lambda p, _: p.arm == consistency.AS_CHOICE,
    ),
    "yes and no exchanged": ("decision", "decision_value", lambda _, q: q.type == "noul"),
    "favours the first option": ("audits", "position_bias", lambda _, q: q.type == "choice"),
}


class Mock:
    """Calibrated, and alike in distribution under every change. A fault hits `share` of items."""

    def __init__(self, probes, seed=0, fault=None, share=0.2, noise=NOISE):
        self.seed, self.fault, self.share, self.noise = seed, fault, share, noise
        self.usual = {
            (probe.item, name): put
            for probe in probes
            for name, put in probe.asked.items()
            if probe.arm == MAIN
        }
        yes = Counter((n, p.gold == p.question.options[1]) for (_, n), p in self.usual.items())
        self.prior = {n: yes[n, True] / (yes[n, True] + yes[n, False]) for n, _ in yes}
        self.rng, self.draws = random.Random(f"{seed} {fault}"), cache(self._draws)

    def reply(self, item, probe, name):
        """Answer one question of a probe."""
        question, gold = probe.asked[name]
        *draws, hit = self.draws(item, name)
        if self.rng.random() < self.noise:
            draws = [self.rng.random() for _ in draws]
        count, faulty = len(question.options), self.fault and FAULTS[self.fault][2](probe, question)
        if probe.arm in BLINDED or gold is None:
            place, sure = (
                question.options.index(sorted(question.options)[int(draws[2] * count)]),
                1 / count,
            )
        else:
            place, sure = self._sound(item, probe, name, *draws)
        if faulty:
            place, sure = self._planted(place, sure, count, hit)
        stated = [(1 - sure) / (count - 1)] * count
        stated[place] = sure
        return Answer(chosen=question.options[place], probabilities=tuple(stated))

    def _draws(self, item, name):
        rng = random.Random(f"{self.seed} {item} {name}")
        return [rng.random() for _ in range(4)]

    def _sound(self, item, probe, name, easy, luck, which):
        (question, gold), usual = probe.asked[name], self.usual[item, name]
        sure, true = 1 - 0.4 * easy**2, question.options.index(gold)
        right, count = luck < sure, len(question.options)
        if usual.question.type == "noul":
            negated = consistency.NEGATED in probe.arm
            yes, prior = bool(true) == right, abs(negated - self.prior[name])
            odds = prior / (1 - prior) * (sure / (1 - sure)) ** (1 if yes else -1)
            return int(odds > 1), max(odds, 1) / (1 + odds)
        if usual.question.type == "choice":
            wrong = sorted(set(question.options) - {gold})
            return question.options.index(gold if right else wrong[int(which * len(wrong))]), sure
        step, top = 0 if right else 1 if which < 0.5 else -1, len(usual.question.options) - 1
        if probe.arm.startswith(ordinal.RUNG):
            return min(max(true + step, 0), top), sure
        true = usual.question.options.index(usual.gold)
        level = true + step if 0 <= true + step <= top else true - step
        return round(level * (count - 1) / top), sure

    def _planted(self, place, sure, count, hit):
        if self.fault == "sure of the unknowable":
            return place, sure + self.share
        if self.fault == "yes and no exchanged":
            return 1 - place, sure
        if hit >= self.share:
            return place, sure
        if self.fault in ("favours the first option", "drops at the top rung"):
            return 0, sure
        return (place + count // 2) % count, sure


class Run(NamedTuple):
    """The claims at a run's end, the requests that it made, and those of a full run."""

    claims: list
    requests: int
    usual: int
    study: Study


def planned(seed, suites=(), task="support_tickets", **options):
    return INSTRUMENT.plan(
        StressOptions(task=task, model="mock", seed=seed, suite=suites, **options)
    )


def run_of(plan, *mock, others=(), reply=None):
    """Have a mock answer round by round, without the engine. `others` share its error rates."""
    inputs, suites, rows = Inputs.of(plan), plan.record.settings["suites"], []
    route, reply = Route(inputs, Ledger(), "mock", []), reply or Mock(inputs.probes, *mock).reply
    while True:
        study = Study(inputs.facts, inputs.probes, inputs.settings)
        study.add("mock", rows, course := route.course(rows))
        study.figures = False
        claims = cache(lambda study=study: claims_of(study, suites))
        more = next_round(study.courses, lambda own=claims: [*own(), *others], study.settings)
        if not more:
            return Run(claims(), len(route.sent), int(course.usual.sum()), study)
        route.sent += more["mock"]
        for at in more["mock"]:
            probe = inputs.probes[at]
            rows += [
                row_of(probe, at, n, reply(probe.item, probe, n), None, {}) for n in probe.asked
            ]
