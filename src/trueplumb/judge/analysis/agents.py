"""Findings about a run's repeated trials, and about the versions that it compares."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from trueplumb.evidence.findings import Finding
from trueplumb.judge.analysis.judged import Judged
from trueplumb.judge.analysis.validation import validated_in
from trueplumb.judge.study import Study
from trueplumb.judge.transcripts.records import TRIAL
from trueplumb.judge.trials.analysis import trial_findings
from trueplumb.judge.trials.tasks import tasks_of
from trueplumb.judge.versions import sides
from trueplumb.judge.versions.analysis import USUAL_MARGIN, compared


def with_agents(findings: Sequence[Finding], judged: Judged) -> list[Finding]:
    """Add them to a run's findings. In a run that only compares, no other verdict gates."""
    study, settings = judged.study, judged.study.settings
    versions = sides.versions_in(study)
    if not (versions or study.groups):
        return list(findings)
    tasks = tasks_of(study.conversations, study.groups, settings.group)
    trials = list(trial_findings(judged, tasks, list(_parts(study, versions))))
    if not versions:
        return [*findings, *trials]
    key = sides.field_of(settings.versions) or ""
    unplaced = sum(sides.value_of(own, key) is None for own in study.conversations)
    validated = validated_in(findings)
    old, *others = (sides.Offer(version, judged, tasks, validated) for version in versions)
    pairs = [replace(own, unplaced=unplaced) for new in others for own in sides.contrasts(old, new)]
    if settings.only_compares:
        findings = [finding.model_copy(update={"gates": False}) for finding in findings]
    margin = settings.margin or USUAL_MARGIN
    return [*findings, *trials, *compared(pairs, margin, study.measure.alpha)]


def _parts(
    study: Study, versions: Sequence[sides.Version]
) -> Iterator[tuple[dict[str, str], list[int]]]:
    """Yield each model's conversations. Those of two versions are no trials of one another."""
    is_split = versions and sides.field_of(study.settings.versions) not in ("model", *TRIAL)
    for model, sheet in study.sheets.items():
        own = [(v.name, sorted(set(sheet).intersection(v.places))) for v in versions if is_split]
        if len(own := [(name, places) for name, places in own if places]) > 1:
            yield from (({"model": model, "version": name}, places) for name, places in own)
        else:
            yield {"model": model}, sorted(sheet)
