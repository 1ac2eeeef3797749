"""Other wordings of each question: from the user's file, a model, the generator, or templates."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from trueplumb.engine.money.consent import in_words
from trueplumb.engine.results import Results
from trueplumb.engine.scheduler import Engine
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, ModelUnavailableError, UsageError
from trueplumb.evidence.bundle import make_results
from trueplumb.evidence.ledger import Ledger
from trueplumb.files.documents import as_record, read_located
from trueplumb.models.lineup import Lineup
from trueplumb.models.prompts import names
from trueplumb.models.protocol import Material
from trueplumb.phrases import counted, listed, quoted
from trueplumb.questions import WRITE, Request
from trueplumb.runs.runner import terms_of
from trueplumb.spelling import named
from trueplumb.stress.generators import tasks
from trueplumb.stress.items import Item, Labelled, Wordings, ask_and_policy
from trueplumb.stress.options import StressOptions

_KINDS = {"framing": ("paraphrases", "adversarial"), "consistency": ("negations",)}
_TEMPLATES = (
    "Please answer this about the text. {}",
    "{} Decide from the text alone.",
    "Read it through carefully first. Then: {}",
)
_NEGATION = 'Is "{}" the right answer to the following? {}'
_ANY = "*"
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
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


class _Criteria(BaseModel, extra="forbid"):
    label_only: bool = True
    vague: bool = True
    with_negatives: dict[str, _Text] = {}


class _Entry(BaseModel, extra="forbid"):
    paraphrases: list[_Text] = []
    adversarial: list[_Text] = []
    negations: list[_Text] = []
    criteria_variants: _Criteria = _Criteria()


def read_framings(source: str, items: Sequence[Item], notes: list[str]) -> dict[str, Wordings]:
    """Read a file of framings, by group or by question. One with no such keys is for them all."""
    content, top = read_located(source)
    name = top.name
    if not isinstance(content, dict) or not content:
        raise InputError(f"{name}: it is not a map. Give it `paraphrases:`, with a list under it.")
    content = {_ANY: content} if content.keys() & _Entry.model_fields.keys() else content
    framings = {}
    for key, stated in content.items():
        entry = as_record(stated, _Entry, top if key == _ANY else top.at(key))
        own = entry.model_dump()
        framings[key] = Wordings(**own.pop("criteria_variants"), **own)
    asked = dict.fromkeys((n, own.group) for item in items for n, own in item.questions.items())
    known = [key for pair in asked for key in pair if key]
    keys = listed(known, most=12)
    if _ANY in framings and len(asked) > 1:
        mend = f"Put each list under one of {keys}."
        raise InputError(f"{name}: it does not say which question it is for. {mend}")
    if len(asked) == len(framings) == 1:
        framings = dict.fromkeys(known, *framings.values())
    if not framings.keys() & known:
        raise InputError(
            f"{name}: none of its keys ({listed(framings)}) is a question. Use {keys}."
        )
    if strangers := [key for key in framings if key not in known]:
        notes.append(f"In {name}, no question is named {listed(strangers)}.")
    for key in (key for key in framings if key in known):
        meant = [q for item in items for n, q in item.questions.items() if key in (n, q.group)]
        notes += _unused(f"In {name}, {quoted(key)}", framings[key], meant)
    return framings


def _unused(where: str, stated: Wordings, asked: Sequence[Labelled]) -> Iterator[str]:
    """Refuse wordings that would stand for several questions, and name those that fit none."""
    asks = dict.fromkeys(ask_and_policy(own.question)[0] for own in asked if own.group is None)
    if len(asks) > 1 and (stated.paraphrases or stated.adversarial or stated.negations):
        raise InputError(
            f"{where} stands for {len(asks):,} different questions, which no one wording can "
            f"replace. Use {named('reword', 'MODEL')}, or stress one question at a time."
        )
    options = {option for own in asked for option in own.question.options}
    if stated.negations and all(own.question.type != "noul" for own in asked):
        yield f"{where} is no yes/no question, so its negations are not used."
    if strangers := [option for option in stated.with_negatives if option not in options]:
        yield f"{where} has no option {listed(strangers)}, so that entry is not used."


class Framings:
    """Takes each kind of wording that a run's suites use from the first source that has any.

    `sources` says which, with the first item's wordings, by question and kind.
    """

    def __init__(self, items: Sequence[Item], options: StressOptions, notes: list[str]) -> None:
        self._items, self._options, self._notes = items, options, notes
        self._kinds = [kind for suite in options.suite for kind in _KINDS.get(suite, ())]
        if (options.framings or options.reword) and not self._kinds:
            raise UsageError(
                f"Wordings are for the suites framing and consistency. Add one: {named('suite')}."
            )
        self.stated = read_framings(options.framings, items, notes) if options.framings else {}
        self.written: dict[str, Wordings] = {}
        self.sources: dict[str, dict[str, tuple[str, list[str]]]] = defaultdict(dict)
        self._generated, self._known = tasks.wordings(), cache(self._merged)

    def of(self, name: str, asked: Labelled) -> Wordings:
        """Return a question's wordings."""
        no = names(asked.question)[0] if asked.question.type == "noul" else None
        return self._known(name, asked.group, ask_and_policy(asked.question)[0], no)

    def _merged(self, name: str, group: str | None, ask: str, no: str | None) -> Wordings:
        paraphrases = [template.format(ask) for template in _TEMPLATES]
        templates = Wordings(paraphrases=paraphrases, negations=[_NEGATION.format(no, ask)])
        offered = {
            "your file": self.stated.get(group or "") or self.stated.get(name),
            "a model, and not checked": self.written.get(ask),
            "the generator": self._generated.get(ask),
            "templates, which change little": templates,
        }
        merged, sources = next(filter(None, offered.values())).model_copy(), self.sources[name]
        for kind in (kind for kind in self._kinds if no or kind != "negations"):
            for source, wordings in offered.items():
                if asks := getattr(wordings, kind, None):
                    setattr(merged, kind, asks)
                    sources.setdefault(kind, (source, asks))
                    break
        return merged

    def have_written(self, lineup: Lineup, watcher: Watcher, ledger: Ledger) -> None:
        """Ask a chat model for wordings, on the run's terms. What that costs stays in `ledger`."""
        ((writer, route),), options, causes = lineup.routes.items(), self._options, []
        requests = _requests(self._items, writer)
        engine = Engine(lineup, Material(), terms_of(options), watcher, options.folder)
        with closing(engine):
            estimates = engine.estimates(requests, ledger)
            if options.dry_run:
                said = " ".join(map(in_words, estimates))
                watcher.say(f"First, for the wordings: {said} Stand-ins are counted below.")
                return
            engine.prepare(estimates, ledger)
            if options.folder is not None:
                make_results(options.folder)
            engine.ask(requests, ledger)
        for at, answer, *_ in Results(ledger, route, requests):
            kind, _, ask = requests[at].id.partition(": ")
            lines = (answer.text or "").splitlines()[: -1 if answer.truncated else None]
            asks = dict.fromkeys(_BULLET.sub("", line).strip(' "*') for line in lines)
            if usable := [line for line in asks if _could_reword(line, ask)][: _MOST[kind]]:
                setattr(self.written.setdefault(ask, Wordings()), kind, usable)
            else:
                causes.append(answer.cause or "its reply held no new wording")
        if not self.written:
            mend = f"Name a chat model, or use {named('framings', 'FILE')}."
            raise ModelUnavailableError(f"{writer} wrote no wording ({causes[0]}). {mend}")
        if causes:
            lost = f"gave nothing usable for {counted(len(causes), 'request')} ({causes[0]})"
            self._notes.append(f"{writer} {lost}, so other wordings stand in there.")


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
