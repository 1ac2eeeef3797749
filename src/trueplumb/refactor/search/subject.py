"""A target in the lab, with the kinds of input that it is probed on."""

import time
from collections.abc import Mapping, Sequence

from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.inputs.constants import pool_of
from trueplumb.refactor.inputs.guesser import Guesser, Manner, UnbuildableError
from trueplumb.refactor.inputs.inference import Uses
from trueplumb.refactor.inputs.scripts import Scripts
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Draw, Kind, Pool
from trueplumb.refactor.inputs.world.facts import World
from trueplumb.refactor.sandbox.lab import Harness
from trueplumb.refactor.search.scout import Scout
from trueplumb.refactor.search.setup import Setup
from trueplumb.refactor.source.state import State
from trueplumb.refactor.source.survey import Target
from trueplumb.refactor.source.units import Unit

_TRIED, _GOOD_ENOUGH, _BETTER, _MOST_TRIALS = 40, 0.8, 0.15, 24
# Other guesses are tried for so many seconds, and a few in any case.
_SETTLING, _FEWEST_TRIALS, _FITTING = 2, 4, 0.5
# How far each end of a probe shows that its inputs fit.
_FITS = {"ran": 1, "raised": 0.9, "ended": 0.5}


class Subject:
    """`scripts` draw the intended inputs, and `stray` others. `recorded` are the tests' calls.

    With a `problem`, it has none of those.
    """

    def __init__(self, target: Target, setup: Setup) -> None:
        self.target, self.original, self.change = target, setup.original, setup.change
        self._seed = setup.experiment.settings.measure["seed"]
        self.harness = Harness(setup.lab, setup.original.plain, target.module)
        self.state = State(target, setup.survey, setup.change)
        self.seeds, self._offered = setup.suite.seeds[target], setup.suite.offered
        failure = self.original.failure(target.module)
        if failure:
            for seeds in (self.seeds.pinned, self.seeds.others):
                seeds[:] = [value for value in seeds if is_case(value.steps)]
        self.recorded = self.seeds.pinned
        calls = [value for value in self.recorded if not is_case(value.steps)]
        self.scripts, self.stray, self.signatures = list[Kind](), list[Kind](), list[str]()
        self.problem = None
        self._members = self.original.imports[target.module].get("members", {})
        programs = [*filter(None, (setup.experiment.original, setup.experiment.rewrite))]
        self._scout = Scout(target, [] if failure else programs, self.harness)
        if failure:
            self.problem = f"importing the original {failure}"
        elif target.name not in self._members and not self._scout.world.site:
            self.problem = "it is not there, or cannot be called, once its module is imported"
        else:
            known = programs[-1].memo.setdefault("uses", {})
            known[target.file] = self._uses = known.get(target.file) or Uses(programs, target.file)
            for call in calls:
                self._uses.add_call(target.name, call.steps[0])
            try:
                self._settle()
            except UnbuildableError as error:
                self.scripts = [call.kind for call in calls]
                self.problem = f"no value of the type {error} can be made for it"
        if self.recorded:
            self.problem = None

    @property
    def world(self) -> World:
        """What it returns, asks for, and is entered by."""
        return self._scout.world

    def seed(self, stage: str) -> str:
        """Return the seed of one stage's work on it."""
        return f"{self._seed} {stage} {self.target.label}"

    def pool(self, theirs: Sequence[Unit] = ()) -> Pool:
        """Return its constants, with those of a candidate."""
        patterns = self.original.imports[self.target.module].get("patterns", {})
        return pool_of(self.target.units, theirs, patterns)

    def _settle(self) -> None:
        """Guess each type that is not stated. While many inputs do not fit, try the next guess."""
        choices, tried, pool = dict[Use, int](), set[tuple[Use, int]](), self.pool()
        self._scout.explore(lambda: self._scripts("whole", choices), pool)
        scripts, deadline = self._scripts("whole", choices), time.monotonic()
        # The tests' calls may already show a drift, or other functions may need the time.
        ease = 0 if self.seeds.differs else self.harness.lab.budget.ease
        deadline += ease * _SETTLING
        doubts = scripts.guesser.doubts
        best = self._fit(scripts, pool) if doubts else 1
        while best < _GOOD_ENOUGH and len(tried) < _MOST_TRIALS:
            others = ((use, at) for at in (1, 2, 3) for use, count in doubts.items() if at < count)
            other = next((own for own in others if own not in tried), None)
            if other is None or (
                time.monotonic() > deadline and len(tried) >= ease * _FEWEST_TRIALS
            ):
                break
            tried.add(other)
            scripts = self._scripts("whole", choices | dict([other]))
            # Among many guesses one fits better by luck, so it must do so again.
            needed = best + _BETTER
            if (
                self._fit(scripts, pool) > needed
                and (score := self._fit(scripts, pool, 1)) > needed
            ):
                best, choices, doubts = score, choices | dict([other]), scripts.guesser.doubts
        if choices:
            self._scout.explore(lambda: self._scripts("whole", choices), pool)
        whole, wider = self._scripts("whole", choices), self._scripts("fractional", choices)
        self.stray, self.signatures = self._scripts("stray", choices).kinds, wider.signatures
        self.scripts = whole.kinds + (wider.kinds if wider.signatures != whole.signatures else [])
        # A fake could only leave it in doubt, where the tests' real objects can decide.
        if self.recorded and (self.target.method or self.target.name) in whole.guesser.unfaked:
            self.scripts, self.stray = [v.kind for v in self.recorded if not is_case(v.steps)], []

    def _scripts(self, manner: Manner, choices: Mapping[Use, int]) -> Scripts:
        guesser = Guesser(self._uses, self.original.imports[self.target.module], manner, choices)
        guesser.offered = self._offered
        return Scripts(self.target, guesser, self.state, self.world)

    def _fit(self, scripts: Scripts, pool: Pool, seed: int = 0) -> float:
        draw = Draw(seed, pool)
        draw.size, draw.most = 0.5, 1_000
        probes = [draw.probe(scripts.kinds).steps for _ in range(_TRIED)]
        results = self.harness.run([self.original.plain], probes, seconds=_FITTING)
        return sum(_FITS.get(result["mood"], 0) for result in results) / len(results)
