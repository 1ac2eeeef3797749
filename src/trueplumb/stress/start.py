"""Start a stress run: read its source, have any wordings written, and ask."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from trueplumb.engine.limits import Terms
from trueplumb.engine.money.consent import in_words
from trueplumb.engine.scheduler import Engine
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import ModelUnavailableError, UsageError
from trueplumb.evidence.bundle import make_results
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material
from trueplumb.models.specs import read_lineup
from trueplumb.phrases import counted
from trueplumb.runs.outcome import Outcome
from trueplumb.runs.runner import Asking, start
from trueplumb.stress.given import given_plan
from trueplumb.stress.items import Wordings
from trueplumb.stress.job import Job
from trueplumb.stress.planning import make_plan, own_framings
from trueplumb.stress.records import kind_of
from trueplumb.stress.rewording import rewording_requests, written_wordings
from trueplumb.stress.sources import Source, file_source, generated_source, is_task, read_source


def start_stress(
    names: Sequence[str], job: Job, results: Path | None, watcher: Watcher, asking: Asking
) -> Outcome:
    """Stress a task or a file, or score files of predictions."""
    files = [read_source(name) for name in names if not is_task(name)]
    if len(files) == len(names) and all(kind_of(data) == "predictions" for data, _ in files):
        return start(given_plan(job, files), results, watcher, asking)
    if len(names) > 1:
        raise UsageError("Name one task or one file. Only files of predictions go together.")
    models = list(job.models or ["embedded"])
    writers = [job.reword] if job.reword and job.reword not in models else []
    every = read_lineup([*models, *writers], job.model_options)
    lineup = Lineup(routes=dict(list(every.routes.items())[: len(models)]), specs=every.specs)
    if job.examples:
        lineup.require_a_learner()
    source = file_source(job, *files[0]) if files else generated_source(job, names[0])
    own, ledger, written = own_framings(job, source), Ledger(), {}
    if job.reword:
        writer = list(every.routes)[[*models, *writers].index(job.reword)]
        written = _reworded(source, every, writer, ledger, results, watcher, asking)
    return start(make_plan(job, source, lineup, own, written), results, watcher, asking, ledger)


def _reworded(
    source: Source,
    lineup: Lineup,
    writer: str,
    ledger: Ledger,
    results: Path | None,
    watcher: Watcher,
    asking: Asking,
) -> dict[str, Wordings]:
    """Ask for the wordings under the run's own terms. What that costs stays in its ledger."""
    requests, terms = rewording_requests(source.items, writer), Terms().changed(asking.terms)
    with closing(Engine(lineup, Material(), terms, watcher, results)) as engine:
        estimates = engine.estimates(requests, ledger)
        if asking.dry_run:
            said = " ".join(map(in_words, estimates))
            watcher.say(f"First, for the wordings: {said} Stand-ins for them are counted below.")
            return {}
        engine.prepare(estimates, ledger)
        if results is not None:
            make_results(results)
        engine.ask(requests, ledger)
    written, causes = written_wordings(ledger, lineup.routes[writer], requests)
    if not written:
        raise ModelUnavailableError(
            f"{writer} wrote no wording ({causes[0]}). Name a chat model, or use --framings FILE."
        )
    if causes:
        source.reading.notes.append(
            f"{writer} gave nothing usable for {counted(len(causes), 'request')} ({causes[0]}), "
            "so other wordings stand in there."
        )
    return written
