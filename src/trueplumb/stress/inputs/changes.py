"""The user's own changes to a text: functions, and tables of pairs."""

import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from pydantic import JsonValue, TypeAdapter, ValidationError

from trueplumb.errors import InputError, TrueplumbError, UsageError
from trueplumb.files.labels import Options
from trueplumb.files.reader import read_table
from trueplumb.models.local.python import imported
from trueplumb.models.prompts import as_text
from trueplumb.models.protocol import Spec
from trueplumb.models.specs import name_of
from trueplumb.phrases import counted, listed, quoted, shortened
from trueplumb.questions import Question
from trueplumb.spelling import named
from trueplumb.stress.inputs.layout import Source
from trueplumb.stress.inputs.pairs import pairs_in
from trueplumb.stress.items import Expected, Item
from trueplumb.stress.options import Change, StressOptions
from trueplumb.stress.probes import Probe, Put

_SAME = ("", "same", "inv", "invariant", "unchanged", "no change", "not change")
_UP, _DOWN = ("up", "higher", "rise", "increase"), ("down", "lower", "fall", "decrease")
_EXPECT = re.compile(
    rf"(?is)(?P<not>not )?(?:(?P<level>{'|'.join(_UP + _DOWN)})|(?P<way>more|less) (?P<of>.+))"
    r"|becomes? (?P<label>.+)"
)
_FORMS = "same, more LABEL, less LABEL, up or down, any of those four after not, or becomes LABEL"
# Each variant of an item is one more request.
_MOST_VARIANTS = 20
_STATES = TypeAdapter(list[JsonValue])


class _Variant(NamedTuple):
    """A changed state, and the `label` that it has if that is another."""

    state: JsonValue
    label: str | None = None


class Changes:
    """Each change's variants of an item. `expected` says what they must do, by change."""

    def __init__(self, source: Source, options: StressOptions) -> None:
        """Read the changes. A run of pairs alone keeps only the items that have one."""
        self._source, self._seed = source, options.seed
        self.expected: list[Expected] = []
        self._ways: list[Callable[[Item], list[_Variant]]] = []
        self._changed, self._asked = Counter[int](), 0
        self._questions = {(n, q.question) for i in source.items for n, q in i.wholes().items()}
        given, paired = list(map(Change.of, options.change)), set[str]()
        for change in given:
            if change.is_function:
                self._add_function(change)
            else:
                paired |= self._add_table(change, options)
        if not options.suite and not any(change.is_function for change in given):
            source.items[:] = [item for item in source.items if as_text(item.state) in paired]

    def probes(self, item: Item) -> list[Probe]:
        """Put each of an item's variants to each question that its change is about."""
        probes, self._asked = list[Probe](), self._asked + 1
        for at, (own, way) in enumerate(zip(self.expected, self._ways, strict=True)):
            asked = {n: q for n, q in item.wholes().items() if _is_about(own, n, q.question)}
            variants = [v for v in way(item) if v.state != item.state] if asked else []
            if len(variants) > _MOST_VARIANTS:
                variants = self._rng(own, item).sample(variants, _MOST_VARIANTS)
            before = len(probes)
            for number, (state, label) in enumerate(variants):
                for name, put in asked.items():
                    gold = Options(put.question.options).spelling(label) if label else put.gold
                    if gold in (None, *put.question.options):
                        probes.append(
                            Probe(own.arm(number), state, {name: Put(put.question, gold)})
                        )
            own.variants = max(own.variants, len(variants))
            self._changed[at] += len(probes) > before
        return probes

    def counted(self) -> list[Expected]:
        """Return what is expected, once every item has its probes. Each change must have some."""
        for at, own in enumerate(self.expected):
            if not self._changed[at]:
                raise UsageError(
                    f"{quoted(own.name)} changes none of the {counted(self._asked, 'item')} that "
                    f"are to be asked. Correct it, or raise {named('limit')}."
                )
            if own.variants == _MOST_VARIANTS:
                most = f"at most {_MOST_VARIANTS} variants of an item are asked, drawn at random"
                self._source.reading.notes.append(f"Of {quoted(own.name)}, {most}.")
        return self.expected

    def _add_function(self, change: Change) -> None:
        code = _loaded(change.source) if isinstance(change.source, str) else change.source
        name = change.name or name_of(code).strip("<>")
        own, label = self._expectation(name, change.expect, change.question, quoted(name))

        def variants(item: Item) -> list[_Variant]:
            where = f"The change {quoted(name)}, on {item.id},"
            with _guarded(f"{where} raised"), _seeded(self._rng(own, item).getrandbits(32)):
                made = code(deepcopy(item.state))
                made = list(made) if isinstance(made, Iterator | tuple) else made
            several = isinstance(made, list) and not isinstance(item.state, list)
            try:
                states = _STATES.validate_python(made if several else [made])
            except ValidationError:
                states = [0]
            if not all(isinstance(s, str | dict | list | None) for s in states):
                mend = "Return the changed text, a list of those, or None to pass over the item."
                raise UsageError(f"{where} returned {shortened(repr(made), 60)}. {mend}")
            return [_Variant(state, label) for state in states if state is not None]

        self._add(own, variants)

    def _add_table(self, change: Change, options: StressOptions) -> set[str]:
        """Return the texts that it has pairs for."""
        table = read_table(change.source, sheet=options.sheet if not options.sources else None)
        texts = {as_text(item.state).strip(): as_text(item.state) for item in self._source.items}
        tables: dict[str, tuple[Expected, dict[str, list[_Variant]]]] = {}
        lost, usual = list[str](), change.name or table.name.rpartition(".")[0] or table.name
        for pair in pairs_in(table, options.text):
            expect = pair.expect or (f"becomes {pair.label}" if pair.label else change.expect)
            question = pair.question or change.question
            own, label = self._expectation(pair.name or usual, expect, question, pair.where)
            own, found = tables.setdefault(own.model_dump_json(), (own, defaultdict(list)))
            if (text := texts.get(as_text(pair.text).strip())) is None:
                lost.append(pair.where)
                own.unmatched += 1
            else:
                found[text].append(_Variant(pair.changed, label))
        if lost:
            said = f"{lost[0]}: its text is not among the usable items."
            if options.strict or not any(found for _, found in tables.values()):
                raise InputError(
                    f"{said} Add it there, or give the pairs alone, with no other file."
                )
            self._source.reading.notes.append(
                f"{counted(len(lost), 'pair')} not used. First, {said}"
            )
        for own, found in tables.values():
            self._add(own, lambda item, found=found: found.get(as_text(item.state), []))  # type: ignore[misc]
        return {text for _, found in tables.values() for text in found}

    def _add(self, own: Expected, way: Callable[[Item], list[_Variant]]) -> None:
        if alike := sum(other.name.partition(" #")[0] == own.name for other in self.expected):
            own.name += f" #{alike + 1}"
        self.expected.append(own)
        self._ways.append(way)

    def _expectation(
        self, name: str, expect: str, question: str | None, where: str
    ) -> tuple[Expected, str | None]:
        """Read what a change must do, and any label that it gives the text."""
        said = re.sub(r"(?i)^must ", "", " ".join(expect.split()))
        own, label = Expected(name=name, question=question), None
        if (found := _EXPECT.fullmatch(said)) and found["label"]:
            own.kind, label = "becomes", found["label"]
        elif found:
            own.kind, own.label = "not_against" if found["not"] else "moves", found["of"]
            own.rises = ((found["level"] or found["way"]).lower() in (*_UP, "more")) != bool(
                found["not"]
            )
        elif said.lower() not in _SAME:
            raise InputError(f"{where}: {quoted(said)} is not what a change can do. Use {_FORMS}.")
        asked = [q for n, q in self._questions if question in (None, n)]
        if not asked:
            known = listed(sorted({n for n, _ in self._questions}))
            raise InputError(f"{where}: there is no question {quoted(question)}. Use {known}.")
        if (wanted := label or own.label) and all(
            Options(q.options).find(wanted) < 0 for q in asked
        ):
            every = Options(sorted({option for q in asked for option in q.options}))
            raise InputError(f"{where}: {every.stranger(wanted)}. Correct it.")
        if not any(_is_about(own, n, q) for n, q in self._questions):
            raise InputError(
                f"{where}: the options have no order, so nothing can go {said}. Write more LABEL "
                f"or less LABEL or, for levels, give {named('ordered', True)}."
            )
        return own, label

    def _rng(self, own: Expected, item: Item) -> random.Random:
        return random.Random(f"{self._seed}/{own.name}/{as_text(item.state)}")  # noqa: S311


def _is_about(own: Expected, name: str, question: Question) -> bool:
    if own.label is not None:
        fits = Options(question.options).find(own.label) >= 0
    else:
        fits = own.kind in ("same", "becomes") or question.type != "choice"
    return fits and own.question in (None, name)


def _loaded(name: str) -> Any:
    with _guarded(f"{name} cannot be loaded:"):
        code = imported(Spec(name=name, provider="python", target=name.removeprefix("python:")))
    if not callable(code):
        raise UsageError(f"{name} is not a function. Name one that takes a text and changes it.")
    return code


@contextmanager
def _guarded(what: str) -> Iterator[None]:
    """Run the user's code. Standard output is for results."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except TrueplumbError:
        raise
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {shortened(str(error), 300)}"
        raise InputError(f"{what} {cause.rstrip('.')}. Correct it.") from error


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """A function that draws from the global generators changes a text alike in every run."""
    pythons, numpys = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)  # noqa: NPY002
