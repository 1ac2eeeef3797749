"""The rule, the turns and the answers behind a verdict."""

from collections.abc import Iterator, Sequence

from trueplumb.errors import InputError
from trueplumb.evidence.ledger import Ledger
from trueplumb.judge.analysis.judged import judged_in
from trueplumb.judge.checks.check import Asked
from trueplumb.judge.checks.judgments import Case
from trueplumb.judge.commands import ExplainOptions
from trueplumb.judge.sections.record import rule
from trueplumb.judge.sections.tables import pair
from trueplumb.judge.study import Study
from trueplumb.phrases import listed, quoted
from trueplumb.report.sections import Notes, Paragraph, ScreenSection, Table


def cases_of(study: Study, ledger: Ledger, options: ExplainOptions) -> list[Case]:
    """Return one conversation's cases. With no id, that is the first to fail or be left open."""
    id_, check, model = options.conversation, options.check, options.model
    known = {
        "model": (model, [conversation.model for conversation in study.conversations]),
        "conversation": (id_, [c.id for c in study.conversations if model in (None, c.model)]),
        "check": (check, [own.id for own in study.checks]),
    }
    for what, (name, names) in known.items():
        if name not in (None, *names):
            has = listed(dict.fromkeys(names), most=12)
            raise InputError(f"This run has no {what} {quoted(name)}. It has {has}.")
    cases = [
        case
        for own in judged_in(study, ledger).cases.values()
        for case in own
        if id_ in (None, case.conversation.id)
        and check in (None, case.judgment.check)
        and model in (None, case.conversation.model)
    ]
    if id_ is None:
        first = min(cases, key=lambda case: case.judgment.rank)
        return [case for case in cases if case.conversation is first.conversation]
    return cases


def explained(study: Study, cases: Sequence[Case]) -> Iterator[ScreenSection]:
    """Yield each conversation, and then each verdict on it."""
    checks = {check.id: check for check in study.checks}
    for conversation in {id(case.conversation): case.conversation for case in cases}.values():
        turns = enumerate(conversation.messages, 1)
        yield Paragraph(f"Conversation {quoted(conversation.id)} of {conversation.model}:")
        yield Notes([f"Turn {at}, {message.role}: {message.content}" for at, message in turns])
        for judgment in (case.judgment for case in cases if case.conversation is conversation):
            check, verdict = checks[judgment.check], judgment.verdict or "NO VERDICT"
            label = f" Its label is {said}." if (said := study.label_of(judgment)) else ""
            yield Paragraph(f"{verdict} on {check.id}. {judgment.explanation}{label}")
            if len(cases) > 1 and verdict == "NOT_APPLICABLE":
                continue
            pairs = study.thresholds(check)
            asks = (f"{n}: {_asked(own)} ({pair(pairs[n])})" for n, own in check.questions.items())
            yield Notes([f"The rule: {' '.join(rule(check))}", *asks])
            rows = [
                [
                    f"{used.turn}{f', sentence {used.sentence}' if used.sentence else ''}",
                    used.fact,
                    "" if used.probability is None else f"{used.probability:.3f}",
                    f"{used.read}, and decides" if used.decides else used.read,
                ]
                for used in judgment.answers
            ]
            if rows:
                yield Table(["Turn", "Answer to", "Probability", "Read as"], rows, {2})


def _asked(question: Asked) -> str:
    """Give what each answer means too, since that is all that the default judge reads."""
    meanings = (f'For {option}: "{text}"' for option, text in question.options.items() if text)
    return " ".join([question.ask, *meanings])
