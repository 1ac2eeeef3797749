"""Have a chat model write other wordings of the questions, before a plan is frozen."""

import re
from collections.abc import Sequence
from contextlib import closing

from trueplumb.engine.money.consent import in_words
from trueplumb.engine.results import Results
from trueplumb.engine.scheduler import Engine
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import ModelUnavailableError
from trueplumb.evidence.bundle import make_results
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.lineup import Lineup, Step
from trueplumb.models.protocol import Material
from trueplumb.phrases import counted
from trueplumb.questions import WRITE, Request
from trueplumb.runs.runner import terms_of
from trueplumb.spelling import named
from trueplumb.stress.items import Item, Wordings
from trueplumb.stress.options import StressOptions
from trueplumb.stress.probes import ask_and_policy
from trueplumb.stress.sources import Source

_PROMPTS = {
    "paraphrases": "Reword the question below in five different ways. Each must ask exactly the "
    "same thing, so that its right answer never differs.",
    "negations": "Write the opposite of the yes/no question below, in two different ways. The "
    "right answer to each must be yes exactly when the right answer to it is no.",
}
_MOST = {"paraphrases": 5, "negations": 2}
_FORM = "Write each as a question, one a line, and nothing else. Do not answer it."
_QUESTION_MARK = re.compile("[?\\uff1f\\u061f]")
_BULLET = re.compile(r"^\s*(?:[-*•]|\(?\d+[.):])\s*")


def reworded(
    source: Source,
    lineup: Lineup,
    writer: str,
    options: StressOptions,
    watcher: Watcher,
    ledger: Ledger,
) -> dict[str, Wordings]:
    """Ask for the wordings under the run's own terms. What that costs stays in its ledger."""
    requests = rewording_requests(source.items, writer)
    with closing(Engine(lineup, Material(), terms_of(options), watcher, options.folder)) as engine:
        estimates = engine.estimates(requests, ledger)
        if options.dry_run:
            said = " ".join(map(in_words, estimates))
            watcher.say(f"First, for the wordings: {said} Stand-ins for them are counted below.")
            return {}
        engine.prepare(estimates, ledger)
        if options.folder is not None:
            make_results(options.folder)
        engine.ask(requests, ledger)
    written, causes = written_wordings(ledger, lineup.routes[writer], requests)
    if not written:
        raise ModelUnavailableError(
            f"{writer} wrote no wording ({causes[0]}). Name a chat model, or use "
            f"{named('framings', 'FILE')}."
        )
    if causes:
        source.reading.notes.append(
            f"{writer} gave nothing usable for {counted(len(causes), 'request')} ({causes[0]}), "
            "so other wordings stand in there."
        )
    return written


def rewording_requests(items: Sequence[Item], model: str) -> list[Request]:
    """Return a request for each question's paraphrases, and for each yes/no one's negations."""
    wanted = dict.fromkeys(
        (kind, ask_and_policy(own.question)[0])
        for item in items
        for own in item.questions.values()
        for kind in list(_PROMPTS)[: 1 + (own.question.type == "noul")]
        if own.part_of is None
    )
    return [
        Request(
            id=f"{kind}: {ask}",
            model=model,
            state=f"{_PROMPTS[kind]} {_FORM}\n\nQuestion: {ask}",
            questions={"text": WRITE},
        )
        for kind, ask in wanted
    ]


def written_wordings(
    ledger: Ledger, route: Sequence[Step], requests: Sequence[Request]
) -> tuple[dict[str, Wordings], list[str]]:
    """Return the wordings by what they reword, and why each reply that gave none did not."""
    found: dict[str, Wordings] = {}
    causes = []
    for at, answer, *_ in Results(ledger, route, requests):
        kind, _, ask = requests[at].id.partition(": ")
        lines = (answer.text or "").splitlines()[: -1 if answer.truncated else None]
        asks = (_BULLET.sub("", line).strip(' "*') for line in lines)
        usable = [a for a in dict.fromkeys(asks) if _could_reword(a, ask)][: _MOST[kind]]
        if usable:
            setattr(found.setdefault(ask, Wordings()), kind, usable)
        else:
            causes.append(answer.cause or "its reply held no new wording")
    return found, causes


def _could_reword(line: str, ask: str) -> bool:
    """Pass over a lead-in or an answer, the question itself, and what is far shorter or longer."""
    fits = len(ask) / 4 <= len(line) <= 3 * len(ask) + 100
    return fits and _QUESTION_MARK.search(line) is not None and line.casefold() != ask.casefold()
