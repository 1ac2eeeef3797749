"""Join logged calls into conversations, so that the turns which each call repeats count once."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

import jiter

from trueplumb.judge.transcripts.groups import is_task, named_fields, worth_keeping
from trueplumb.judge.transcripts.records import Rows, Thread, refusal
from trueplumb.judge.transcripts.threads import moment_of
from trueplumb.phrases import counted
from trueplumb.traces.log import Call, Log, Place, versions_of
from trueplumb.traces.messages import Said
from trueplumb.traces.reader import calls_in
from trueplumb.traces.requests import Requests

_SORTED = json.JSONEncoder(sort_keys=True, check_circular=False)
_APPLICATION = "the application"
_NOTES = {
    "joined": "{} went on from earlier ones, whose turns count once.",
    "retried": "{} failed, then succeeded on a retry, which alone is judged.",
    "twice": "{} came twice, and each counts once.",
    "unasked": "The log lacks the prompt or the earlier turns of {}. Such a reply is judged alone.",
}


@dataclass(eq=False, slots=True)
class _Chat:
    """A conversation so far. `ends` are the keys under which a later call may go on from it."""

    calls: list[Call] = field(default_factory=list)
    said: list[Said] = field(default_factory=list)
    ends: list[Hashable] = field(default_factory=list)


class Calls:
    """Takes the files of one tool's log, and then gives their conversations."""

    def __init__(self, log: Log, column: str | None, keep: Sequence[str] = ()) -> None:
        self._named = keep
        self._log, self._column, self._calls = log, column, list[Call]()
        self._done = Counter[str]()
        # One copy of each message, and the hashes of its parts, by which it is known in any form.
        self._known: dict[Said, Said] = {}
        self._marked = cache(_marks_of)
        self._open: defaultdict[Hashable, dict[_Chat, None]] = defaultdict(dict)
        self._closed: dict[Hashable, _Chat] = {}
        self._sessions = Counter[str | None]()
        self._kin: dict[str, str] = {}

    def add(self, at: int, file: Rows) -> None:
        """Read the file that has this place among the others."""
        for records in (file.rows, file.rest):
            for number, record in records:
                self._keep(calls_in(self._log, Place(at, number), record))

    def threads(self) -> Iterator[tuple[int, Thread]]:
        """Yield each conversation and each call that gave none, with the place of its file."""
        self._keep(self._log.rest())
        calls = self._in_order()
        self._sessions.update(call.session for call in calls if call.kind == "model")
        models = _Models(calls)
        has_faults = any(call.fault for call in calls)
        answered = {
            self._asking(c, models.of([c])): n
            for n, c in enumerate(calls)
            if has_faults and c.replies
        }
        chats, runs = list[_Chat](), defaultdict[str | None, list[Call]](list)
        for at, call in enumerate(calls):
            if call.kind == "tool":
                runs[call.trace].append(call)
            elif call.fault is None:
                chats += self._join(call)
            elif answered.get(self._asking(call, models.of([call])), -1) > at:
                self._done["retried"] += 1
            else:
                own = {**call.fields, "model": models.of([call])}
                yield call.place.file, Thread(call.place.line, own, refusal(*call.fault.args))
        _add_runs(chats, runs)
        for chat in chats:
            first = chat.calls[0]
            root = self._root(_token(first))
            ties = {"session_id": first.session, "trace_id": root, "user_id": first.user}
            own = {**first.fields, **chat.calls[-1].fields, "model": models.of(chat.calls)}
            # A tool's other ids name its projects and its prompts' templates.
            is_users = isinstance(self._log, Requests)
            ties |= {k: v for k, v in own.items() if k == self._column or is_task(k)}
            ties = own | {"trace_id": root} if is_users else ties
            id_ = first.session or first.trace or first.id
            yield first.place.file, Thread(first.place.line, own, chat.said.copy, id_, ties)

    def notes(self) -> list[str]:
        """Say what was done to the calls."""
        done = (_NOTES[key].format(counted(n, "call")) for key, n in self._done.items() if n)
        return [*self._log.notes(), *done]

    def _keep(self, calls: Iterable[Call]) -> None:
        known = self._known.setdefault
        for call in calls:
            call.messages = [*map(known, call.messages, call.messages)]
            call.replies = [[*map(known, own, own)] for own in call.replies]
            call.fields = worth_keeping(call.fields, self._column) | named_fields(
                call.fields, self._named
            )
            self._calls.append(call)

    def _in_order(self) -> list[Call]:
        """Return the calls by their times, once each, less what only repeats a model's."""
        distinct: dict[Hashable, Call] = {}
        for at, call in enumerate(self._calls):
            self._log.settled(call)
            texts = tuple(map(id, chain(call.messages, *call.replies)))
            distinct.setdefault((call.id, call.time, texts) if call.id and call.time else at, call)
        self._done["twice"] = len(self._calls) - len(distinct)
        calls = _with_applications(list(distinct.values()))
        times = [moment_of(call.time or "") for call in calls]
        # Without times, a call still holds more turns than the one that it goes on from.
        sizes = (math.inf if call.follows else len(call.messages) for call in calls)
        times = [0] * len(calls) if any(map(math.isnan, times)) else times
        return [calls[at] for *_, at in sorted(zip(times, sizes, range(len(calls)), strict=True))]

    def _join(self, call: Call) -> list[_Chat]:
        """Add a call to the conversation that it goes on from, and return any that it begins."""
        chat, new = self._earlier(call)
        self._done["joined"] += bool(chat.calls)
        if not chat.calls and (call.follows or not any(s.role == "user" for s in new)):
            self._done["unasked"] += 1
            new = new if new else [Said("user", cut=True)]
        for key in chat.ends:
            self._open[key].pop(chat, None)
            self._closed[key] = chat
        begun = [] if chat.calls else [chat]
        chat.calls.append(call)
        chat.said += new
        if not (begun or (call.trace and call.trace == chat.calls[0].trace)):
            self._kin[self._root(_token(call))] = self._root(_token(chat.calls[0]))
        others = [_Chat([*chat.calls], [*chat.said]) for _ in call.replies[1:]]
        for own, reply in zip([chat, *others], call.replies, strict=True):
            own.said += reply
            marks = self._marks([*call.messages, *reply])
            own.ends = [] if "custom_id" in call.fields else self._keys(call, marks)
            if call.response_id:
                own.ends.append(call.response_id)
            if (scope := call.trace or call.session) and reply[-1].calls:
                own.ends.append(("calls", scope))
            for key in own.ends:
                self._open[key][own] = None
        return begun + others

    def _earlier(self, call: Call) -> tuple[_Chat, Sequence[Said]]:
        """Return the conversation that a call goes on from, or a new one; and what it adds."""
        said = call.messages
        if call.follows and (chat := self._latest(call.follows)):
            return chat, [own for own in said if own.role != "system" or own not in chat.said]
        # A service that keeps the history is sent only the results of its last calls.
        if chat := self._latest(("calls", call.trace or call.session)):
            sent = [own for own in said if own.role != "system"]
            if sent and sent[0].results and not sent[0].calls:
                return chat, sent
        for end in range(len(said), 0, -1):
            if said[end - 1].role != "assistant":
                continue
            keys = self._keys(call, self._marks(said[:end]))
            for chat in filter(None, map(self._latest, keys)):
                if said[:end] == chat.said:
                    return chat, said[end:]
                unseen = self._unseen(said[:end], chat)
                if not any(own.role == "assistant" for own in unseen):
                    return chat, [*unseen, *said[end:]]
            # A second way on from one reply shares its earlier turns with the first.
            if rival := next(filter(None, map(self._closed.get, keys)), None):
                self._kin[self._root(_token(call))] = self._root(_token(rival.calls[0]))
                break
        return _Chat(), said

    def _marks(self, said: Iterable[Said]) -> tuple[int, ...]:
        return tuple(chain.from_iterable(map(self._marked, said)))

    def _keys(self, call: Call, marks: tuple[int, ...]) -> list[Hashable]:
        """Say how to know some turns, surest first.

        Within a trace or a session the last reply is enough, since a caller may trim the history.
        LiteLLM makes up a session for a call that has none, so one of a single call is none.
        """
        if not marks:
            return []
        whole, session = hash(marks), call.session if self._sessions[call.session] > 1 else None
        keys: list[Hashable] = [
            (whole, session, call.user, call.asked),
            (whole, session, call.user, 0),
        ]
        if call.trace:
            keys = [(whole, "trace", call.trace), *keys, (marks[-1], "trace", call.trace, 1, 1)]
        return [*keys, (marks[-1], "session", session, 1, 1)] if session else keys

    def _asking(self, call: Call, model: str | None) -> Hashable:
        """Say how to know a call that is made again. Without a trace it may be another trial."""
        scope = call.session or call.trace
        return (
            (tuple(map(id, call.messages)), scope, model) if scope and call.messages else id(call)
        )

    def _latest(self, key: Hashable) -> _Chat | None:
        return next(reversed(chats)) if (chats := self._open.get(key)) else None

    def _unseen(self, history: Sequence[Said], chat: _Chat) -> list[Said]:
        """Return what is in a history and not in its conversation, as a new system prompt is."""
        seen, marks = set(map(id, chat.said)), None
        unseen = []
        for said in (own for own in history if id(own) not in seen):
            marks = marks or set(self._marks(chat.said))
            is_known = said.role != "system" and marks.issuperset(self._marked(said))
            is_quoted = said.text and any(said.text in own.text for own in chat.said)
            if not (is_known or (is_quoted and not said.calls and not said.results)):
                unseen.append(said)
        return unseen

    def _root(self, token: str) -> str:
        while (parent := self._kin.get(token, token)) != token:
            self._kin[token] = self._kin.get(parent, parent)
            token = parent
        return token


class _Models:
    """Names a call's model as it was asked for, unless several models answered to that name."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._returned = defaultdict[str | None, set[str]](set)
        self._answered = {call.asked for call in calls if call.asked and call.replies}
        self._has_models = any(call.kind == "model" for call in calls)
        for call in calls:
            if call.returned and call.replies:
                self._returned[call.asked].add(call.returned)

    def of(self, calls: Sequence[Call]) -> str | None:
        """A conversation in which several reply is of them all together, and of none alone."""
        return " + ".join(sorted(set(filter(None, map(self._name, calls))))) or None

    def _name(self, call: Call) -> str | None:
        if call.kind == "application" and self._has_models:
            return _APPLICATION
        asked = [call.asked] if call.replies else versions_of(call.asked, self._answered)
        if len(asked) != 1 or len(self._returned.get(asked[0], ())) > 1:
            return call.returned if call.replies else None
        return asked[0] or call.returned


def _token(call: Call) -> str:
    return call.trace or f"{call.place} {call.id}"


def _marks_of(said: Said) -> tuple[int, ...]:
    text = said.text.strip() if (role := said.role) != "system" else ""
    marks = (hash((role, text)),) if text else ()
    if not (said.calls or said.results):
        return marks
    uses = [(use.name, _canonical(use.arguments), 0) for use in said.calls]
    return (*marks, *map(hash, [*uses, *(result.text for result in said.results)]))


def _canonical(arguments: str) -> str:
    with suppress(ValueError, RecursionError):
        return _SORTED.encode(jiter.from_json((arguments or "{}").encode()))
    return arguments


def _with_applications(calls: list[Call]) -> list[Call]:
    """Keep what an application gave only if it has a text or a call that no model made."""
    if all(call.kind != "application" for call in calls):
        return calls
    written, kept = defaultdict[str | None, list[str]](list), []
    for call in sorted(calls, key=lambda call: (call.kind == "application", not call.replies)):
        own = [said for reply in call.replies for said in reply if said.role == "assistant"]
        texts = [said.text.strip() for said in own] + [u.name for said in own for u in said.calls]
        if call.kind == "application":
            earlier = written.get(call.trace)
            # JSON beside the models' own calls is a program's state.
            plain = (text for text in texts if text and text[0] not in "{[")
            if earlier is None and not (call.messages or call.replies):
                continue
            if earlier is not None and all(any(t in old for old in earlier) for t in plain):
                continue
        if call.kind != "tool":
            written[call.trace] += texts
        kept.append(call)
    return kept


def _add_runs(chats: Sequence[_Chat], runs: dict[str | None, list[Call]]) -> None:
    """Add the runs of tools that no later call shows: a last call's, or the application's own."""
    by_trace = defaultdict[str | None, list[_Chat]](list)
    for chat in chats if runs else ():
        for trace in dict.fromkeys(call.trace for call in chat.calls):
            by_trace[trace].append(chat)
    for trace, own in by_trace.items():
        ran = [run.replies[0][0] for run in runs.get(trace, ())] if trace else []
        if not any(said.calls for chat in own for said in chat.said):
            at = max(
                (n for n, said in enumerate(own[-1].said, 1) if said.role == "user"), default=0
            )
            own[-1].said[at:at] = ran
            continue
        for chat in own:
            for use in chat.said[-1].calls:
                fitting = [said for said in ran if use.name == said.calls[0].name]
                mark = _canonical(use.arguments)
                same = [
                    s
                    for s in fitting
                    if use.id == s.calls[0].id or mark == _canonical(s.calls[0].arguments)
                ]
                results = [
                    result._replace(id=use.id)
                    for s in (same or fitting)[-1:]
                    for result in s.results
                ]
                chat.said += [Said("tool", results=tuple(results))] if results else []
