"""Have a chat model write other wordings of the questions, before a plan is frozen."""

import re
from collections.abc import Sequence
from contextlib import closing

from trueplumb.engine.money.estimate import in_words
from trueplumb.engine.results import Results
from trueplumb.engine.scheduler import Engine
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import ModelUnavailableError
from trueplumb.evidence.bundle import make_results
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material
from trueplumb.phrases import counted
from trueplumb.questions import WRITE, Request
from trueplumb.runs.runner import terms_of
from trueplumb.spelling import named
from trueplumb.stress.items import Item, Wordings
from trueplumb.stress.options import StressOptions
from trueplumb.stress.probes.questions import ask_and_policy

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
    items: Sequence[Item],
    lineup: Lineup,
    options: StressOptions,
    watcher: Watcher,
    ledger: Ledger,
    notes: list[str],
) -> dict[str, Wordings]:
    """Ask the lineup's one model, under the run's own terms. What that costs stays in its ledger.

    The wordings are returned by what they reword.
    """
    ((writer, route),), written, causes = lineup.routes.items(), dict[str, Wordings](), []
    requests = _requests(items, writer)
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
    for at, answer, *_ in Results(ledger, route, requests):
        kind, _, ask = requests[at].id.partition(": ")
        lines = (answer.text or "").splitlines()[: -1 if answer.truncated else None]
        asks = dict.fromkeys(_BULLET.sub("", line).strip(' "*') for line in lines)
        if usable := [own for own in asks if _could_reword(own, ask)][: _MOST[kind]]:
            setattr(written.setdefault(ask, Wordings()), kind, usable)
        else:
            causes.append(answer.cause or "its reply held no new wording")
    if not written:
        raise ModelUnavailableError(
            f"{writer} wrote no wording ({causes[0]}). Name a chat model, or use "
            f"{named('framings', 'FILE')}."
        )
    if causes:
        notes.append(
            f"{writer} gave nothing usable for {counted(len(causes), 'request')} ({causes[0]}), "
            "so other wordings stand in there."
        )
    return written


def _requests(items: Sequence[Item], model: str) -> list[Request]:
    """Return a request for each question's paraphrases, and for each yes/no one's negations."""
    prompts = {
        f"{kind}: {ask}": f"{_PROMPTS[kind]} {_FORM}\n\nQuestion: {ask}"
        for own in (own for item in items for own in item.wholes().values())
        for ask in ask_and_policy(own.question)[:1]
        for kind in (_PROMPTS if own.question.type == "noul" else ["paraphrases"])
    }
    return [
        Request(id=id_, model=model, state=prompt, questions={"text": WRITE})
        for id_, prompt in prompts.items()
    ]


def _could_reword(line: str, ask: str) -> bool:
    """Pass over a lead-in or an answer, the question itself, and what is far shorter or longer."""
    fits = len(ask) / 4 <= len(line) <= 3 * len(ask) + 100
    return fits and _QUESTION_MARK.search(line) is not None and line.casefold() != ask.casefold()
