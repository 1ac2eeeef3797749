"""Old replies count only if a fresh sample agrees: those in the cache, and a run's earlier ones.

The sample is drawn by the system's entropy, so that no seed and no rerun fixes its rows. What comes
of it is all in the ledger.
"""

import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from trueplumb.engine.agreement import Agreement, agreement, distance, drawn, sample_size
from trueplumb.engine.cache import Cache
from trueplumb.engine.lanes import ChangedError, ModelDownError, Reply, Shared
from trueplumb.errors import CancelledError, StoppedError
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.answers import failed
from trueplumb.phrases import counted, listed
from trueplumb.questions import Answer, Request
from trueplumb.stats.replicates import all_so_late, same_shares

# Asks requests of the model under a title, and records what comes.
Send = Callable[[Shared, Sequence[Request], str], None]
# A request's id and questions, since a long one is sent in parts.
_Part = tuple[str, tuple[str, ...]]

# A break no longer than this is treated as a slow stretch of one run.
_SHORT_BREAK_SECONDS = 15 * 60
_SUSPICIOUS = 0.002
_FEWEST_TO_COMPARE = 10
_SET_ASIDE = "the model may have changed during the run, so this answer is set aside"


class _Trace(NamedTuple):
    """What is held in memory of an answer in the ledger."""

    seq: int
    by: str | None
    said: Hashable
    sureness: int


class _UnansweredError(Exception):
    """Too much of a sample got no reply."""


class Rechecks:
    """One model's checks in one sitting. A ledger that is not `vouched` for is always checked."""

    def __init__(self, name: str, ledger: Ledger, *, vouched: bool) -> None:
        self._name, self._rng = name, np.random.default_rng()
        stages = list(ledger.entries("stage"))
        asked = [entry for entry in stages if entry.get("model") == name]
        checks = [e for e in stages if e.get("of") == name and e.get("against") == "run"]
        self._failures = sum(entry["outcome"] != "same" for entry in checks)
        last = asked[-1] if asked else {}
        short = 0 <= time.time() - last.get("time", 0) <= _SHORT_BREAK_SECONDS
        recent = vouched and short and not self._failures
        self.due = bool(asked) and not recent
        # Replies that the cache took after this row are as new as the run's own.
        self.cache_row: int | None = last.get("cache_row") if recent else None
        self._breaks = {entry.get("sitting", 0) for entry in asked}
        self._breaks -= {min(self._breaks, default=0)}
        self._turns: set[int] = set()
        self._cleared: set[int] = set()
        self._resumed, self._took_from_cache = bool(asked), False

    def sample_due(self, ledger: Ledger, requests: Mapping[str, Request]) -> list[Request]:
        """Return a sample like the one that is to come before anything else is asked."""
        traces = self._traces(ledger, requests) if self.due else {}
        return [self._request(requests, part) for part in list(traces)[: self._size(len(traces))]]

    def before(self, shared: Shared, requests: Mapping[str, Request], send: Send) -> None:
        """Stop if the run's earlier answers are due a check, and fail it."""
        self._breaks |= {shared.since} if self._resumed else set()
        if self.due:
            self._require_same(shared, requests, shared.ledger.next_seq(), send)
            self._cleared.add(shared.since)
            self.due = False

    def after(self, shared: Shared, requests: Mapping[str, Request], send: Send) -> None:
        """Check the earlier answers if the later ones look like another model's."""
        if (self._breaks | self._turns) <= self._cleared and len(shared.names[self._name]) < 2:
            return
        traces = list(self._traces(shared.ledger, requests).values())
        turns = {*self._turns, *self._new_names(traces), *self._shifts(traces)}
        for turn in sorted(turns - self._cleared):
            self._require_same(shared, requests, turn, send)
            self._cleared.add(turn)

    @contextmanager
    def cache(
        self,
        shared: Shared,
        requests: Sequence[Request],
        model: bytes,
        stored: Callable[[Request], tuple[bytes, Reply] | None],
        send: Send,
    ) -> Iterator[set[int]]:
        """Ask a sample of what the cache holds, and yield the `id` of each request in it.

        Unless the sample agrees, the cache's old replies are out of sight meanwhile.
        """
        cache, old, names = shared.cache, dict[bytes, tuple[Request, Hashable]](), set[str | None]()
        for request in requests:
            if (found := stored(request)) and not cache.is_after(found[0], self.cache_row):
                old.setdefault(found[0], (request, _said(found[1].answers)))
                names.add(found[1].by)
        if not old:
            yield set()
            return
        newest, began = cache.newest(), shared.ledger.next_seq()
        held, answers = zip(*old.values(), strict=True)
        sample = [held[at] for at in drawn(answers, sample_size(len(old)), self._rng)]
        kept = [(r, found[1]) for r in sample if (found := stored(r))]
        outcome: str = "unanswered"
        try:
            with cache.only_after(newest):
                fresh = self._heard(shared, sample, send, aside=False)
            if len(sample) == len(old):
                outcome = "replaced"
            elif len(fresh) == len(kept) == len(sample):
                renamed = {reply.by for reply in fresh.values()} != names
                outcome = "changed" if renamed else self._compare(shared, kept, fresh, send)
        except _UnansweredError:
            pass
        self._note(shared, "cache", outcome, len(sample), len(old))
        if outcome == "changed":
            cache.forget(model, newest)
            # What the run holds from the cache, or from another sitting, is as doubtful.
            self._turns |= {began} if self._resumed or self._took_from_cache else set()
        self._took_from_cache |= outcome == "same"
        if why := _NOT_USED.get(outcome):
            others = counted(len(old) - len(sample), "cached reply", "cached replies")
            shared.watcher.say(f"{self._name} {why}, so it is asked again in place of {others}.")
        hidden = newest if self.cache_row is None else self.cache_row
        with cache.only_after(0 if outcome == "same" else hidden):
            yield set(map(id, sample))

    def _require_same(
        self, shared: Shared, requests: Mapping[str, Request], turn: int, send: Send
    ) -> None:
        """Check the answers before entry `turn`. Unless they pass, set the later ones aside."""
        traces = self._traces(shared.ledger, requests)
        earlier = [part for part, trace in traces.items() if trace.seq < turn]
        if not earlier:
            return
        places = drawn([traces[p].said for p in earlier], self._size(len(earlier)), self._rng)
        chosen = {traces[earlier[at]].seq: earlier[at] for at in places}
        kept = [
            (self._request(requests, chosen[entry["seq"]]), _reply(entry))
            for entry in shared.ledger.entries("answer", models=[self._name])
            if entry["seq"] in chosen
        ]
        later = [part for part, trace in traces.items() if trace.seq >= turn]
        try:
            fresh = self._heard(shared, [request for request, _ in kept], send, aside=True)
            if 2 * len(fresh) < len(kept):
                raise _UnansweredError
            names = {r.by for r in fresh.values() if r.by} - {traces[p].by for p in earlier}
            outcome = "changed" if names else self._compare(shared, kept, fresh, send)
        except (_UnansweredError, StoppedError) as error:
            if later:
                self._set_aside(shared, later)
                self._note(shared, "run", "unanswered", len(kept), len(earlier))
            if isinstance(error, StoppedError):
                raise
            raise ModelDownError(
                f"{self._name} failed most of a fresh sample, so it is not known to answer as it "
                "did earlier in this run."
            ) from None
        self._note(shared, "run", outcome.replace("noisy", "same"), len(kept), len(earlier))
        if outcome == "changed":
            self._set_aside(shared, later)
            now = f"is now answered by {listed(sorted(filter(None, names)))}"
            raise ChangedError(
                f"{self._name} has changed during this run: it "
                f"{now if names else 'gives other answers to the same requests'}. Answers from "
                "before and after are not pooled. Start a new run, or put the model back and "
                "resume."
            )

    def _compare(
        self,
        shared: Shared,
        kept: Sequence[tuple[Request, Reply]],
        fresh: Mapping[_Part, Reply],
        send: Send,
    ) -> Agreement:
        rows = [(r, old.answers, fresh[_part(r)].answers) for r, old in kept if _part(r) in fresh]

        def again() -> dict[int, tuple[float, float, float]]:
            second = self._heard(shared, [request for request, *_ in rows], send, aside=True)
            if 2 * len(second) < len(rows):
                raise _UnansweredError
            found = {}
            for at, (request, old, new) in enumerate(rows):
                if last := second.get(_part(request)):
                    apart = partial(distance, request.questions)
                    found[at] = moved[at], apart(old, last.answers), apart(new, last.answers)
            return found

        moved = [distance(request.questions, old, new) for request, old, new in rows]
        return agreement([_said(old) for _, old, _ in rows], moved, again, self._rng)

    def _heard(
        self, shared: Shared, requests: Sequence[Request], send: Send, *, aside: bool
    ) -> dict[_Part, Reply]:
        """Ask afresh, and return the replies that came. Those kept `aside` are no row's answer."""
        heard: dict[_Part, Reply] = {}

        def hear(request: Request, reply: Reply) -> None:
            if all(answer.failure != "error" for answer in reply.answers.values()):
                heard[_part(request)] = reply

        cache = Cache(None, shared.watcher.say) if aside else shared.cache
        send(replace(shared, hear=hear, aside=aside, cache=cache), requests, "Checking")
        if shared.watcher.cancelled:
            raise CancelledError("Stopped.")
        return heard

    def _traces(self, ledger: Ledger, requests: Mapping[str, Request]) -> dict[_Part, _Trace]:
        """Return the answers that stand, in the order in which they came."""
        traces: dict[_Part, _Trace] = {}
        for entry in ledger.entries("answer", models=[self._name]):
            part, answers = (
                (entry["request"], tuple(sorted(entry["answers"]))),
                entry["answers"].values(),
            )
            traces.pop(part, None)
            if (
                answers
                and part[0] in requests
                and requests[part[0]].questions.keys() >= set(part[1])
                and all(answer.get("failure") not in ("error", "over_limit") for answer in answers)
            ):
                traces[part] = _trace(entry)
        return traces

    def _new_names(self, traces: Sequence[_Trace]) -> Iterator[int]:
        """Yield where a name began to answer, if that is too late for one of a steady mixture."""
        traces, first = [trace for trace in traces if trace.by], dict[str | None, int]()
        for at, trace in enumerate(traces):
            first.setdefault(trace.by, at)
        for name, count in Counter(trace.by for trace in traces).items():
            if all_so_late(count, len(traces) - first[name], len(traces)) < _SUSPICIOUS:
                yield traces[first[name]].seq

    def _shifts(self, traces: Sequence[_Trace]) -> Iterator[int]:
        """Yield the breaks at which the kinds of answer shift, though rows go in a random order."""
        for turn in self._breaks:
            sides = [
                [(t.said, t.sureness) for t in traces if (t.seq < turn) == early]
                for early in (True, False)
            ]
            if min(map(len, sides)) >= _FEWEST_TO_COMPARE and same_shares(*sides) < _SUSPICIOUS:
                yield turn

    def _size(self, answers: int) -> int:
        """Each failed check doubles the sample, so that trying again is no way past it."""
        return min(answers, sample_size(answers) << min(self._failures, 20))

    def _request(self, requests: Mapping[str, Request], part: _Part) -> Request:
        questions = {n: q for n, q in requests[part[0]].questions.items() if n in part[1]}
        return requests[part[0]].model_copy(update={"model": self._name, "questions": questions})

    def _set_aside(self, shared: Shared, parts: Sequence[_Part]) -> None:
        error = failed("error", _SET_ASIDE).model_dump(exclude_defaults=True)
        entries = [
            {"model": self._name, "request": id_, "answers": dict.fromkeys(names, error)}
            for id_, names in parts
        ]
        shared.ledger.append("answer", entries)

    def _note(self, shared: Shared, against: str, outcome: str, sampled: int, of: int) -> None:
        entry = {"stage": "check", "of": self._name, "against": against, "outcome": outcome}
        shared.ledger.append("stage", [entry | {"sampled": sampled, "replies": of}])


_NOT_USED = {
    "changed": "no longer answers as the cache says",
    "noisy": "varies too much for its cached replies to be checked",
    "unanswered": "failed part of the fresh sample that checks the cache",
}


def _part(request: Request) -> _Part:
    return request.id, tuple(sorted(request.questions))


def _said(answers: Mapping[str, Answer]) -> Hashable:
    return tuple(answer.failure or answer.chosen for answer in answers.values())


def _reply(entry: Mapping[str, Any]) -> Reply:
    answers = {name: Answer.model_validate(answer) for name, answer in entry["answers"].items()}
    return Reply(answers, entry.get("answered_by"))


def _trace(entry: Mapping[str, Any]) -> _Trace:
    answers = list(entry["answers"].values())
    said = tuple(answer.get("failure") or answer.get("chosen") for answer in answers)
    sure = max(filter(None, answers[0].get("probabilities") or ()), default=0.0)
    return _Trace(entry["seq"], entry.get("answered_by"), said, min(int(sure * 5), 4))
