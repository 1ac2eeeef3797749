"""The layout of a saved run: the answers in its ledger, by model and request."""

from pathlib import Path

from trueplumb.errors import InputError
from trueplumb.evidence.bundle import LEDGER_FILE, PLAN_FILE, Bundle, file_sha256
from trueplumb.identity.archives.rows import Archive, Origin, Row
from trueplumb.questions import Answer


def fits(path: Path) -> bool:
    """Say whether a path is a run's folder."""
    return (path / PLAN_FILE).is_file()


def archive_of(path: Path) -> Archive:
    """Open a run. A request that failed and was asked again stands once, with its last answer."""
    bundle, rows = Bundle(path), {}
    for entry in bundle.ledger().entries("answer"):
        model, request = entry["model"], entry["request"]
        for name, answer in entry["answers"].items():
            item, text = f"{request} {name}", _as_text(Answer.model_validate(answer))
            rows[model, item] = Row(entry["seq"] + 1, (text,), item, request, route=model)
    if not rows:
        raise InputError(f"{path}: this run asked no model, so it holds no responses.")
    reading = "responses in the ledger, clusters by request"
    origin = Origin(name=bundle.name, sha256=file_sha256(path / LEDGER_FILE), reading=reading)
    parts = {(model, None) for model, _ in rows}
    return Archive(origin, sorted(rows.values(), key=lambda row: row.line), parts)


def _as_text(answer: Answer) -> str | None:
    """Return a written reply, or spell a decision out. Digits are not read, so it uses letters."""
    if answer.failure is not None or answer.text is not None:
        return answer.text
    stated = sorted((p for p in answer.probabilities or () if p is not None), reverse=True)
    sureness = (chr(ord("a") + int(20 * min(max(p, 0), 1))) for p in stated[:3])
    return f"{answer.chosen}\n{' '.join(sureness)}"
