"""Run the identity instrument: fit a model, or score archives and keep their rulings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from trueplumb.errors import UsageError
from trueplumb.evidence.ledger import Ledger
from trueplumb.identity import demo
from trueplumb.identity.archives import Reading, open_archive
from trueplumb.identity.fitting import fit_model
from trueplumb.identity.instrument import fit_plan, score_plan
from trueplumb.identity.model import Model, card_of, load, looks_like_model, require_place_for_model
from trueplumb.identity.rows import Archive, tidy
from trueplumb.identity.scoring import score_archive
from trueplumb.identity.settings import Settings
from trueplumb.identity.store import Store, successors
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.protocol import Say
from trueplumb.runs.outcome import Outcome, derive_again

_ROWS_BETWEEN_NOTES = 10_000


def named_archives(
    sources: Sequence[str], reading: Reading, task: str | None
) -> Iterator[tuple[str, Archive]]:
    """Open each reference, which may be written ROUTE=FILE. Yield it with its path."""
    seen: dict[tuple[str, str | None], str] = {}
    for source in sources:
        route, path = _route_and_path(source)
        archive = open_archive(path, replace(reading, route=route))
        archive.origin.task = tidy(task or "") or archive.origin.task
        if (key := (archive.origin.sha256, archive.origin.route)) in seen:
            raise UsageError(f"{source}: it is the same archive as {seen[key]}. Give each once.")
        seen[key] = source
        yield path, archive


def fit_and_save(
    archives: Iterable[Archive],
    out: Path,
    version: int,
    settings: Settings,
    results: Path | None,
    say: Say,
) -> Outcome:
    """Fit a model, write it to `out`, and report what it can tell apart."""
    require_place_for_model(out)
    model = fit_model(archives, version=version, seed=settings.measure.seed, say=say)
    replaced = " (replaced)" * out.exists()
    model.save(out)
    say(f"Model: {out}{replaced}, {model.id}")
    return derive_again(fit_plan(model, settings), Ledger(), results)


def score_archives(
    sources: Sequence[str],
    against: str,
    reading: Reading,
    task: str | None,
    settings: Settings,
    results: Path | None,
    say: Say,
) -> Outcome:
    """Score archives against a model, or against an earlier archive."""
    seed, parts, notes = settings.measure.seed, [], []
    if looks_like_model(Path(against)):
        model = load(against)
    else:
        model, reading = _of_earlier(against, reading, seed, say)
        notes = [f"{s.name}: {note}" for s in card_of(model).sources for note in s.notes]
        if reading.route and not notes:
            notes = [f"{card_of(model).sources[0].name} was the reference of {reading.route}."]

    def progress(rows: int) -> None:
        if rows % _ROWS_BETWEEN_NOTES == 0:
            say(f"Scored {rows:,} rows.")

    for source in sources:
        route, path = _route_and_path(source)
        own = replace(reading, route=route, assumed=False) if route else reading
        archive = open_archive(path, own, model.routes)
        archive.origin.notes += notes
        parts += score_archive(model, archive, task=task, seed=seed, progress=progress)
    return derive_again(score_plan(parts, settings), Ledger(), results)


def keep_rulings(outcome: Outcome, store: Store, say: Say) -> None:
    """Add a run's rulings to the store, and say what became of each."""
    heads = [finding.details for finding in outcome.findings.findings if finding.id == "identity"]
    entries, added = store.add([(head["archive"], head["ruling"]) for head in heads])
    by_id, superseded = {entry.id: entry for entry in entries}, successors(entries)
    for head, new in zip(heads, added, strict=True):
        entry, later = by_id[head["ruling_id"]], superseded.get(head["ruling_id"])
        fate = "added to" if new else f"superseded by {later.id} in" if later else "already in"
        say(f"Ruling: {entry.id} ({entry.ruling.verdict}), {fate} {store.path}")


def demo_identity(seed: int, limit: int | None, results: Path | None) -> Outcome:
    """Score the demo's two months against the packaged model."""
    model, archives = load(demo.MODEL), demo.demo_archives(limit)
    parts = [part for archive in archives for part in score_archive(model, archive, seed=seed)]
    settings = Settings(measure=MeasureSettings(seed=seed))
    return derive_again(score_plan(parts, settings), Ledger(), results)


def _route_and_path(source: str) -> tuple[str | None, str]:
    route, _, path = source.partition("=")
    return (route, path) if route and path and not Path(source).exists() else (None, source)


def _of_earlier(against: str, reading: Reading, seed: int, say: Say) -> tuple[Model, Reading]:
    """Fit on an earlier archive. If it has one route, later ones that name none are of it."""
    earlier = open_archive(against, replace(reading, window=None))
    model = fit_model([earlier], version=1, seed=seed, say=say)
    if len(model.routes) > 1 or reading.route:
        return model, reading
    return model, replace(reading, route=model.routes[0], assumed=True)
