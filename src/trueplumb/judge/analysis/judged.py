"""What a ledger makes of a plan: every verdict, beside its label."""

from collections.abc import Sequence
from typing import NamedTuple

from trueplumb.engine.results import Results
from trueplumb.evidence.ledger import Ledger
from trueplumb.judge.analysis.samples import Item
from trueplumb.judge.checks.judgments import Case, Trial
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
    tally: Tally
    bare: int

    def labelled(self, check: str) -> list[tuple[Case, Item]]:
        """Return a check's cases that have a label."""
        pairs = zip(self.cases[check], self.items[check], strict=True)
        return [(case, item) for case, item in pairs if item.label]

    def to_bytes(self) -> bytes:
        """Return judgments.jsonl, a conversation at a time."""
        by_conversation = zip(*self.cases.values(), strict=True)
        return as_lines((case.judgment for own in by_conversation for case in own), whole=True)


def judged_in(study: Study, ledger: Ledger) -> Judged:
    """Derive every verdict."""
    requests = list(study.requests())
    keys = [(request.id, name) for request in requests for name in request.questions]
    results = Results(ledger, Lineup.of(study.plan).routes[study.judge], requests)

    def where(at: int) -> str:
        return f"conversation {quoted(study.conversations[int(keys[at][0].partition(':')[0])].id)}"

    tally, bare = Tally(study.judge, len(keys), results.uses, where, "judgments"), 0
    answers: dict[tuple[str, str], Answer] = {}
    for at, stated, *_ in results:
        cut = stated.truncated and stated.failure is None
        answer = failed("over_limit", "the judge read only a part of the text") if cut else stated
        answers[keys[at]] = answer
        bare += answer.failure is None and answer.probabilities is None
        tally.add(at, answer)
    cases = {
        check.id: [
            Trial(visited, check, answers, study.thresholds(check)).case(study.sha256)
            for visited in study.visited
        ]
        for check in study.checks
    }
    items = {id_: _items(study, id_, own) for id_, own in cases.items()}
    return Judged(study, cases, items, tally, bare)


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
