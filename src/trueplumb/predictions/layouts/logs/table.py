"""Put the reduced logs of an input together as one table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import Column, name_key
from trueplumb.files.labels import Options, classes_of
from trueplumb.files.stacks import Stack
from trueplumb.files.table import SetAside, Table
from trueplumb.phrases import counted, figure, listed, percent
from trueplumb.predictions.layouts.logs.log import (
    CONFIDENCE,
    FAULT,
    GRADE,
    ID,
    LOGITS,
    MODEL,
    NUMBERS,
    PREDICTED,
    TARGET,
    TASK,
    TOKENS,
    Columns,
    Log,
)
from trueplumb.predictions.layouts.logs.reduction import Part, stored_field
from trueplumb.predictions.roles import says_wrong

KIND = "probability kind"
_MOST_CLASSES = 100


def table_of(parts: Sequence[Part], name: str, notes: Iterable[str] = ()) -> Table:
    """Put logs one below another. Tasks are told apart, and so are models and repeated runs."""
    logs, stream = [part.log for part in parts], parts[0].log.source.stream
    own, other = _stacked(parts)
    lines, unread, faults = _numbered(parts)
    tools = " and ".join(dict.fromkeys(log.tool for log in logs))
    form = f"{len(parts)} logs" if len(parts) > 1 else stream.form
    unit = "record" if len(parts) > 1 else stream.unit
    table = Table(name, f"{form}, {tools}" if tools else form, [], lines, unit, unread, tool=tools)
    if len(lines) == len(faults):
        first = [*faults.values(), *unread][0]
        where = f"{name}, {unit} {first.line}"
        raise InputError(f"{where}: {first.cause}. {first.mend}\nNo row could be used.")
    if not tools:
        return replace(table, columns=[Column(*column) for column in other.items()])

    said = [*_notes_of(logs), *notes]
    _settle_probabilities(own, logs)
    if KIND in own and TASK in own:
        bare_tasks = own[TASK].filter(own[KIND].is_not_null()).unique(maintain_order=True)
        advice = next((p.log.advice() for p in parts if p.own.keys().isdisjoint(NUMBERS)), "")
        said.append(
            f"There are no probabilities in {listed(bare_tasks)}. For a verdict on the rest, "
            f"measure it without them. {advice}".strip()
        )
    said += [*_accuracy_by_task(own), *_notes_on_grades(own)]
    classes = logs[0].classes if len({log.classes for log in logs}) == 1 else ()
    classes = _settle_labels(own, logs[0], classes)
    columns = _columns(own, other, logs[0])
    table = replace(table, columns=columns, classes=classes, notes=tuple(said), faults=faults)
    apart = tuple(key for key in (TASK, MODEL, "pass") if table.find(key))
    bare = own.keys().isdisjoint(NUMBERS)
    advice = " ".join(dict.fromkeys(log.advice() for log in logs)) if bare else ""
    fields = (*logs[0].metrics, *parts[0].paths)
    return _without_strays(replace(table, apart=apart, advice=advice, fields=fields))


def _notes_of(logs: Sequence[Log]) -> list[str]:
    """Name the tasks of a note that not all logs share."""
    whose: dict[str, list[str]] = {}
    for log in logs:
        for note in log.notes:
            whose.setdefault(note, []).append(log.task or log.source.stream.name)
    return [
        note if len(own) == len(logs) else f"{listed(dict.fromkeys(own), most=3)}: {note}"
        for note, own in whose.items()
    ]


def _stacked(parts: Sequence[Part]) -> tuple[Columns, Columns]:
    own, other, runs = Stack(stored_field), Stack(stored_field), Counter[tuple[Any, Any]]()
    for part in parts:
        log, n, columns = part.log, len(part.lines), dict(part.own)
        runs[log.task, log.model] += log.task is not None
        model = log.model
        if (turn := runs[log.task, log.model]) > 1:
            model = f"{model or 'model'}, run {turn}"
            columns.pop(MODEL, None)
        for key, value in {TASK: log.task, MODEL: model}.items():
            if len(parts) > 1 and key not in columns:
                columns[key] = pl.repeat(value or key, n, eager=True)
        columns.pop(FAULT, None)
        own.add(columns, n)
        other.add(part.other, n)
    return own.columns(), other.columns()


def _numbered(parts: Sequence[Part]) -> tuple[np.ndarray, list[SetAside], dict[int, SetAside]]:
    """Number the rows on from one log to the next, and say where each faulty one is in its own."""
    lines, unread, faults, passed = [], list[SetAside](), dict[int, SetAside](), 0
    for part in parts:
        stream, failures = part.log.source.stream, []
        if (texts := part.own.get(FAULT)) is not None:
            for at in texts.is_not_null().arg_true():
                cause, _, mend = texts[at].partition("\n")
                failures.append(SetAside(line=int(part.lines[at]), cause=cause, mend=mend))
        last = max([*part.lines[-1:].tolist(), *(row.line for row in part.unread)], default=0)
        for row in [*part.unread, *failures] if len(parts) > 1 else ():
            row.cause += f" ({stream.name}, {stream.unit} {row.line})"
            row.line += passed
        lines.append(part.lines + passed if passed else part.lines)
        unread += part.unread
        faults |= {row.line: row for row in failures}
        passed += last
    numbers = np.concatenate(lines) if len(lines) > 1 else lines[0]
    return numbers, sorted(unread, key=lambda row: row.line), faults


def _settle_probabilities(own: Columns, logs: Sequence[Log]) -> None:
    """Keep one column of probabilities, and mark the tasks and models that have none."""
    wanted = logs[0].request.hints.probability
    if wanted and not {*wanted} <= own.keys() | logs[0].reads:
        for key in NUMBERS:
            own.pop(key, None)
    if TOKENS in own:
        whole = own[TOKENS].null_count() == own[CONFIDENCE].null_count()
        del own[CONFIDENCE if whole else TOKENS]
    if LOGITS in own and CONFIDENCE in own:
        weights = (
            own.pop(LOGITS)
            .cast(pl.List(pl.Float64))
            .list.eval((pl.element() - pl.element().max()).exp())
        )
        own[CONFIDENCE] = own[CONFIDENCE].fill_null(1 / weights.list.sum())
        own.pop(TARGET, None)
    keys = [own[key].alias(key) for key in (TASK, MODEL, "pass") if key in own]
    for numbers in (own[key] for key in NUMBERS if key in own and keys):
        if numbers.has_nulls() and logs[0].task is not None:
            frame = pl.DataFrame([*keys, numbers.is_null().alias("bare")])
            bare = pl.col("bare").all().over([key.name for key in keys])
            if (kinds := frame.select(pl.when(bare).then(pl.lit("none"))).to_series()).count():
                own[KIND] = kinds


def _accuracy_by_task(own: Columns) -> list[str]:
    """Give the figures that the tool printed for one model, since it pools no tasks either."""
    if not own.keys() >= {TASK, GRADE} or (MODEL in own and own[MODEL].n_unique() > 1):
        return []
    frame = pl.DataFrame({TASK: own[TASK].cast(pl.String), GRADE: own[GRADE]}).drop_nulls()
    means = frame.group_by(TASK).mean().sort(GRADE, TASK).rows()
    each = listed((f"{task} {percent(mean)}" for task, mean in means), most=8, longest=120)
    return [f"The tool's accuracy by task, lowest first: {each}."] if len(means) > 1 else []


def _notes_on_grades(own: Columns) -> list[str]:
    """Say what the tool's own figure is, where partial credit or a lack of tokens moves ours."""
    if (grades := own.get(GRADE)) is None:
        return []
    mean, causes = figure(float(grades.sum()) / grades.count()), []
    if partly := int((~grades.is_in([0.0, 1.0])).sum()):
        causes.append(f"{counted(partly, 'answer')} with partial credit, counted here as wrong")
    for numbers in (own[key] for key in NUMBERS if key in own):
        lacking = numbers.is_null() & grades.is_not_null()
        if bare := int((lacking & own[KIND].is_null() if KIND in own else lacking).sum()):
            causes.append(f"{counted(bare, 'answer')} with no probability, set aside here")
    own[GRADE] = grades == 1
    return [f"The tool's grades average {mean}, with {' and '.join(causes)}."] if causes else []


def _settle_labels(own: Columns, log: Log, classes: tuple[str, ...]) -> tuple[str, ...]:
    """Keep the true labels only where they give the tool's own grades, and return the classes."""
    request, grades, hints = log.request, own.get(GRADE), log.request.hints
    classes = classes if LOGITS in own and not hints.classes else ()
    if LOGITS in own and TARGET in own and classes:
        own[TARGET] = pl.Series(classes).gather(own[TARGET])
    if request.has_labels and hints.gold != TARGET:
        own.pop(TARGET, None)
    if grades is None or request.has_labels:
        if grades is not None and not hints.correct and own.keys() & {LOGITS, PREDICTED}:
            del own[GRADE]
        return classes
    known = TARGET in own and own[TARGET].filter(grades.is_not_null()).null_count() == 0
    if known and log.shuffles and MODEL in own:
        rows = pl.DataFrame({key: own[key] for key in (TASK, ID, TARGET) if key in own})
        rows = rows.drop_nulls(TARGET).unique()
        known = rows.drop(TARGET).is_unique().all()
    inverted = says_wrong(Column(hints.correct or "", grades))
    if inverted or not (known and (LOGITS in own or _labels_agree(own))):
        own.pop(TARGET, None)
    if TARGET not in own or LOGITS in own:
        own.pop(PREDICTED, None)
    return classes


def _labels_agree(own: Columns) -> bool:
    """Say whether the answers are a few classes, and equal their targets just where right."""
    graded, right = own[GRADE].is_not_null(), own[GRADE].drop_nulls().to_numpy()
    if PREDICTED not in own or own[TARGET].n_unique() > min(_MOST_CLASSES, len(right) / 2):
        return False
    labels = [Column(key, own[key].filter(graded)).labels for key in (TARGET, PREDICTED)]
    if len(labels[1].names) > _MOST_CLASSES:
        return False
    options = Options(classes_of([each.counts() for each in labels], []))
    gold, said = (each.mapped(options.find) for each in labels)
    return bool(
        right.any() and min(gold.min(), said.min()) >= 0 and ((gold == said) == right).all()
    )


def _columns(own: Columns, other: Columns, log: Log) -> list[Column]:
    """Name the columns as the options do. A task or a model that is the only one is left out."""
    hints, paths = log.request.hints, log.request.paths
    for key in (key for key in (TASK, MODEL) if key in own):
        users = any(name_key(name) in ({TASK} if key == TASK else names.MODEL) for name in other)
        alone = own[key].drop_nulls().n_unique() == 1
        if (users and log.task is None) or (alone and (users or key not in paths)):
            del own[key]
    if TASK in own and ID in own and own[TASK].n_unique() > 1:
        own[ID] = own[TASK] + "/" + own[ID].cast(pl.String)
    titles = {GRADE: hints.correct or (log.metric if log.metric in names.CORRECT else GRADE)}
    if hints.predicted and hints.predicted in log.reads:
        titles[PREDICTED] = hints.predicted
    ours = {titles.get(key, key): series for key, series in own.items()}
    theirs = {name: series for name, series in other.items() if name not in {*ours, *NUMBERS}}
    return [Column(name, series) for name, series in (ours | theirs).items()]


def _without_strays(table: Table) -> Table:
    """A failed request that names no model, among several, counts against each."""
    if (models := table.find(MODEL)) is None or not table.faults:
        return table
    stray = models.values.is_null().to_numpy() & np.isin(table.lines, [*table.faults])
    unread = [*table.unread, *(table.faults[line] for line in table.lines[stray].tolist())]
    return replace(table.take(np.flatnonzero(~stray)), unread=unread)
