"""What a ledger makes of a plan: every verdict, beside its label."""

from collections.abc import Sequence
from typing import NamedTuple

from trueplumb.engine.results import Results, Use
from trueplumb.evidence.ledger import Ledger
from trueplumb.files.streams import uncollected
from trueplumb.judge.analysis.samples import UNREAD, Item, Sample
from trueplumb.judge.checks.judgments import Case, Trial
from trueplumb.judge.learned.verdicts import relearned
from trueplumb.judge.study import Study
from trueplumb.judge.transcripts.conversation import as_lines
from trueplumb.metrics.usage import Tally
from trueplumb.models.answers import failed
from trueplumb.models.lineup import Lineup
from trueplumb.phrases import quoted
from trueplumb.questions import Answer


class Judged(NamedTuple):
    """Each check's cases and items, in the order of the conversations.

    `bare` counts the answers that came with no probability.
    """

    study: Study
    cases: dict[str, list[Case]]
    items: dict[str, list[Item]]
    tally: Tally | None
    bare: int

    @property
    def uses(self) -> Sequence[Use]:
        """What each of the judge's models did. With no judge there is no tally."""
        return self.tally.uses if self.tally else ()

    def labelled(self, check: str) -> list[tuple[Case, Item]]:
        """Return a check's cases that have a label."""
        pairs = zip(self.cases[check], self.items[check], strict=True)
        return [(case, item) for case, item in pairs if item.label]

    def sample(self, model: str, check: str) -> Sample:
        """Return a model's items under a check, with one for each record that was left out."""
        unread = [UNREAD for out in self.study.settings.left_out if out.model in (None, model)]
        return Sample([self.items[check][at] for at in sorted(self.study.sheets[model])] + unread)

    def to_bytes(self, *without: str) -> bytes:
        """Return judgments.jsonl, a conversation at a time."""
        judgments = (c.judgment for cases in zip(*self.cases.values(), strict=True) for c in cases)
        return as_lines(judgments, exclude=set(without) or None)


def judged_in(study: Study, ledger: Ledger) -> Judged:
    """Derive every verdict."""
    cases, items = dict[str, list[Case]](), {}
    with uncollected():
        answers, tally, bare = (
            _answers(study, study.judge, ledger) if study.judge else ({}, None, 0)
        )
        for check in study.checks:
            pairs, plan = study.thresholds(check), study.sha256
            cases[check.id] = [
                Trial(own, check, answers, pairs).case(plan) for own in study.visited
            ]
            own = cases[check.id], _items(study, check.id, cases[check.id])
            cases[check.id], items[check.id] = relearned(study, check, *own)
    return Judged(study, cases, items, tally, bare)


def _answers(
    study: Study, judge: str, ledger: Ledger
) -> tuple[dict[tuple[str, str], Answer], Tally, int]:
    """Return the answers by request and question, their tally, and how many of them are bare."""
    requests = list(study.requests(blank=True))
    keys = [(request.id, name) for request in requests for name in request.questions]
    results = Results(ledger, Lineup.of(study.plan).routes[judge], requests)

    def where(at: int) -> str:
        return f"conversation {quoted(study.conversations[int(keys[at][0].partition(':')[0])].id)}"

    tally, bare = Tally(judge, len(keys), results.uses, where, "judgments"), 0
    answers: dict[tuple[str, str], Answer] = {}
    for at, stated, _, _ in results:
        cut = stated.truncated and stated.failure is None
        answer = failed("over_limit", "the judge read only a part of the text") if cut else stated
        answers[keys[at]] = answer
        bare += answer.failure is None and answer.probabilities is None
        tally.add(at, answer)
    return answers, tally, bare


def _items(study: Study, check: str, cases: Sequence[Case]) -> list[Item]:
    fitted = study.fitted_on(check)
    grouped = list(zip(study.groups.of if study.groups else range(len(cases)), cases, strict=True))
    # Thresholds that were fitted to one trial of a task have seen its other trials too.
    spent = {group for group, case in grouped if fitted and case.conversation.digest in fitted}
    return [
        Item(
            frozenset(case.judgment.could_be),
            has_verdict=case.judgment.verdict is not None,
            label=None if (label := study.label_of(case.judgment)) == "UNSURE" else label,
            spent=group in spent,
            unsure=label == "UNSURE",
            unfinished=case.unfinished,
            group=group if study.groups else None,
        )
        for group, case in grouped
    ]
