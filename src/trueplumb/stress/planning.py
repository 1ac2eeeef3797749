"""Vary the items by the suites that were asked for, and freeze every probe in a plan."""

import zlib
from collections.abc import Iterator, Mapping, Sequence

from trueplumb.errors import UsageError
from trueplumb.evidence.plan import Plan
from trueplumb.models.lineup import Lineup
from trueplumb.models.providers import takes_one_question
from trueplumb.stress import stored
from trueplumb.stress.classes import EVENTS_IF_COSTLY
from trueplumb.stress.filler import Filler
from trueplumb.stress.framings import Framings, read_framings
from trueplumb.stress.items import Wordings
from trueplumb.stress.job import Job
from trueplumb.stress.probes import Probe, Put, Subject, twice
from trueplumb.stress.sampling import quota_filled
from trueplumb.stress.sources import Source
from trueplumb.stress.study import Facts
from trueplumb.stress.suites import calibration, chosen_suites, consistency, suite_named

# These read no answer against its noise, so alone they need nothing asked again.
_WITHOUT_NOISE = {"calibration", "decision", "audits"}
_WORDED = {"framing": ("paraphrases", "adversarial"), "consistency": ("negations",)}


def own_framings(job: Job, source: Source) -> dict[str, Wordings]:
    """Read the user's wordings, and refuse any source of them that no suite would use."""
    if (job.framings or job.reword) and not _WORDED.keys() & chosen_suites(job.suites):
        raise UsageError(
            "Wordings are for the suites framing and consistency. Add one with --suite."
        )
    return read_framings(job.framings, source.items, source.reading.notes) if job.framings else {}


def make_plan(
    job: Job,
    source: Source,
    lineup: Lineup,
    own: Mapping[str, Wordings],
    written: Mapping[str, Wordings] = {},
) -> Plan:
    """Plan a run. `own` and `written` are the user's wordings and a model's."""
    suites, framings = chosen_suites(job.suites), Framings(own, written)
    if "calibration" not in suites and all(item.only_unknowable for item in source.items):
        raise UsageError(
            f"{source.reading.source}: every item is marked as unknowable, and only the suite "
            "calibration asks those. Add it with --suite."
        )
    filler = Filler.without(source.cues)
    filled = quota_filled(
        source.items, source.clusters, source.classes, job.settings.tolerance, EVENTS_IF_COSTLY
    )
    subjects = [
        Subject(
            item,
            at,
            source.sample,
            job.settings.seed,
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
    choices = {"models": list(lineup.routes), "alone": alone, "suites": suites, "limit": job.limit}
    # Runs with other probes share no cached reply: an old baseline would make drift look a break.
    series = zlib.crc32(repr((suites, job.settings.seed, own, written)).encode()) << 20
    return stored.frozen(files, facts, source.reading, job.settings, series=series, **choices)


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
