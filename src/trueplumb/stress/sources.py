"""Where a run's items come from: a generator, a manifest, or any labelled file."""

import difflib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from trueplumb.errors import InputError, UsageError
from trueplumb.files.reader import STANDARD_INPUT, read_bytes, table_of_bytes
from trueplumb.files.table import Reading, Table
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import counted
from trueplumb.predictions.context import Context
from trueplumb.predictions.cost_matrix import read_cost_matrix
from trueplumb.predictions.examples import read_examples
from trueplumb.predictions.gold_file import with_true_labels
from trueplumb.predictions.groups import first_places, groups_of, joined_groups
from trueplumb.predictions.question_file import QuestionFile, read_question_file
from trueplumb.predictions.roles import find_roles
from trueplumb.predictions.texts import read_labelled, state_key
from trueplumb.questions import Example
from trueplumb.spelling import named
from trueplumb.stress.filler import cue_words
from trueplumb.stress.generators import TASKS
from trueplumb.stress.generators.tasks import generate
from trueplumb.stress.items import Costs, Item, Labelled
from trueplumb.stress.manifest import read_manifest
from trueplumb.stress.options import StressOptions
from trueplumb.stress.records import kind_of
from trueplumb.stress.sampling import (
    USUAL_ITEMS,
    ClassSizes,
    classes_of_items,
    quota_filled,
    sample_and_extras,
)

OF_A_TABLE = (
    "gold",
    "labels",
    "text",
    "classes",
    "ordered",
    "question",
    "examples",
    "group",
    "sheet",
)


@dataclass
class Source:
    """Items in a random order, with each one's cluster.

    The first `sample` of them are a random sample of the `usable` ones, and the rest are extra
    items of rare `classes`. `cues` are the words that go with a label.
    """

    items: list[Item]
    reading: Reading
    costs: Costs = field(default_factory=dict)
    without_shortcuts: bool = False
    examples: list[Example] = field(default_factory=list)
    clusters: list[int] = field(default_factory=list)
    sample: int = 0
    usable: int = 0
    classes: ClassSizes = field(default_factory=dict)
    cues: frozenset[str] = frozenset()


def is_task(name: str) -> bool:
    """Say whether a name is a generator's, and not also a file's."""
    return name in TASKS and not Path(name).is_file()


def read_source(name: str) -> tuple[bytes, str]:
    """Read a file, whose name may be a slip for a task's."""
    if name != STANDARD_INPUT and not Path(name).exists() and not Path(name).suffix:
        close = difflib.get_close_matches(name, TASKS, n=1, cutoff=0.5)
        raise InputError(
            f"{name}: there is no such file or task.{f' Did you mean {close[0]}?' if close else ''}"
            f" The tasks are {', '.join(TASKS)}."
        )
    return read_bytes(name)


def generated_source(options: StressOptions, task: str) -> Source:
    """Generate a task's items."""
    options.refuse(OF_A_TABLE, f"describes a table of texts, but {task} is generated")
    tier = options.tier or "plain"
    made = generate(task, options.limit or USUAL_ITEMS, options.seed, tier)
    description = f"Generated, in the {tier} tier, with seed {options.seed}."
    for number, item in enumerate(made.items, 1):
        item.id = f"item {number}"
    reading = Reading(source=task, unit="item", description=description)
    return _finished(options, Source(made.items, reading, made.costs, tier == "policy"))


def file_source(options: StressOptions, data: bytes, name: str) -> Source:
    """Read a manifest, or a file of texts and labels."""
    if options.tier is not None:
        raise UsageError(f"--tier is for generated tasks, and {name} is a file. Leave it out.")
    if kind_of(data) != "manifest":
        stated = read_question_file(options.question) if options.question else None
        return table_source(options, table_of_bytes(data, name, sheet=options.sheet), stated)
    options.refuse(OF_A_TABLE, f"describes a table of texts, but {name} is a manifest")
    items, costs, without_shortcuts, reading = read_manifest(data, name)
    return _finished(options, Source(items, reading, costs, without_shortcuts))


def table_source(options: StressOptions, table: Table, stated: QuestionFile | None) -> Source:
    """Make an item of each row of a table."""
    whole, hints = with_true_labels(table, options)
    table = Context(group=options.group or None).hidden_from(whole, hints)
    if (text := find_roles(table, hints).text) is None:
        raise InputError(
            f"{table.name}: it holds no texts to vary. {table.listing()} Name them with "
            f"{named('text', 'COLUMN')}, or measure predictions with `trueplumb calibration`."
        )
    rows, reading = read_labelled(table, hints, stated)
    # Groups that were found hold the repeated texts already, unless those are objects.
    by_text = bool(options.group) or text.values.dtype == pl.Object
    found = groups_of(
        whole,
        options.grouping,
        np.searchsorted(whole.lines, [row.line for row in rows]),
        text=None if by_text else whole.column(text.name),
        taken=reading.roles,
    )
    groups = [None] * len(rows) if found is None else found.codes.tolist()
    reading.notes += [] if found is None else [found.note]
    several = len({row.question.type for row in rows}) > 1
    items = [
        Item(
            id=f"{reading.unit} {row.line}",
            state=row.state,
            questions={
                row.question.type if several else "label": Labelled(
                    question=row.question, gold=row.gold
                )
            },
            cluster=None if group is None else str(group),
        )
        for row, group in zip(rows, groups, strict=True)
    ]
    source = Source(items, reading)
    if options.examples is not None:
        taught = read_examples(options.examples, options, rows, stated, reading)
        source.examples = [Example(state=e.state, question=e.question, gold=e.gold) for e in taught]
    return _finished(options, source, by_text=by_text)


def _finished(options: StressOptions, source: Source, *, by_text: bool = True) -> Source:
    """Keep whole clusters in a seeded order, so that any start of the run is a fair sample."""
    if options.strict:
        source.reading.require_every_row(named("strict", True))
    stated = _clusters(source.items, by_text=False)
    clusters = _clusters(source.items, by_text=True) if by_text and not options.no_group else stated
    if max(clusters) < max(stated):
        source.reading.notes.append(
            f"Items that share their text are not taken as independent, so the {len(clusters):,} "
            f"count as {counted(max(clusters) + 1, 'group')}. If they are independent, say "
            f"{named('no_group', True)}."
        )
    rank = MeasureSettings.from_options(options).rng("limit").permutation(len(clusters))
    order = np.argsort(rank[clusters], kind="stable").tolist()
    items, clusters = [source.items[at] for at in order], [clusters[at] for at in order]
    source.usable, source.classes = len(items), classes_of_items(items)
    filled = quota_filled(
        items, clusters, source.classes, MeasureSettings.from_options(options).tolerance
    )
    source.sample, extras = sample_and_extras(filled, options.limit)
    if source.sample + extras.size == source.usable:
        source.sample, extras = source.usable, extras[:0]
    else:
        source.reading.notes += _sample_notes(options, source, extras.size)
    kept = [*range(source.sample), *extras.tolist()]
    source.items, source.clusters = [items[at] for at in kept], [clusters[at] for at in kept]
    source.cues = cue_words(source.items)
    if options.cost_matrix is not None:
        source.costs |= _own_costs(options.cost_matrix, source.items)
    return source


def _sample_notes(options: StressOptions, source: Source, extras: int) -> list[str]:
    more = "" if options.limit else "; --limit N takes more"
    sample = f"a random sample of the {counted(source.usable, 'usable item')}{more}."
    if not extras:
        return [f"These are {sample}"]
    return [
        f"{source.sample:,} of these are {sample} The other {extras:,} fill up the classes that it "
        "holds few of, and enter no average."
    ]


def _clusters(items: list[Item], *, by_text: bool) -> list[int]:
    """Join the items that share a named cluster or, if asked, a text."""
    keys = [[item.cluster or None for item in items]]
    keys += [[state_key(item.state) for item in items]] if by_text else []
    found: list[int] = joined_groups([first_places(own) for own in keys]).tolist()
    return found


def _own_costs(file: str, items: list[Item]) -> Costs:
    """Give the user's matrix to each question whose options it covers."""
    matrix, offered = read_cost_matrix(file), dict[str, dict[str, None]]()
    for item in items:
        for name, own in item.questions.items():
            offered.setdefault(name, {}).update(dict.fromkeys(own.question.options))
    costs, errors = {}, []
    for name, options in offered.items():
        try:
            rows = matrix.for_classes(list(options))[0].tolist()
        except InputError as error:
            errors.append(error)
            continue
        costs[name] = {
            t: dict(zip(options, row, strict=False)) for t, row in zip(options, rows, strict=True)
        }
    if not costs:
        raise errors[0]
    return costs
