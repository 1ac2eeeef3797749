"""Run a few probes, to learn what a target returns and what it asks of the world."""

import ast
import re
from collections.abc import Callable, Iterator

from trueplumb.refactor.guest.effects import SENDING
from trueplumb.refactor.inputs.scripts import Scripts
from trueplumb.refactor.inputs.values import Draw, Kind, Pool
from trueplumb.refactor.inputs.world.facts import World
from trueplumb.refactor.inputs.world.surroundings import code_of, neighbours_of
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
_TRIED, _DEEPEST, _SECONDS = 24, 4, 0.4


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
        world, draw, done = self.world, Draw(0, pool), set[str]()
        draw.size, draw.most = 0.5, 1_000
        for _ in range(_DEEPEST):
            made, asks = scripts(), {*world.asks}
            leads = {key: own for key, own in made.calls.leads.items() if key not in done}
            count, ran = max(_TRIED // max(len(leads), 1), 4), False
            kinds = {key: made.staged(lead) for key, (lead, _) in leads.items()}
            keys = [key for _ in range(count) for key in leads]
            probes = [
                [*_drawn(kinds[key], draw), f"see.outline.results({leads[key][1]!r}, m)"]
                for key in keys
            ]
            probes += [draw.probe(made.kinds).steps for _ in range(8 * (not done))]
            for key, result in zip([*keys, *[""] * 8], self._run(probes), strict=False):
                self._hear(result)
                ran |= result["mood"] == "ran"
                if key and result["mood"] == "ran":
                    world.results[key] = {**result["seen"][-1], **world.results.get(key, {})}
            if not (done or ran or world.site) and self._enter(is_stuck=True):
                return self.explore(scripts, pool)
            if asks == world.asks:
                if not any(world.results.get(key) for key in leads):
                    break
                done |= leads.keys()
        return self._override(scripts, draw)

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

    def _hear(self, result: Result) -> None:
        tried = " ".join(str(step.get("tries")) for step in result.get("seen", ()))
        self.world.asks |= {
            w for w, text in (("http", SENDING), ("process", "run [")) if text in tried
        }

    def _override(self, scripts: Callable[[], Scripts], draw: Draw) -> None:
        """Give a route its dependencies, if it never succeeds with those that it has."""
        if not (site := self.world.site) or not (needs := self._sites.dependencies(site)):
            return
        probes, original = (
            [_drawn(scripts().kinds[0], draw) for _ in range(12)],
            self._harness.original,
        )
        more = {"seen": True, "stop": False, "variables": [], "seconds": _SECONDS}
        results = self._harness.run([original, original], probes, **more)
        answers = [step.get("answers", "") for own in results for step in own.get("seen", ())]
        if any("blocked" in own for own in results) or not any(a[:1] == "2" for a in answers):
            self.world.overrides = needs

    def _run(self, probes: list[Steps]) -> list[Result]:
        """One probe that ends the fork must not hide the rest."""
        results = list[Result]()
        for _ in range(3):
            if (rest := probes[len(results) :]) and (not results or results[-1]["mood"] == "ended"):
                results += self._harness.run(
                    [self._harness.original], rest, seen=True, seconds=_SECONDS
                )
        return results


def _drawn(kind: Kind, draw: Draw) -> Steps:
    return draw.probe([kind]).steps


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
