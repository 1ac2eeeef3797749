"""Open what is to be judged, and freeze all that the run depends on."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import PLAN_FILE, Bundle
from trueplumb.evidence.plan import Plan, hashes
from trueplumb.files.column import name_key
from trueplumb.files.file import STANDARD_INPUT
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.functions import FUNCTIONS_FILE, computed, identity
from trueplumb.judge.checks.names import doubts, fields_of
from trueplumb.judge.checks.probes import SCENARIO_FIELDS, mixes_turns
from trueplumb.judge.checks.reader import read_checks
from trueplumb.judge.checks.scene import Computed
from trueplumb.judge.checks.thresholds import THRESHOLDS_FILE, Fitted, read_thresholds
from trueplumb.judge.converse.instrument import Stage
from trueplumb.judge.files import EXAMPLES_FILE, packs, path_of
from trueplumb.judge.findings import CorrectedDetails, having
from trueplumb.judge.learned.plan import Learning
from trueplumb.judge.options import DEFAULT_JUDGE, JudgeOptions
from trueplumb.judge.study import CHECKS, CHECKS_FILE, CONVERSATIONS_FILE, Settings, Study
from trueplumb.judge.transcripts.conversation import Conversation, Transcripts, as_lines
from trueplumb.judge.transcripts.labels import LABELS_FILE, Labels, read_labels
from trueplumb.judge.transcripts.reader import combined, read_rows, read_sources, read_transcripts
from trueplumb.judge.transcripts.samples import draw
from trueplumb.judge.trials.series import score_checks
from trueplumb.judge.versions.sides import as_labelled, as_versions, versions_in
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.lineup import LINEUP_FILE, Lineup
from trueplumb.models.specs import read_lineup
from trueplumb.phrases import counted, listed, quoted
from trueplumb.runs import trust
from trueplumb.runs.history import changes_to, find_run, finished_findings
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.runner import how_to_resume
from trueplumb.spelling import named


def make_plan(instrument: Instrument[JudgeOptions], options: JudgeOptions) -> Plan:
    """Plan the judging. A judge's run hands on its checks, its judge and its labels."""
    learning = Learning(options, earlier := sole_run(options))
    transcripts, checks = _subject(options, learning.bare_checks())
    measure = replace(MeasureSettings.from_options(options), tolerance_given=False)
    if options.limit is not None and options.limit < len(transcripts.conversations):
        draw(transcripts, options.limit, measure.rng("limit"))
    memories = {None, *(conversation.memory for conversation in transcripts.conversations)}
    if idle := [check.id for check in checks if check.memory not in memories]:
        declared = "declares" if True in memories else "does not declare"
        transcripts.notes.append(f"Left out, since the product {declared} memory: {listed(idle)}.")
    checks = [check for check in checks if check.id not in idle]
    transcripts.notes += _notes_on(checks, transcripts.conversations)
    needs_none = bool(checks) and all(check.is_exact for check in checks)
    unasked = learning.unasked(checks)
    if is_alone := unasked and all(check.is_exact or check.id in unasked for check in checks):
        judge = Lineup()
    else:
        judge = _no_judge(options) if needs_none else _judge(options, earlier)
    as_given = Settings.model_fields.keys() - {"context", "thresholds", "group"}
    settings = Settings(
        **options.model_dump(include=as_given, exclude_none=True),
        models=list(judge.routes),
        measure=measure,
        only_compares=options.only_compares,
        day=datetime.now(UTC).date().isoformat(),
        context=0
        if options.context is None and judge.specs and mixes_turns(judge)
        else options.context,
        played=transcripts.played,
        unasked=unasked,
        left_out=transcripts.left_out,
        notes=list(dict.fromkeys(transcripts.notes)),
    )
    inputs = (judge.insisting().to_files() if judge.specs else {}) | {
        CONVERSATIONS_FILE: as_lines(transcripts.conversations, exclude_defaults=True),
        CHECKS_FILE: CHECKS.dump_json(checks, indent=1, exclude_defaults=True),
    }
    if answers := computed(checks, transcripts.conversations, options.functions, _kept(options)):
        inputs[FUNCTIONS_FILE] = answers
    inputs |= learning.inputs(checks, next(iter(judge.routes), None), settings.context)
    plan = instrument.frozen(transcripts.subject, inputs, settings.model_dump(mode="json"))
    plan = _with_reading(plan, options)
    if options.versions or options.margin:
        versions_in(Study(plan))  # refuses what it cannot compare, before anything is asked
    if count := sum(1 for _ in Study(plan).requests(blank=True)):
        plan = changed(plan, requests=count)
    elif not (unasked or any(check.codes for check in checks)):
        raise InputError(
            f"{transcripts.subject}: no check can apply to any of these conversations, so there is "
            "nothing to ask. Look at the checks' `min_replies`, `memory` and `cue`."
        )
    elif not (needs_none or is_alone):
        notes = [*settings.notes, "Code settles every conversation, so the judge is not asked."]
        plan = changed(plan, {LINEUP_FILE: b""}, models=[], notes=notes)
    if earlier is not None:
        column = earlier.record().settings.get("group")
        if options.grouping is None and isinstance(column, str):
            plan = changed(plan, group=column)
        plan = _with_labels_of(plan, earlier)
    files = [own for own in options.sources if _saved_run(own, options.results) is None]
    return _with_labels(plan, options.labels or files, options) if options.validates else plan


def labelled_plan(instrument: Instrument[JudgeOptions], run: Bundle, options: JudgeOptions) -> Plan:
    """Return a finished run's plan with labels, and with any changes that need no new answer."""
    finished_findings(run)
    changes = options.given("derive") | options.model_dump(include={"seed"}, exclude_unset=True)
    plan = _with_reading(instrument.revised(run.plan(), changes_to(instrument, changes)), options)
    plan = changed(plan, only_compares=True) if options.only_compares else plan
    if options.thresholds is not None:
        plan = _with_labels_of(plan, run)
    return _with_labels(plan, options.labels, options)


def changed(plan: Plan, files: dict[str, bytes] | None = None, **settings: Any) -> Plan:
    """Return the plan with some inputs and settings replaced. An empty input is removed."""
    inputs = {name: own for name, own in {**plan.inputs, **(files or {})}.items() if own}
    changes = {"settings": plan.record.settings | settings, "sha256": hashes(inputs)}
    return Plan(plan.record.model_copy(update=changes), inputs)


def _subject(options: JudgeOptions, bare: list[Check]) -> tuple[Transcripts, list[Check]]:
    """Return the conversations, with the checks that are named or else that they all come with."""
    if not options.sources:
        raise UsageError(f"Give the conversations as {named('sources')}.")
    pack = [str(packs()[options.pack])] if options.pack else []
    checks = read_checks([*pack, *options.checks])
    opened = [_opened(source, options) for source in options.sources]
    files = [_located(own) for own, part in zip(options.sources, opened, strict=True) if not part]
    # Only a sample of all the sources is a random one, and `strict` must see every record.
    limit = None if any(opened) or options.strict else options.limit
    keep = [*fields_of(checks), *(SCENARIO_FIELDS if any(own.tags for own in checks) else ())]
    read = iter(read_sources(files, options, limit, keep))
    parts, own = zip(*(part or (next(read), []) for part in opened), strict=True)
    whole = combined(as_versions(parts, options.versions))
    if not any(own):
        checks = checks or bare or _of_scores(whole, options)
    if not checks and not (own[0] and all(each == own[0] for each in own)):
        raise UsageError(
            f"Name the checks with {named('checks')}: a YAML file, a folder of them, or a pack "
            f"({listed(packs())})."
        )
    return whole, checks or own[0]


def _of_scores(transcripts: Transcripts, options: JudgeOptions) -> list[Check]:
    """Check the records' own scores, unless a judge or labels show that more was meant."""
    if options.model is not None or options.validates:
        return []
    if checks := score_checks(transcripts.conversations):
        transcripts.notes.append(
            f"With no check named, a record's own {listed(check.id for check in checks)} is the "
            "check, and the tolerance is its limit."
        )
    return checks


def _notes_on(checks: Sequence[Check], conversations: Sequence[Conversation]) -> list[str]:
    notes = list(doubts(checks, conversations))
    tagged = [check.id for check in checks if check.tags]
    if tagged and any(own.fields.keys().isdisjoint(SCENARIO_FIELDS) for own in conversations):
        notes.append(
            f"InvisibleBench keeps {listed(tagged)} for scenarios with certain tags. Where a "
            f"conversation has no field {' or '.join(SCENARIO_FIELDS)}, the judge decides."
        )
    return notes


def _kept(options: JudgeOptions) -> dict[Hashable, Computed]:
    """Return what functions said of the conversations of any saved runs among the sources."""
    runs = filter(None, (_saved_run(source, options.results) for source in options.sources))
    studies = [Study(run.plan()) for run in runs if FUNCTIONS_FILE in run.record().sha256]
    pairs = (pair for own in studies for pair in zip(own.conversations, own.computed, strict=True))
    return {identity(conversation): said for conversation, said in pairs}


def _no_judge(options: JudgeOptions) -> Lineup:
    """Refuse the options that only a judge has a use for."""
    unused = ("model", "context", "thresholds", "labels", "gold", "failed", "trust")
    given = [key for key in unused if getattr(options, key) not in (None, ())]
    given += [key for key, value in options.placement.items() if value]
    if given or options.validates:
        mend = f"Leave out {listed(map(named, given))}" if given else "Use `judge run`"
        raise UsageError(f"Code answers these checks, so there is no judge to set or test. {mend}.")
    return Lineup()


def _judge(options: JudgeOptions, earlier: Bundle | None) -> Lineup:
    if earlier is None or options.model is not None or not earlier.record().settings["models"]:
        judge = DEFAULT_JUDGE if options.model is None else options.model
        return read_lineup([judge], options.placement)
    if any(options.placement.values()):
        raise UsageError(f"Name the judge with {named('model')} too, since this makes a new plan.")
    return trust.models_of(earlier, earlier.plan())


def _with_reading(plan: Plan, options: JudgeOptions) -> Plan:
    """Take the options that read the answers anew: the groups, and a pair or fitted thresholds."""
    study, group, stated = Study(plan), options.grouping, options.thresholds
    if isinstance(group, str) and not any(name_key(group) in c.ties for c in study.conversations):
        raise UsageError(
            f"The run keeps no column {quoted(group)}. Name the transcripts to group by it."
        )
    plan = plan if group is None else changed(plan, group=group)
    if stated is None:
        return plan
    if not isinstance(thresholds := read_thresholds(stated), Fitted):
        return changed(plan, {THRESHOLDS_FILE: b""}, thresholds=list(thresholds))
    thresholds.require_fit_for(study.judge, study.settings.context, study.checks, stated)
    return changed(plan, {THRESHOLDS_FILE: thresholds.to_bytes()})


def _with_labels(plan: Plan, files: Sequence[object], options: JudgeOptions) -> Plan:
    """Add the labels in some files to any that the plan has."""
    study, labels = Study(plan), Labels()
    if not (checks := study.judged_checks):
        _no_judge(options)
    if not files and options.gold:
        raise UsageError(
            f"{named('gold')} names a column of a file, and a run keeps only its conversations. "
            f"Give that file with {named('labels', 'FILE')}; it may be the transcripts themselves."
        )
    if not files and not study.labels.notes:
        raise UsageError(
            f"Give the labels with {named('labels', 'FILE')}. A judge's run holds to-label.csv: "
            "write fail, pass or n/a under each check, and give that."
        )
    for rows in read_rows([_located(file) for file in files], options):
        own = as_labelled(rows, study.conversations)
        labels = labels.and_then(read_labels(own, checks, study.conversations, options))
    whole = study.labels.and_then(labels).to_bytes()
    return changed(plan, {LABELS_FILE: whole}, trust=options.trust or study.settings.trust)


def _with_labels_of(plan: Plan, earlier: Bundle) -> Plan:
    """Take an earlier run's labels, in place of any that the plan has.

    Labels that were picked by the earlier verdicts are no random sample within the new ones.
    """
    study, old, saved = Study(plan), Study(earlier.plan()), earlier.findings()
    labels, notes = old.labels.labels, [*old.labels.notes]
    meanings = {check.id: check.meaning for check in study.judged_checks}
    held = {(conversation.model, conversation.id) for conversation in study.conversations}
    corrected = having(saved.findings if saved else (), "corrected")
    lopsided = (finding.scope for finding in corrected if CorrectedDetails.of(finding).lopsided)
    picked = {(scope["model"], scope.get("check")) for scope in lopsided}
    own = [x for x in labels if x.check in meanings and (x.model, x.conversation) in held]
    kept = [label for label in own if (label.model, label.check) not in picked]
    if len(kept) < len(own):
        notes.append(
            f"Left out: {counted(len(own) - len(kept), 'label')} that favoured some of the earlier "
            "run's verdicts, and would bias these. Label a random sample."
        )
    labelled = {label.check for label in kept}
    if edited := [c.id for c in old.checks if c.id in labelled and meanings[c.id] != c.meaning]:
        kept = [label for label in kept if label.check not in edited]
        notes.append(
            f"Left out: the labels of {listed(edited)}, which were given before the check was "
            f"changed. If they still apply, give them again with {named('labels')}."
        )
    taken = Labels(labels=kept, notes=notes, by_model=old.labels.by_model)
    return changed(plan, {LABELS_FILE: taken.to_bytes()}) if own else plan


def _saved_run(source: object, results: Path) -> Bundle | None:
    """Return the run that a source names, unless it names a file, a folder or a pack."""
    if not isinstance(source, str):
        return None
    if ((path := Path(source).expanduser()) / PLAN_FILE).is_file():
        return Bundle(path)
    if source == STANDARD_INPUT or path.exists() or source in packs():
        return None
    is_dated = source[:1].isdigit() and not path.suffix
    if source == "latest" or is_dated or (results / source).is_dir():
        return find_run(source, results, ("judge", "converse"))
    raise InputError(
        f"{source}: there is no such file, run or pack. Check the path, or see `trueplumb runs`."
    )


def sole_run(options: JudgeOptions) -> Bundle | None:
    """Return the judge's run that the sources name, if that is all that they name."""
    bundle = _saved_run(options.sources[0], options.results) if len(options.sources) == 1 else None
    return bundle if bundle and bundle.record().instrument == "judge" else None


def _opened(source: object, options: JudgeOptions) -> tuple[Transcripts, list[Check]] | None:
    """Return a run's or a pack's conversations, with their checks. For a file, return None."""
    if (bundle := _saved_run(source, options.results)) is None:
        path = _located(source)
        is_examples = isinstance(path, Path) and path.name == EXAMPLES_FILE
        if not (is_examples and path.with_name("checks").is_dir()):
            return None
        of_examples = options.model_copy(update={"name": options.name or "examples"})
        transcripts = read_transcripts(path, of_examples)
        transcripts.subject = f"the examples of {path.parent.resolve().name}"
        return transcripts, read_checks([] if options.checks else [str(path.parent)])
    plan = bundle.plan()
    if options.name or options.assistant or options.memory:
        raise UsageError(
            f"{source}: a run's conversations are already read. Leave out {named('name')}, "
            f"{named('assistant')} and {named('memory')}, or name the transcripts."
        )
    if plan.instrument == "judge":
        study = Study(plan)
        kept = study.settings.left_out, study.settings.notes, study.settings.played
        return Transcripts(plan.record.subject, study.conversations, *kept), study.checks
    if plan.instrument != "converse":
        raise UsageError(f"{source}: it is a {plan.instrument} run, which holds no conversations.")
    transcripts = Stage(plan, bundle.ledger()).transcripts()
    if not transcripts.conversations:
        resume = how_to_resume(bundle, kept=False)
        raise InputError(f"{bundle.path}: no conversation is finished.{resume}")
    shipped = (path for name in plan.record.settings["packs"] if (path := packs().get(name)))
    return transcripts, read_checks(map(str, shipped))


def _located(source: object) -> Any:
    """Return the path that a text names. A pack stands for its examples."""
    if not isinstance(source, str):
        return source
    path = Path(source) if source == STANDARD_INPUT else path_of(source)
    if not (path / "checks").is_dir():
        return path
    if not (path / EXAMPLES_FILE).is_file():
        checks = named("checks", source)
        raise InputError(f"{source}: this pack has no examples. Name transcripts, with {checks}.")
    return path / EXAMPLES_FILE
