"""A learned judge's verdict on a conversation, with the turn and the words that weigh most."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.judge.analysis.samples import Item
from trueplumb.judge.checks import rules
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.judgments import QUESTION_MARKS, Case, Evidence
from trueplumb.judge.checks.rules import OUTCOMES, Outcome
from trueplumb.judge.learned.kin import Kin
from trueplumb.judge.learned.saved import LEARNED_FILE, Lesson
from trueplumb.judge.learned.sections import LearnedDetails
from trueplumb.judge.learned.terms import code_of, counts_of, terms_of, turns_read
from trueplumb.judge.study import Study
from trueplumb.judge.transcripts.conversation import Conversation
from trueplumb.phrases import listed, percent, quoted

_MOST_WORDS = 3


class Opinion(NamedTuple):
    """Another judge's probabilities that a conversation fails, and that the check applies."""

    fails: float
    applies: float


ALONE = Opinion(0.5, 0.5)


def opinion_of(check: Check, case: Case) -> Opinion | None:
    """Return what the judge underneath says, unless it lacks an answer."""
    if (score := rules.score(check, case.turns)) is None or case.judgment.verdict is None:
        return None
    ways = {outcome != "NOT_APPLICABLE" for outcome in case.judgment.could_be}
    return Opinion(score, 0.1 + 0.8 * sum(ways) / len(ways))


def relearned(
    study: Study, check: Check, cases: Sequence[Case], items: Sequence[Item]
) -> tuple[list[Case], list[Item]]:
    """Put a learned judge's verdicts in the place of those given, if it has learned the check."""
    if study.learned is None or (lesson := study.learned.lessons.get(check.id)) is None:
        return [*cases], [*items]
    seen, pairs = Kin(study.conversations, study.settings.group).seen(lesson), []
    for case, item, taught, visited in zip(cases, items, seen, study.visited, strict=True):
        opinion = opinion_of(check, case) if lesson.stacked else ALONE
        own, score = case, None
        if opinion and _is_covered(check, case.conversation) and visited.suits(check):
            own, score = _judged(study, check, lesson, case, opinion)
        elif case.judgment.verdict == "FAIL":
            # The judge underneath lacks an answer, and its failure is not this judge's.
            lack = "the judge underneath lacks an answer"
            words = {"error": lack, "explanation": f"There is no verdict, because {lack}."}
            update = {"verdict": None, "could_be": [*OUTCOMES], **words}
            own = case._replace(judgment=case.judgment.model_copy(update=update))
        changed = item._replace(
            could_be=frozenset(own.judgment.could_be),
            has_verdict=own.judgment.verdict is not None,
            unfinished=own.unfinished,
            spent=item.spent or bool(taught),
            taught=taught,
            score=score,
        )
        pairs.append((own, changed))
    return [case for case, _ in pairs], [item for _, item in pairs]


def lesson_findings(study: Study, items: Mapping[str, Sequence[Item]]) -> Iterator[Finding]:
    """Yield what was learned of each check. None has a verdict."""
    for check, lesson in study.learned.lessons.items() if study.learned else ():
        details = LearnedDetails(
            **lesson.model_dump(include={"failures", "groups", "model_labelled"}),
            on=study.judge if lesson.stacked else None,
            heeds=lesson.fails.stack > 0,
            seen=sum(item.taught is not None for item in items[check]),
            conversations=len(study.conversations),
            sha256=study.plan.record.sha256[LEARNED_FILE],
        )
        yield Finding(
            id="learned",
            scope={"check": check},
            value=lesson.auroc,
            n=lesson.labels,
            floor=Floor(mean=0.5, p95=lesson.chance),
            details=details.dump(),
        )


def _is_covered(check: Check, conversation: Conversation) -> bool:
    is_long_enough = len(conversation.replies) >= check.min_replies
    return is_long_enough and check.memory in (None, conversation.memory)


def _judged(
    study: Study, check: Check, lesson: Lesson, case: Case, opinion: Opinion
) -> tuple[Case, float]:
    """Read the head as if failures were half of all, so that a rare one can still be found."""
    conversation, thresholds = case.conversation, study.settings.thresholds
    counts, head = counts_of(conversation, check), lesson.fails
    evenly, parts = head.evenly(counts, opinion.fails), head.parts(counts)
    fails = rules.reading(evenly, thresholds)
    applies: bool | None = True
    if lesson.applies:
        applies = rules.reading(lesson.applies.evenly(counts, opinion.applies), thresholds)
    elif opinion is not ALONE:
        applies = rules.reading(opinion.applies, (0.1, 0.9))
    if not parts and opinion is ALONE:
        fails = None
    possible: dict[Outcome, bool] = {
        "FAIL": fails is not False,
        "PASS": not fails and applies is not False,
        "NOT_APPLICABLE": not fails and not applies,
    }
    could_be, score = [own for own in OUTCOMES if possible[own]], head.probability(evenly)
    words, evidence = _weightiest(conversation, check, parts, 1 if evenly >= 0.5 else -1)
    text = (
        f"The learned judge gives a failure {percent(score)}, where {percent(head.share)} of its "
        "labels failed."
    )
    if head.stack:
        text += f" The judge underneath gives {percent(opinion.fails)}."
    if words:
        text += f" Most {'for' if evenly >= 0.5 else 'against'} a failure: {listed(words)}."
    elif not parts:
        text += " It knows none of these words."
    update = {
        "verdict": could_be[0] if len(could_be) == 1 else "UNCLEAR",
        "could_be": could_be,
        "error": None,
        "explanation": text,
        "evidence": case.judgment.evidence if head.stack and case.judgment.evidence else evidence,
        "answers": [replace(used, decides=False) for used in case.judgment.answers],
    }
    is_partial = any(message.is_partial for _, message in turns_read(conversation, check))
    last, judgment = conversation.messages[-1], case.judgment.model_copy(update=update)
    is_owed = last.role == "user" and last.content.rstrip().endswith(QUESTION_MARKS)
    unfinished = case.unfinished or is_partial or is_owed
    return case._replace(judgment=judgment, unfinished=unfinished), score


def _weightiest(
    conversation: Conversation, check: Check, parts: Mapping[int, float], sign: int
) -> tuple[list[str], list[Evidence]]:
    """Return the terms that pull hardest one way, and the reply that does."""
    pulls, replies = dict[str, float](), dict[int, float]()
    for turn, message in turns_read(conversation, check):
        own = {
            t: sign * parts.get(code_of(message, t), 0.0) for t in dict.fromkeys(terms_of(message))
        }
        pulls |= {t: pull for t, pull in own.items() if pull > pulls.get(t, 0.0) and "#" not in t}
        if message.role == "assistant":
            replies[turn] = sum(own.values())
    turn = max(replies, key=replies.__getitem__)
    quote = Evidence(role="assistant", turn=turn, quote=conversation.messages[turn - 1].content)
    hardest = sorted(pulls, key=pulls.__getitem__, reverse=True)[:_MOST_WORDS]
    return list(map(quoted, hardest)), [quote]
