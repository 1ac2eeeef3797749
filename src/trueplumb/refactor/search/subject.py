"""A target that is ready to be probed: its kinds of input are settled, by trying them."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trueplumb.refactor.inputs.guesser import Guesser, Manner, Shape
from trueplumb.refactor.inputs.inference import Uses
from trueplumb.refactor.inputs.literals import read_probe
from trueplumb.refactor.inputs.scripts import scripts_of
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Draw, Kind, Pool, Value
from trueplumb.refactor.sandbox.lab import ORIGINAL, Lab, Steps
from trueplumb.refactor.search.state import State
from trueplumb.refactor.source.survey import Target

_TRIED, _GOOD_ENOUGH, _MOST_TRIALS = 40, 0.8, 24


@dataclass(frozen=True)
class Subject:
    """`scripts` draw the intended inputs, and `stray` others. `recorded` are the tests' calls."""

    target: Target
    scripts: Sequence[Kind]
    stray: Sequence[Kind]
    signatures: Sequence[str]
    recorded: Sequence[Value]
    pool: Pool
    state: State


def steps_of(value: Value) -> Steps:
    """Write a probe."""
    return str(value).split("\n")


def subject_of(
    target: Target,
    members: Mapping[str, Shape],
    uses: Uses,
    pool: Pool,
    recorded: Sequence[Steps],
    lab: Lab,
    state: State,
) -> Subject:
    """Guess each type that is not stated. While many inputs do not fit, try the next guess."""

    def built(manner: Manner, choices: Mapping[Use, int]) -> tuple[list[Kind], list[str], Guesser]:
        guesser = Guesser(uses, members, manner, choices)
        return *scripts_of(target.name, members, guesser, state), guesser

    def fit(choices: Mapping[Use, int]) -> float:
        scripts, draw, probes = built("whole", choices)[0], Draw(random.Random(0), pool), []  # noqa: S311
        draw.size, draw.most = 0.5, 1_000
        for _ in range(_TRIED):
            draw.begin()
            probes.append(steps_of(draw.value(draw.pick(scripts))))
        moods = [result["mood"] for result in lab.run([ORIGINAL], target.module, probes)]
        return (moods.count("ran") + 0.9 * moods.count("raised") + moods.count("ended") / 2) / len(
            moods
        )

    choices: dict[Use, int] = {}
    best, tried = fit(choices) if built("whole", choices)[2].doubts else 1, set[tuple[Use, int]]()
    while best < _GOOD_ENOUGH and len(tried) < _MOST_TRIALS:
        doubts = built("whole", choices)[2].doubts
        others = [(use, at) for at in (1, 2, 3) for use, count in doubts.items() if at < count]
        if (other := next((own for own in others if own not in tried), None)) is None:
            break
        tried.add(other)
        if (score := fit(choices | dict([other]))) > best + 0.15:
            best, choices = score, choices | dict([other])
    (whole, signatures, _), (fractional, wider, _) = (
        built("whole", choices),
        built("fractional", choices),
    )
    scripts = whole + fractional * (wider != signatures)
    calls = [read_probe(steps) for steps in recorded]
    return Subject(target, scripts, built("stray", choices)[0], wider, calls, pool, state)
