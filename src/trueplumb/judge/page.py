"""The judge on the page: its preview, its packs, and a run's conversations with their verdicts."""

from collections import Counter
from typing import Annotated, Any

from pydantic import Field

from trueplumb.engine.watcher import Quiet
from trueplumb.errors import InputError
from trueplumb.evidence.bundle import Bundle
from trueplumb.judge.checks.judgments import JUDGMENTS_FILE, NO_VERDICT, WORST_FIRST, Judgment
from trueplumb.judge.files import packs
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.study import Study
from trueplumb.phrases import counted
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.page import SET_ASIDE_SHOWN, OpenRun, Page, Preview
from trueplumb.runs.runner import start

_ORDER = [verdict or NO_VERDICT for verdict in WORST_FIRST]
_AT_ONCE = 5


class Explorer:
    """The judgments as the run wrote them."""

    def __init__(self, bundle: Bundle) -> None:
        self._study = Study(bundle.plan())
        path = bundle.path / JUDGMENTS_FILE
        self._judged: dict[tuple[str, str], list[Judgment]] = {}
        try:
            lines = path.read_bytes().splitlines()
        except OSError:
            raise InputError(f"{path}: it cannot be read. {Judgment.REMEDY}") from None
        for judgment in (Judgment.parse(line, path) for line in lines):
            self._judged.setdefault((judgment.model, judgment.conversation), []).append(judgment)

    def conversations(self, check: str | None, verdict: str | None, start: int) -> dict[str, Any]:
        """Return some of the conversations with such a verdict on such a check, worst first."""
        counts, matching = Counter[str](), []
        for conversation in self._study.conversations:
            every = self._judged.get((conversation.model, conversation.id), [])
            own = sorted((j for j in every if check in (None, j.check)), key=lambda j: j.rank)
            counts.update(ruled := {judgment.verdict or NO_VERDICT for judgment in own})
            if own and (verdict is None or verdict in ruled):
                matching.append((conversation, own))
        matching.sort(key=lambda pair: pair[1][0].rank)
        return {
            "checks": {check.id: check.summary for check in self._study.checks},
            "counts": {name: counts[name] for name in _ORDER if counts[name]},
            "total": len(matching),
            "items": [
                conversation.model_dump() | {"judgments": list(map(self._shown, own))}
                for conversation, own in matching[start : start + _AT_ONCE]
            ],
        }

    def _shown(self, judgment: Judgment) -> dict[str, Any]:
        return judgment.model_dump(include={"check", "explanation", "evidence", "answers"}) | {
            "verdict": judgment.verdict or NO_VERDICT,
            "label": self._study.label_of(judgment),
        }


def _conversations(
    run: OpenRun,
    check: str | None = None,
    verdict: str | None = None,
    start: Annotated[int, Field(ge=0)] = 0,
) -> dict[str, Any]:
    return run.kept(Explorer).conversations(check, verdict, start)


class _JudgePage(Page):
    views = {"conversations": _conversations}

    def preview(self, instrument: Instrument[Any], options: JudgeOptions, preview: Preview) -> None:
        preview.asks = True
        study = Study(instrument.plan(options))
        preview.read_as = (
            f"Read as {counted(len(study.conversations), 'conversation')}, for "
            f"{counted(len(study.checks), 'check')}."
        )
        preview.notes = study.notes(SET_ASIDE_SHOWN)
        preview.take_estimates(start(instrument, study.plan, options, Quiet()))

    def health(self, _: Any) -> dict[str, Any]:
        return {"packs": list(packs())}


PAGE = _JudgePage()
