"""The judge on the page: its preview, its packs, and a run's conversations with their verdicts."""

from collections import Counter, defaultdict
from collections.abc import Mapping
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


def opened(bundle: Bundle) -> tuple[Study, dict[tuple[str, str], list[Judgment]]]:
    """Return a run's plan, and each conversation's judgments as the run wrote them."""
    path, judged = bundle.path / JUDGMENTS_FILE, defaultdict(list)
    try:
        lines = path.read_bytes().splitlines()
    except OSError:
        raise InputError(f"{path}: it cannot be read. {Judgment.REMEDY}") from None
    for judgment in sorted((Judgment.parse(line, path) for line in lines), key=lambda j: j.rank):
        judged[judgment.model, judgment.conversation].append(judgment)
    return Study(bundle.plan()), judged


def _conversations(
    run: OpenRun,
    check: str | None = None,
    verdict: str | None = None,
    start: Annotated[int, Field(ge=0)] = 0,
) -> dict[str, Any]:
    """Return some of the conversations with such a verdict on such a check, worst first."""
    (study, judged), counts, matching = run.kept(opened), Counter[str](), []
    for conversation in study.conversations:
        own = [j for j in judged[conversation.model, conversation.id] if check in (None, j.check)]
        counts.update(ruled := {judgment.verdict or NO_VERDICT for judgment in own})
        if own and (verdict is None or verdict in ruled):
            matching.append((conversation, own))
    matching.sort(key=lambda pair: pair[1][0].rank)

    def shown(judgment: Judgment) -> dict[str, Any]:
        why = judgment.model_dump(include={"check", "explanation", "evidence", "answers"})
        return why | {"verdict": judgment.verdict or NO_VERDICT, "label": study.label_of(judgment)}

    return {
        "checks": {check.id: check.summary for check in study.checks},
        "counts": {name: counts[name] for name in _ORDER if counts[name]},
        "total": len(matching),
        "items": [
            conversation.model_dump() | {"judgments": list(map(shown, own))}
            for conversation, own in matching[start : start + _AT_ONCE]
        ],
    }


class _JudgePage(Page):
    views = {"conversations": _conversations}

    def preview(self, instrument: Instrument[Any], options: JudgeOptions, preview: Preview) -> None:
        preview.asks = True
        study = Study(instrument.plan(options))
        preview.asks = study.judge is not None
        preview.read_as = (
            f"Read as {counted(len(study.conversations), 'conversation')}, for "
            f"{counted(len(study.checks), 'check')}."
        )
        preview.notes = study.notes(SET_ASIDE_SHOWN)
        preview.take_estimates(start(instrument, study.plan, options, Quiet()))

    def takes_runs(self, fields: Mapping[str, Any], /) -> bool:
        """A run that is given labels, and nothing else, asks no model."""
        files = fields.get("file")
        is_one = isinstance(files, list) and len(files) == 1
        return is_one and fields.keys() == {"file", "labels"} and bool(fields["labels"])

    def health(self, _: Any) -> dict[str, Any]:
        return {"packs": list(packs())}


PAGE = _JudgePage()
