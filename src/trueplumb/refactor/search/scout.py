"""Run a few probes, to learn what a target returns and what it asks of the world."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePath

from trueplumb.refactor.guest.effects import SENDING
from trueplumb.refactor.inputs.analysis.evidence import words_of
from trueplumb.refactor.inputs.libraries.schemas import STATEMENT
from trueplumb.refactor.inputs.scripts import Scripts
from trueplumb.refactor.inputs.shapes import UnbuildableError
from trueplumb.refactor.inputs.values import Draw, Kind, Pool
from trueplumb.refactor.inputs.world.facts import World
from trueplumb.refactor.inputs.world.surroundings import client_at, code_of, neighbours_of
from trueplumb.refactor.sandbox.lab import Harness, Result, Steps
from trueplumb.refactor.search.sites import Sites, told
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.survey import Target

_OF_HTTP = re.compile(r"(requests|httpx2?|aiohttp|urllib3|http\.client)\.(?!exceptions|.*Error)")
_ASKING = {
    "http": {"urlopen", "urlretrieve", "build_opener"},
    "process": {"subprocess", "Popen", "check_output", "check_call", "popen"},
    "input": {"stdin", "input", "fileinput", "prompt", "confirm", "getpass", "get_text_stream"},
    "arguments": {"argv"},
}
# These end a program, so they are only raised where the code is written for them.
_ENDINGS = {"BaseException": "KeyboardInterrupt"}
_ATTEMPTS = {"http": SENDING, "process": "run [", "input": "read its standard input"}
_OF_CLIENTS = ("connect to", "open a socket")
_OF_PRESENCE, _OF_READING = ("exists", "isfile", "is_file"), re.compile("read|load|open|parse")
_MAKING = {"encode", "generate", "create", "make", "build", "issue", "format", "dump", "dumps"}
_MAKING |= {"serialize", "sign", "pack", "encrypt", "escape", "quote", "to"}
_READING = {"decode", "verify", "validate", "check", "parse", "load", "loads", "deserialize"}
_READING |= {"unsign", "unpack", "decrypt", "unescape", "unquote", "from"}
_MOST_FILES = 8
_HEARD, _TRIED, _DEEPEST, _SECONDS = 12, 20, 4, 0.4


class Scout:
    """Fills in a target's `world`. The `programs` are its versions, the original first.

    With none, it cannot be imported.
    """

    def __init__(self, target: Target, programs: list[Program], harness: Harness) -> None:
        self._target, self._programs, self._harness = target, programs, harness
        self.world = self._read([]) if programs else World()
        if programs:
            self._sites = Sites(target, programs, harness, self._pieces)
            self._enter(is_stuck=False)

    def explore(self, scripts: Callable[[], Scripts], pool: Pool) -> None:
        """Follow each call to what it returns. A call that never runs is tried through others."""
        draw, done = Draw(0, pool), set[str]()
        draw.size, draw.most = 0.5, 1_000
        self._take_texts(scripts, draw)
        if not (self._listen(scripts, draw) or self.world.site) and self._enter(is_stuck=True):
            self._listen(scripts, draw)
        for _ in range(_DEEPEST):
            if not self._follow(scripts(), draw, done):
                break

    def _take_texts(self, scripts: Callable[[], Scripts], draw: Draw) -> None:
        """What decodes or verifies a text is given some that its counterpart made."""
        name, words = self._target.name, {*words_of(self._target.name)}
        if self._target.method or words.isdisjoint(_READING):
            return
        made, kinds = scripts(), list[Kind]()
        for other, about in made.guesser.members.items():
            theirs, things = {*words_of(other)}, words - _READING
            if theirs & _MAKING and (things & theirs or not things) and "members" not in about:
                with suppress(UnbuildableError):
                    kinds.append(made.calls.call(f"see(m.{other}, ", other, about["parameters"]))
        for result in self._run([draw.probe(kinds).steps for _ in range(_HEARD if kinds else 0)]):
            with suppress(KeyError, SyntaxError, ValueError):
                text = ast.literal_eval(result["seen"][0]["returns"])
                if isinstance(text := text.decode() if isinstance(text, bytes) else text, str):
                    made.guesser.uses.of(name, 0).meets([text])

    def _listen(self, scripts: Callable[[], Scripts], draw: Draw) -> bool:
        """Meet what the probes ask for in vain, and say whether any of them then runs."""
        world, site = self.world, self.world.site
        for _ in range(3):
            kinds, before = scripts().kinds, world.given
            probes = [draw.probe(kinds).steps for _ in range(_HEARD)]
            results = self._run(probes, twice=True)
            steps = [step for own in results for step in own.get("seen", ())]
            attempts = [attempt for own in results for attempt in own.get("blocked", ())]
            for attempt in attempts:
                self._meet(attempt["what"], attempt["sites"], attempt["callee"])
            world.written |= {name for step in steps for name in _filled(step.get("writes", ""))}
            is_served = any(step.get("answers", "")[:1] == "2" for step in steps)
            if site and (attempts or not is_served):
                world.overrides = self._sites.dependencies(site)
            if before == world.given:
                break
        return any(own["mood"] == "ran" for own in results)

    def _meet(self, what: str, sites: list[tuple[str, int]], callee: str) -> None:
        world, variable = self.world, what.partition("environment variable ")[2]
        world.asks |= {ask for ask, start in _ATTEMPTS.items() if what.startswith(start)}
        kind, _, name = what.removesuffix("'").partition(" '")
        is_named = any(own.endswith(PurePath(name).name) for own in world.texts)
        if kind == "use the file" and is_named and _can_be_made_up(name, callee, world):
            world.files = [*dict.fromkeys([*world.files, name])][:_MOST_FILES]
        elif kind == "use the database" and is_named and _queries_only(world):
            world.databases = world.databases or [name]
        for file, line in sites[:1]:
            if variable and variable in self._programs[0].source(file):
                world.variables.add(variable)
            elif what.startswith(_OF_CLIENTS) and (client := client_at(self._programs, file, line)):
                world.clients[client] = self._programs[0].module(file)
                vars(world).pop("reads", None)

    def _follow(self, made: Scripts, draw: Draw, done: set[str]) -> bool:
        """Outline the result of each call that is not yet `done`. Say whether any is of use."""
        leads = {key: own for key, own in made.calls.leads.items() if key not in done}
        keys = [key for _ in range(max(_TRIED // max(len(leads), 1), 4)) for key in leads]
        done |= leads.keys()
        outline = "see.outline.results({!r}, m)"
        probes = [
            [*_drawn(made.staged(leads[k][0]), draw), outline.format(leads[k][1])] for k in keys
        ]
        for key, result in zip(keys, self._run(probes), strict=False):
            if result["mood"] == "ran":
                self.world.results[key] = {**result["seen"][-1], **self.world.results.get(key, {})}
        return any(self.world.results.get(key) for key in leads)

    def _read(self, entries: list[tuple[str, str, None]]) -> World:
        target = self._target
        starts = [(target.file, target.name, target.method), *entries]
        versions = [code_of(program, dict.fromkeys(starts)) for program in self._programs]
        self._pieces, world = versions[0], World([[p.node for p in own] for own in versions])
        imported = {name for own in versions for piece in own for name in piece.imported()}
        world.asks = {what for what, words in _ASKING.items() if words & world.words}
        tops = tuple(f"{top}." for top in self._programs[0].tops())
        if any(_OF_HTTP.match(name) and not name.startswith(tops) for name in imported):
            world.asks.add("http")
        if versions[0]:
            world.neighbours = neighbours_of(versions[0][0].module, target.name, target.method)
        if names := [*dict.fromkeys(_handled(world))]:
            step = f"see.outline.errors(m, {names!r})"
            world.errors = [*(told(self._harness, self._harness.original, step) or ())]
        return world

    def _enter(self, *, is_stuck: bool) -> bool:
        """Look for routes or commands that lead to the target, and read them too."""
        if site := self._sites.found(is_stuck=is_stuck):
            entries = [*site.entries, *site.others]
            names = [name for own in entries for name in (own["function"], *own["uses"])]
            self.world = self._read([*self._sites.located(names)])
            self.world.site = site
            levels = (own for entry in entries for _, own in entry.get("levels", ()))
            if any(own.get("asks") for parameters in levels for own in parameters):
                self.world.asks.add("input")
        return site is not None

    def _run(self, probes: list[Steps], *, twice: bool = False) -> list[Result]:
        """Run the original, beside itself if its attempts are wanted. A fork may end early."""
        results, versions = list[Result](), [self._harness.original] * (1 + twice)
        more: Result = {"seen": True, "stop": False, "variables": [], "seconds": _SECONDS}
        for _ in range(3):
            if (rest := probes[len(results) :]) and (not results or results[-1]["mood"] == "ended"):
                results += self._harness.run(versions, rest, **more)
        return results


def _drawn(kind: Kind, draw: Draw) -> Steps:
    return draw.probe([kind]).steps


def _can_be_made_up(name: str, callee: str, world: World) -> bool:
    """A file must lie in the probe's folder, and be plain or never read."""
    path = PurePath(name)
    if path.is_absolute() or name.startswith(("<", "..")) or "\\" in name or "dir" in callee:
        return False
    if callee in _OF_PRESENCE and not any(map(_OF_READING.search, world.words)):
        return True
    return path.suffix in (".json", ".csv", ".txt", ".log")


def _queries_only(world: World) -> bool:
    """Say whether the code has SQL for tables that it does not create."""
    statements = [own for own in world.constants if isinstance(own, str) and STATEMENT.match(own)]
    return bool(statements) and not any("create table" in own.lower() for own in statements)


def _filled(writes: str) -> Iterator[str]:
    """Yield each file that a step left something in. A database must have a row."""
    with suppress(SyntaxError, ValueError):
        for name, content in ast.literal_eval(writes).items():
            if content and (b" with []" not in content or b" with [(" in content):
                yield name


def _handled(world: World) -> Iterator[str]:
    """Yield the exceptions that the code catches, tests for, or takes as a default."""
    for node in world.nodes:
        match node:
            case ast.Name(name) | ast.Attribute(attr=name) if name in _ENDINGS:
                yield _ENDINGS[name]
            case ast.ExceptHandler(ast.Tuple(kinds)):
                yield from map(ast.unparse, kinds)
            case ast.ExceptHandler(ast.expr() as kind):
                yield ast.unparse(kind)
            case ast.Name(name) | ast.Attribute(attr=name) if name.endswith("Error"):
                yield ast.unparse(node)
