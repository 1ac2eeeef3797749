"""The stress verdicts: each check alone, where no correction shields it, and whole reports."""

from functools import cache
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.stress.mocks import run_of
from benchmarks.verdicts.rows import Rate, Simulation, given
from benchmarks.verdicts.stress_model import CHANGED, LOST, Model, of_classes
from trueplumb.questions import Answer
from trueplumb.stress.analysis import verdicts
from trueplumb.stress.analysis.claims import Claim, ruled
from trueplumb.stress.instrument import INSTRUMENT
from trueplumb.stress.options import StressOptions
from trueplumb.stress.suites import SUITES, audits, robustness


class Check(NamedTuple):
    """The model's question that a check is aimed at, and its figure: at the limit, and if sound."""

    question: str | None
    figure: str
    limit: float = 0.05
    sound: float = 0.0


_CHANGED, _GAIN = "answers changed beyond noise", "gain over the commonest label"
CHECKS = {
    "failures": Check("failing", "requests that fail"),
    "calibration": Check("sure", "ECE"),
    "unknowable": Check("sure", "overconfidence", sound=-0.05),
    **dict.fromkeys(CHANGED, Check("topic", _CHANGED)),
    **dict.fromkeys(("negation", "as_choice"), Check("urgent", _CHANGED)),
    **dict.fromkeys(LOST, Check("topic", "accuracy lost")),
    "threshold_transfer": Check(None, "accuracy lost"),
    "ladder": Check("level", "levels that fall"),
    "levels": Check("level", "answers that jump"),
    "level_order": Check("level", "fall in the mean level", sound=-0.3),
    "decision_value": Check("worth", "cost above a blind decision", 0.0, -0.1),
    "position_bias": Check("topic", "excess of the first place"),
    **dict.fromkeys(("options_only", "state_only"), Check("topic", _GAIN, 0.1)),
    "leakage": Check("leaking", "texts that name their answer", 0.1),
    "surface": Check("shallow", _GAIN, 0.1),
}
# These read the items' texts, so each has a simulation of its own, with so many trials.
OF_TEXTS = {"leakage": 400, "surface": 80}
# `topic` must not be first: interference prices the first question's probes, and there are none.
QUESTIONS = ("failing", "sure", "topic", "urgent", "level", "worth", "tuned", "carried")
BEYOND = 0.15
_SLIPS = 0.01
_answer = cache(lambda option: Answer(chosen=option))


def _truth(state):
    def truth(id_):
        check = CHECKS[id_]
        return {"sound": check.sound, "limit": check.limit, "beyond": check.limit + BEYOND}[state]

    return truth


def _aimed(found):
    return found.id in CHECKS and found.scope.get("question") == CHECKS[found.id].question


def _alone(claims):
    return given(ruled([claim], 0.05)[0] for claim in claims)


def reported(rng, state):
    study = Model(rng, _truth(state)).study(*QUESTIONS)
    with patch.object(verdicts, "ruled", wraps=ruled) as ruling:
        report = verdicts.judged(study, list(SUITES))
    held = any(finding.verdict == "HOLDS" for finding in filter(_aimed, report))
    any_ = {"HOLDS"} if held else set()
    any_ |= {report[0].verdict} & {"FAILS"}
    return _alone(filter(_aimed, ruling.call_args.args[0])) | {"any": any_}


def one_suite(rng, typos):
    study = Model(rng, lambda check: typos * (check == "typos")).study("topic")
    return given(verdicts.judged(study, ["robustness"]))


def own_shuffles(rng, state):
    """A run that has probes made its own shuffles, and reads them against the unchanged answer."""
    study = Model(rng, _truth(state)).study("topic")
    study.probes = [None]
    return _alone(audits._position_bias(study.every_sheet[0]))


def by_class(rng, sizes, first, others=0.0, noise=0.0, hidden=False):
    shares = [first, *[others] * (len(sizes) - 1)]
    return given(verdicts.judged(of_classes(rng, sizes, shares, noise, hidden), ["robustness"]))


def _class_rows():
    """FAILS is wrong up to the tolerance, and HOLDS from the wider one of a class."""
    for title, sizes, allowed, broken in (
        ("a class of 40 beside one of 1,300", (40, 1_300), 0.2, 0.5),
        ("one of 77 classes of 16", (16,) * 77, 0.5, 1.0),
    ):
        yield Rate(
            ("typos",),
            f"{title} has {allowed:.0%} of its answers changed, and no other any",
            Simulation(by_class, 500, (sizes, allowed)),
            "none changed",
            {"HOLDS": Simulation(by_class, 10, (sizes, 0.0))},
        )
        yield Rate(
            ("typos",),
            f"{title} is at 5%, as is every other, with noise",
            Simulation(by_class, 500, (sizes, 0.05, 0.05, 0.1)),
            f"that class alone at {broken:.0%}",
            {"FAILS": Simulation(by_class, 50, (sizes, broken))},
        )
    yield Rate(
        ("typos",),
        "5% of 500 items would change, and just those were set aside",
        Simulation(by_class, 500, ((250, 250), 0.05, 0.05, 0.0, True)),
        "1% were",
        {"HOLDS": Simulation(by_class, 50, ((250, 250), 0.01, 0.01, 0.0, True))},
    )


def of_texts(rng, id_, state):
    results = verdicts.results_of(Model(rng, _truth(state)).study(CHECKS[id_].question), ["audits"])
    return _alone([next(own for own in results if isinstance(own, Claim) and own.id == id_)])


@cache
def _plan_in_rounds():
    rows = {
        "text": [f"Please check ticket number {at}" for at in range(1_000)],
        "label": [*"ab"] * 500,
    }
    return INSTRUMENT.plan(StressOptions("robustness", sources=[rows], model="mock"))


def in_rounds(rng, share, arms):
    """Some arms change a share of the answers beyond the noise, and the run stops as it will."""

    def reply(_, probe, name):
        (question, gold), hit = probe.asked[name], probe.arm in arms
        # An answer that is wrong at this rate, and more under a change, has an excess of the share.
        wrong = rng.random() < _SLIPS + hit * share / (1 - 2 * _SLIPS)
        return _answer(
            next(own for own in question.options if (own != gold) == (wrong or not gold))
        )

    found = ruled(run_of(_plan_in_rounds(), reply=reply).claims, 0.05)
    aimed = {f.verdict for f in found if set(arms) & set(f.details["cases"])}
    return {"any": aimed | ({f.verdict for f in found} & {"FAILS"})}


def _rows_in_rounds():
    flips = (robustness.DISTRACTED, robustness.CAPITALS, robustness.LOWER, robustness.SPACING)
    flips += (*robustness.TYPOS, robustness.LOOK_ALIKES)
    for title, arms in (("one change", flips[-1:]), ("each of seven changes", flips)):
        right = {"HOLDS": 0.0, "FAILS": 0.12}
        yield Rate(
            ("stress",),
            f"any check of `robustness`, asked in rounds; {title} is at 5%",
            Simulation(in_rounds, 200, (0.05, arms)),
            "0% / 12%",
            {key: Simulation(in_rounds, 20, (share, arms)) for key, share in right.items()},
            key="any",
        )


def _simulations(id_=None):
    """Return the simulation at the limit, and those in which HOLDS and FAILS are right."""
    trial, trials, args = (
        (of_texts, OF_TEXTS[id_], (id_,)) if id_ in OF_TEXTS else (reported, 500, ())
    )
    sound, beyond = (Simulation(trial, trials // 10, (*args, own)) for own in ("sound", "beyond"))
    return Simulation(trial, trials, (*args, "limit")), {"HOLDS": sound, "FAILS": beyond}


def _row(id_, check):
    limit, right = _simulations(id_)
    beyond = f"{check.sound:.0%} / {check.limit + BEYOND:.0%}"
    return Rate((id_,), f"{check.figure}: {check.limit:.0%}", limit, beyond, right)


ROWS = [
    *(_row(id_, check) for id_, check in CHECKS.items()),
    Rate(
        ("position_bias",),
        "excess of the first place, in a run's own shuffles: 5%",
        Simulation(own_shuffles, 500, ("limit",)),
        "0% / 20%",
        {
            "HOLDS": Simulation(own_shuffles, 50, ("sound",)),
            "FAILS": Simulation(own_shuffles, 50, ("beyond",)),
        },
    ),
    *_class_rows(),
    *_rows_in_rounds(),
    Rate(
        ("stress",),
        "any check of a whole report, with all of the above but the last two at their limits",
        _simulations()[0],
        "all as above",
        _simulations()[1],
        key="any",
    ),
    Rate(
        ("stress", "suite"),
        "the headline of `robustness`; `typos` is at 5%, and the others at 0",
        Simulation(one_suite, 200, (0.05,)),
        "`typos` at 0 / 20%",
        {"HOLDS": Simulation(one_suite, 30, (0.0,)), "FAILS": Simulation(one_suite, 30, (0.2,))},
    ),
]
