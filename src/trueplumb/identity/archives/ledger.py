"""The layout of a saved run: the answers in its ledger, by model and request."""

from collections.abc import Iterator
from pathlib import Path

from trueplumb.errors import InputError
from trueplumb.evidence.bundle import LEDGER_FILE, PLAN_FILE, Bundle, file_sha256
from trueplumb.identity.archives.rows import Origin, Row, Source
from trueplumb.questions import Answer


def fits(path: Path) -> bool:
    """Say whether a path is a run's folder."""
    return (path / PLAN_FILE).is_file()


def source_of(path: Path) -> Source:
    """Open a run. A request that failed and was asked again stands once, with its last answer."""
    bundle = Bundle(path)
    ledger = bundle.ledger()
    last = {
        (entry["model"], entry["request"], name): entry["seq"]
        for entry in ledger.entries("answer")
        for name in entry["answers"]
    }
    if not last:
        raise InputError(f"{path}: this run asked no model, so it holds no responses.")

    def rows(_: list[str]) -> Iterator[Row]:
        for entry in ledger.entries("answer"):
            model, request = entry["model"], entry["request"]
            for name, answer in entry["answers"].items():
                if last[model, request, name] == entry["seq"]:
                    text = _as_text(Answer.model_validate(answer))
                    yield Row(entry["seq"] + 1, (text,), f"{request} {name}", request, route=model)

    sha256, reading = (
        file_sha256(path / LEDGER_FILE),
        "responses in the ledger, clusters by request",
    )
    return Source(Origin(name=bundle.name, sha256=sha256, reading=reading), rows, ["route"])


def _as_text(answer: Answer) -> str | None:
    """Return a written reply, or spell a decision out. Digits are not read, so it uses letters."""
    if answer.failure is not None or answer.text is not None:
        return answer.text
    stated = sorted((p for p in answer.probabilities or () if p is not None), reverse=True)
    sureness = (chr(ord("a") + int(20 * min(max(p, 0), 1))) for p in stated[:3])
    return f"{answer.chosen}\n{' '.join(sureness)}"
