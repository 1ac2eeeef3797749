"""Read users' transcripts: records, then a layout, then conversations."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files.streams import uncollected
from trueplumb.files.table import SetAside
from trueplumb.judge.files import by_name
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.transcripts.calls import Calls
from trueplumb.judge.transcripts.conversation import Conversation, LeftOut, Transcripts
from trueplumb.judge.transcripts.groups import named_fields, own_fields, ties_in
from trueplumb.judge.transcripts.layouts import LAYOUTS, layout_of, unwrap
from trueplumb.judge.transcripts.records import (
    ID,
    MODEL,
    SYSTEM,
    Row,
    Rows,
    Thread,
    open_rows,
    refusal,
)
from trueplumb.judge.transcripts.samples import Reservoir, note_sample
from trueplumb.judge.transcripts.turns import TurnReader
from trueplumb.phrases import counted, listed, quoted
from trueplumb.traces.bodies import with_system
from trueplumb.traces.fields import UnusableError, first_in, is_true, key_of, name_in
from trueplumb.traces.log import Log
from trueplumb.traces.messages import read_messages

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx", ".gz", ".eval")
# Where Langfuse's scheduled exports put their files, and what Inspect keeps beside its logs.
_FOLDERS = ("traces", "observations", "observations_v2")
_INDEXES = ("logs.json", "listing.json", "eval-set.json")
_NAME = "the conversations"

# A thread, with its source and the place of its file there.
_Found = tuple["_Reading", int, Thread]


def read_transcripts(source: object, options: JudgeOptions) -> Transcripts:
    """Read records in memory, a file, or every file in a folder."""
    return read_sources([source], options)[0]


def read_sources(
    sources: Sequence[object],
    options: JudgeOptions,
    limit: int | None = None,
    keep: Sequence[str] = (),
) -> list[Transcripts]:
    """Read each source. Of a long log, keep only a random sample of `limit` conversations.

    The fields at the dotted paths of `keep` are kept, whatever they hold.
    """
    readings = [_Reading(source, options, keep) for source in sources]
    pool = Reservoir[_Found](limit or 0, options.seed)
    with uncollected():
        for reading, at, thread in _threads(readings):
            reading.count(at, thread)
            if limit is None:
                reading.take(at, thread)
            else:
                pool.offer((reading, at, thread))
        for reading, at, thread in pool.items if pool.is_whole else pool.shuffled():
            if pool.is_whole or sum(len(own.found) for own in readings) != limit:
                reading.take(at, thread)
    # A tool numbers each log's samples anew, and nobody can give them other ids.
    tools, names = [own for own in readings if own.is_tools], Counter[tuple[str, str]]()
    for own in tools:
        names.update(own.names)
        own.names, own.is_among_others = names, len(tools) > 1
    # A source may be only the other half of another, as a batch's input is, or have none drawn.
    shared = [own for own in readings if own.is_tools or not pool.is_whole]
    shared = shared if any(own.found for own in shared) else []
    parts = [own.transcripts(may_be_empty=own in shared) for own in readings]
    if not pool.is_whole:
        drawn = [conversation.model for part in parts for conversation in part.conversations]
        models = {model for own in readings for model in own.models}
        note_sample(parts[0], len(drawn), pool.n, models.difference(drawn))
    _name_lone_tasks(parts, {name: m for own in readings for name, m in own.tasks.items()})
    return parts


def _name_lone_tasks(parts: Sequence[Transcripts], models: Mapping[str, str]) -> None:
    """Leave the task out of the name of each model that has only one."""
    counts = Counter(models.values())
    lone = {name: model for name, model in models.items() if counts[model] == 1}
    for part in parts:
        for own in chain[Conversation | LeftOut](part.conversations, part.left_out):
            if own.model in lone:
                own.model = lone[own.model]
    if several := [model for model, n in counts.items() if n > 1]:
        parts[0].notes.append(f"Each task of {listed(several)} has its own rates.")


def _threads(readings: Sequence["_Reading"]) -> Iterator[_Found]:
    """Yield all threads. The files of one tool's log are read together, whichever they are in."""
    logs, files = dict[type[Log], Calls](), list[tuple[_Reading, int]]()
    for reading in readings:
        for at, file in enumerate(reading.open()):
            if (layout := layout_of(file)) is None:
                reading.refuse(file)
            elif isinstance(layout.threads, type):
                calls = logs.get(layout.threads) or Calls(
                    layout.threads(), reading.column, reading.keep
                )
                logs.setdefault(layout.threads, calls).add(len(files), file)
                files.append((reading, at))
            else:
                yield from ((reading, at, thread) for thread in layout.threads(file))
            reading.is_tools |= layout is not None and layout.rank < 2
            for lost in file.broken:
                yield reading, at, Thread(lost.line, {}, refusal(lost.cause, lost.mend))
    for calls in logs.values():
        yield from ((*files[at], thread) for at, thread in calls.threads())
        files[0][0].notes += calls.notes()


def read_rows(sources: Sequence[object], options: JudgeOptions) -> list[Rows]:
    """Read labels. Where they are a tool's own scores, each row is one of its conversations."""
    files, logs = list[Rows](), list[int]()
    for at, source in enumerate(sources):
        is_folder = isinstance(source, Path) and source.is_dir()
        first = _files_in(source)[0][0] if isinstance(source, Path) and is_folder else source
        file = open_rows(first, options.sheet, "the labels", unwrap)
        fitting = (own for own in LAYOUTS for row in file.rows[:1] if own.fits(row.fields))
        if is_folder or (any(own.rank < 2 for own in fitting) and file.name != "standard input"):
            logs.append(at)
        files.append(file if at in logs else file.held())
    # Logs are read together, as the run's were, so that their conversations get the same names.
    plain = options.model_copy(update={"group": None, "strict": False})
    for at, part in zip(logs, read_sources([sources[at] for at in logs], plain), strict=True):
        conversations = enumerate(part.conversations, 1)
        rows = [Row(n, {**c.fields, "id": c.id, "model": c.model}) for n, c in conversations]
        files[at] = Rows(part.subject, "conversation", rows, [])
    return [file for at, file in enumerate(files) if file.rows or at not in logs]


def combined(parts: Sequence[Transcripts]) -> Transcripts:
    """Put several sources together. No model may have two conversations with one id."""
    whole = Transcripts(listed(part.subject for part in parts))
    for part in parts:
        whole.conversations += part.conversations
        whole.left_out += part.left_out
        whole.notes += part.notes
        whole.played |= part.played
    for (model, id_), count in Counter((c.model, c.id) for c in whole.conversations).items():
        if count > 1:
            raise InputError(
                f"{whole.subject}: {count} conversations of {model} have the id {quoted(id_)}. "
                "Give each its own id or its own `model`, since labels and verdicts go by them."
            )
    return whole


class _Reading:
    """One source, as its files are read. What cannot be judged is left out, and counted."""

    def __init__(self, source: object, options: JudgeOptions, keep: Sequence[str]) -> None:
        self.keep = keep
        self.is_tools = self.is_among_others = False
        self.models, self.names = set[str](), Counter[tuple[str, str]]()
        # The model of each name, which holds its task too if it has one.
        self.tasks: dict[str, str] = {}
        self._options, self._turns = options, TurnReader(options.assistant)
        self.column = options.group and key_of(options.group)
        self.files, self.notes = list[Rows](), list[str]()
        self.found: list[tuple[int, int, Conversation]] = []
        self._aside: list[tuple[int, SetAside, str | None]] = []
        self._grouped: set[int] = set()
        self._keys: list[str] = []
        self._paths, self._unread, self._openers = [source], list[str](), set[str]()
        self._subject = source.name if isinstance(source, Path) else ""
        if isinstance(source, Path) and source.is_dir():
            self._subject = source.resolve().name
            self._paths, self._unread = _files_in(source)

    def open(self) -> Iterator[Rows]:
        """Yield each file in turn. Only its name and its notes are kept."""
        for path in self._paths:
            file = open_rows(path, self._options.sheet, _NAME, unwrap)
            self._subject = self._subject or file.name
            self.files.append(replace(file, rows=[], rest=(), header={}))
            self._keys.append(file.listed_keys)
            yield file

    def refuse(self, file: Rows) -> None:
        """Stop at a file of no known layout, unless it is an index beside the logs."""
        if file.name in _INDEXES and len(self._paths) > 1:
            self._unread.append(file.name)
        elif file.rows:
            raise InputError(
                f"{file.name}: it holds no conversations. Give each record `messages`, or give a "
                f"table the columns conversation_id, role and content. Its fields are "
                f"{file.listed_keys}."
            )

    def count(self, at: int, thread: Thread) -> None:
        """Note a thread's name, which another may share whether or not both are drawn."""
        self.names[name := self._name(at, thread)] += 1
        # A record that names no model, in a file where others do, is no model of its own.
        if name[0] not in self.models and name_in(thread.fields, MODEL):
            self.models.add(name[0])

    def take(self, at: int, thread: Thread) -> None:
        """Make a conversation of a thread of the file at this place."""
        options, fields = self._options, thread.fields
        ties = ties_in(fields if thread.ties is None else thread.ties, self.column)
        if self.column in ties:
            self._grouped.add(at)
        name = self._name(at, thread)
        try:
            turns = self._turns.turns(_with_system(thread))
        except UnusableError as error:
            aside = SetAside(line=thread.number, cause=error.args[0], mend=error.args[1])
            self._aside.append(
                (at, aside, name[0] if options.name or name_in(fields, MODEL) else None)
            )
            self.names[name] -= 1
            return
        conversation = Conversation(
            id=name[1],
            model=name[0],
            category=name_in(fields, ["category"]),
            memory=options.memory or is_true(fields.get("memory")),
            messages=turns,
            ties=ties,
            fields=own_fields(fields, self.column) | named_fields(fields, self.keep),
        )
        self._openers.add(next(turn.role for turn in turns if turn.role != "system"))
        self.found.append((at, thread.number, conversation))

    def transcripts(self, *, may_be_empty: bool) -> Transcripts:
        """Return what was read, in the order of the files."""
        self.found.sort(key=lambda own: own[:2])
        conversations = [conversation for *_, conversation in self.found]
        for at in sorted({at for at, *_ in self.found} - self._grouped if self.column else ()):
            raise InputError(
                f"{self.files[at].name}: no record has a value of {quoted(self._options.group)} "
                f"to group by. Its fields are {self._keys[at]}."
            )
        self._aside.sort(key=lambda own: (own[0], own[1].line))
        left_out = [LeftOut(model=m, why=self.files[at].fault(own)) for at, own, m in self._aside]
        if left_out and (self._options.strict or not (conversations or may_be_empty)):
            raise InputError(left_out[0].why)
        if not (conversations or may_be_empty):
            cause = " ".join(["it has no conversations.", *self.notes])
            raise InputError(f"{self._subject}: {cause} Check that it was saved in full.")
        notes = [*dict.fromkeys(note for file in self.files for note in file.notes), *self.notes]
        notes += [*self._turns.notes(), *self._part_repeated_ids()]
        if len(conversations) > 1 and "user" not in self._openers:
            notes.append(
                "The assistant speaks first in every conversation. If they are newest first, "
                "number them in a column named turn."
            )
        if self._unread:
            notes.append(f"{self._subject} also holds {listed(self._unread)}, which is not read.")
        return Transcripts(self._subject, conversations, left_out, notes)

    def _name(self, at: int, thread: Thread) -> tuple[str, str]:
        model = self._options.name or name_in(thread.fields, MODEL)
        id_ = thread.id or name_in(thread.fields, ID) or self._place(at, thread.number)
        model = model or self._subject.partition(".")[0] or self._subject
        self.tasks[name := f"{model} ({thread.task})" if thread.task else model] = model
        return name, id_

    def _place(self, at: int, number: int) -> str:
        return self.files[at].places(number)[len(self._paths) > 1]

    def _part_repeated_ids(self) -> list[str]:
        """Add its place to each id that a model repeats, since labels and verdicts go by the id."""
        names = Counter[tuple[str, str]]()
        for at, number, conversation in self.found:
            if self.names[conversation.model, conversation.id] > 1:
                among = self.is_among_others or len(self._paths) > 1
                conversation.id += f"#{self.files[at].places(number)[among]}"
                names[key := (conversation.model, conversation.id)] += 1
                # One record may hold several conversations.
                conversation.id += f".{names[key]}" if names[key] > 1 else ""
        shared = f"{counted(names.total(), 'conversation')} share an id"
        example = [id_ for _, id_ in names][:1]
        return [f"{shared}, so each is named by its place too, as in {quoted(n)}." for n in example]


def _files_in(folder: Path) -> tuple[list[Any], list[str]]:
    """Return a folder's files of transcripts, and the names of whatever else it holds."""
    entries = by_name(folder.glob("[!.]*"))
    inner = [path for path in entries if path.name in _FOLDERS and path.is_dir()]
    entries = [
        p for own in entries for p in (by_name(own.glob("[!.]*")) if own in inner else [own])
    ]
    if not (paths := [p for p in entries if p.suffix.lower() in _SUFFIXES and p.is_file()]):
        raise InputError(f"{folder}: it holds no transcripts. Name a file of them, or a saved run.")
    read = set(paths)
    return paths, [path.name for path in entries if path not in read]


def _with_system(thread: Thread) -> Sequence[Any]:
    system = first_in(thread.fields, SYSTEM)
    messages = thread.messages()
    return with_system(system, read_messages(messages)) if system is not None else messages
