"""The canary's reference, which is a model's answers to fixed items, and any drift from it."""

import json
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, JsonValue

from trueplumb import __version__
from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.formats import Stored
from trueplumb.evidence.verdicts import Verdict, verdict_of
from trueplumb.files.file import read_file
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.prompts import as_text
from trueplumb.phrases import listed, shortened
from trueplumb.questions import Answer, Question
from trueplumb.stats.arrays import Floats
from trueplumb.stats.paired import drift, mean_bounds, total_variation
from trueplumb.stress.analysis.study import CHANGE, WIDTH
from trueplumb.stress.findings import CanaryDetails, FlipsDetails, ShownAnswer, Witness
from trueplumb.stress.generators.tasks import generate

DRAWS = 3
_TASKS = {"support_tickets": 100, "phishing_email": 100}
ITEMS = sum(_TASKS.values())
_SEED = 9001
# Probabilities are kept as a model stated them, and rounding can take one a little over 1.
_MOST_STATED = 1.1
# Another processor, or another batch, moves a probability by less than this.
_ROUNDING = 1e-4
_SHOWN = 5
# To refuse or to abstain is an answer, which can be compared.
_UNUSABLE = ("over_limit", "off_label", "unreadable")


class Watched(BaseModel):
    """An item with its questions' places in the table, their true labels, and its old answers."""

    id: str
    state: JsonValue
    questions: dict[str, int]
    gold: dict[str, str | None]
    draws: list[dict[str, Answer]] = []

    def arrived(self, *today: Mapping[str, Answer]) -> bool:
        """Say whether each of its requests got a reply."""
        draws = (*self.draws, *today)
        return all(n in d and d[n].failure != "error" for d in draws for n in self.questions)


class Reference(Stored):
    """It holds its own items, so that it outlives any change to the generators."""

    NOUN = "reference of a canary"
    REMEDY = "Restore it, or name another file with --reference."

    format: int = 1
    trueplumb: str = __version__
    model: str
    day: str
    answered_by: list[str] = []
    questions: list[Question]
    items: list[Watched]

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a reference, which must be whole."""
        reference = cls.parse(read_file(path).text, path)
        if not reference.items:
            raise cls.damaged(path, "it has no items")
        if broken := [own.id for own in reference.items if not _is_whole(own, reference.questions)]:
            raise cls.damaged(path, f"answers are amiss for {listed(broken)}")
        return reference

    def to_bytes(self) -> bytes:
        """Return the content of a file."""
        content = self.model_dump(mode="json", exclude_defaults=True)
        versions = {"format": self.format, "trueplumb": self.trueplumb}
        return json.dumps(versions | content).encode() + b"\n"


def blank_reference(model: str, day: str) -> Reference:
    """Return the fixed items, with no answers yet."""
    table: dict[Question, int] = {}
    items = []
    for task, count in _TASKS.items():
        for item in generate(task, count, _SEED, "plain"):
            own = item.wholes()
            places = {name: table.setdefault(q.question, len(table)) for name, q in own.items()}
            gold = {name: asked.gold for name, asked in own.items()}
            items.append(Watched(id=item.id, state=item.state, questions=places, gold=gold))
    return Reference(model=model, day=day, questions=list(table), items=items)


def _is_whole(item: Watched, table: list[Question]) -> bool:
    if len(item.draws) != DRAWS or not all(0 <= at < len(table) for at in item.questions.values()):
        return False
    return item.gold.keys() == item.questions.keys() != set() and all(
        name in draw
        and item.gold[name] in (None, *table[at].options)
        and _fits(draw[name], table[at])
        for draw in item.draws
        for name, at in item.questions.items()
    )


def _fits(answer: Answer, question: Question) -> bool:
    """An old answer that was altered would show as a drift of the model."""
    if answer.chosen is None:
        return answer.failure is not None and answer.probabilities is None
    stated = answer.probabilities
    sound = all(answer.partial if p is None else 0 <= p <= _MOST_STATED for p in stated or ())
    whole = stated is None or len(stated) == len(question.options)
    return answer.chosen in question.options and sound and whole


def checked(
    reference: Reference, today: Sequence[Mapping[str, Answer]], settings: MeasureSettings
) -> list[Finding]:
    """Rule on "the model answers as it did". Only a request that did not arrive is left out."""
    every = zip(reference.items, today, strict=True)
    kept = [_Compared(item, now, reference.questions) for item, now in every if item.arrived(now)]
    alpha, n, lost = settings.alpha, len(kept), len(today) - len(kept)
    of = reference.model_dump(include={"day", "model", "answered_by"})
    if not kept:
        return [ruling("INCONCLUSIVE", CanaryDetails(**of, items=len(today)), alpha=alpha, n=0)]
    moved, flipped, scores, unread = map(np.array, zip(*(own.means for own in kept), strict=True))
    test = drift(moved, scores, alpha=alpha, rng=settings.rng("canary"))
    low = np.append(test.excess, [CHANGE[0]] * lost)
    high = np.append(np.minimum(test.excess + unread, 1), [CHANGE[1]] * lost)
    interval = mean_bounds(low, high, np.arange(low.size), CHANGE)(alpha)
    within, unasked = max(map(abs, interval)) <= settings.tolerance, sum(not own for own in today)
    unseen = ("stopped",) if unasked else ()
    verdict = verdict_of(holds=within, fails=test.p_value <= alpha, unseen=unseen)
    (now, noise), (flips, flip_noise) = _now_and_noise(moved), _now_and_noise(flipped)
    worst = np.argsort(-test.excess, kind="stable")[: _SHOWN if verdict == "FAILS" else 0]
    details = CanaryDetails(
        **of,
        items=len(today),
        witnesses=[kept[at].witness() for at in worst if test.excess[at] > 0],
        moved=now,
        noise=noise,
        tolerance=settings.tolerance,
        unasked=unasked,
        unusable=unread.mean(),
    )
    figures = {"value": test.excess.mean(), "interval": interval, "p_value": test.p_value}
    floor = Floor(mean=test.chance.mean, p95=test.chance.p95)
    before, after = scores[:, :DRAWS, 0].mean(), scores[:, DRAWS, 0].mean()
    labels = FlipsDetails(noise=flip_noise, true_label_before=before, true_label_now=after)
    return [
        ruling(verdict, details, alpha=alpha, n=n, floor=floor, unseen=unseen, **figures),
        Finding(id="flips", value=flips, n=n, details=labels.dump()),
    ]


def ruling(verdict: Verdict, details: CanaryDetails, **fields: Any) -> Finding:
    """Build the canary's verdict."""
    return Finding(id="canary", verdict=verdict, gates=True, details=details.dump(), **fields)


class _Compared:
    """An item's old answers and today's.

    Its `means` over its questions are how far each two answers are apart, how often they differ,
    each one's scores, and the share of comparisons in which neither answer is usable.
    """

    def __init__(self, item: Watched, today: Mapping[str, Answer], table: list[Question]) -> None:
        self.item, self.today, self.table, self.moved, parts = item, today, table, {}, []
        for name, at in item.questions.items():
            answers, options = [draw[name] for draw in (*item.draws, today)], table[at].options
            chosen = np.array([answer.chosen or "" for answer in answers])
            spreads = np.array([_spread(answer, options) for answer in answers])
            apart = total_variation(spreads[:, None], spreads[None])
            self.moved[name] = apart[0, -1]
            if apart.max() < _ROUNDING:
                spreads, apart = np.tile(spreads.mean(axis=0), (len(answers), 1)), 0 * apart
            true = [option == item.gold[name] for option in (*options, "")]
            scores = np.column_stack([spreads @ true, spreads[:, :-1].max(axis=1)])
            # Two replies that cannot be read are not known to be alike.
            *old, new = (answer.failure in _UNUSABLE for answer in answers)
            parts.append((apart, chosen[:, None] != chosen[None], scores, new * np.mean(old)))
        self.means = [np.mean(part, axis=0) for part in zip(*parts, strict=True)]

    def witness(self) -> Witness:
        """Show the question whose answer moved most."""
        item, name = self.item, max(self.moved, key=self.moved.__getitem__)
        options = self.table[item.questions[name]].options

        def shown(answer: Answer) -> ShownAnswer:
            stated = dict(zip(options, answer.probabilities or (), strict=False))
            return ShownAnswer(answer=answer.chosen, probability=stated.get(answer.chosen or ""))

        before, after = shown(item.draws[0][name]), shown(self.today[name])
        text, id_ = shortened(as_text(item.state), WIDTH), f"{item.id}, {name}"
        return Witness(item=id_, text=text, gold=item.gold[name], before=before, after=after)


def _spread(answer: Answer, options: Sequence[str]) -> list[float]:
    """Return an answer's probabilities, then what went to no option: all of it, if it failed."""
    stated = [float(p or 0) for p in answer.probabilities or [o == answer.chosen for o in options]]
    return [*stated, max(1 - sum(stated), 0.0)]


def _now_and_noise(apart: Floats) -> tuple[float, float]:
    among = [apart[:, a, b] for a, b in combinations(range(DRAWS), 2)]
    return float(apart[:, DRAWS, :DRAWS].mean()), float(np.mean(among))
