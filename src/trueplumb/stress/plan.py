"""Vary the items by the suites that were asked for, and freeze every probe in a plan."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.lineup import Lineup
from trueplumb.models.providers import takes_one_question
from trueplumb.models.specs import read_lineup
from trueplumb.predictions.cost_matrix import read_cost_matrix
from trueplumb.spelling import named
from trueplumb.stress import stored
from trueplumb.stress.classes import EVENTS_IF_COSTLY
from trueplumb.stress.inputs.rewriter import reworded
from trueplumb.stress.inputs.sample import Sample, Source
from trueplumb.stress.items import Costs, Facts, Item
from trueplumb.stress.options import StressOptions
from trueplumb.stress.probes.filler import Filler
from trueplumb.stress.probes.subjects import Probe, Put, Subject, twice
from trueplumb.stress.probes.wordings import Framings, read_framings
from trueplumb.stress.suites import calibration, consistency, suite_named

# These read no answer against its noise, so alone they need nothing asked again.
_WITHOUT_NOISE = {"calibration", "decision", "audits"}
_WORDED = {"framing": ("paraphrases", "adversarial"), "consistency": ("negations",)}


def varied(
    source: Source, options: StressOptions, watcher: Watcher, ledger: Ledger
) -> tuple[dict[str, bytes], Facts, dict[str, Any]]:
    """Return a plan's files, facts and settings. Any wordings are first written, in `ledger`."""
    suites, sample = list(options.suite), Sample(source, options)
    items, notes = sample.items, source.reading.notes
    kinds = [kind for suite in suites for kind in _WORDED.get(suite, ())]
    if (options.framings or options.reword) and not kinds:
        raise UsageError(
            f"Wordings are for the suites framing and consistency. Add one with {named('suite')}."
        )
    if "calibration" not in suites and all(item.only_unknowable for item in items):
        raise UsageError(
            f"{source.reading.source}: every item is marked as unknowable, and only the suite "
            f"calibration asks those. Add it with {named('suite')}."
        )
    lineup, writer = _lineups(options)
    costs = source.costs | (_own_costs(options.cost_matrix, items) if options.cost_matrix else {})
    own = read_framings(options.framings, items, notes) if options.framings else {}
    written = reworded(items, writer, options, watcher, ledger, notes) if writer else {}
    framings = Framings(own, written, kinds)
    files = stored.packed(_probes(sample, framings, suites), source.examples)
    made = (consistency.made_questions(item) for item in items if "consistency" in suites)
    facts = Facts(
        ids=[item.id for item in items],
        clusters=sample.clusters.tolist(),
        mislabelled=[item.mislabelled for item in items],
        parts={n: q.part_of for item in items for n, q in item.questions.items() if q.part_of},
        made={name: choice for each in made for name, choice in each.items()},
        costs=costs,
        wordings=framings.sources,
        without_shortcuts=source.without_shortcuts,
        usable=len(source.items),
        classes=sample.classes,
    )
    alone = [
        name
        for name, route in lineup.routes.items()
        if all(takes_one_question(lineup.specs[step.model]) for step in route)
    ]
    # Runs with other probes share no cached reply: an old baseline would make drift look a break.
    series = zlib.crc32(repr((suites, options.seed, own, written)).encode()) << 20
    settings = {"models": list(lineup.routes), "alone": alone, "series": series}
    return files | lineup.to_files(), facts, settings


def _lineups(options: StressOptions) -> tuple[Lineup, Lineup | None]:
    """Return the models to stress, and any that is to write the wordings."""
    models = list(options.model or ["embedded"])
    names = [*models, options.reword] if options.reword not in (None, *models) else models
    every = read_lineup(names, options.placement)
    routes = list(every.routes.items())
    lineup = Lineup(routes=dict(routes[: len(models)]), specs=every.specs)
    if options.examples:
        lineup.require_a_learner()
    if options.reword is None:
        return lineup, None
    return lineup, Lineup(routes=dict([routes[names.index(options.reword)]]), specs=every.specs)


def _probes(sample: Sample, framings: Framings, suites: Sequence[str]) -> Iterator[Probe]:
    filler, scarce = Filler(sample.items), sample.quota_filled(EVENTS_IF_COSTLY) < 1
    for at, item in enumerate(sample.items):
        wordings = {name: framings.of(name, own) for name, own in item.wholes().items()}
        subject = Subject(item, at, sample.size, sample.settings.seed, wordings, scarce[at], filler)
        for probe in _probes_of(subject, suites):
            yield probe._replace(item=at, extra=probe.extra or at >= sample.size)


def _probes_of(subject: Subject, suites: Sequence[str]) -> Iterator[Probe]:
    if subject.item.only_unknowable:
        yield from calibration.probes(subject) if "calibration" in suites else ()
        return
    for name, own in subject.item.wholes().items():
        unchanged = twice(subject.item.state, name, Put(own.question, own.gold))
        yield from unchanged[:1] if _WITHOUT_NOISE.issuperset(suites) else unchanged
    # Some suites share an arm.
    shared = {(p.arm, *p.asked): p for suite in suites for p in suite_named(suite).probes(subject)}
    yield from shared.values()


def _own_costs(file: str, items: list[Item]) -> Costs:
    """Give the user's matrix to each question whose options it covers."""
    matrix, offered = read_cost_matrix(file), dict[str, dict[str, None]]()
    for item in items:
        for name, own in item.questions.items():
            offered.setdefault(name, {}).update(dict.fromkeys(own.question.options))
    costs, errors = {}, []
    for name, options in offered.items():
        try:
            rows = zip(options, matrix.for_classes(list(options))[0].tolist(), strict=True)
            costs[name] = {truth: dict(zip(options, row, strict=False)) for truth, row in rows}
        except InputError as error:
            errors.append(error)
    if not costs:
        raise errors[0]
    return costs
