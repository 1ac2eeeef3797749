"""What a server, a command, a file or the standard input gives to the code."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from http import HTTPStatus

from trueplumb.refactor.inputs import texts
from trueplumb.refactor.inputs.compounds import ABSENT, Either, Fixed, OneOf, Slot, Slots
from trueplumb.refactor.inputs.guesser import Guesser, UnbuildableError
from trueplumb.refactor.inputs.libraries import standard
from trueplumb.refactor.inputs.values import Draw, Kind
from trueplumb.refactor.inputs.world.chains import Mapped, Some
from trueplumb.refactor.inputs.world.facts import World
from trueplumb.refactor.inputs.world.reads import json_of, word_of

_FAULTS = OneOf(["'refused'", "'timeout'", "'reset'"])
_ERRORS = (404, 500, 400, 401, 403, 429, 502, 503)
_REAL = {own.name: own.value for own in HTTPStatus if own >= 200}
# Code with none of these is not written for a body that it cannot parse.
_OF_BAD_BODIES = {"ValueError", "JSONDecodeError", "Exception", "ContentTypeError"}
_OF_STATUSES = {"status", "status_code", "raise_for_status", "ok", "is_success", "is_error"}
_OF_STATUSES |= {"urlopen", "KeyError", "Exception"}
_OF_PARSING = {"json", "loads", "load"}
_PAGES = "'<https://example.com/next>; rel=\"next\"'"


def scene_of(world: World, guesser: Guesser) -> Iterator[Kind]:
    """Yield the steps that say what will come back."""
    for name, module in world.clients.items():
        with suppress(UnbuildableError):
            fake = guesser.kind({"is": "object", "guessed": True}, world.reads.of(name))
            yield Fixed(f"see.process.client(load({module!r}), {name!r}, {{}})", [fake])
    for name in world.files:
        text = standard.file_text(guesser, world.reads.of("file"))
        yield Either(
            [
                *[Fixed(f"see.process.file({_braced(name)}, {{}})", [text])]
                * (3 if len(world.files) < 3 else 1),
                ABSENT,
                ABSENT,
            ]
        )
    for name in world.databases:
        tables = guesser.stated({"is": "database file"}, world.reads.of("database"))
        yield Fixed(f"see.process.database({_braced(name)}, {{}})", [tables])
    if "http" in world.asks:
        yield Fixed("see.http.answer({})", [Some(_reply(world, guesser))])
    if "process" in world.asks:
        yield Fixed("see.process.answer({})", [Some(_outcome(world, guesser))])
    if "input" in world.asks:
        line = texts.Text(["y", "n", *world.texts], [texts.numeral, _word, _word])
        lines = texts.Text((), [partial(texts.joined, "\n", [line])])
        typed = Mapped(lines, lambda own: f"{own[:-1]}\\n{own[-1]}")
        kinds: list[Kind] = [typed] * 6 + [OneOf(["''", "'y\\n'"])]
        if world.reads.of("reply").parts:
            kinds += [Fixed("load('json').dumps({})", [_body(world, guesser)])] * 12
        yield Fixed("see.process.typed({})", [Either(kinds)])


def _braced(name: str) -> str:
    return repr(name).replace("{", "{{").replace("}", "}}")


def _reply(world: World, guesser: Guesser) -> Kind:
    """A reply is mostly good. Each status is one that is common, or that the code names."""
    named = [code for name, code in _REAL.items() if {name, name.lower()} & world.words]
    named += [own for own in world.constants if type(own) is int and own in _REAL.values()]
    slots = [Slot("headers", "'headers': ", kind, True) for kind in _headers(world, guesser)]
    is_parsed = bool(world.words & _OF_PARSING)
    text = Slot("text", "'text': ", texts.Text(styles=[texts.numeral, _word]))
    body = Slot("json", "'json': ", _body(world, guesser)) if is_parsed else text

    def reply(statuses: list[int], content: Slot) -> Kind:
        status = Slot("status", "'status': ", OneOf([*map(str, statuses)]))
        return Slots("{", [status, content, *slots], "}")

    good = reply([*[200] * 8, 201, *(own for own in named if 200 < own < 204)], body)
    errors = [*_ERRORS, *[own for own in named if own >= 400] * 3]
    said = Slot("json", "'json': ", OneOf(["{'error': 'no', 'message': 'it failed'}"]))
    # An original that never looks at the status is written for its usual body alone.
    failed = reply(errors, said if world.original.words & _OF_STATUSES else body)
    kinds = [*[good] * 12, failed, failed, reply(errors, body), _FAULTS, _FAULTS]
    empty = [own for own in named if own in (204, 304)]
    if not is_parsed or world.words & _OF_BAD_BODIES:
        page = Slot("text", "'text': ", OneOf(["'<html>'", "''"]))
        kinds += [reply([200, 200, 204, 502], page)]
    if empty:
        kinds.append(reply(empty, said))
    if "KeyError" in world.words:
        kinds.append(reply([200], Slot("json", "'json': ", OneOf(["{}"]))))
    if any("redirect" in word for word in world.words) or {301, 302} & {*named}:
        moved = "{{'status': {}, 'headers': {{'location': 'https://example.com/moved'}}}}"
        kinds.append(OneOf([moved.format(302), moved.format(301)]))
    return Either(kinds)


def _body(world: World, guesser: Guesser) -> Kind:
    return json_of(world.reads.of("reply"), guesser)


def _headers(world: World, guesser: Guesser) -> Iterator[Kind]:
    keys = world.reads.keys("reply_headers").items()
    kinds = {name.lower(): word_of(use, guesser, strict=True) for name, use in keys}
    if "links" in world.words or "link" in kinds:
        kinds["link"] = OneOf([_PAGES])
    if "content-type" in kinds:
        kinds["content-type"] = OneOf(["'application/json; charset=utf-8'", "'text/html'"])
    if slots := [Slot(name, f"{name!r}: ", kind, True) for name, kind in kinds.items()]:
        yield Slots("{", slots, "}")


def _outcome(world: World, guesser: Guesser) -> Kind:
    """Nothing says what a command really prints, so it prints only tidy lines."""
    out: Kind = _Printed(world.texts)
    if world.words & _OF_PARSING:
        out = Fixed("load('json').dumps({})", [_body(world, guesser)])
    codes = [1, 1, 2, *(own for own in world.constants if type(own) is int and 2 < own < 130)]
    failed = [f"{{'code': {code}, 'err': 'it failed\\n'}}" for code in codes]
    good = Fixed("{{'out': {}}}", [out])
    return Either([*[good] * 5, OneOf(failed), OneOf(failed), OneOf(["'missing'", "'timeout'"])])


class _Printed(Kind):
    def __init__(self, met: list[str]) -> None:
        self._words = [own for own in met if own.isprintable() and own.strip() == own != ""]

    def draw(self, draw: Draw) -> str:
        def word() -> str:
            if self._words and draw.chance(0.3):
                return str(draw.pick(self._words))
            return str(draw.between(0, 120)) if draw.chance(0.5) else _word(draw)

        width, length = draw.pick((1, 1, 2, 3, 5)), draw.pick((1, 1, 1, 2, 3))
        return "".join(" ".join(word() for _ in range(width)) + "\n" for _ in range(length))

    def simpler(self, data: str) -> Iterator[str]:
        yield from ("a\n", "1\n", "a\nb\n", *data.splitlines(keepends=True))


def _word(draw: Draw) -> str:
    return str(draw.pick(("a", "b", "tea", "Red", "oak.txt", "1.2.3")))
