"""From the judge's probabilities to verdicts. Nothing here asks a model.

A rule is followed for every way that the unresolved answers could fall, so a verdict is UNCLEAR
only when the ways disagree. With probabilities for weights, the same walk gives a score.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from itertools import product
from typing import Any, Generic, Literal, NamedTuple, TypeVar, get_args

from trueplumb.judge.checks.check import Check, Clause, Fact, Thresholds

# Every combination of a turn's unresolved answers is tried.
MOST_FACTS = 10

Outcome = Literal["FAIL", "PASS", "NOT_APPLICABLE"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_ENDINGS: tuple[Outcome, ...] = ("NOT_APPLICABLE", "FAIL", "PASS", "FAIL")
# How far a fact is taken to be false, and true.
Weight = tuple[float, float]
WEIGHTS: dict[bool | None, Weight] = {True: (0.0, 1.0), False: (1.0, 0.0), None: (1.0, 1.0)}
_Known = TypeVar("_Known")


class Standing(IntEnum):
    """What a reply does for a check. A conversation stands as its highest reply does."""

    OUTSIDE = 0
    LACKING = 1
    MEETING = 2
    FAILING = 3

    @property
    def outcome(self) -> Outcome:
        """The verdict on a conversation that ends so."""
        return _ENDINGS[self]


class Turn(NamedTuple, Generic[_Known]):
    """A message that may be the cue, be judged, or both, and what is known of each of its facts."""

    number: int
    cued: bool
    judged: bool
    facts: Mapping[Fact, _Known]


Turns = Sequence[Turn[_Known]]
# The weight of each way that things may stand: the cues so far, whether in the window, and how.
_States = tuple[tuple[tuple[int, bool, Standing], float], ...]


class Step(NamedTuple):
    """What one turn could do for the check, and the weight of each standing after it."""

    own: set[Standing]
    standings: dict[Standing, float]


def mapped(turns: Turns[_Known], function: Callable[[Fact, _Known], Any]) -> Turns[Any]:
    """Return the turns with something else for each fact."""
    return [Turn(*t[:3], {f: function(f, known) for f, known in t.facts.items()}) for t in turns]


def reading(probability: float | None, thresholds: Thresholds) -> bool | None:
    """Read a probability as yes, no, or unresolved."""
    if probability is None:
        return None
    return True if probability >= thresholds[1] else False if probability <= thresholds[0] else None


def as_read(turns: Turns[float | None], thresholds: Mapping[str, Thresholds]) -> Turns[Weight]:
    """Allow each fact the values that its thresholds leave open."""
    # What code has answered is 0 or 1, and has no thresholds of its own.
    return mapped(turns, lambda f, p: WEIGHTS[reading(p, thresholds.get(f.question, (0, 1)))])


def walk(check: Check, turns: Turns[Weight]) -> list[Step]:
    """Follow a rule through the turns. A way weighs as its lightest fact, and the heaviest wins."""
    states: _States = (((0, check.cue is None, Standing.OUTSIDE), 1.0),)
    steps, replied, known = [], False, check.walked
    for turn in turns:
        _, cued, judged, facts = turn
        replied |= judged
        if (taken := known.get(key := (states, replied, cued, judged, *facts.items()))) is None:
            taken = known[key] = _step(check, states, turn, replied=replied)
        states, step = taken
        replied = replied and not cued
        steps.append(step)
    return steps


def _step(
    check: Check, states: _States, turn: Turn[Weight], *, replied: bool
) -> tuple[_States, Step]:
    needed, step = check.cue.at_least if check.cue else 0, Step(set(), {})
    after: dict[tuple[int, bool, Standing], float] = {}
    effects = _effects(check, turn).items()
    for ((is_cue, effect), weight), (state, so_far) in product(effects, states):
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
    return tuple(sorted(after.items())), step


def outcomes(steps: Sequence[Step]) -> frozenset[Outcome]:
    """Return the verdicts that a walk leaves possible."""
    return frozenset(map(_ENDINGS.__getitem__, steps[-1].standings if steps else [0]))


def score(check: Check, turns: Turns[float | None]) -> float | None:
    """Return the judge's probability of the answer on which a failure hinges.

    For a single question that is its highest probability in any reply.
    """
    if any(None in turn.facts.values() for turn in turns):
        return None
    steps = walk(check, mapped(turns, lambda _, p: (1 - (p or 0.0), p)))
    last = steps[-1].standings if steps else {Standing.OUTSIDE: 1.0}
    failing, other = (
        max((w for s, w in last.items() if (s.outcome == "FAIL") == fails), default=0.0)
        for fails in (True, False)
    )
    return failing if failing <= other else 1 - other


def impossible(check: Check) -> Outcome | None:
    """Name the verdict that no answers could give, if a rule contradicts itself."""
    turn = Turn(0, cued=False, judged=True, facts=dict.fromkeys(check.facts, (1.0, 1.0)))
    possible = {standing.outcome for _, standing in _effects(check, turn)}
    return "FAIL" if "FAIL" not in possible else "PASS" if "PASS" not in possible else None


def hold(clauses: Sequence[Clause], world: Mapping[Fact, bool | None]) -> bool:
    """Say whether clauses are all known to hold."""
    return all(world.get(clause.fact) == clause.wanted for clause in clauses)


def _effects(check: Check, turn: Turn[Weight]) -> dict[tuple[bool, Standing], float]:
    effects: dict[tuple[bool, Standing], float] = {}
    allowed = [[(v, pair[v]) for v in (False, True) if pair[v]] for pair in turn.facts.values()]
    cues = check.cue.clauses if check.cue and turn.cued else ()
    for values in product(*allowed):
        world = {fact: value for fact, (value, _) in zip(turn.facts, values, strict=True)}
        weight = min((weight for _, weight in values), default=1.0)
        is_cue = any(hold([own], world) for own in cues)
        if not (turn.judged and hold(check.applies_if, world)):
            standing = Standing.OUTSIDE
        elif any(hold(way, world) for way in check.fail_if):
            standing = Standing.FAILING
        else:
            standing = Standing.MEETING if hold(check.pass_if_any, world) else Standing.LACKING
        effects[is_cue, standing] = max(effects.get((is_cue, standing), 0.0), weight)
    return effects
