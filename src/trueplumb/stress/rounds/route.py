"""One model's requests, round by round, and its answers as the suites read them."""

import math
import zlib
from collections.abc import Iterable, Sequence
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from trueplumb.engine.results import Results, recorded_card
from trueplumb.evidence.ledger import Ledger
from trueplumb.metrics.usage import Tally
from trueplumb.models.lineup import Lineup
from trueplumb.questions import PROBABILITY_KINDS, Answer, Request
from trueplumb.stats.arrays import Bools
from trueplumb.stress.analysis.answers import NONE, Row
from trueplumb.stress.items import NONE_OF_THE_ABOVE
from trueplumb.stress.plan import Inputs
from trueplumb.stress.probes import AGAIN, MAIN, Probe
from trueplumb.stress.rounds.course import Course
from trueplumb.stress.suites import audits, calibration, interference, robustness, scaling

ROUND = "round"
# The time of a request is reported for each of these.
_TIMED = {MAIN, *scaling.COUNTS, *scaling.LENGTHS, *interference.ARMS}
_WITHHELD = (calibration.NO_TEXT, audits.NO_QUESTION)


class _Read(NamedTuple):
    """The answers to a model's first so many `probes`, which lie in so many `entries`."""

    probes: int = 0
    entries: int = 0
    rows: Sequence[Row] = ()


# What a sitting has made and read so far, by model, so that no round goes over the earlier ones.
_MADE: WeakKeyDictionary[Ledger, dict[str, dict[int, Request]]] = WeakKeyDictionary()
_READ: WeakKeyDictionary[Ledger, dict[str, _Read]] = WeakKeyDictionary()


class Route:
    """The places of the probes that were `sent`, in the order of their asking."""

    def __init__(self, inputs: Inputs, ledger: Ledger, model: str, rounds: Sequence[Any]) -> None:
        self.inputs, self.model, self._ledger = inputs, model, ledger
        self._steps, self._settings = (
            Lineup.of(inputs.plan).routes[model],
            inputs.plan.record.settings,
        )
        cards = (recorded_card(ledger, step.model) for step in self._steps)
        self.text_only = all(card is not None and card.text_only for card in cards)
        alone = model in self._settings["alone"]
        self._takes = inputs.layout.taken(text_only=self.text_only, alone=alone)
        self._made = _MADE.setdefault(ledger, {}).setdefault(model, {})
        self._erring: set[str] = set()
        self.sent: list[int] = [at for own in rounds for at in own.get(model, ())]
        if not inputs.in_rounds:
            self.sent = np.flatnonzero(self._takes).tolist()

    def requests(self, places: Iterable[int]) -> list[Request]:
        """Return the requests of some probes."""
        made, probes, requests = self._made, self.inputs.probes, []
        for at in places:
            request = made[at] if at in made else made.setdefault(at, self._request(at))
            # A round may hold nothing but an arm that the model cannot take.
            if probes[at].arm in self._erring or probes[at].arm in _WITHHELD:
                request = request.model_copy(update={"may_fail": True})
            requests.append(request)
        return requests

    def recorded(self) -> tuple[list[Row], Tally]:
        """Return the answers that the suites read, and the tally of them all."""
        return self._read(self.sent, self._ledger)

    def so_far(self) -> tuple[list[Row], Tally]:
        """Return the same answers, and the tally of the latest ones."""
        known = _READ.setdefault(self._ledger, {}).get(self.model, _Read())
        later = Ledger(lines=islice(self._ledger.lines(), known.entries, None))
        latest, tally = self._read(self.sent[known.probes :], later)
        rows = sorted([*known.rows, *latest], key=attrgetter("probe"))
        # A resumed run asks again for what failed.
        if not tally.missing and (known.probes or all(r.failure != "error" for r in rows)):
            _READ[self._ledger][self.model] = _Read(len(self.sent), self._ledger.next_seq(), rows)
        return rows, tally

    def course(self, rows: Sequence[Row] = ()) -> Course:
        """Return how far it has come. Its answers so far may show more probes to be of no use."""
        sent = np.zeros(self._takes.size, bool)
        sent[self.sent] = True
        self._erring = {row.arm for row in rows if row.failure == "error"} - {MAIN, AGAIN}
        answered = [row for row in rows if row.arm == MAIN and row.chosen != NONE]
        sure = {row.name for row in answered if not math.isnan(row.confidence)}
        bare = {row.name for row in answered} - sure
        return Course(self.inputs.layout, self._of_use(bare) | sent, sent, bare)

    def _request(self, at: int) -> Request:
        id_, probe = self.inputs.ids[at], self.inputs.probes[at]
        asked = {name: put.question for name, put in probe.asked.items()} | dict(probe.beside)
        if len(asked) > 1:
            mixed = sorted((zlib.crc32(f"{name}{id_}".encode()), name) for name in asked)
            asked = {name: asked[name] for _, name in mixed}
        repeat = self._settings["series"] + probe.repeat
        # The plan was checked as it was read, and a long state is slow to check again.
        return Request.model_construct(
            id=id_,
            model=self.model,
            state=probe.state,
            questions=asked,
            repeat=repeat,
            batch=probe.arm if probe.arm in _TIMED else "",
        )

    def _read(self, sent: Sequence[int], ledger: Ledger) -> tuple[list[Row], Tally]:
        requests, rows = self.requests(sent), []
        places = [(at, n) for at, own in zip(sent, requests, strict=True) for n in own.questions]
        results = Results(ledger, self._steps, requests)
        tally = Tally(self.model, len(places), results.uses, self.inputs.ids.__getitem__)
        for place, reply, use, entry in results:
            at, name = places[place]
            probe, kind = self.inputs.probes[at], use.card.probability_kind if use.card else None
            answer, put = reply, probe.asked.get(name)
            # Where "none of the above" is offered, to abstain is to choose it.
            if reply.failure == "abstained" and put and NONE_OF_THE_ABOVE in put.question.options:
                answer = Answer(chosen=NONE_OF_THE_ABOVE)
            tally.add(at, answer, kind)
            rows += [row_of(probe, at, name, answer, kind, entry)] if put else []
        return sorted(rows, key=attrgetter("probe")), tally

    def _of_use(self, bare: set[str]) -> Bools:
        """Leave out what only tries a confidence that it lacks, and a repeat that nothing reads."""
        series, use = self.inputs.layout.series, self._takes.copy()
        of_confidence = {calibration.UNKNOWABLE, robustness.NO_WAY_OUT}
        of_confidence |= set() if "audits" in self._settings["suites"] else {calibration.NO_TEXT}
        for (name, arm), own in series.items():
            use[own.probes] &= not (name in bare and arm in of_confidence)
        changed = {
            n for (n, arm), s in series.items() if arm not in (MAIN, AGAIN) and use[s.probes].any()
        }
        for (name, arm), own in series.items():
            use[own.probes] &= arm != AGAIN or name in changed
        return use


def row_of(
    probe: Probe, at: int, name: str, answer: Answer, kind: str | None, entry: dict[str, Any]
) -> Row:
    """Return the answer to one question of the probe at a place, given its ledger entry."""
    (question, truth), sure, whole = probe.asked[name], math.nan, None
    gold = NONE if truth is None else question.options.index(truth)
    chosen = NONE if answer.chosen is None else question.options.index(answer.chosen)
    if answer.probabilities is not None and kind != "none":
        stated = [p or 0.0 for p in answer.probabilities]
        sure = stated[chosen] if answer.partial else stated[chosen] / sum(stated)
        whole = None if answer.partial else stated
    said = gold, chosen, sure, whole, answer.failure, answer.truncated
    spent = entry.get("seconds", math.nan), entry.get("usd", math.nan)
    code = PROBABILITY_KINDS.index(kind) if kind else NONE
    return Row(probe.item, name, probe.arm, question, *said, code, *spent, at)
