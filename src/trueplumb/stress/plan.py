"""Vary the items by the suites that were asked for, freeze every probe in a plan, and read it."""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.files.table import Reading
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.lineup import Lineup
from trueplumb.models.providers import takes_one_question
from trueplumb.models.specs import each_signal, read_lineup
from trueplumb.predictions.cost_matrix import read_cost_matrix
from trueplumb.questions import Example, Question
from trueplumb.spelling import named
from trueplumb.stress.analysis.answers import Row
from trueplumb.stress.analysis.study import Learned
from trueplumb.stress.classes import EVENTS_IF_COSTLY
from trueplumb.stress.inputs.changes import Changes
from trueplumb.stress.inputs.examples import examples_for
from trueplumb.stress.inputs.layout import Source
from trueplumb.stress.inputs.sample import Sample
from trueplumb.stress.inputs.sources import read_sources
from trueplumb.stress.inputs.wordings import Framings
from trueplumb.stress.items import Costs, Facts, Item
from trueplumb.stress.noise import Filler
from trueplumb.stress.options import StressOptions
from trueplumb.stress.probes import COSTLY_ITEMS, COSTLY_SHARE, Probe, Put, Subject, twice
from trueplumb.stress.rounds.course import Layout
from trueplumb.stress.rounds.looks import Looks
from trueplumb.stress.suites import calibration, consistency, suite_named

# These read no answer against its noise, so alone they need nothing asked again.
_WITHOUT_NOISE = {"calibration", "decision", "audits"}
# A plan's subject, files and settings.
_Contents = tuple[str, dict[str, bytes], dict[str, Any]]
_ANSWERS_FILE = "answers.json.gz"
_PROBES_FILE = "probes.json.gz"
_LOOKS_FILE = "looks.json"
_FACTS_FILE = "items.json"
_READING_FILE = "reading.json"


def planned(options: StressOptions, watcher: Watcher, ledger: Ledger) -> _Contents:
    """Read the items and vary them, or read files of predictions, which ask nothing."""
    source = read_sources(options)
    if options.strict:
        source.reading.require_every_row(named("strict", True))
    if isinstance(source, Source):
        files, facts, settings = _varied(source, options, watcher, ledger)
    else:
        files, facts = _packed(answers=source.rows), source.facts
        settings = {"models": [], "alone": []}
    facts.unread = (facts.unread or 0) + sum(not row.unlabelled for row in source.reading.set_aside)
    files[_FACTS_FILE] = facts.model_dump_json().encode()
    files[_READING_FILE] = source.reading.model_dump_json(indent=1).encode()
    measure = asdict(MeasureSettings.from_options(options))
    settings |= {"limit": options.limit, "measure": measure, "suites": options.suites}
    return source.reading.source, files, settings


def _varied(
    source: Source, options: StressOptions, watcher: Watcher, ledger: Ledger
) -> tuple[dict[str, bytes], Facts, dict[str, Any]]:
    """Return a plan's files, facts and settings. Any wordings are first written, in `ledger`."""
    if options.suite and not source.labelled:
        raise UsageError(
            f"{source.reading.source}: it has no true labels, which every suite needs. Name them "
            f"with {named('gold')}, or try only your own changes, with {named('change')}."
        )
    changes = Changes(source, options)
    suites, sample = options.suites, Sample(source, options)
    if not (options.full or options.limit):
        sample.add_spare(source, options)
    items, framings = sample.items, Framings(sample.items, options, source.reading.notes)
    if "calibration" not in suites and all(item.only_unknowable for item in items):
        raise UsageError(
            f"{source.reading.source}: every item is marked as unknowable, and only the suite "
            f"calibration asks those. Add it with {named('suite')}."
        )
    lineup, writer = _lineups(options)
    costs = source.costs | (_own_costs(options.cost_matrix, items) if options.cost_matrix else {})
    if writer:
        framings.have_written(writer, watcher, ledger)
    examples = examples_for(source._replace(items=[*source.items, *sample.items]), options, lineup)
    files = _packed(_probes(sample, framings, suites, changes), examples)
    looks = Looks.once(len(items))
    if not options.full:
        places = sample.clusters, sample.turns, sample.size, sample.usual
        looks = Looks.of(*places, sample.settings.tolerance)
    files[_LOOKS_FILE] = looks.model_dump_json().encode()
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
        changes=changes.counted(),
        labelled=source.labelled,
        source=source.digest(options),
    )
    alone = [
        name
        for name, route in lineup.routes.items()
        if all(takes_one_question(lineup.specs[step.model]) for step in route)
    ]
    # Runs with other probes share no cached reply: an old baseline would make drift look a break.
    series = zlib.crc32(repr((suites, options.seed, framings.stated, framings.written)).encode())
    settings = {"models": list(lineup.routes), "alone": alone, "series": series << 20}
    return files | lineup.to_files(), facts, settings


def _lineups(options: StressOptions) -> tuple[Lineup, Lineup | None]:
    """Return the models to stress, and any that is to write the wordings."""
    models = each_signal(options.model or ["embedded"])
    names = [*models, options.reword] if options.reword not in (None, *models) else models
    every = read_lineup(names, options.placement)
    routes = list(every.routes.items())
    lineup = Lineup(routes=dict(routes[: len(models)]), specs=every.specs)
    if options.reword is None:
        return lineup, None
    return lineup, Lineup(routes=dict([routes[names.index(options.reword)]]), specs=every.specs)


def _probes(
    sample: Sample, framings: Framings, suites: Sequence[str], changes: Changes
) -> Iterator[Probe]:
    filler, scarce = Filler(sample.items[: sample.usual]), sample.quota_filled(EVENTS_IF_COSTLY) < 1
    early = (sample.turns >= 0) & (
        sample.turns % sample.size < max(COSTLY_ITEMS, COSTLY_SHARE * sample.size)
    )
    for at, item in enumerate(sample.items):
        wordings = {name: framings.of(name, own) for name, own in item.wholes().items()}
        subject = Subject(
            item,
            at,
            early[at],
            sample.settings.seed,
            wordings,
            scarce[at],
            filler,
            changes.probes(item),
        )
        for probe in _probes_of(subject, suites):
            yield probe._replace(item=at, extra=bool(probe.extra or sample.turns[at] < 0))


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


def _packed(
    probes: Iterable[Probe] = (),
    examples: Iterable[Example] = (),
    answers: Mapping[str, Mapping[Any, Row]] = {},
) -> dict[str, bytes]:
    """Keep each distinct state and question once. Changed texts are kept, not made again.

    The `answers` of files of predictions are kept by model, and then by field.
    """
    table: dict[Question, int] = {}
    states: dict[str, int] = {}
    last: tuple[Any, int] = (table, 0)

    def place(question: Question) -> int:
        return table.setdefault(question, len(table))

    lines: list[tuple[Any, ...]] = []
    extras, models = [], {}
    for arm, state, asked, beside, repeat, extra, item in probes:
        if extra:
            extras.append(len(lines))
        if state is not last[0]:
            last = state, states.setdefault(json.dumps(state), len(states))
        own = {name: (place(question), gold) for name, (question, gold) in asked.items()}
        lines.append((item, arm, last[1], own, {n: place(q) for n, q in beside.items()}, repeat))
    for model, rows in answers.items():
        columns = dict(zip(Row._fields, zip(*rows.values(), strict=True), strict=True))
        models[model] = columns | {"question": list(map(place, columns["question"]))}
    content = {
        "probes": lines,
        "extra": extras,
        "examples": [(e.state, place(e.question), e.gold) for e in examples],
        "questions": [question.model_dump() for question in table],
    }
    text = f'{json.dumps(content)[:-1]}, "states": [{",".join(states)}]}}'
    files = {_PROBES_FILE: gzip.compress(text.encode(), 3, mtime=0)}
    if models:
        files[_ANSWERS_FILE] = gzip.compress(to_json(models, inf_nan_mode="null"), 1, mtime=0)
    return files


class Inputs:
    """A plan, read back. `ids` name the requests of its probes.

    A plan that is not `in_rounds` has every probe asked at once.
    """

    def __init__(self, plan: Plan) -> None:
        self.learned: Learned = {}
        self.plan, self.in_rounds = plan, _LOOKS_FILE in plan.inputs
        self.facts = Facts.model_validate_json(plan.inputs[_FACTS_FILE])
        self.reading = Reading.model_validate_json(plan.inputs[_READING_FILE])
        self.settings = MeasureSettings.of(plan.record)
        self.probes, self.examples, self._table = _unpacked(plan.inputs[_PROBES_FILE])
        self.ids = [
            f"{self.facts.ids[p.item]}: {next(iter(p.asked))}, {p.arm}" for p in self.probes
        ]
        self._answers = plan.inputs.get(_ANSWERS_FILE)

    @classmethod
    def of(cls, plan: Plan) -> "Inputs":
        """Read a plan once, however many rounds it has."""
        if not (last := _LAST[:]) or last[0].plan is not plan:
            _LAST[:] = last = [cls(plan)]
        return last[0]

    @cached_property
    def layout(self) -> Layout:
        """The probes, by question and arm."""
        stored = self.plan.inputs.get(_LOOKS_FILE)
        looks = Looks.model_validate_json(stored) if stored else Looks.once(len(self.facts.ids))
        return Layout(self.probes, self.facts, looks)

    def answers(self) -> Iterator[tuple[str, list[Row]]]:
        """Yield each model's answers, if they came from files of predictions."""
        models = from_json(gzip.decompress(self._answers)) if self._answers else {}
        for model, columns in models.items():
            columns["question"] = [self._table[at] for at in columns["question"]]
            for name in ("confidence", "seconds", "usd"):
                columns[name] = np.array(columns[name], np.float64).tolist()
            yield model, list(map(Row, *(columns[name] for name in Row._fields)))


_LAST: list[Inputs] = []


def _unpacked(file: bytes) -> tuple[list[Probe], list[Example], list[Question]]:
    content = json.loads(gzip.decompress(file))
    table, states = list(map(Question.model_validate, content["questions"])), content["states"]
    probes, extras = [], set(content.get("extra", ()))
    for number, (item, arm, state, asked, beside, repeat) in enumerate(content["probes"]):
        puts = {name: Put(table[at], gold) for name, (at, gold) in asked.items()}
        others = {name: table[at] for name, at in beside.items()}
        probes.append(Probe(arm, states[state], puts, others, repeat, number in extras, item))
    examples = [Example(state=s, question=table[q], gold=g) for s, q, g in content["examples"]]
    return probes, examples, table
