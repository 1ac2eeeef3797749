"""The commands that look into a judge's run. None asks a model."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from trueplumb.cli.groups import Output
from trueplumb.cli.options import RESULTS, Json, Results, Run, option
from trueplumb.errors import UsageError


def explain(
    run: Run = "latest",
    conversation: Annotated[
        str | None, typer.Argument(help="Its id.", show_default="the first to fail")
    ] = None,
    check: Annotated[str | None, typer.Argument(help="Its id.", show_default="all")] = None,
    *,
    model: Annotated[
        str | None, option("NAME", "Whose conversation, if the run has several.")
    ] = None,
    results: Results = RESULTS,
    as_json: Json = False,
) -> None:
    """Show the rule, the turns and the answers behind a verdict.

    trueplumb judge explain latest late-parcel no-blame
    """
    from trueplumb.cli.output import print_json, print_sections
    from trueplumb.judge.explaining import cases_of, explained
    from trueplumb.judge.start import judge_run
    from trueplumb.judge.study import Study

    bundle = judge_run(run, results)
    cases = cases_of(study := Study(bundle.plan()), bundle.ledger(), conversation, check, model)
    if as_json:
        print_json({"run": bundle.name, "judgments": [c.judgment.model_dump() for c in cases]})
    else:
        print_sections(explained(study, cases))


def questions(run: Run = "latest", *, results: Results = RESULTS, as_json: Json = False) -> None:
    """Rank a run's questions by how often the judge left them unresolved."""
    from trueplumb.cli.output import print_sections
    from trueplumb.judge import card_tables
    from trueplumb.judge.start import judge_run
    from trueplumb.runs.history import finished_findings

    found = finished_findings(judge_run(run, results))
    found.findings = [finding for finding in found.findings if finding.id == "question"]
    if as_json:
        sys.stdout.write(found.as_json())
    else:
        print_sections([card_tables.questions(found.findings, brief=True)])


def card(run: Run = "latest", *, results: Results = RESULTS, output: Output) -> None:
    """Write a run's judgments and Jury Card again from its answers, keeping your commentary."""
    from trueplumb.cli.results import finish
    from trueplumb.judge.start import judge_run
    from trueplumb.runs.outcome import replay

    finish(replay(judge_run(run, results)), output)


def board(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Finished runs of a judge.")],
    *,
    out: Annotated[Path | None, option("FILE", "Write it too, as .html, .md or .json.")] = None,
    results: Results = RESULTS,
    as_json: Json = False,
) -> None:
    """Project runs into a public table, with no quoted text and no combined score.

    trueplumb judge board results/2* --out board.html
    """
    from trueplumb.cli.ci_files import write_own
    from trueplumb.cli.output import print_json, print_sections
    from trueplumb.judge import start
    from trueplumb.judge.board import board_document
    from trueplumb.report.pages import report_files

    marks = {".json": b'"board"', ".md": b"# Board", ".html": b"<title>Board"}
    if out is not None and out.suffix not in marks:
        raise UsageError(f"{out}: a board is written as .html, .md or .json. Name such a file.")
    document = board_document(found := start.board(runs, results))
    if as_json:
        print_json(found)
    else:
        print_sections(document.screen)
    if out is not None:
        files = report_files(document) | {
            "report.json": (json.dumps(found, indent=1) + "\n").encode()
        }
        write_own(out, files[f"report{out.suffix}"].decode(), "board", marks[out.suffix])


def packs(
    pack: Annotated[str | None, typer.Argument(help="A pack to copy.", show_default=False)] = None,
    folder: Annotated[
        Path | None, typer.Argument(help="Where to.", show_default="its name")
    ] = None,
) -> None:
    """List the shipped packs of checks and scenarios, or copy one to edit.

    trueplumb judge packs customer-support my-pack
    """
    from trueplumb.cli.output import print_sections, say
    from trueplumb.judge import files
    from trueplumb.judge.check_files import read_checks
    from trueplumb.report.sections import Notes

    if pack is not None:
        return say(f"Pack: {files.copy_pack(pack, folder or Path(pack))}")
    checks = {name: read_checks([str(path)]) for name, path in files.packs().items()}
    return print_sections(
        [Notes([f"{name}: {', '.join(c.id for c in own)}" for name, own in checks.items()])]
    )
