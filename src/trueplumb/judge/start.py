"""The judge's runs: conversing, planning, judging, validating, and the board."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from trueplumb.engine.limits import Terms
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import PLAN_FILE, Bundle
from trueplumb.evidence.findings import Findings
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.files.decoding import decode
from trueplumb.files.reader import STANDARD_INPUT, read_bytes
from trueplumb.judge import files, planning
from trueplumb.judge.board import board_of
from trueplumb.judge.check_files import read_checks
from trueplumb.judge.checks import Check
from trueplumb.judge.converse import hearing
from trueplumb.judge.converse.planning import make_plan as plan_of_scenarios
from trueplumb.judge.converse.scenarios import read_scenarios
from trueplumb.judge.study import Study
from trueplumb.judge.transcripts import Reading, Transcripts, combined, read_transcripts
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.specs import read_lineup
from trueplumb.phrases import counted, listed
from trueplumb.report.sections import Notes, Paragraph, ScreenSection
from trueplumb.runs import runner, trust
from trueplumb.runs.history import find_run, finished_findings
from trueplumb.runs.outcome import Outcome, new_bundle

Flags = Mapping[str, str | None]


@dataclass(frozen=True)
class Order:
    """What to judge, by which checks, and by whom. `results` is where runs are looked for."""

    sources: Sequence[str]
    results: Path
    checks: Sequence[str] = ()
    judge: str | None = None
    flags: Flags = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)
    job: planning.Job = field(default_factory=planning.Job)


def converse_plan(
    sources: Sequence[str],
    models: tuple[Sequence[str], Flags],
    judge: str | None,
    system: Path | None,
    measure: MeasureSettings,
    *,
    memory: bool,
    limit: int | None,
) -> Plan:
    """Plan scenarios. A `system` prompt replaces each scenario's own."""
    scenarios = read_scenarios(sources)
    if system is not None:
        prompt = decode(*read_bytes(str(system)))[0].replace("\r\n", "\n").strip()
        scenarios = [scenario.model_copy(update={"system": prompt}) for scenario in scenarios]
    lineups = read_lineup(*models), read_lineup([judge or planning.DEFAULT_JUDGE])
    subject = listed(files.path_of(source).resolve().name for source in sources)
    plan = plan_of_scenarios(
        scenarios, subject, *lineups, memory=memory, limit=limit, measure=measure
    )
    shipped = [name for name in sources if files.path_of(name) == files.packs().get(name)]
    return planning.revised(plan, {"packs": shipped if len(shipped) == len(sources) else []})


def plan_judging(order: Order) -> Plan:
    """Plan the judging of files, folders, packs' examples, or the conversations of saved runs.

    A judge's run also hands on its checks and its judge, unless others are named, and its labels.
    """
    parts, own = zip(*(_opened(source, order) for source in order.sources), strict=True)
    checks = read_checks(order.checks) if order.checks else own[0]
    if not checks or not (order.checks or all(each == checks for each in own)):
        raise UsageError(
            "Name the checks with --checks: a YAML file, a folder of them, or a pack "
            f"({listed(files.packs())})."
        )
    earlier = bundle.plan() if (bundle := plan_to_run(order)) else None
    if bundle and earlier and order.judge is None and not any(order.flags.values()):
        judge = trust.models_of(bundle, earlier)
    elif earlier and order.judge is None:
        raise UsageError("Name the judge with --model too, since this makes a new plan.")
    else:
        judge = read_lineup([order.judge or planning.DEFAULT_JUDGE], order.flags)
    plan = planning.make_plan(combined(parts), checks, judge, order.job)
    if bundle is None or earlier is None:
        return plan
    if order.job.group is None and isinstance(column := Study(earlier).settings.group, str):
        plan = planning.revised(plan, {"group": column})
    found = bundle.findings()
    return planning.with_labels_of(plan, earlier, found.findings if found else [])


def freeze(plan: Plan, results: Path | None, watcher: Watcher, how: runner.Asking) -> Outcome:
    """Price a plan, and keep it with its terms as a run that has asked nothing yet."""
    plan, dry = _priced(plan, results, watcher, how)
    study, ledger = Study(plan), Ledger()
    (terms := Terms().changed(how.terms)).record(ledger)
    about = (
        f"{counted(len(study.conversations), 'conversation')} and "
        f"{counted(len(study.checks), 'check')} "
        f"make {counted(study.settings.requests, 'text')} to ask about."
    )
    notes = [
        *study.settings.notes,
        *([study.groups.note()] if study.groups else []),
        *(f"Left out: {out.why}" for out in study.settings.left_out[:5]),
    ]
    screen: list[ScreenSection] = [Paragraph(about), *dry.document.screen[:-1], Notes(notes)]
    with new_bundle(plan, None if how.dry_run else results, ledger) as bundle:
        runner.keep_consent(bundle, plan, terms, watcher)
        found = Findings(run=bundle.name if bundle else None, findings=dry.findings.findings)
    screen.append(Paragraph(f"Nothing was sent{'' if bundle else ' or written'}."))
    return Outcome(found, replace(dry.document, screen=screen), bundle, dry=True)


def start(plan: Plan, results: Path | None, watcher: Watcher, how: runner.Asking) -> Outcome:
    """Price a plan and run it."""
    if how.dry_run:
        return freeze(plan, results, watcher, how)
    return runner.start(_priced(plan, results, watcher, how)[0], results, watcher, how)


def _priced(
    plan: Plan, results: Path | None, watcher: Watcher, how: runner.Asking
) -> tuple[Plan, Outcome]:
    """Return the plan with its estimated cost, and its dry run."""
    dry = runner.start(plan, results, watcher, replace(how, dry_run=True))
    costs = [f.value for f in dry.findings.findings if not f.details["conditional"]]
    usd = None if None in costs else sum(filter(None, costs))
    return planning.revised(plan, {"estimated_usd": usd}), dry


def saved_run(source: str, results: Path) -> Bundle | None:
    """Return the run that a source names, unless it names a file, a folder or a pack."""
    if (Path(source) / PLAN_FILE).is_file():
        return Bundle(Path(source))
    if source == STANDARD_INPUT or Path(source).exists() or source in files.packs():
        return None
    if (
        source == "latest"
        or (source[:1].isdigit() and not Path(source).suffix)
        or (results / source).is_dir()
    ):
        return find_run(source, results, ("judge", "converse"))
    raise InputError(
        f"{source}: there is no such file, run or pack. Check the path, or see `trueplumb runs`."
    )


def plan_to_run(order: Order) -> Bundle | None:
    """Return the judge's run that an order names, if that is all that it names."""
    bundle = saved_run(order.sources[0], order.results) if len(order.sources) == 1 else None
    return bundle if bundle and bundle.record().instrument == "judge" else None


def judge_run(run: str, results: Path) -> Bundle:
    """Find a judge's run. The latest is the latest of a judge."""
    bundle = find_run(run, results, ("judge",))
    if (instrument := bundle.record().instrument) != "judge":
        mend = (
            f"Judge it first: trueplumb judge run {bundle.name}"
            if instrument == "converse"
            else "Name one."
        )
        raise UsageError(f"{run}: it is a {instrument} run, not a judge's. {mend}")
    return bundle


def board(runs: Sequence[str], results: Path) -> dict[str, Any]:
    """Project whole and unchanged runs."""
    found = {}
    for bundle in (judge_run(run, results) for run in runs):
        findings = finished_findings(bundle)
        if changed := bundle.changed_files():
            raise InputError(
                f"{bundle.path}: {listed(changed)} changed since the run. Restore it from a copy."
            )
        if any(f.details["counts"]["missing"] for f in findings.findings if f.id == "answered"):
            raise InputError(
                f"{bundle.path}: this run stopped early.{runner.how_to_resume(bundle)}"
            )
        found[bundle.name] = findings.findings
    return board_of(found)


def _opened(source: str, order: Order) -> tuple[Transcripts, list[Check]]:
    """Return a source's conversations, and the checks that go with them, if any."""
    if (bundle := saved_run(source, order.results)) is None:
        path = transcripts_path(source)
        if path.name != files.EXAMPLES_FILE or not (path.parent / "checks").is_dir():
            return read_transcripts(path, order.reading), []
        found = read_transcripts(
            path, replace(order.reading, name=order.reading.name or "examples")
        )
        found.subject = f"the examples of {path.parent.resolve().name}"
        return found, [] if order.checks else read_checks([str(path.parent)])
    plan = bundle.plan()
    if order.reading.name or order.reading.assistant or order.reading.memory:
        raise UsageError(
            f"{source}: a run's conversations are already read. Leave out --name, --assistant and "
            "--memory, or name the transcripts."
        )
    if plan.instrument == "judge":
        study = Study(plan)
        own = study.settings
        return Transcripts(
            plan.record.subject, study.conversations, own.left_out, own.notes, own.played
        ), study.checks
    if plan.instrument != "converse":
        raise UsageError(f"{source}: it is a {plan.instrument} run, which holds no conversations.")
    found = hearing.transcripts(plan, bundle.ledger())
    if not found.conversations:
        raise InputError(
            f"{bundle.path}: no conversation is finished.{runner.how_to_resume(bundle, kept=False)}"
        )
    packs = [
        str(files.packs()[name]) for name in plan.record.settings["packs"] if name in files.packs()
    ]
    return found, read_checks(packs)


def transcripts_path(source: str) -> Path:
    """Return a file or a folder of transcripts. Those of a pack are its examples."""
    if source == STANDARD_INPUT:
        return Path(source)
    path = files.path_of(source)
    if not (path / "checks").is_dir():
        return path
    if not (path / files.EXAMPLES_FILE).is_file():
        raise InputError(
            f"{source}: this pack has no examples. Name transcripts, with --checks {source}."
        )
    return path / files.EXAMPLES_FILE
