"""Compare two versions again where one run says little: on chance, time, and hidden effects."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice

from trueplumb.phrases import shortened
from trueplumb.refactor.guest.expectations import agrees
from trueplumb.refactor.inputs.moments import MOMENTS
from trueplumb.refactor.records import Pin
from trueplumb.refactor.sandbox.lab import ORIGINAL, WARNING, Lab, Result, Steps, in_common, is_fit
from trueplumb.refactor.sections.witnesses import in_a_line
from trueplumb.refactor.source.statements import Command

# Enough to tell one chance in ten from one in nine, nearly always.
_SEEDS = 1_200
_MOST_SECONDS = 2
_AT_EACH_IMPORT = 6


def by_chance(
    lab: Lab, candidate: str, module: str, probes: Sequence[Steps], settings: Sequence[int]
) -> Iterator[str]:
    """Run both versions on many random seeds, the same for each, and in each setting's hash seed.

    A difference is no drift, since two ways to draw may give the same distribution.
    """
    for setting in settings:
        own = [*probes] if setting else [*islice(cycle(probes), _SEEDS)]
        seconds = _MOST_SECONDS / (len(settings) if setting else 1) + lab.sandbox.batch
        results = lab.run([ORIGINAL, candidate], module, own, setting, reseed=1, seconds=seconds)
        if results[-1].get("differs"):
            yield (
                f"with the same seeds, {in_a_line(own[len(results) - 1])} differs in what varies "
                "from run to run"
            )
            return


def by_duration(lab: Lab, candidate: str, module: str, probes: Sequence[Steps]) -> Iterator[str]:
    """On a clock that stands still, whatever is timed takes no time. So let it run.

    A moment differs between the original's runs and is masked, while a duration stays.
    """

    def run(name: str, running: int) -> list[Result]:
        return lab.run([name], module, probes, fresh=True, seen=True, running=running)

    runs, theirs = [run(ORIGINAL, running) for running in (1, 2, 3, 5)], run(candidate, 1)
    count = min(map(len, runs))
    steady = in_common([own[:count] for own in runs])
    for steps, own, other in zip(probes, steady, theirs, strict=False):
        if own and is_fit(other) and not agrees(own, other["seen"]):
            yield f"while the clock runs, {in_a_line(steps)} differs in a duration that it measures"
            return


def by_day_of_import(
    lab: Lab, candidate: str, module: str, probes: Sequence[Steps]
) -> Iterator[str]:
    """Import a module that reads the date as it is imported at each of the calendar's edges.

    A difference is no drift, since a probe begins after the import and so cannot show it.
    """
    both = [ORIGINAL, candidate]
    if "dated_at_import" in lab.run(both, module, probes[:1], fresh=True)[0]:
        some = probes[:: max(len(probes) // _AT_EACH_IMPORT, 1)]
        for moment in MOMENTS:
            results = lab.run(both, module, some, fresh=True, moment=moment)
            if results[-1].get("differs"):
                yield f"{in_a_line(some[len(results) - 1])} differs after an import at {moment}"
                return


def by_encoding(lab: Lab, candidate: str, module: str, probes: Sequence[Steps]) -> Iterator[str]:
    """Find a probe on which the rewrite leaves more to the machine's own encoding.

    That is no drift here, where it is UTF-8.
    """
    ours, theirs = (
        [
            str(own.get("seen")).count("EncodingWarning")
            for own in lab.each(name, module, probes, WARNING)
        ]
        for name in (ORIGINAL, candidate)
    )
    for steps, own, other in zip(probes, ours, theirs, strict=True):
        if other > own:
            yield (
                f"in {in_a_line(steps)}, the rewrite leaves a text's encoding to the machine, "
                "and the original does not"
            )
            return


def by_private_state(
    lab: Lab, candidate: str, module: str, probes: Sequence[Steps], classes: Sequence[str]
) -> Iterator[str]:
    """Compare the private attributes of the `classes` that both versions define alike.

    A difference is no drift, since no method may ever read it.
    """
    results = lab.run([ORIGINAL, candidate], module, probes, fresh=True, laid_open=classes)
    if results[-1].get("differs"):
        yield f"{in_a_line(probes[len(results) - 1])} leaves an object in another private state"


def by_commands(
    lab: Lab, versions: Mapping[str, Mapping[int, Command]], module: str, pins: Sequence[Pin]
) -> Iterator[str]:
    """Find a statement that the versions run on other values, and whose loss no pin notices."""
    probes, expected = [pin.steps for pin in pins], [pin.seen for pin in pins]
    results = lab.run([*versions], module, probes, stop=False)
    lone = {number for result in results for number in result.get("unmatched", ())}
    for name, commands in versions.items():
        for number in sorted(lone & commands.keys()):
            more = {"expected": expected, "omitted": number, "fresh": True}
            command = commands[number]
            without = lab.run([name], module, probes, 0, **more) if command.optional else []
            if not any(result.get("differs", True) for result in without):
                text = shortened(command.text, 70)
                yield f"the change bears on `{text}`, whose effect no probe shows"
                return
