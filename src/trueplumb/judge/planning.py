"""Freeze what a judge's run depends on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.plan import Plan, PlanRecord, hashes
from trueplumb.files.column import name_key
from trueplumb.judge.checks import Check, Thresholds
from trueplumb.judge.conversations import as_lines
from trueplumb.judge.labels import LABELS_FILE, Labels
from trueplumb.judge.study import CHECKS, CHECKS_FILE, CONVERSATIONS_FILE, METHOD, Settings, Study
from trueplumb.judge.thresholds import THRESHOLDS_FILE, Fitted, read_thresholds
from trueplumb.judge.transcripts import LeftOut, Transcripts
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.lineup import Lineup
from trueplumb.phrases import counted, listed, quoted

DEFAULT_JUDGE = "entailment"


@dataclass(frozen=True)
class Job:
    """What the user asks for. `thresholds` is a pair in words, or a file.

    `group` is the column that makes groups, or False for none.
    """

    measure: MeasureSettings = field(default_factory=MeasureSettings)
    thresholds: str | None = None
    context: int | None = None
    limit: int | None = None
    group: str | bool | None = None


def make_plan(transcripts: Transcripts, checks: Sequence[Check], judge: Lineup, job: Job) -> Plan:
    """Plan the judging of conversations."""
    require_tolerance(job.measure)
    conversations, left_out = transcripts.conversations, transcripts.left_out
    notes = list(transcripts.notes)
    if job.limit is not None and job.limit < len(conversations):
        drawn = job.measure.rng("limit").permutation(len(conversations) + len(left_out))
        kept = set(drawn[: (drawn < len(conversations)).nonzero()[0][job.limit - 1] + 1].tolist())
        notes.append(f"These are a random {job.limit:,} of {len(conversations):,} conversations.")
        left_out = [own for at, own in enumerate(left_out, len(conversations)) if at in kept]
        models = dict.fromkeys(conversation.model for conversation in conversations)
        conversations = [own for at, own in enumerate(conversations) if at in kept]
        for model in sorted(models.keys() - {conversation.model for conversation in conversations}):
            left_out.append(LeftOut(model=model, why=f"every one of {model}. Raise --limit."))
    memories = {None, *(conversation.memory for conversation in conversations)}
    if idle := [check.id for check in checks if check.memory not in memories]:
        declared = "declares" if True in memories else "does not declare"
        notes.append(f"Left out, since the product {declared} memory: {listed(idle)}.")
    checks = [check for check in checks if check.id not in idle]
    settings = Settings(
        models=list(judge.routes),
        limit=job.limit,
        measure=job.measure,
        day=datetime.now(UTC).date().isoformat(),
        context=0 if job.context is None and mixes_turns(judge) else job.context,
        played=transcripts.played,
        left_out=left_out,
        notes=list(dict.fromkeys(notes)),
    )
    inputs = judge.insisting().to_files() | {
        CONVERSATIONS_FILE: as_lines(conversations),
        CHECKS_FILE: CHECKS.dump_json(checks, indent=1, exclude_defaults=True),
    }
    record = PlanRecord(
        instrument="judge",
        method=METHOD,
        subject=transcripts.subject,
        settings=settings.model_dump(mode="json"),
        sha256=hashes(inputs),
    )
    plan = with_groups(with_thresholds(Plan(record, inputs), job.thresholds), job.group)
    if not (count := sum(1 for _ in Study(plan).requests())):
        raise InputError(
            f"{transcripts.subject}: no check can apply to any of these conversations, so there is "
            "nothing to ask. Look at the checks' `min_replies`, `memory` and `cue`."
        )
    return revised(plan, {"requests": count})


def mixes_turns(judge: Lineup) -> bool:
    """Say whether a judge reads a text as one whole, whoever said its parts."""
    return all(spec.provider == "entailment" for spec in judge.specs.values())


def require_tolerance(measure: MeasureSettings) -> None:
    """Refuse a tolerance of 0, which no sample can show."""
    if not measure.tolerance:
        raise UsageError("No number of conversations shows a rate of 0. Give a tolerance above 0.")


def with_thresholds(plan: Plan, given: str | None) -> Plan:
    """Return the plan with other thresholds: a pair for all that state none, or fitted ones."""
    if given is None:
        return plan
    read: Thresholds | Fitted = read_thresholds(given)
    if not isinstance(read, Fitted):
        inputs = {name: own for name, own in plan.inputs.items() if name != THRESHOLDS_FILE}
        return revised(Plan(plan.record, inputs), {"thresholds": list(read)})
    study = Study(plan)
    read.require_fit_for(study.judge, study.settings.context, study.checks, given)
    return revised(plan, {}, {THRESHOLDS_FILE: read.to_bytes()})


def with_groups(plan: Plan, group: str | bool | None) -> Plan:
    """Return the plan with its groups turned off, or by one of the columns that it has kept."""
    if group is None:
        return plan
    if isinstance(group, str) and not any(
        name_key(group) in c.ties for c in Study(plan).conversations
    ):
        raise UsageError(
            f"The run keeps no column {quoted(group)}. Name the transcripts to group by it."
        )
    return revised(plan, {"group": group})


def with_labels(plan: Plan, labels: Labels) -> Plan:
    """Return the plan with these labels besides any that it has."""
    whole = Study(plan).labels.and_then(labels)
    return revised(plan, {}, {LABELS_FILE: whole.model_dump_json(indent=1).encode()})


def with_labels_of(plan: Plan, earlier: Plan, found: Sequence[Finding]) -> Plan:
    """Return the plan with an earlier one's labels, in place of any that it has.

    Labels that were picked by the earlier verdicts are no random sample within the new ones.
    """
    study, old = Study(plan), Study(earlier)
    meanings, notes = {check.id: check.meaning for check in study.checks}, [*old.labels.notes]
    held = {(conversation.model, conversation.id) for conversation in study.conversations}
    picked = {(f.scope["model"], f.scope.get("check")) for f in found if f.details.get("lopsided")}
    own = [
        x for x in old.labels.labels if x.check in meanings and (x.model, x.conversation) in held
    ]
    kept = [label for label in own if (label.model, label.check) not in picked]
    if len(kept) < len(own):
        notes.append(
            f"Left out: {counted(len(own) - len(kept), 'label')} that favoured some of the earlier "
            "run's verdicts, and would bias these. Label a random sample."
        )
    labelled = {label.check for label in kept}
    if changed := [c.id for c in old.checks if c.id in labelled and meanings[c.id] != c.meaning]:
        kept = [label for label in kept if label.check not in changed]
        notes.append(
            f"Left out: the labels of {listed(changed)}, which were given before the check was "
            "changed. If they still apply, give them again with --labels."
        )
    labels = Labels(labels=kept, notes=notes, by_model=old.labels.by_model)
    return (
        revised(plan, {}, {LABELS_FILE: labels.model_dump_json(indent=1).encode()}) if own else plan
    )


def revised(plan: Plan, settings: dict[str, Any], files: dict[str, bytes] | None = None) -> Plan:
    """Return the plan with some settings and inputs replaced."""
    inputs = {**plan.inputs, **(files or {})}
    changes = {"settings": plan.record.settings | settings, "sha256": hashes(inputs)}
    return Plan(plan.record.model_copy(update=changes), inputs)
