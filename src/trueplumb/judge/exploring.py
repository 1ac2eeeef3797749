"""Look into a finished run's conversations, each beside its verdicts."""

from collections import Counter
from typing import Any

from trueplumb.errors import InputError
from trueplumb.evidence.bundle import Bundle
from trueplumb.judge.judgments import JUDGMENTS_FILE, WORST_FIRST, Judgment, read_judgments
from trueplumb.judge.rates import NO_VERDICT
from trueplumb.judge.study import Study

_ORDER = [verdict or NO_VERDICT for verdict in WORST_FIRST]
_AT_ONCE = 5


class Explorer:
    """The judgments as the run wrote them."""

    def __init__(self, bundle: Bundle) -> None:
        self._study = study = Study(bundle.plan())
        path = bundle.path / JUDGMENTS_FILE
        self._judged: dict[tuple[str, str], list[Judgment]] = {}
        try:
            judgments = read_judgments(path.read_bytes(), str(path))
        except InputError:
            raise
        except (OSError, ValueError):
            raise InputError(
                f"{path}: it is missing or damaged. Write it again with: trueplumb judge "
                f"card {bundle.name}"
            ) from None
        for judgment in judgments:
            self._judged.setdefault((judgment.model, judgment.conversation), []).append(judgment)
        self._labels = study.labels.outcomes()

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
            "label": self._labels.get((judgment.model, judgment.conversation, judgment.check)),
        }
