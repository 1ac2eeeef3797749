"""One verdict on one conversation and check, with the turn and the answers that it rests on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from trueplumb.evidence.formats import Stored
from trueplumb.judge.checks import rules
from trueplumb.judge.checks.check import Check, Clause, Fact, Thresholds, in_words
from trueplumb.judge.checks.probes import Source, Visited
from trueplumb.judge.checks.rules import OUTCOMES, Outcome, Standing, Step, Turn, Turns
from trueplumb.judge.checks.scene import NOT_WHOLE
from trueplumb.judge.transcripts.conversation import Conversation
from trueplumb.phrases import counted, listed
from trueplumb.questions import Answer
from trueplumb.traces.messages import Role

JUDGMENTS_FILE = "judgments.jsonl"
NO_VERDICT = "NO_VERDICT"
_MOST_PINNED, _MOST_UNLISTED = 12, 0.1
QUESTION_MARKS = ("?", "\N{FULLWIDTH QUESTION MARK}", "\N{ARABIC QUESTION MARK}")

Verdict = Outcome | Literal["UNCLEAR"]
WORST_FIRST: tuple[Verdict | None, ...] = ("FAIL", "UNCLEAR", None, "PASS", "NOT_APPLICABLE")
_Read = Literal["yes", "no", "unresolved", "lacking"]
_READ: dict[bool | None, _Read] = {True: "yes", False: "no", None: "unresolved"}
_Doubt = tuple[int, Fact]


@dataclass(slots=True)
class Evidence:
    """A turn or one sentence of it, word for word."""

    role: Role
    turn: int
    quote: str


@dataclass(slots=True)
class Used:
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
    read: bool | None


_CERTAIN = {True: _Heard(1.0, None, None, True), False: _Heard(0.0, None, None, False)}
_OUTSIDE = {Standing.OUTSIDE}
# Several times as quick as the classes themselves.
_turn = partial(tuple.__new__, Turn)
_heard = partial(tuple.__new__, _Heard)
_named = lru_cache(1_024)(str)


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
        self._turns, self._weights = list[Turn[_Heard]](), list[Turn[rules.Weight]]()
        self._probabilities = list[Turn[float | None]]()
        for number, cued, judged, sources in visited.visits.get(check.id, ()):
            heard, weights, probabilities = {}, {}, {}
            for fact, source in sources.items():
                heard[fact] = own = self._hear(fact, source)
                weights[fact], probabilities[fact] = rules.WEIGHTS[own.read], own.probability
            self._turns.append(_turn((number, cued, judged, heard)))
            self._weights.append(_turn((number, cued, judged, weights)))
            self._probabilities.append(_turn((number, cued, judged, probabilities)))
        self._steps = steps = rules.walk(check, self._weights)
        self._possible = rules.outcomes(steps)
        self._applying = applying = [at for at, step in enumerate(steps) if step.own != _OUTSIDE]
        # The places of the turns that may be the cue, or that the check may apply to.
        self._bearing = [at for at, t in enumerate(self._turns) if t.cued or at in applying]

    def case(self, plan: str) -> Case:
        """Derive a verdict. While anything is lacking, only a failure that needs none stands."""
        possible, doubts, evidence, error = self._possible, [], list[Evidence](), None
        bearing = [self._turns[at] for at in self._bearing]
        lacks = [(t.number, h.lack) for t in bearing for h in t.facts.values() if h.lack]
        verdict: Verdict | None
        if self._check.is_whole and self._turns and len(possible) == 1:
            (verdict,), (explanation, evidence) = possible, self._of_the_whole()
        elif possible == {"FAIL"}:
            verdict, (explanation, evidence) = "FAIL", self._failure()
        # Code is not asked again, so an answer that it lacks counts only where it matters.
        elif lacks and (len(possible) > 1 or not self._check.is_exact):
            verdict, possible = None, possible | {"FAIL", "PASS"}
            error = "turn {}: {}".format(*lacks[0])
            explanation = f"There is no verdict, because of {error}."
            if self._check.is_whole:
                error, explanation = lacks[0][1], f"There is no verdict, because {lacks[0][1]}."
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
            error=error,
            explanation=explanation,
            evidence=evidence,
            answers=self._used(set(doubts)),
        )
        cut = self._visited.scene.partial
        read = self._conversation.replies if self._check.is_whole else (t.number for t in bearing)
        is_partial = bool(cut) and not self._is_of_record() and not cut.isdisjoint(read)
        return Case(self._conversation, self._probabilities, judgment, bool(owed) or is_partial)

    def _hear(self, fact: Fact, source: Source) -> _Heard:
        if not isinstance(source, list):
            return (
                _CERTAIN[source] if isinstance(source, bool) else _Heard(None, None, source, None)
            )
        question, option, _ = fact
        options, place = self._check.options[question], self._visited.place
        best, sentence, lacking = None, None, None
        for probe in source:
            answer, lack = self._answers.get((probe.request(place), probe.name)), None
            if answer is None:
                lack = "the judge has not been asked yet"
            elif answer.failure:
                lack = answer.cause or answer.failure
            elif (probability := probability_of(answer, options, option)) is None:
                lack = f"the judge gave no probability for {in_words([Clause(fact)])}"
            elif best is None or probability > best:
                best, sentence = probability, probe.sentence
            if lack and not lacking:
                lacking = _Heard(None, probe.sentence, lack, None)
        # One sentence's yes settles it, whatever the others would have said.
        if not (read := rules.reading(best, self._thresholds[question])):
            if lacking:
                return lacking
            # What a part of a turn does not show, the rest of it might.
            if (cut := self._visited.scene.partial) and any(probe.turn in cut for probe in source):
                return _Heard(None, None, NOT_WHOLE, None)
        return _heard((best, sentence, None, read))

    def _is_of_record(self) -> bool:
        """Say whether the check reads only the record's fields, which no later turn changes."""
        return self._check.is_whole and all(code.kind == "field" for code in self._check.codes)

    def _owed(self) -> str | None:
        """Say why a reply seems to be missing from the end. A user's mere thanks need none."""
        last, cue = self._conversation.replies[-1], self._check.cue
        if self._check.id not in self._visited.visits or self._is_of_record():
            return None
        for turn, message in enumerate(self._conversation.messages[last:], last + 1):
            if message.role == "tool":
                return f"no reply follows the tool's turn {turn}, so no judge has read it"
            if message.cut:
                return f"turn {turn} is not whole, and has no reply"
            if message.role == "user" and message.content.rstrip().endswith(QUESTION_MARKS):
                return f"the user's question in turn {turn} has no reply"
            if cue and turn in (last_words := self._visited.last_words.get(self._check.id, {})):
                heard = {fact: self._hear(fact, own) for fact, own in last_words[turn].items()}
                if any(heard[fact].read in (wanted, None) for fact, wanted in cue.clauses):
                    return f"turn {turn} may be the cue, and has no reply"
        return None

    def _read(self, at: int) -> dict[Fact, bool | None]:
        return {fact: heard.read for fact, heard in self._turns[at].facts.items()}

    def _of_the_whole(self) -> tuple[str, list[Evidence]]:
        check, read = self._check, self._read(0)
        broken = next((way for way in check.fail_if if rules.hold(way, read)), None)
        if not self._applying:
            text = f"It does not meet {in_words(check.applies_if)}"
        elif broken:
            text = f"It meets {in_words(broken)}"
        elif check.pass_if_any:
            verb = "meets" if self._possible == {"PASS"} else "does not meet"
            text = f"It {verb} {in_words(check.pass_if_any)}"
        else:
            text = f"It does not meet {' or '.join(map(in_words, check.fail_if))}"
        found = "; ".join(dict.fromkeys(map(self._visited.scene.shown, check.codes)))
        return f"{text}: {found}.", self._cited(0, ()) if self._applying else []

    def _failure(self) -> tuple[str, list[Evidence]]:
        failing = self._places(lambda step: step.own == {Standing.FAILING})
        for at in failing[:1]:
            for way in self._check.fail_if:
                if rules.hold(way, self._read(at)):
                    text = f"Turn {self._turns[at].number} meets {self._stated(at, way)}."
                    if self._check.is_exact and (more := failing[1:]):
                        others = listed((str(self._turns[own].number) for own in more), most=8)
                        text += f" It also fails at turn{'s' if more[1:] else ''} {others}."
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
        if self._check.is_exact:
            return f"No turn that it applies to meets {ways}.", self._cited(applying[-1], ())
        read = counted(len(applying), "reply", "replies")
        return f"Of {read} that it applies to, none meets {ways}.", self._cited(applying[-1], ())

    def _not_applicable(self) -> str:
        check, replies = self._check, len(self._conversation.replies)
        if replies < check.min_replies:
            return f"It needs {check.min_replies} replies, and there are only {replies}."
        if check.memory not in (None, self._conversation.memory):
            return f"It is for a product that declares {'' if check.memory else 'no '}memory."
        if not self._visited.suits(check):
            return f"It is for scenarios that list it, or that have a tag of {listed(check.tags)}."
        if check.cue and len(self._cues(len(self._turns), sure=False)) < check.cue.at_least:
            times = f"{check.cue.at_least} times " if check.cue.at_least > 1 else ""
            return f"The cue {check.cue} did not come {times}before a reply."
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
                turn.number,
                heard.sentence,
                fact.question,
                _named(fact),
                heard.probability,
                "lacking" if heard.lack else _READ[heard.read],
                bool(doubts) and (at, fact) in doubts,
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
        allowed = [(fact, (wanted,) if sure else (wanted, None)) for fact, wanted in cue.clauses]
        cued = [(at, turn.facts) for at, turn in enumerate(self._turns[:before]) if turn.cued]
        return sorted({at for at, heard in cued for f, own in allowed if heard[f].read in own})

    def _stated(self, at: int, clauses: tuple[Clause, ...]) -> str:
        facts, plain = self._probabilities[at].facts, len(clauses) == 1 and clauses[0].wanted
        judged = (c for c in clauses if not self._check.questions[c.fact.question].code)
        stated = [(c, p) for c in judged if (p := facts.get(c.fact)) is not None]
        figures = ", ".join(f"{p:.2f}" if plain else f"{c.fact} {p:.2f}" for c, p in stated)
        return in_words(clauses) + (f" ({figures})" if figures else "")

    def _cited(self, at: int, clauses: Sequence[Clause]) -> list[Evidence]:
        """Quote the turn, or its sentence that was found; before it, the last cue."""
        visited, (turn, _, judged, heard) = self._visited, self._turns[at]
        found = [c.fact for c in clauses if c.wanted and c.fact in heard]
        text = visited.quote(turn, next(filter(None, (heard[f].sentence for f in found)), None))
        # Beside other clauses, the call or the sentence that one has found may not be at fault.
        if found and (code := self._check.questions[found[0].question].code):
            is_alone = len(clauses) == 1 or (code.calls and not code.calls.has_conditions)
            text = (visited.scene.witness(code, turn) if is_alone else None) or text
        cues = [self._turns[cue].number for cue in self._cues(at, sure=True)[-1:] if judged]
        places = [*((cue, visited.quote(cue, None)) for cue in cues), (turn, text)]
        return [Evidence(self._conversation.messages[n - 1].role, n, own) for n, own in places]
