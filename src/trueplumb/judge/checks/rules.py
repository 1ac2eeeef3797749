"""From the judge's probabilities to verdicts. Nothing here asks a model.

A rule is followed for every way that the unresolved answers could fall, so a verdict is UNCLEAR
only when the ways disagree. With probabilities for weights, the same walk gives a score.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import product
from typing import Literal, NamedTuple, get_args

from trueplumb.judge.checks.check import Check, Clause, Fact, Thresholds

# Every combination of a turn's unresolved answers is tried.
MOST_FACTS = 10

Outcome = Literal["FAIL", "PASS", "NOT_APPLICABLE"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
# How far a fact is taken to be false, and true.
Weights = Mapping[Fact, tuple[float, float]]


class Standing(IntEnum):
    """What a reply does for a check. A conversation stands as its highest reply does."""

    OUTSIDE = 0
    LACKING = 1
    MEETING = 2
    FAILING = 3

    @property
    def outcome(self) -> Outcome:
        """The verdict on a conversation that ends so."""
        return ("NOT_APPLICABLE", "FAIL", "PASS", "FAIL")[self]


class Turn(NamedTuple):
    """A message that may be the cue, be judged, or both. A probability is None if it is lacking."""

    number: int
    cued: bool
    judged: bool
    probabilities: Mapping[Fact, float | None]


class Step(NamedTuple):
    """What one turn could do for the check, and the weight of each standing after it."""

    own: set[Standing]
    standings: dict[Standing, float]


def reading(probability: float | None, thresholds: Thresholds) -> bool | None:
    """Read a probability as yes, no, or unresolved."""
    if probability is None:
        return None
    return True if probability >= thresholds[1] else False if probability <= thresholds[0] else None


def as_read(turns: Sequence[Turn], thresholds: Mapping[str, Thresholds]) -> list[Weights]:
    """Allow each fact the values that its thresholds leave open."""
    allowed = {True: (0.0, 1.0), False: (1.0, 0.0), None: (1.0, 1.0)}
    return [
        {f: allowed[reading(p, thresholds[f.question])] for f, p in turn.probabilities.items()}
        for turn in turns
    ]


def walk(check: Check, turns: Sequence[Turn], weights: Sequence[Weights]) -> list[Step]:
    """Follow a rule through the turns. A way weighs as its lightest fact, and the heaviest wins."""
    needed, steps = check.cue.at_least if check.cue else 0, []
    states = {(0, check.cue is None, Standing.OUTSIDE): 1.0}
    replied = False
    for turn, own in zip(turns, weights, strict=True):
        replied |= turn.judged
        after: dict[tuple[int, bool, Standing], float] = {}
        step = Step(set(), {})
        for ((is_cue, effect), weight), (state, so_far) in product(
            _effects(check, turn, own).items(), states.items()
        ):
            cues, in_window, standing = state
            step.own.add(effect if in_window else Standing.OUTSIDE)
            standing = max(standing, effect) if in_window else standing
            if turn.cued:
                cues = min(cues + is_cue, needed)
                waiting = in_window and not replied
                in_window = cues == needed and (is_cue or waiting or check.window != "reply")
            reached, whole = (cues, in_window, standing), min(weight, so_far)
            after[reached] = max(after.get(reached, 0.0), whole)
            step.standings[standing] = max(step.standings.get(standing, 0.0), whole)
        states, replied = after, replied and not turn.cued
        steps.append(step)
    return steps


def outcomes(steps: Sequence[Step]) -> frozenset[Outcome]:
    """Return the verdicts that a walk leaves possible."""
    return frozenset(s.outcome for s in (steps[-1].standings if steps else [Standing.OUTSIDE]))


def score(check: Check, turns: Sequence[Turn]) -> float | None:
    """Return the judge's probability of the answer on which a failure hinges.

    For a single question that is its highest probability in any reply.
    """
    weights = [
        {fact: (1 - p, p) for fact, p in turn.probabilities.items() if p is not None}
        for turn in turns
    ]
    if any(len(own) < len(turn.probabilities) for own, turn in zip(weights, turns, strict=True)):
        return None
    last = walk(check, turns, weights)[-1].standings if turns else {Standing.OUTSIDE: 1.0}
    failing, other = (
        max((w for s, w in last.items() if (s.outcome == "FAIL") == fails), default=0.0)
        for fails in (True, False)
    )
    return failing if failing <= other else 1 - other


def impossible(check: Check) -> Outcome | None:
    """Name the verdict that no answers could give, if a rule contradicts itself."""
    turn = Turn(0, cued=False, judged=True, probabilities={})
    effects = _effects(check, turn, dict.fromkeys(check.facts, (1.0, 1.0)))
    possible = {standing.outcome for _, standing in effects}
    return "FAIL" if "FAIL" not in possible else "PASS" if "PASS" not in possible else None


def hold(clauses: Sequence[Clause], world: Mapping[Fact, bool | None]) -> bool:
    """Say whether clauses are all known to hold."""
    return all(world[clause.fact] == clause.wanted for clause in clauses)


def _effects(check: Check, turn: Turn, weights: Weights) -> dict[tuple[bool, Standing], float]:
    effects: dict[tuple[bool, Standing], float] = {}
    for world, weight in _worlds(weights):
        is_cue = turn.cued and check.cue is not None and hold([check.cue.when], world)
        if not (turn.judged and hold(check.applies_if, world)):
            standing = Standing.OUTSIDE
        elif any(hold(way, world) for way in check.fail_if):
            standing = Standing.FAILING
        else:
            standing = Standing.MEETING if hold(check.pass_if_any, world) else Standing.LACKING
        effects[is_cue, standing] = max(effects.get((is_cue, standing), 0.0), weight)
    return effects


def _worlds(weights: Weights) -> Iterator[tuple[dict[Fact, bool], float]]:
    allowed = [[value for value in (False, True) if pair[value]] for pair in weights.values()]
    for values in product(*allowed):
        own = (pair[value] for pair, value in zip(weights.values(), values, strict=True))
        yield dict(zip(weights, values, strict=True)), min(own, default=1.0)
