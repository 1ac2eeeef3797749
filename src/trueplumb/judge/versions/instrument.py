"""Compare two saved runs of a judge, each of one version's conversations."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.judge.analysis.judged import Judged
from trueplumb.judge.analysis.validation import validated_in, validation_findings
from trueplumb.judge.options import Tolerated
from trueplumb.judge.study import Study
from trueplumb.judge.transcripts.groups import groups_of
from trueplumb.judge.trials.tasks import Tasks, tasks_of
from trueplumb.judge.versions import sections
from trueplumb.judge.versions.analysis import compared
from trueplumb.judge.versions.sides import Contrast, Offer, Version, contrasts
from trueplumb.metrics.settings import MeasureSettings, checked
from trueplumb.report.sections import Document
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.outcome import Outcome, derived_as_run
from trueplumb.spelling import named

_VERSIONS_FILE, _CONTRASTS = "versions.json", TypeAdapter(list[Contrast])


class Settings(BaseModel):
    """The settings of plan.json. The tolerance of `measure` is the margin."""

    models: list[str]
    limit: None = None
    measure: MeasureSettings


def are_versions(first: Study, second: Study) -> bool:
    """Say whether two runs differ in their conversations, and not in how those were judged."""
    if not (first.judged_checks or second.judged_checks):
        return True
    ours, theirs = ({own.digest for own in study.conversations} for study in (first, second))
    if not ours & theirs:
        return True
    sampled = first.settings.limit and second.settings.limit
    is_one_file = sampled and first.plan.record.subject == second.plan.record.subject
    return not (is_one_file or ours <= theirs or theirs <= ours or any(_unlike(first, second)))


def _unlike(first: Study, second: Study) -> Iterator[str]:
    """Yield the checks that both runs have, and that are judged in different ways."""
    others = {check.id: check for check in second.checks}
    is_alike = (first.judge, first.settings.context) == (second.judge, second.settings.context)
    for own in (check for check in first.checks if check.id in others):
        other = others[own.id]
        alike = own.is_exact or (is_alike and first.thresholds(own) == second.thresholds(other))
        ours, theirs = (
            s.learned.lessons.get(own.id) if s.learned else None for s in (first, second)
        )
        if own.meaning != other.meaning or ours != theirs or not alike:
            yield own.id


def _document(findings: Sequence[Finding]) -> Document:
    rulings, scope = sections.rulings(findings), findings[0].scope
    return Document(
        "Two versions",
        f"Old is {scope['old']}, and new is {scope['new']}.",
        [*rulings, *sections.screen(findings)],
        [*rulings, *sections.page(findings)],
    )


class Versions(Instrument[Tolerated]):
    """Is the new version better than the old?"""

    name, method, options = "versions", 1, Tolerated
    worded, sections = staticmethod(sections.worded), staticmethod(_document)

    def plan(self, _: Tolerated) -> Plan:
        """Refuse, since the plan is made of two runs."""
        raise UsageError("Name two runs of a judge: trueplumb compare OLD NEW")

    def of_runs(
        self,
        names: Sequence[str],
        runs: Sequence[Judged],
        measure: MeasureSettings,
        results: Path | None,
    ) -> Outcome:
        """Freeze what two named runs came to, and compare it."""
        studies, subject = [run.study for run in runs], " and ".join(names)
        # Labels correct any judge, but say nothing of a check that asks something else.
        meanings = [{check.id: check.meaning for check in study.checks} for study in studies]
        apart = [
            check
            for check in _unlike(*studies)
            if meanings[0][check] != meanings[1][check] or not all(r.labelled(check) for r in runs)
        ]
        if not (meanings[0].keys() & meanings[1].keys()) - set(apart):
            raise InputError(
                f"{subject} judge no conversation by the same check, and no check in the same "
                "way. To compare their versions, judge both alike: trueplumb judge compare "
                f"{' '.join(names)} --checks CHECKS"
            )
        old, new = _offers(names, runs)
        inputs = {_VERSIONS_FILE: _CONTRASTS.dump_json(list(contrasts(old, new, apart)))}
        settings = {"models": [old.version.name, new.version.name], "measure": asdict(measure)}
        return derived_as_run(self, self.frozen(subject, inputs, settings), Ledger(), results)

    def derive(self, plan: Plan, _: Ledger) -> list[Finding]:
        """Rule on each check."""
        measure = checked(Settings, plan.record.settings).measure
        pairs = _CONTRASTS.validate_json(plan.inputs[_VERSIONS_FILE])
        return list(compared(pairs, measure.tolerance, measure.alpha))


INSTRUMENT = Versions()


def _offers(names: Sequence[str], runs: Sequence[Judged]) -> Iterator[Offer]:
    """Find the tasks of both runs together. A version is named for its model, if that differs."""
    first, second = studies = [run.study for run in runs]
    if (group := first.settings.group) != second.settings.group:
        raise UsageError(
            f"{' and '.join(names)} group their conversations differently. Judge both with the "
            f"same {named('group')}."
        )
    both, start = [*first.conversations, *second.conversations], 0
    groups = groups_of(both, None if group is True else group) if group else None
    tasks, models = tasks_of(both, groups, group), [" and ".join(own.sheets) for own in studies]
    for name, run in zip(models if len(set(models)) > 1 else names, runs, strict=True):
        own = slice(start, start := start + len(run.study.conversations))
        yield Offer(
            Version(name, list(range(len(run.study.conversations)))),
            run,
            Tasks(tasks.of[own], tasks.clusters[own], tasks.names[own], tasks.by),
            validated_in(validation_findings(run._replace(bare=1))),
        )
