"""What identity adds to the page: how an archive is read, and the timeline of its routes."""

from typing import Any

from trueplumb.errors import InputError
from trueplumb.identity.archives.reader import open_archive
from trueplumb.identity.archives.windows import span_of
from trueplumb.identity.findings import IdentityDetails
from trueplumb.identity.options import IdentityOptions
from trueplumb.identity.reference.model import DEFAULT, load
from trueplumb.identity.rulings.certificates import certified
from trueplumb.identity.rulings.store import RULINGS_FILE, Store
from trueplumb.phrases import listed
from trueplumb.runs.page import OpenRun, Page, Preview


def timeline(run: OpenRun) -> dict[str, Any]:
    """Return every ruling on a run's routes, from the file of rulings and from the other runs.

    Those whose windows are dates come first, by their start. The others keep the order of their
    making, since a name says nothing of time.
    """
    others, store = run.others(), Store(run.results / RULINGS_FILE)
    damaged = [bundle.name for bundle, whole in others if not whole]
    problems = [f"Left out, as changed since: {listed(damaged)}."] if damaged else []
    rulings = {}
    try:
        if run.may_open(store.path) and run.may_open(store.head_path):
            rulings = {ruling["id"]: ruling for ruling in store.chain().as_dicts()}
    except InputError as error:
        problems.append(str(error))
    for bundle in [*(bundle for bundle, whole in others if whole), run.bundle]:
        for head in saved.findings if (saved := bundle.findings()) else ():
            if head.id == "identity":
                kept = IdentityDetails.of(head)
                ruling = {"id": kept.ruling_id, "archive": kept.archive, **dict(kept.ruling)}
                chance = head.floor and head.floor.p95
                rulings.setdefault(kept.ruling_id, ruling).update(run=bundle.name, chance=chance)
    routes = {r["route"] for r in rulings.values() if r.get("run") == run.bundle.name}
    dated = [
        ruling | {"start": (span_of(ruling["window"] or "") or (None,))[0]}
        for ruling in rulings.values()
        if ruling["route"] in routes
    ]
    dated.sort(key=lambda ruling: (ruling["start"] is None, ruling["start"] or 0))
    return {"rulings": dated, "problem": " ".join(problems)}


def certificate(run: OpenRun, ruling: str) -> dict[str, Any]:
    """Return the certificate of a ruling by its id, which is never taken for a path."""
    store = Store(run.results / RULINGS_FILE)
    if not (run.may_open(store.path) and run.may_open(store.head_path)):
        raise InputError(f"{RULINGS_FILE} is not in the results folder.")
    chain = store.filled_chain()
    return certified(chain, chain.find(ruling)).model_dump()


class _Page(Page):
    views = {"rulings": timeline, "certificate": certificate}

    def preview(self, _: object, options: IdentityOptions, preview: Preview, /) -> None:
        """Say which column is taken for what. Scoring would take as long as the run."""
        for source in options.archives:
            origin = open_archive(source, options).origin
            preview.read_as = f"Read as {origin.reading}."
            if not options.against and load(DEFAULT).knows(origin.route):
                preview.roles["against"] = DEFAULT
                preview.notes.append("With no reference, it is set against the default model.")


PAGE = _Page()
