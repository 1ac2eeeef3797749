"""A simulated model whose true figure on every stress check is known, and its answers as sheets."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.calibration.scenarios import Scenario, high
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.questions import PROBABILITY_KINDS, Question
from trueplumb.stress.analysis.answers import NONE, Row
from trueplumb.stress.analysis.study import Study
from trueplumb.stress.items import Facts
from trueplumb.stress.probes import AGAIN, MAIN, Probe, Put
from trueplumb.stress.suites import (
    audits,
    calibration,
    consistency,
    framing,
    interference,
    ordinal,
    robustness,
    scaling,
)

ITEMS = 500
# The share of calls that pick an option at random, and the accuracy of the others.
NOISE, ACCURACY = 0.03, 0.85
TOPICS, MIX = ("billing", "delivery", "returns", "account"), (0.4, 0.2, 0.2, 0.2)
# The arm that each check of changed answers, and of lost accuracy, is tried on.
CHANGED = {
    "wording": f"{framing.WORDING}1",
    "option_order": framing.REVERSED,
    "length": next(iter(scaling.LENGTHS)),
    "distractor": robustness.DISTRACTED,
    "case": robustness.CAPITALS,
    "typos": next(iter(robustness.TYPOS)),
    "look_alikes": robustness.LOOK_ALIKES,
    "co_asking": interference.TOGETHER,
}
LOST = {
    "options": next(iter(scaling.COUNTS)),
    "abstention": robustness.NONE_FITS,
    "false_abstention": robustness.WAY_OUT,
}


def _question(type_, options):
    return Question(type=type_, options=tuple(options), descriptions=(None,) * len(options))


# A choice comes first, in each of its rotations.
QUESTIONS = [
    *(_question("choice", TOPICS[turn:] + TOPICS[:turn]) for turn in range(len(TOPICS))),
    _question("noul", ("no", "yes")),
    _question("score", "012"),
    _question("score", "0123456789"),
]
CHOICE, YES_NO, THREE_LEVELS, TEN_LEVELS = 0, *range(len(TOPICS), len(QUESTIONS))


class Model:
    """Its true figure on each check is `truth(check)`.

    Each public method answers the question of that name, on fresh items. A claim that no method
    aims at, such as the `failures` of a question that is always answered, is within its limit.
    """

    def __init__(self, rng: np.random.Generator, truth: Callable[[str], float]) -> None:
        self._rng, self._truth, self._probes = rng, truth, []

    def study(self, *names: str) -> Study:
        """Answer these questions."""
        arms = [(name, *arm) for name in names for arm in getattr(self, name)()]
        rows = [row for arm in arms for row in _rows(bool(self._probes), *arm)]
        facts = Facts(
            ids=list(map(str, range(ITEMS))),
            clusters=list(range(ITEMS)),
            mislabelled=[False] * ITEMS,
            without_shortcuts=True,
        )
        study = Study(facts, self._probes, MeasureSettings())
        study.add("model", rows)
        return study

    def failing(self):
        """Give no answer to some items."""
        gold = self._topics()
        yield MAIN, CHOICE, gold, np.where(self._hit(self._truth("failures")), NONE, gold)

    def sure(self):
        """State too much, on the items as they are and on unknowable ones."""
        gold, count = self._topics(), len(TOPICS)
        stated, right = Scenario(high, size=self._truth("calibration")).sample(self._rng, ITEMS)
        yield MAIN, CHOICE, gold, (gold + ~right) % count, stated
        stated = 0.6 + self._truth("unknowable")
        yield calibration.UNKNOWABLE, CHOICE, gold, (gold + self._hit(0.4)) % count, stated

    def topic(self):
        """Pick at random more often under each change, and favour the first place."""
        gold, count = self._topics(), len(TOPICS)
        usual = (gold + self._hit(1 - ACCURACY)) % count
        yield from ((arm, CHOICE, gold, self._call(usual, count)) for arm in (MAIN, AGAIN))
        for check, arm in CHANGED.items():
            yield arm, CHOICE, gold, self._changed(usual, count, check)
        for check, arm in LOST.items():
            more = self._truth(check) / (ACCURACY - 1 / count)
            yield arm, CHOICE, gold, self._call(usual, count, more)
        for check, arm in ("options_only", calibration.NO_TEXT), ("state_only", audits.NO_QUESTION):
            yield arm, CHOICE, gold, (gold + ~self._hit(max(MIX) + self._truth(check))) % count
        turn = self._rng.integers(count, size=ITEMS)
        biased = self._hit(self._truth("position_bias") / (1 - 1 / count))
        place = np.where(biased, 0, (self._call(usual, count) - turn) % count)
        yield f"{framing.SHUFFLED}1", turn, (gold - turn) % count, place

    def urgent(self):
        """Pick at random more often when a yes/no question is negated, or put as a choice."""
        gold = self._rng.integers(2, size=ITEMS)
        usual = gold ^ self._hit(1 - ACCURACY)
        yield from ((arm, YES_NO, gold, self._call(usual, 2)) for arm in (MAIN, AGAIN))
        yield f"{consistency.NEGATED}1", YES_NO, 1 - gold, 1 - self._changed(usual, 2, "negation")
        yield consistency.AS_CHOICE, YES_NO, gold, self._changed(usual, 2, "as_choice")

    def level(self):
        """Put the lowest level above the next, fall on a ladder, and jump on another scale."""
        gold, fall = self._rng.integers(3, size=ITEMS), self._truth("level_order")
        usual = self._rng.binomial(2, np.array([0.5 + fall / 2, 0.5 - fall / 2, 0.9])[gold])
        yield from ((arm, THREE_LEVELS, gold, usual) for arm in (MAIN, AGAIN))
        yield f"{ordinal.RUNG}1", THREE_LEVELS, 1, 1
        yield f"{ordinal.RUNG}2", THREE_LEVELS, 2, 2 * ~self._hit(self._truth("ladder"))
        jumped = (usual + self._hit(self._truth("levels"))) % 3
        yield "10 levels", TEN_LEVELS, NONE, np.array([0, 4, 9])[jumped]

    def worth(self):
        """Err more often than the commonest label does."""
        gold = self._topics()
        wrong = self._hit(1 - max(MIX) + self._truth("decision_value"))
        yield MAIN, CHOICE, gold, (gold + wrong) % len(TOPICS)

    def tuned(self):
        """Be sure and right, so that a threshold of a half is as good as any."""
        return self._yes_no(0.0)

    def carried(self):
        """Give 0.6 to some items whose truth is no, which a threshold of a half then loses."""
        return self._yes_no(self._truth("threshold_transfer"))

    def leaking(self):
        """Answer texts of which some name their true option."""
        return self._of_texts(TOPICS, self._truth("leakage"))

    def shallow(self):
        """Answer texts of which some hold a word that goes with their label."""
        clues = ("amber", "birch", "cedar", "delta")
        return self._of_texts(clues, self._truth("surface") / (1 - max(MIX)))

    def _of_texts(self, words, share):
        gold = self._topics()
        texts = np.where(self._hit(share), np.array(words)[gold], "nothing").tolist()
        self._probes += [
            Probe(MAIN, text, dict.fromkeys(("leaking", "shallow"), Put(QUESTIONS[CHOICE], label)))
            for text, label in zip(texts, np.array(TOPICS)[gold].tolist(), strict=True)
        ]
        yield MAIN, CHOICE, gold, gold

    def _yes_no(self, misled):
        odd, yes = self._hit(misled), self._hit(0.5)
        gold, chosen = (yes ^ self._hit(0.02)) & ~odd, yes | odd
        yield MAIN, YES_NO, gold.astype(int), chosen.astype(int), np.where(odd, 0.6, 0.98)

    def _topics(self):
        return self._rng.choice(len(TOPICS), ITEMS, p=MIX)

    def _hit(self, share):
        return self._rng.random(ITEMS) < share

    def _call(self, usual, count, more=0.0):
        return np.where(self._hit(NOISE + more), self._rng.integers(count, size=ITEMS), usual)

    def _changed(self, usual, count, check):
        """A further random pick shows if the unchanged call made none, and it lands elsewhere."""
        return self._call(usual, count, self._truth(check) / (1 - NOISE) / (1 - 1 / count))


def of_classes(rng, sizes, shares, noise, hidden=False) -> Study:
    """Answer classes of these sizes, in each of which typos change a share beyond the noise.

    If they are `hidden`, the items that would change were set aside.
    """
    count = len(sizes)
    gold = np.repeat(np.arange(count), sizes)
    more = (np.array(shares) / (1 - noise) / (1 - 1 / count))[gold]
    moved = np.where(rng.random(gold.size) < np.array(shares)[gold], (gold + 1) % count, gold)

    def call(chance):
        return np.where(rng.random(gold.size) < chance, rng.integers(count, size=gold.size), gold)

    arms = {MAIN: call(noise), AGAIN: call(noise)}
    arms[CHANGED["typos"]] = call(noise + more) if noise else moved
    kept = np.flatnonzero(moved == gold if hidden else gold >= 0)
    n, question = kept.size, _question("choice", list(map(str, range(count))))
    rows = [
        Row(item, "q", arm, question, *own)
        for arm, chosen in arms.items()
        for item, own in enumerate(zip(gold[kept].tolist(), chosen[kept].tolist(), strict=True))
    ]
    facts = Facts(ids=list(map(str, range(n))), clusters=list(range(n)), mislabelled=[False] * n)
    study = Study(facts, [], MeasureSettings(), unread=gold.size - n)
    study.add("model", rows)
    return study


def _rows(has_texts, name, arm, question, gold, chosen, confidence=np.nan) -> Iterator[Row]:
    bare = np.isnan(confidence).all()
    kind = PROBABILITY_KINDS.index("none" if bare else "calibrated_claim")
    columns = (np.broadcast_to(own, ITEMS).tolist() for own in (question, gold, chosen, confidence))
    for item, (at, true, place, sure) in enumerate(zip(*columns, strict=True)):
        yes = sure if place else 1 - sure
        yield Row(
            item=item,
            name=name,
            arm=arm,
            question=QUESTIONS[at],
            gold=true,
            chosen=place,
            confidence=sure,
            stated=(1 - yes, yes) if at == YES_NO and not bare else None,
            failure="error" if place == NONE else None,
            kind=kind,
            probe=item if has_texts else NONE,
        )
