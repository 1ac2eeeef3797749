"""The scripts that exercise a target: calls, the life of an instance, requests or commands."""

from collections.abc import Iterator
from contextlib import suppress

from trueplumb.refactor.inputs.attributes import settable
from trueplumb.refactor.inputs.compounds import Either, Fixed, OneOf, Script
from trueplumb.refactor.inputs.guesser import Guesser, Shape, UnbuildableError
from trueplumb.refactor.inputs.moments import WAITS
from trueplumb.refactor.inputs.scalars import Int
from trueplumb.refactor.inputs.texts import Text, numeral
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Kind
from trueplumb.refactor.inputs.world.chains import Chain, Lines, Some
from trueplumb.refactor.inputs.world.commands import command_line, variables_of
from trueplumb.refactor.inputs.world.facts import Site, World
from trueplumb.refactor.inputs.world.replies import scene_of
from trueplumb.refactor.inputs.world.results import Calls
from trueplumb.refactor.inputs.world.routes import Routes
from trueplumb.refactor.source.state import State
from trueplumb.refactor.source.survey import Target

_BINARY = {"eq", "ne", "lt", "le", "gt", "ge", "add", "sub", "and", "or", "xor", "iadd", "isub"}
_PROTOCOLS = _BINARY | {"len", "iter", "next", "reversed", "contains", "call", "format", "aiter"}
_PROTOCOLS |= {"getitem", "setitem", "delitem", "bool", "str", "repr", "int", "float", "round"}
_PROTOCOLS |= {"neg", "abs", "invert", "mul", "rmul", "truediv", "floordiv", "mod"}
# Python or a server calls these, as an instance is made, entered or served.
_MAKING = (None, "__init__", "__new__", "__post_init__", "__attrs_post_init__", "model_post_init")
_ENTERING = ("__enter__", "__exit__", "__aenter__", "__aexit__")
_OF_SERVERS = {"receive", "start_response", "call_next"}
_AGAIN, _CLEAR, _UNTIL = OneOf(["see.again()"]), OneOf(["see.clear()"]), OneOf(WAITS)
_LENGTHS, _MOST_METHODS = (1, 2, 3, 4, 6, 8, 12), 12


class Scripts:
    """The `kinds` of script for a target, and each of its `signatures` as it was understood."""

    def __init__(self, target: Target, guesser: Guesser, state: State, world: World) -> None:
        self._target, self.guesser, self._state, self._world = target, guesser, state, world
        self.calls, self.signatures = Calls(guesser, world), list[str]()
        self._about = guesser.members.get(target.name, {"parameters": []})
        self._others = [*self._around()]
        site, self.scene = world.site, [*scene_of(world, guesser)]
        kinds = [] if site is None else [*self._entered(site)]
        if site is None or (target.name in guesser.members and not site.is_own):
            try:
                kinds += self._direct()
            except UnbuildableError:
                if not kinds:
                    raise
        self.kinds = [self.staged(kind) for kind in kinds]

    def staged(self, kind: Kind) -> Kind:
        """Return a script after the steps that say what will come back."""
        return Lines(*self.scene, kind, scene=len(self.scene)) if self.scene else kind

    def _direct(self) -> list[Kind]:
        name, about, site = self._target.name, self._about, self._world.site
        if "members" in about:
            kinds = self._of_class()
        elif _is_served(about):
            serve = OneOf([f"see.web.serve(m.{name})"])
            is_asgi = len(about["parameters"]) == 3
            request = Routes(self._world, self.guesser).anywhere("app", is_asgi=is_asgi)
            return [Lines(serve, _repeated(request))]
        else:
            head, parameters = f"see(m.{name}, ", about["parameters"]
            self.signatures.append(f"{name}({self.calls.call(head, name, parameters).listing})")
            kinds = self._in_time(self.calls.followed(head, name, parameters))
        if site and site.library == "flask":
            routes = Routes(self._world, self.guesser)
            inside = [*routes.opening(site, (), name), routes.within()]
            self.calls.leads = {
                k: (Lines(*inside, own), n) for k, (own, n) in self.calls.leads.items()
            }
            stored = [OneOf(["see.flask.stored()"])] * bool(
                {"session", "flash"} & self._world.words
            )
            return [Lines(*inside, kind, *stored) for kind in kinds]
        if site is None and "argv" in self._world.words and self._world.asks & {"arguments"}:
            words = Fixed("see.argparse.arguments({})", [Some(Either([Text(), Int()]))])
            return [Lines(Either([words, OneOf(["see.argparse.arguments()"])]), k) for k in kinds]
        return kinds

    def _in_time(self, first: Kind) -> list[Kind]:
        kinds = [_repeated(first)]
        if self._others:
            kinds.append(Script(first, [first, _AGAIN, *self._others], (1, 2, 2, 3, 4, 6)))
        if self._state.clock:
            kinds.append(Script(_UNTIL, [first], (1,)))
        return kinds

    def _entered(self, site: Site) -> Iterator[Kind]:
        """Yield the scripts that go through a site's routes or commands."""
        world, guesser, name = self._world, self.guesser, self._target.name
        self.signatures += [
            " ".join([*e.get("methods", ()), e["key"] or name]) for e in site.entries
        ]
        if site.library == "argparse":
            is_given = bool(self._about["parameters"])
            head = f"see(m.{name}, see.argparse.words(" if is_given else "see.argparse.arguments("
            lines = Either([command_line(head, entry, world, guesser) for entry in site.entries])
            call = Fixed("{})" if is_given else f"{{}}\nsee(m.{name})", [lines])
            parsed = [OneOf(["see.returned.call('f.parse_args')"])] * (
                "parse_args" not in world.words
            )
            yield from self._in_time(Lines(call, *parsed))
            return
        if site.library == "click":
            head, every = f"see.click.run({site.root}, ", [*site.entries, *site.others]
            steps = [command_line(head, entry, world, guesser) for entry in every]
            opening = [
                step for own in site.entries[:1] for step in variables_of(own, world, guesser)
            ]
        else:
            routes = Routes(world, guesser)
            steps = [routes.request(entry) for entry in (*site.entries, *site.others)]
            opening = [*routes.opening(site, self._about["parameters"], name)]
        if near := steps[: len(site.entries)]:
            around = [*steps, *near, *self._others]
            before = Chain(Lines(*opening), around, (0, 0, 0, 0, 0, 1, 2, 3))
            yield Lines(before, Chain(Either(near), around, (0, 0, 0, 0, 1, 2)))

    def _of_class(self) -> list[Kind]:
        """A method's scripts always call it. The others only prepare it, and show its effects."""
        about, target, calls = self._about, self._target, self.calls
        key = f"{target.name}.__init__"
        new = calls.call(f"see.new(m.{target.name}, ", key, about["parameters"])
        self.signatures.append(f"{target.name}({new.listing})")
        calls.leads[key], calls.opening = (new, "it"), [new]
        static, steps, focus = list[Kind](), list[Kind](), list[Kind]()
        for member in self._members():
            # A method that cannot be called leaves its lines unreached, and that is reported.
            with suppress(UnbuildableError):
                method = about["members"][member]
                call = self._member(member, method)
                if not method.get("static"):
                    steps += [call] * (4 if method.get("parameters", True) else 2)
                    focus += [call] * self._is_target(member)
                elif self._is_target(member):
                    return self._in_time(call)
                elif target.method is None:
                    static.append(_repeated(call))
        if fields := [f"see.attribute({field!r})" for field in about["fields"]]:
            steps += [OneOf(fields)] * min(len(fields) + 1, 4)
        read = {name: Use() for name in ([target.method] if target.method else about["members"])}
        for name, kind in settable(self.guesser, target.name, about, read):
            steps += [Fixed(f"see.attribute({name!r}, {{}})", [kind])] * 4
        calls.body = [*steps]
        uses = [*calls.uses(key, "it", [])]
        steps = [*(steps + uses * 3) * 2, *self._others, new, _CLEAR] if steps or uses else [new]
        if target.method in (*_MAKING, *about.get("hooks", ())):
            return [*[Script(new, steps, _LENGTHS)] * max(len(static), 1), *static]
        method = about["members"].get(target.method, {})
        if target.method in _ENTERING or _is_served(method):
            focus = uses
        elif "parameters" not in method and not any(map(self._is_target, self._members())):
            focus = [OneOf([f"see.attribute({target.method!r})"])]
        elif "setter" in method:
            focus.append(OneOf([f"see.attribute({target.method!r})"]))
        if not focus:
            return [Script(new, steps, _LENGTHS)]
        later = [*steps, *focus * max(len(steps) // 2 // len(focus), 1)]
        before = Chain(new, later, (0, 0, 0, 1, 1, 2, 3, 4, 6))
        return [Lines(before, Chain(Either(focus), later, (0, 0, 1, 1, 2, 3, 5)))]

    def _is_target(self, member: str) -> bool:
        method = self._target.method
        return member in (method, f"_{self._target.name.lstrip('_')}{method}")

    def _members(self) -> list[str]:
        """Return the public methods and the target. Of a large class, only those near to it."""
        members, names = self._about["members"], []
        for member, method in members.items():
            special = member[2:-2] if member.startswith("__") and member.endswith("__") else None
            is_public = not member.startswith("_") or special in _PROTOCOLS
            is_called = member not in (*_MAKING, *_ENTERING) and not _is_served(method)
            if is_called and (is_public or self._is_target(member)):
                names.append(member)
        if self._target.method is None:
            return names
        words, near = self._world.words, self._world.neighbours
        names.sort(key=lambda n: (not self._is_target(n), -near.get(n, 0), n not in words))
        return names[:_MOST_METHODS]

    def _member(self, member: str, about: Shape) -> Kind:
        parameters = [*about.get("setter", about.get("parameters", ()))]
        if member[2:-2] in _BINARY and parameters and parameters[0]["shape"]["is"] == "unknown":
            parameters[0] = parameters[0] | {"shape": self._about["shape"]}
        name, how = f"{self._target.name}.{member}", "attribute" if "setter" in about else "method"
        head = f"see(m.{name}, " if about.get("static") else f"see.{how}({member!r}, "
        self.signatures.append(f"{member}({self.calls.call(head, name, parameters).listing})")
        if self._target.method is None or self._is_target(member):
            return self.calls.followed(head, name, parameters)
        return self.calls.call(head, name, parameters)

    def _around(self) -> Iterator[Kind]:
        """Yield the steps that set or show what a target shares with the rest of its program."""
        members, state, site = self.guesser.members, self._state, self._world.site
        for name in (name for name in state.functions if name in members and not site):
            with suppress(UnbuildableError):
                yield self.calls.call(f"see(m.{name}, ", name, members[name]["parameters"])
        yield from (OneOf([f"see(getattr, m, {name!r})"]) for name in state.public)
        value = Either([Text(styles=[numeral]), Text(["1", "0", "true", "false"])])
        names = sorted({*state.variables, *self._world.variables})
        settings = [Fixed(f"see.setenv({name!r}, {{}})", [value]) for name in names]
        yield from [Either(settings)] * min(len(settings), 2)
        if state.clock:
            yield _UNTIL
            yield from (Fixed(f"see.wait({u}={{}})", [Int()]) for u in ("seconds", "hours", "days"))


def _is_served(about: Shape) -> bool:
    return any(own["name"] in _OF_SERVERS for own in about.get("parameters", ())[1:3])


def _repeated(call: Kind) -> Kind:
    return Chain(call, [call, call, _AGAIN, _AGAIN], (0, 0, 0, 0, 0, 0, 1, 1, 2))
