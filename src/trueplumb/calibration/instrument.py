"""The calibration instrument: what to ask, and what the answers show."""

import json
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import ClassVar

import polars as pl

from trueplumb.calibration.analysis.overview import derive
from trueplumb.calibration.analysis.policy import policy_of
from trueplumb.calibration.comparison import comparison_plan
from trueplumb.calibration.findings.threshold import UnlabelledDetails
from trueplumb.calibration.items import EXAMPLES_FILE, ROWS_FILE, UNLABELLED_FILE, items_from_files
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.calibration.plan import make_plan, revised
from trueplumb.calibration.sections.document import sections, worded
from trueplumb.calibration.stored import METHOD, QUESTION_NAME, Contents, request_for
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, TrueplumbError, UsageError
from trueplumb.evidence.bundle import SHEET_FILE, Bundle, write_whole
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.protocol import Material, Say
from trueplumb.policy import Policy
from trueplumb.predictions.sheets import LINE, sheet_of
from trueplumb.predictions.texts import LabelledRow
from trueplumb.questions import Example, Request
from trueplumb.runs.history import finished_findings
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.options import Demo
from trueplumb.runs.outcome import Outcome, derived_as_run
from trueplumb.runs.runner import start


class Calibration(Instrument[CalibrationOptions]):
    """Are the probabilities honest, and where should they be trusted?"""

    name, method, options = "calibration", METHOD, CalibrationOptions
    announced: ClassVar = {SHEET_FILE: "Rows to label"}

    plan = staticmethod(make_plan)
    revised = staticmethod(revised)
    derive = staticmethod(derive)
    worded = staticmethod(worded)
    sections = staticmethod(sections)

    def material(self, plan: Plan) -> Material:
        """Return the questions, the examples, and the true labels for the mock."""
        rows, mock = _to_ask(plan), plan.record.settings["models"] == ["mock"]
        examples = items_from_files(plan.inputs, EXAMPLES_FILE)
        return Material(
            questions=list(dict.fromkeys(row.question for file in rows for row in rows[file])),
            examples=[Example(state=e.state, question=e.question, gold=e.gold) for e in examples],
            truth={
                (request_for(row, file, "").id, QUESTION_NAME): row.gold
                # An unlabelled row has a stand-in for its label, which only the mock needs.
                for file in (rows if mock else [ROWS_FILE])
                for row in rows[file]
            },
            seed=MeasureSettings.of(plan.record).seed,
        )

    def next_requests(self, plan: Plan, _: Ledger) -> list[Request]:
        """Return every request in a seeded order, so that a run which stops has a random sample."""
        contents, rows = Contents(plan), _to_ask(plan)
        asked = [*product(contents.models, (ROWS_FILE, UNLABELLED_FILE))]
        asked += [(contents.second, ROWS_FILE)] if contents.second else []
        return [
            request
            for model, file in asked
            for request in contents.requests(model, file, rows[file]).values()
        ]

    def attachments(self, plan: Plan, _: Ledger, findings: Sequence[Finding]) -> dict[str, bytes]:
        """Return the sheet of rows to label, if more labels are needed."""
        lines = [n for f in findings if f.id == "unlabelled" for n in UnlabelledDetails.of(f).lines]
        if not lines or (pool := Contents(plan).pool) is None:
            return {}
        sheet = pool.filter(pl.col(LINE).is_in(lines)).drop(LINE)
        return {SHEET_FILE: sheet_of([sheet.columns, *sheet.rows()])}

    def finish(self, outcome: Outcome, options: CalibrationOptions, say: Say) -> None:
        """Write any policy that was asked for, unless that takes a threshold out of production."""
        if (path := options.save_policy) is None:
            return
        findings, replaces = outcome.findings.findings, path.exists()
        content = policy_of(findings).to_json().encode()
        if replaces and _decides(path.read_bytes()) and not _decides(content):
            raise TrueplumbError(
                f"{path}: it holds a threshold and the new policy holds none, so it was left as it "
                "is. Delete it first, or name another file."
            )
        write_whole(path, content)
        rules = [finding.text for finding in findings if finding.id == "policy"]
        holds = (
            " ".join(rules) if len(rules) < 4 else f"It has a rule for each of {len(rules)} labels."
        )
        say(f"Policy: {path}{' (replaced)' if replaces else ''}. {holds}")

    def compare(
        self, sides: Sequence[Bundle | str], settings: MeasureSettings, results: Path | None
    ) -> Outcome:
        """Each side is named for its file or model or, failing that, its run."""
        opened = [_opened(side) for side in sides]
        names = [each for each, _ in opened]
        numbered = [f"{each[-1]} ({at})" for at, each in enumerate(names, 1)]
        choice = next(c for c in [*zip(*names, strict=True), numbered] if len(set(c)) == len(c))
        runs = dict(zip(choice, (run for _, run in opened), strict=True))
        return derived_as_run(self, comparison_plan(runs, settings), Ledger(), results)

    def demo(self, options: Demo, watcher: Watcher) -> Outcome:
        """Find where the embedded model can route 300 support messages alone."""
        from trueplumb.calibration.demo import demo_models, demo_plan

        plan = demo_plan(options)
        ready = partial(demo_models, plan, self.material(plan), watcher.say)
        return start(self, plan, options, watcher, ready=ready)


INSTRUMENT = Calibration()


def _decides(content: bytes) -> bool:
    return bool(content) and Policy(json.loads(content)).decides


def _to_ask(plan: Plan) -> dict[str, list[LabelledRow]]:
    return {file: items_from_files(plan.inputs, file) for file in (UNLABELLED_FILE, ROWS_FILE)}


def _opened(side: Bundle | str) -> tuple[tuple[str, str, str], tuple[Plan, Ledger]]:
    """Return the names that a side could go by, from the plainest, and its plan and ledger."""
    if isinstance(side, str):
        plan = make_plan(CalibrationOptions(file=side))
        if plan.record.settings["models"]:
            raise InputError(
                f"{side}: it holds texts and no predictions. Run `trueplumb calibration` on it, "
                "and compare that run."
            )
        return (plan.record.subject, side, side), (plan, Ledger())
    finished_findings(side)
    plan = side.plan()
    if plan.instrument != "calibration":
        raise UsageError(
            f"{side.name}: it is a {plan.instrument} run, and the others are of calibration. "
            "Compare runs of one instrument."
        )
    model = " and ".join(plan.record.settings["models"]) or plan.record.subject
    return (model, plan.record.subject, side.name), (plan, side.ledger())
