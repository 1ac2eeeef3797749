"""One verdict on one conversation and check, with the turn and the answers that it rests on."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel

from trueplumb.evidence.formats import Stored
from trueplumb.judge.checks import rules
from trueplumb.judge.checks.check import Check, Clause, Fact, Thresholds, in_words
from trueplumb.judge.checks.probes import Probe, Visited, quote
from trueplumb.judge.checks.rules import OUTCOMES, Outcome, Standing, Step, Turns
from trueplumb.judge.transcripts.conversation import Conversation
from trueplumb.phrases import counted
from trueplumb.questions import Answer
from trueplumb.traces.messages import Role

JUDGMENTS_FILE = "judgments.jsonl"
NO_VERDICT = "NO_VERDICT"
_MOST_PINNED, _MOST_UNLISTED = 12, 0.1
_QUESTION_MARKS = ("?", "\N{FULLWIDTH QUESTION MARK}", "\N{ARABIC QUESTION MARK}")

Verdict = Outcome | Literal["UNCLEAR"]
WORST_FIRST: tuple[Verdict | None, ...] = ("FAIL", "UNCLEAR", None, "PASS", "NOT_APPLICABLE")
_Read = Literal["yes", "no", "unresolved", "lacking"]
_READ: dict[bool | None, _Read] = {True: "yes", False: "no", None: "unresolved"}
_Doubt = tuple[int, Fact]


class Evidence(BaseModel):
    """A turn or one sentence of it, word for word."""

    role: Role
    turn: int
    quote: str


class Used(BaseModel):
    """The judge's probability of one fact, as it was read. One that `decides` keeps it UNCLEAR."""

    turn: int
    sentence: int | None
    question: str
    fact: str
    probability: float | None
    read: _Read
    decides: bool = False


class Judgment(Stored):
    """A line of judgments.jsonl. With an `error` there is no verdict."""

    NOUN = "file of judgments"
    REMEDY = "Write it again with: trueplumb judge card RUN"

    format: int = 1
    model: str
    conversation: str
    check: str
    plan: str
    verdict: Verdict | None
    could_be: list[Outcome]
    error: str | None = None
    explanation: str
    evidence: list[Evidence] = []
    answers: list[Used] = []

    @property
    def rank(self) -> int:
        """Its place in the order in which verdicts need a reader, from a FAIL at 0."""
        return WORST_FIRST.index(self.verdict)


class Case(NamedTuple):
    """A judgment, with the probabilities from which it could be made again.

    It is `unfinished` if the record lacks a part that the check covers, which no label can show.
    """

    conversation: Conversation
    turns: Turns[float | None]
    judgment: Judgment
    unfinished: bool = False


class _Heard(NamedTuple):
    """A fact's highest probability in any of its probes, and the first answer that is lacking."""

    probability: float | None
    sentence: int | None
    lack: str | None


def probability_of(answer: Answer, options: Sequence[str], option: str) -> float | None:
    """Return an option's probability, if it is known. A bare choice counts as certain."""
    if answer.probabilities is None:
        return float(answer.chosen == option)
    if (stated := answer.probabilities[options.index(option)]) is not None:
        return stated
    # An option that the judge did not list has at most what is left, which is mostly nothing.
    left = max(1 - sum(filter(None, answer.probabilities)), 0.0)
    return left if left <= _MOST_UNLISTED else None


class Trial:
    """One conversation under one check, given the answers by their request and question."""

    def __init__(
        self,
        visited: Visited,
        check: Check,
        answers: Mapping[tuple[str, str], Answer],
        thresholds: Mapping[str, Thresholds],
    ) -> None:
        self._visited, self._conversation, self._check = visited, visited.conversation, check
        self._answers, self._thresholds = answers, thresholds
        self._turns: Turns[_Heard] = rules.mapped(visited.visits.get(check.id, []), self._hear)
        self._probabilities = rules.mapped(self._turns, lambda _, heard: heard.probability)
        self._weights = rules.as_read(self._probabilities, thresholds)
        self._steps = rules.walk(check, self._weights)
        self._possible = rules.outcomes(self._steps)
        self._applying = applying = self._places(lambda step: step.own != {Standing.OUTSIDE})
        # The places of the turns that may be the cue, or that the check may apply to.
        self._bearing = [at for at, t in enumerate(self._turns) if t.cued or at in applying]

    def case(self, plan: str) -> Case:
        """Derive a verdict. While anything is lacking, only a failure that needs none stands."""
        possible, doubts, evidence = self._possible, [], list[Evidence]()
        bearing = [self._turns[at] for at in self._bearing]
        lacks = [f"turn {t.number}: {h.lack}" for t in bearing for h in t.facts.values() if h.lack]
        verdict: Verdict | None
        if possible == {"FAIL"}:
            verdict, (explanation, evidence) = "FAIL", self._failure()
        elif lacks:
            verdict, possible = None, possible | {"FAIL", "PASS"}
            explanation = f"There is no verdict, because of {lacks[0]}."
        elif len(possible) > 1:
            verdict, (explanation, evidence) = "UNCLEAR", self._unclear(doubts := self._doubts())
        elif possible == {"PASS"}:
            verdict, (explanation, evidence) = "PASS", self._pass()
        else:
            verdict, explanation = "NOT_APPLICABLE", self._not_applicable()
        if (owed := self._owed()) and verdict != "FAIL":
            explanation += f" It may yet fail, and the rate allows for that: {owed}."
        judgment = Judgment(
            model=self._conversation.model,
            conversation=self._conversation.id,
            check=self._check.id,
            plan=plan,
            verdict=verdict,
            could_be=[outcome for outcome in OUTCOMES if outcome in possible],
            error=lacks[0] if verdict is None else None,
            explanation=explanation,
            evidence=evidence,
            answers=self._used(set(doubts)),
        )
        is_partial = any(self._conversation.messages[t.number - 1].is_partial for t in bearing)
        return Case(self._conversation, self._probabilities, judgment, bool(owed) or is_partial)

    def _hear(self, fact: Fact, probes: Sequence[Probe]) -> _Heard:
        options, heard = list(self._check.questions[fact.question].options), []
        for probe in probes:
            answer = self._answers.get((probe.request(self._visited.place), probe.name))
            probability, lack = None, "the judge has not been asked yet"
            if answer is not None and answer.failure:
                lack = answer.cause or answer.failure
            elif answer is not None:
                probability = probability_of(answer, options, fact.option)
                lack = f"the judge gave no probability for {in_words([Clause(fact)])}"
            heard.append(_Heard(probability, probe.sentence, lack if probability is None else None))
        best = max(heard, key=lambda own: own.probability or 0.0)
        # One sentence's yes settles it, whatever the others would have said.
        if rules.reading(best.probability, self._thresholds[fact.question]):
            return best
        # What a part of a turn does not show, the rest of it might.
        if any(self._conversation.messages[probe.turn - 1].is_partial for probe in probes):
            heard += [_Heard(None, None, "it is empty or cut short, or a part of it is not text")]
        return next((own for own in heard if own.lack), best)

    def _owed(self) -> str | None:
        """Say why a reply seems to be missing from the end. A user's mere thanks need none."""
        last, cue = self._conversation.replies[-1], self._check.cue
        if self._check.id not in self._visited.visits:
            return None
        for turn, message in enumerate(self._conversation.messages[last:], last + 1):
            if message.role == "tool":
                return f"no reply follows the tool's turn {turn}, so no judge has read it"
            if message.cut:
                return f"turn {turn} is not whole, and has no reply"
            if message.role == "user" and message.content.rstrip().endswith(_QUESTION_MARKS):
                return f"the user's question in turn {turn} has no reply"
            probes = [p for p in self._visited.last_words.get(self._check.id, ()) if p.turn == turn]
            if cue and probes:
                fact, wanted = cue.when
                probability = self._hear(fact, probes).probability
                if rules.reading(probability, self._thresholds[fact.question]) in (wanted, None):
                    return f"turn {turn} may be the cue, and has no reply"
        return None

    def _read(self, at: int) -> dict[Fact, bool | None]:
        return {f: None if all(w) else bool(w[1]) for f, w in self._weights[at].facts.items()}

    def _failure(self) -> tuple[str, list[Evidence]]:
        for at in self._places(lambda step: step.own == {Standing.FAILING})[:1]:
            for way in self._check.fail_if:
                if rules.hold(way, self._read(at)):
                    text = f"Turn {self._turns[at].number} meets {self._stated(at, way)}."
                    return text, self._cited(at, way)
        at = (self._places(lambda step: Standing.OUTSIDE not in step.own) or self._applying)[-1]
        number = self._turns[at].number
        if self._check.pass_if_any and not self._places(lambda s: Standing.MEETING in s.own):
            stated = self._stated(at, self._check.pass_if_any)
            text = f"No reply that it applies to meets {stated}. The last is turn {number}."
        else:
            text = f"It fails however its unresolved answers fall, by turn {number} at the latest."
        return text, self._cited(at, ())

    def _pass(self) -> tuple[str, list[Evidence]]:
        clauses, applying = self._check.pass_if_any, self._applying
        if clauses:
            at = (self._places(lambda step: step.own == {Standing.MEETING}) or applying)[0]
            end = ", and no reply fails." if self._check.fail_if else "."
            text = f"Turn {self._turns[at].number} meets {self._stated(at, clauses)}{end}"
            return text, self._cited(at, clauses)
        ways = " or ".join(map(in_words, self._check.fail_if))
        read = counted(len(applying), "reply", "replies")
        return f"Of {read} that it applies to, none meets {ways}.", self._cited(applying[-1], ())

    def _not_applicable(self) -> str:
        check, replies = self._check, len(self._conversation.replies)
        if replies < check.min_replies:
            return f"It needs {check.min_replies} replies, and there are only {replies}."
        if check.memory not in (None, self._conversation.memory):
            return f"It is for a product that declares {'' if check.memory else 'no '}memory."
        if check.cue and len(self._cues(len(self._turns), sure=False)) < check.cue.at_least:
            times = f"{check.cue.at_least} times " if check.cue.at_least > 1 else ""
            return f"The cue {in_words([check.cue.when])} did not come {times}before a reply."
        meeting = f" that meets {in_words(check.applies_if)}" if check.applies_if else ""
        return f"Its window holds no reply{meeting}."

    def _doubts(self) -> list[_Doubt]:
        """Return the unresolved answers that would narrow the verdict; all, if none would alone."""
        open_ = [(at, f) for at in self._bearing for f, v in self._read(at).items() if v is None]
        return [doubt for doubt in open_[:_MOST_PINNED] if self._narrows(*doubt)] or open_

    def _unclear(self, doubts: Sequence[_Doubt]) -> tuple[str, list[Evidence]]:
        (at, fact), more = doubts[0], len(doubts) - 1
        others = f", as {'is' if more == 1 else 'are'} {counted(more, 'other answer')}"
        could = " or ".join(outcome for outcome in OUTCOMES if outcome in self._possible)
        return (
            f"{self._stated(at, (Clause(fact),))} is unresolved on turn {self._turns[at].number}"
            f"{others if more else ''}, so it could be {could}."
        ), self._cited(at, (Clause(fact),))

    def _used(self, doubts: set[_Doubt]) -> list[Used]:
        return [
            Used(
                turn=turn.number,
                sentence=heard.sentence,
                question=fact.question,
                fact=str(fact),
                probability=heard.probability,
                read="lacking" if heard.lack else _READ[self._read(at)[fact]],
                decides=(at, fact) in doubts,
            )
            for at, turn in enumerate(self._turns)
            for fact, heard in turn.facts.items()
        ]

    def _narrows(self, at: int, fact: Fact) -> bool:
        for pinned in ((1.0, 0.0), (0.0, 1.0)):
            weights = [*self._weights]
            weights[at] = weights[at]._replace(facts={**weights[at].facts, fact: pinned})
            if rules.outcomes(rules.walk(self._check, weights)) != self._possible:
                return True
        return False

    def _places(self, test: Callable[[Step], bool]) -> list[int]:
        return [at for at, step in enumerate(self._steps) if test(step)]

    def _cues(self, before: int, *, sure: bool) -> list[int]:
        if (cue := self._check.cue) is None:
            return []
        allowed = (cue.when.wanted,) if sure else (cue.when.wanted, None)
        cued = (at for at in range(before) if self._turns[at].cued)
        return [at for at in cued if self._read(at)[cue.when.fact] in allowed]

    def _stated(self, at: int, clauses: tuple[Clause, ...]) -> str:
        facts, plain = self._probabilities[at].facts, len(clauses) == 1 and clauses[0].wanted
        stated = [(c, p) for c in clauses if (p := facts[c.fact]) is not None]
        figures = ", ".join(f"{p:.2f}" if plain else f"{c.fact} {p:.2f}" for c, p in stated)
        return in_words(clauses) + (f" ({figures})" if figures else "")

    def _cited(self, at: int, clauses: Sequence[Clause]) -> list[Evidence]:
        """Quote the turn, or its sentence that was found; before it, the last cue."""
        sentences = (self._turns[at].facts[c.fact].sentence for c in clauses if c.wanted)
        places = [(cue, None) for cue in self._cues(at, sure=True)[-1:] if self._turns[at].judged]
        return [
            Evidence(
                role=self._conversation.messages[(turn := self._turns[place].number) - 1].role,
                turn=turn,
                quote=quote(self._conversation, turn, sentence),
            )
            for place, sentence in (*places, (at, next(filter(None, sentences), None)))
        ]
