"""Vary the items by the suites that were asked for, and freeze every probe in a plan."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.lineup import Lineup
from trueplumb.models.providers import takes_one_question
from trueplumb.models.specs import read_lineup
from trueplumb.predictions.question_file import read_question_file
from trueplumb.stress import stored
from trueplumb.stress.classes import EVENTS_IF_COSTLY
from trueplumb.stress.filler import Filler
from trueplumb.stress.framings import Framings, read_framings
from trueplumb.stress.generators import TASKS
from trueplumb.stress.given import given_plan
from trueplumb.stress.items import Wordings
from trueplumb.stress.options import StressOptions
from trueplumb.stress.probes import Probe, Put, Subject, twice
from trueplumb.stress.records import kind_of
from trueplumb.stress.rewording import reworded
from trueplumb.stress.sampling import quota_filled
from trueplumb.stress.sources import (
    Source,
    file_source,
    generated_source,
    is_task,
    read_source,
    table_source,
)
from trueplumb.stress.study import Facts
from trueplumb.stress.suites import calibration, chosen_suites, consistency, suite_named

# These read no answer against its noise, so alone they need nothing asked again.
_WITHOUT_NOISE = {"calibration", "decision", "audits"}
_WORDED = {"framing": ("paraphrases", "adversarial"), "consistency": ("negations",)}


def planned(options: StressOptions, watcher: Watcher, ledger: Ledger) -> Plan:
    """Plan the stress of a task or a file, or the scoring of files of predictions."""
    names = [*options.sources, *filter(None, [options.task])]
    if not names:
        raise UsageError(f"Give a file, or choose a task: {', '.join(TASKS)}.")
    files: list[Any] = [
        read_source(name) if isinstance(name, str) else name
        for name in options.sources
        if not (isinstance(name, str) and is_task(name))
    ]
    if len(files) == len(names) and all(
        isinstance(f, tuple) and kind_of(f[0]) == "predictions" for f in files
    ):
        return given_plan(options, files)
    if len(names) > 1:
        raise UsageError("Name one task or one file. Only files of predictions go together.")
    models = list(options.model or ["embedded"])
    writers = [options.reword] if options.reword and options.reword not in models else []
    every = read_lineup([*models, *writers], options.placement)
    lineup = Lineup(routes=dict(list(every.routes.items())[: len(models)]), specs=every.specs)
    if options.examples:
        lineup.require_a_learner()
    if not files:
        source = generated_source(options, str(names[0]))
    elif isinstance(files[0], tuple):
        source = file_source(options, *files[0])
    else:
        source = table_source(
            options, files[0], read_question_file(options.question) if options.question else None
        )
    own, written = own_framings(options, source), {}
    if options.reword:
        writer = list(every.routes)[[*models, *writers].index(options.reword)]
        written = reworded(source, every, writer, options, watcher, ledger)
    return make_plan(options, source, lineup, own, written)


def own_framings(options: StressOptions, source: Source) -> dict[str, Wordings]:
    """Read the user's wordings, and refuse any source of them that no suite would use."""
    if (options.framings or options.reword) and not _WORDED.keys() & chosen_suites(options.suite):
        raise UsageError(
            "Wordings are for the suites framing and consistency. Add one with --suite."
        )
    return (
        read_framings(options.framings, source.items, source.reading.notes)
        if options.framings
        else {}
    )


def make_plan(
    options: StressOptions,
    source: Source,
    lineup: Lineup,
    own: Mapping[str, Wordings],
    written: Mapping[str, Wordings] = {},
) -> Plan:
    """Plan a run. `own` and `written` are the user's wordings and a model's."""
    suites, framings = chosen_suites(options.suite), Framings(own, written)
    if "calibration" not in suites and all(item.only_unknowable for item in source.items):
        raise UsageError(
            f"{source.reading.source}: every item is marked as unknowable, and only the suite "
            "calibration asks those. Add it with --suite."
        )
    filler = Filler.without(source.cues)
    filled = quota_filled(
        source.items,
        source.clusters,
        source.classes,
        MeasureSettings.from_options(options).tolerance,
        EVENTS_IF_COSTLY,
    )
    subjects = [
        Subject(
            item,
            at,
            source.sample,
            options.seed,
            {n: framings.of(n, q) for n, q in item.questions.items() if q.part_of is None},
            scarce=bool(filled[at] < 1),
            filler=filler,
        )
        for at, item in enumerate(source.items)
    ]

    def probes() -> Iterator[tuple[int, Probe]]:
        for subject in subjects:
            for probe in _probes(subject, suites):
                extra = probe.extra or subject.place >= source.sample
                yield subject.place, probe._replace(extra=True) if extra else probe

    files = stored.probes_file(probes(), source.examples) | lineup.to_files()
    kinds = [kind for suite in suites for kind in _WORDED.get(suite, ())]
    made = (consistency.made_questions(item) for item in source.items if "consistency" in suites)
    facts = Facts(
        ids=[item.id for item in source.items],
        clusters=source.clusters,
        mislabelled=[item.mislabelled for item in source.items],
        parts={n: q.part_of for i in source.items for n, q in i.questions.items() if q.part_of},
        made={name: choice for own_ in made for name, choice in own_.items()},
        costs=source.costs,
        wordings={
            n: {k: w for k, w in ways.items() if k in kinds} for n, ways in framings.sources.items()
        },
        without_shortcuts=source.without_shortcuts,
        usable=source.usable,
        classes=source.classes,
    )
    alone = [
        name
        for name, route in lineup.routes.items()
        if all(takes_one_question(lineup.specs[step.model]) for step in route)
    ]
    choices = {
        "models": list(lineup.routes),
        "alone": alone,
        "suites": suites,
        "limit": options.limit,
    }
    # Runs with other probes share no cached reply: an old baseline would make drift look a break.
    series = zlib.crc32(repr((suites, options.seed, own, written)).encode()) << 20
    return stored.frozen(
        files,
        facts,
        source.reading,
        MeasureSettings.from_options(options),
        series=series,
        **choices,
    )


def _probes(subject: Subject, suites: Sequence[str]) -> Iterator[Probe]:
    if subject.item.only_unknowable:
        yield from calibration.probes(subject) if "calibration" in suites else ()
        return
    for name, own in subject.questions():
        first, second = twice(subject.item.state, name, Put(own.question, own.gold))
        yield from (first,) if _WITHOUT_NOISE.issuperset(suites) else (first, second)
    # Some suites share an arm.
    shared = {(p.arm, *p.asked): p for suite in suites for p in suite_named(suite).probes(subject)}
    yield from shared.values()
