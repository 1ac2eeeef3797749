"""Old replies count only if a fresh sample agrees: those in the cache, and a run's earlier ones.

The sample is drawn by the system's entropy, so that no seed and no rerun fixes its rows. What comes
of it is all in the ledger.
"""

import time
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from trueplumb.engine.agreement import (
    Agreement,
    agreement,
    distance,
    drawn,
    sample_size,
    sampled_agreement,
)
from trueplumb.engine.batches import LocalModel
from trueplumb.engine.cache import Cache
from trueplumb.engine.context import ChangedError, Context, ModelDownError, within_limits
from trueplumb.engine.dispatcher import Dispatcher
from trueplumb.engine.money.costs import Tariff
from trueplumb.engine.reply import Reply
from trueplumb.errors import CancelledError, StoppedError
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.answers import all_failed
from trueplumb.phrases import counted, listed
from trueplumb.questions import Answer, Request
from trueplumb.stats.replicates import all_so_late, same_shares

# A request's id and questions, since a long one is sent in parts.
_Part = tuple[str, tuple[str, ...]]

# A break no longer than this is treated as a slow stretch of one run.
_SHORT_BREAK_SECONDS = 15 * 60
_SUSPICIOUS = 0.002
_FEWEST_TO_COMPARE = 10
_SET_ASIDE = "the model may have changed during the run, so this answer is set aside"
_NOT_USED = {
    "changed": "no longer answers as the cache says",
    "noisy": "varies too much for its cached replies to be checked",
    "unanswered": "failed part of the fresh sample that checks the cache",
}


class _Trace(NamedTuple):
    seq: int
    by: str | None
    said: Hashable
    sureness: int


class _UnansweredError(Exception):
    """Too much of a sample got no reply."""


class CheckedModel:
    """One model in one sitting. A ledger that is not `vouched` for is always checked.

    `requests` holds, by id, those whose earlier answers may be asked for again.
    """

    def __init__(self, name: str, model: Tariff | LocalModel, ledger: Ledger, *, vouched: bool):
        self._name, self._model, self._rng = name, model, np.random.default_rng()
        self._samples = model.service.samples if isinstance(model, Tariff) else 1
        self.requests: Mapping[str, Request] = {}
        stages = list(ledger.entries("stage"))
        asked = [entry for entry in stages if entry.get("model") == name]
        checks = [e for e in stages if e.get("of") == name and e.get("against") == "run"]
        self._failures = sum(entry["outcome"] != "same" for entry in checks)
        last = asked[-1] if asked else {}
        short = 0 <= time.time() - last.get("time", 0) <= _SHORT_BREAK_SECONDS
        recent = vouched and short and not self._failures
        self._due = bool(asked) and not recent
        # Replies that the cache took after this row are as new as the run's own.
        self.cache_row: int | None = last.get("cache_row") if recent else None
        self._breaks = set(sorted({entry.get("sitting", 0) for entry in asked})[1:])
        self._turns, self._cleared = set[int](), set[int]()
        self._resumed, self._took_from_cache = bool(asked), False

    def sample_due(self, ledger: Ledger) -> list[Request]:
        """Return a sample like the one that is to come before anything else is asked."""
        parts = list(self._traces(ledger)) if self._due else []
        return [self._request(part) for part in parts[: self._size(len(parts))]]

    def ask(self, context: Context, requests: Sequence[Request], *, can_change: bool) -> None:
        """Ask, and stop if the model has changed: since the run's earlier answers, or meanwhile."""
        if self.cache_row is None and context.cache.on:
            self.cache_row = context.cache.newest()
        to_send, over = within_limits(requests, self._model.card.limits)
        if not can_change:
            self._send(context, "Asking", to_send, over)
            return
        if self._resumed:
            self._breaks.add(context.since)
        if self._due:
            self._require_same(context, context.ledger.next_seq())
            self._cleared.add(context.since)
            self._due = False
        rest, doubted = self._check_cache(context, to_send)
        if rest or over:
            self._send(replace(context, cache_after=doubted), "Asking", rest, over)
        names = context.budget.answered_by[self._name]
        if (self._breaks | self._turns) - self._cleared or len(names) > 1:
            traces = list(self._traces(context.ledger).values())
            turns = {*self._turns, *_new_names(traces), *self._shifts(traces)}
            for turn in sorted(turns - self._cleared):
                self._require_same(context, turn)
                self._cleared.add(turn)

    def _send(
        self, context: Context, doing: str, requests: Sequence[Request], over: Sequence[Reply] = ()
    ) -> None:
        model, total, now = self._model, len(requests) + len(over), datetime.now(UTC)
        stage = {"stage": "model", "model": self._name, "card": model.card.model_dump(mode="json")}
        when = {"day": now.date().isoformat(), "sitting": context.since}
        # A check that is cut short must leave the next sitting as due as this one.
        if not self._due:
            when |= {"time": int(now.timestamp()), "cache_row": self.cache_row}
        if isinstance(model, LocalModel):
            model.record_files(context.ledger, {})
        context.ledger.append("stage", [stage | when | {"requests": total}])
        each = f", {self._samples} times each" if self._samples > 1 else ""
        with context.watcher.progress(f"{doing} {model.card.title}{each}", total) as advance:
            context = replace(context, advance=advance)
            context.record(over)
            if isinstance(model, LocalModel):
                model.ask(context, requests)
            else:
                try:
                    Dispatcher(self._name, model, context, requests).run()
                finally:
                    # A service that revised its requests says so on its card.
                    if (card := model.card.model_dump(mode="json")) != stage["card"]:
                        context.ledger.append(
                            "stage", [stage | when | {"card": card, "requests": 0}]
                        )
        if context.watcher.cancelled:
            raise CancelledError("Stopped.")

    def _check_cache(self, context: Context, requests: list[Request]) -> tuple[list[Request], int]:
        """Ask a sample of what the cache holds. Return the others, and its last row in doubt."""
        cache, model = context.cache, self._model
        old, names = dict[bytes, tuple[Request, Hashable]](), set()
        for request in requests if cache.on else ():
            reply = model.cached(request, cache)
            if reply and not cache.is_after(key := model.key(request), self.cache_row):
                old.setdefault(key, (request, _said(reply)))
                names.add(reply.by)
        if not old:
            return requests, 0
        newest, began = cache.newest(), context.ledger.next_seq()
        held, answers = zip(*old.values(), strict=True)
        sample = [held[at] for at in drawn(answers, sample_size(len(old)), self._rng)]
        kept = [reply for request in sample if (reply := model.cached(request, cache))]
        fresh = self._heard(replace(context, cache_after=newest), sample)
        outcome = "replaced" if len(sample) == len(old) else "unanswered"
        if len(old) > len(sample) == len(fresh) == len(kept):
            with suppress(_UnansweredError):
                renamed = {reply.by for reply in fresh.values()} != names
                outcome = "changed" if renamed else self._compare(context, kept, fresh)
        self._note(context, "cache", outcome, len(sample), len(old))
        if outcome == "changed":
            cache.forget(model.model_key, newest)
            # What the run holds from the cache, or from another sitting, is as doubtful.
            if self._resumed or self._took_from_cache:
                self._turns.add(began)
        self._took_from_cache |= outcome == "same"
        if why := _NOT_USED.get(outcome):
            others = counted(len(old) - len(sample), "cached reply", "cached replies")
            context.watcher.say(f"{self._name} {why}, so it is asked again in place of {others}.")
        hidden, asked = newest if self.cache_row is None else self.cache_row, set(map(id, sample))
        return [r for r in requests if id(r) not in asked], 0 if outcome == "same" else hidden

    def _require_same(self, context: Context, turn: int) -> None:
        """Check the answers before entry `turn`. Unless they pass, set the later ones aside."""
        traces = self._traces(context.ledger)
        if not (earlier := [part for part, trace in traces.items() if trace.seq < turn]):
            return
        places = drawn([traces[p].said for p in earlier], self._size(len(earlier)), self._rng)
        chosen = {traces[earlier[at]].seq: self._request(earlier[at]) for at in places}
        kept = [
            Reply(chosen[entry["seq"]], {n: Answer(**a) for n, a in entry["answers"].items()})
            for entry in context.ledger.entries("answer", models=[self._name])
            if entry["seq"] in chosen
        ]
        later = (self._request(part) for part, trace in traces.items() if trace.seq >= turn)
        set_aside = [Reply(request, all_failed(request, "error", _SET_ASIDE)) for request in later]
        try:
            fresh = self._asked_again(context, kept)
            names = {r.by for r in fresh.values() if r.by} - {traces[p].by for p in earlier}
            outcome = "changed" if names else self._compare(context, kept, fresh)
        except (_UnansweredError, StoppedError) as error:
            if set_aside:
                context.record(set_aside)
                self._note(context, "run", "unanswered", len(kept), len(earlier))
            if isinstance(error, StoppedError):
                raise
            raise ModelDownError(
                f"{self._name} failed most of a fresh sample, so it is not known to answer as it "
                "did earlier in this run."
            ) from None
        self._note(context, "run", outcome.replace("noisy", "same"), len(kept), len(earlier))
        if outcome == "changed":
            context.record(set_aside)
            now = f"is now answered by {listed(sorted(names))}"
            raise ChangedError(
                f"{self._name} has changed during this run: it "
                f"{now if names else 'gives other answers to the same requests'}. Answers from "
                "before and after are not pooled. Start a new run, or put the model back and "
                "resume."
            )

    def _compare(self, context: Context, kept: list[Reply], fresh: dict[_Part, Reply]) -> Agreement:
        olds = [old for old in kept if _part(old.request) in fresh]
        news = [fresh[_part(old.request)] for old in olds]
        if self._samples > 1:
            both = zip(olds, news, strict=True)
            pairs = [(old.answers[q], new.answers[q]) for old, new in both for q in old.answers]
            return sampled_agreement(pairs, self._samples, self._rng)

        def again() -> dict[int, tuple[float, float, float]]:
            second = self._asked_again(context, olds)
            return {
                at: (moved[at], _apart(old, last), _apart(news[at], last))
                for at, old in enumerate(olds)
                if (last := second.get(_part(old.request)))
            }

        moved = list(map(_apart, olds, news))
        return agreement(list(map(_said, olds)), moved, again, self._rng)

    def _asked_again(self, context: Context, kept: list[Reply]) -> dict[_Part, Reply]:
        """Ask past the cache, for replies that are no row's answer. Half of them must come."""
        aside = replace(context, aside=True, cache=Cache(None, context.watcher.say))
        if 2 * len(fresh := self._heard(aside, [reply.request for reply in kept])) < len(kept):
            raise _UnansweredError
        return fresh

    def _heard(self, context: Context, requests: Sequence[Request]) -> dict[_Part, Reply]:
        heard: list[Reply] = []
        self._send(replace(context, hear=heard.append), "Checking", requests)
        return {_part(reply.request): reply for reply in heard if not reply.errors}

    def _traces(self, ledger: Ledger) -> dict[_Part, _Trace]:
        """Return the answers that stand, in the order in which they came."""
        traces: dict[_Part, _Trace] = {}
        for entry in ledger.entries("answer", models=[self._name]):
            answers, request = entry["answers"], self.requests.get(entry["request"])
            traces.pop(part := (entry["request"], tuple(sorted(answers))), None)
            stands = all(a.get("failure") not in ("error", "over_limit") for a in answers.values())
            if answers and stands and request and request.questions.keys() >= answers.keys():
                said = tuple(a.get("failure") or a.get("chosen") for a in answers.values())
                stated = next(iter(answers.values())).get("probabilities") or ()
                sureness = min(int(max(filter(None, stated), default=0.0) * 5), 4)
                traces[part] = _Trace(entry["seq"], entry.get("answered_by"), said, sureness)
        return traces

    def _shifts(self, traces: Sequence[_Trace]) -> Iterator[int]:
        """Yield the breaks at which the kinds of answer shift, though rows go in a random order."""
        for turn in self._breaks:
            early = [(trace.said, trace.sureness) for trace in traces if trace.seq < turn]
            late = [(trace.said, trace.sureness) for trace in traces if trace.seq >= turn]
            enough = min(len(early), len(late)) >= _FEWEST_TO_COMPARE
            if enough and same_shares(early, late) < _SUSPICIOUS:
                yield turn

    def _size(self, answers: int) -> int:
        """Each failed check doubles the sample, so that trying again is no way past it."""
        return min(answers, sample_size(answers) << min(self._failures, 20))

    def _request(self, part: _Part) -> Request:
        return self.requests[part[0]].only(part[1], self._name)

    def _note(self, context: Context, against: str, outcome: str, sampled: int, of: int) -> None:
        entry = {"stage": "check", "of": self._name, "against": against, "outcome": outcome}
        context.ledger.append("stage", [entry | {"sampled": sampled, "replies": of}])


def _new_names(traces: Sequence[_Trace]) -> Iterator[int]:
    """Yield where a name began to answer, if that is too late for one of a steady mixture."""
    traces = [trace for trace in traces if trace.by]
    names = [trace.by for trace in traces]
    for name, count in Counter(names).items():
        if all_so_late(count, len(names) - (first := names.index(name)), len(names)) < _SUSPICIOUS:
            yield traces[first].seq


def _part(request: Request) -> _Part:
    return request.id, tuple(sorted(request.questions))


def _said(reply: Reply) -> Hashable:
    return tuple(answer.failure or answer.chosen for answer in reply.answers.values())


def _apart(one: Reply, other: Reply) -> float:
    return distance(one.request.questions, one.answers, other.answers)
