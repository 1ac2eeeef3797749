"""What each of the judge's commands does."""

import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.writer import write_own
from trueplumb.judge import commands, files
from trueplumb.judge.analysis.judged import judged_in
from trueplumb.judge.board import board_document, board_of
from trueplumb.judge.checks.judgments import Case
from trueplumb.judge.checks.reader import read_checks
from trueplumb.judge.instrument import INSTRUMENT
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.sections.card import questions_table
from trueplumb.judge.sections.phrases import pair
from trueplumb.judge.sections.record import rule
from trueplumb.judge.study import Study
from trueplumb.judge.transcripts.conversation import Message
from trueplumb.metrics.findings import AnsweredDetails
from trueplumb.phrases import listed, quoted
from trueplumb.report.pages import report_files
from trueplumb.report.sections import Notes, Paragraph, ScreenSection, Table
from trueplumb.runs.command import Reply
from trueplumb.runs.history import find_run, finished_findings, rewritten
from trueplumb.runs.outcome import Outcome
from trueplumb.runs.runner import how_to_resume

_BOARD_MARKS = {".json": b'"board"', ".md": b"# Board", ".html": b"<title>Board"}


def run(options: JudgeOptions, watcher: Watcher) -> Outcome:
    """Judge, or validate."""
    return INSTRUMENT.run(_or_latest(options), watcher)


def plan(options: JudgeOptions, watcher: Watcher) -> Outcome:
    """Keep a plan as a run that has asked nothing yet."""
    outcome = INSTRUMENT.freeze(INSTRUMENT.plan(_or_latest(options)), options, watcher)
    if outcome.bundle is not None:
        outcome.next_step = f"Run it with: trueplumb judge run {outcome.bundle.in_shell}"
    return outcome


def compare(options: commands.CompareOptions, watcher: Watcher) -> Outcome:
    """Judge, and rule on the versions alone."""
    return run(options.with_versions(), watcher)


def explain(options: commands.ExplainOptions, _: Watcher) -> Reply:
    """Show one conversation's verdicts. With no id, that is the first to fail or be left open."""
    bundle = _judge_run(options.run, options.results)
    study = Study(bundle.plan())
    cases = [case for own in judged_in(study, bundle.ledger()).cases.values() for case in own]
    for what in ("model", "conversation", "check"):
        names, name = [getattr(case.judgment, what) for case in cases], getattr(options, what)
        cases = [case for case, own in zip(cases, names, strict=True) if name in (None, own)]
        if not cases:
            has = listed(dict.fromkeys(names), most=12)
            raise InputError(f"This run has no {what} {quoted(name)}. It has {has}.")
    if options.conversation is None:
        first = min(cases, key=lambda case: case.judgment.rank)
        cases = [case for case in cases if case.conversation is first.conversation]
    judgments = [case.judgment.model_dump() for case in cases]
    return Reply(list(_explained(study, cases)), {"run": bundle.name, "judgments": judgments})


def questions(options: commands.QuestionsOptions, _: Watcher) -> Reply:
    """Show the findings on a run's questions."""
    saved = finished_findings(_judge_run(options.run, options.results))
    saved.findings = [finding for finding in saved.findings if finding.id == "question"]
    if not saved.findings:
        return Reply([Paragraph("Code answered every question, so none is unresolved.")], saved)
    return Reply([questions_table(saved.findings, brief=True)], saved)


def card(options: commands.CardOptions, _: Watcher) -> Outcome:
    """Write a run's derived files again."""
    return rewritten(INSTRUMENT, _judge_run(options.run, options.results))


def board(options: commands.BoardOptions, watcher: Watcher) -> Reply:
    """Project whole and unchanged runs."""
    if (out := options.out) is not None and out.suffix not in _BOARD_MARKS:
        raise UsageError(f"{out}: a board is written as .html, .md or .json. Name such a file.")
    runs = {}
    for bundle in (_judge_run(run, options.results) for run in options.runs):
        runs[bundle.name] = findings = finished_findings(bundle).findings
        bundle.require_whole()
        if any(AnsweredDetails.of(f).counts["missing"] for f in findings if f.id == "answered"):
            raise InputError(f"{bundle.path}: this run stopped early.{how_to_resume(bundle)}")
    document = board_document(content := board_of(runs))
    if out is not None:
        as_json = {"report.json": (json.dumps(content, indent=1) + "\n").encode()}
        text = (report_files(document) | as_json)[f"report{out.suffix}"].decode()
        watcher.say(write_own(out, text, "board", _BOARD_MARKS[out.suffix]))
    return Reply(document.screen, content)


def packs(options: commands.PacksOptions, watcher: Watcher) -> Reply | None:
    """List the packs, or copy one to a new folder."""
    shipped = files.packs()
    if options.pack is None:
        ids = {name: [c.id for c in read_checks([str(path)])] for name, path in shipped.items()}
        return Reply([Notes([f"{name}: {', '.join(own)}" for name, own in ids.items()])])
    if options.pack not in shipped:
        raise InputError(f"There is no pack {quoted(options.pack)}. Use {listed(shipped)}.")
    if (target := options.folder or Path(options.pack)).exists():
        raise InputError(f"{target}: it exists. Name a new folder.")
    shutil.copytree(shipped[options.pack], target, copy_function=shutil.copyfile)
    watcher.say(f"Pack: {target}")
    return None


def _or_latest(options: JudgeOptions) -> JudgeOptions:
    """Only a command falls back on a saved run, which the page must not reach."""
    return options.model_copy(update={"sources": options.sources or ("latest",)})


def _judge_run(run: str, results: Path) -> Bundle:
    """Find a judge's run. The latest is the latest of a judge."""
    bundle = find_run(run, results, ("judge",))
    if (instrument := bundle.record().instrument) != "judge":
        judge_it = f"Judge it first: trueplumb judge run {bundle.name}"
        remedy = judge_it if instrument == "converse" else "Name one."
        raise UsageError(f"{run}: it is a {instrument} run, not a judge's. {remedy}")
    return bundle


def _turn_lines(turn: int, message: Message) -> list[str]:
    thought = [f"Turn {turn}, reasoning: {message.reasoning}"] if message.reasoning else []
    return [*thought, f"Turn {turn}, {message.role}: {message.content}"]


def _explained(study: Study, cases: Sequence[Case]) -> Iterator[ScreenSection]:
    """Yield each conversation, and then each verdict on it."""
    checks = {check.id: check for check in study.checks}
    for conversation in {id(case.conversation): case.conversation for case in cases}.values():
        turns = enumerate(conversation.messages, 1)
        yield Paragraph(f"Conversation {quoted(conversation.id)} of {conversation.model}:")
        yield Notes([line for at, message in turns for line in _turn_lines(at, message)])
        for judgment in (case.judgment for case in cases if case.conversation is conversation):
            check, verdict = checks[judgment.check], judgment.verdict or "NO VERDICT"
            label = f" Its label is {said}." if (said := study.label_of(judgment)) else ""
            yield Paragraph(f"{verdict} on {check.id}. {judgment.explanation}{label}")
            if len(cases) > 1 and verdict == "NOT_APPLICABLE":
                continue
            notes, pairs = [f"The rule: {' '.join(rule(check))}"], study.thresholds(check)
            # What each answer means is all that the default judge reads.
            for name, asked in check.questions.items():
                meanings = "".join(f' For {o}: "{t}"' for o, t in asked.options.items() if t)
                if name in pairs:
                    notes.append(f"{name}: {asked.ask}{meanings} ({pair(pairs[name])})")
            yield Notes(notes)
            rows = [
                [
                    f"{used.turn}{f', sentence {used.sentence}' if used.sentence else ''}",
                    used.fact,
                    f"{used.probability:.3f}"
                    if used.probability is not None and used.question in pairs
                    else "",
                    f"{used.read}, and decides" if used.decides else used.read,
                ]
                for used in judgment.answers
            ]
            if rows:
                yield Table(["Turn", "Answer to", "Probability", "Read as"], rows, {2})
