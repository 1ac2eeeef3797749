"""What code reads of a request or a reply, and the kinds of data that fit that."""

import ast
import copy
import re
from collections.abc import Sequence
from typing import Any

from trueplumb.refactor.inputs.analysis.evidence import singular, suggested, words_of
from trueplumb.refactor.inputs.compounds import Either, Fixed, Many, OneOf, Slot, Slots
from trueplumb.refactor.inputs.guesser import UNKNOWN, Guesser
from trueplumb.refactor.inputs.inference import Uses
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Kind
from trueplumb.refactor.inputs.world.chains import Mapped
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.syntax import Function

_OF_REQUESTS = {"args": "query", "query_params": "query", "values": "query", "form": "form"}
_OF_REQUESTS |= {"json": "json", "get_json": "json", "headers": "headers", "cookies": "cookies"}
_OF_REQUESTS |= {"files": "files", "session": "session"}
_SOURCES = (*dict.fromkeys(_OF_REQUESTS.values()), "reply", "reply_headers", "file", "database")
_REQUEST = re.compile(r"(.*\.)?_?(request|req|websocket|conn)")
_PARSING = re.compile(r"\w*json\.loads?\(.*(\bres|\br\b|urlopen|std(in|out)|output|body|\.text)")
_LINKS = {"url", "href", "link", "next", "uri"}
_NEXT = OneOf(["None", "'https://example.com/next'"])
_DEEPEST = 6


class Reads:
    """Each source, such as "query" or "reply", is taken for one value wherever it is read.

    So is each of the global `clients`. `repeated` are the keys that are read as lists.
    """

    def __init__(self, code: Sequence[Sequence[ast.stmt]], clients: Sequence[str]) -> None:
        self.repeated: set[str] = set()
        self._functions = {own.name: own for own in code[0][::-1] if isinstance(own, Function)}
        stubs = "".join(f"def _read_{own}({own}): return {own}\n" for own in (*_SOURCES, *clients))
        programs = []
        for version in code:
            rewriter = _Rewriter(version, self.repeated)
            body = [rewriter.visit(copy.deepcopy(node)) for node in version]
            for node in [n for top in body for n in ast.walk(top) if isinstance(n, Function)]:
                if not any(isinstance(own, ast.Global) for own in ast.walk(node)):
                    node.body[:0] = [ast.Assign([ast.Name(n)], _read(n)) for n in clients]
            text = stubs + ast.unparse(ast.fix_missing_locations(ast.Module(body, [])))
            programs.append(Program({"reads.py": text.encode()}, ["."]))
        self._uses = Uses(programs, "reads.py", whole=True)

    def of(self, source: str) -> Use:
        """Return the use of a source."""
        return self._uses.of(f"_read_{source}", 0)

    def keys(self, source: str) -> dict[str, Use]:
        """Return the use of each key that is read of a source, or looked for in it."""
        use = self.of(source)
        names = (*use.named("field"), *sorted(use.optional, key=str))
        return {n: use.part(("field", n)).called(n) for n in names if isinstance(n, str)}

    def parameter(self, function: str, name: str) -> Use:
        """Return the use of a function's parameter."""
        node = self._functions.get(function)
        names = [own.arg for own in (*node.args.posonlyargs, *node.args.args)] if node else []
        return self._uses.of(function, names.index(name) if name in names else name).called(name)


def json_of(use: Use, guesser: Guesser, *, lax: bool = False, depth: int = 0) -> Kind:
    """Return the kind of some JSON. Any of its own keys may be missing if it is `lax`."""
    use, kinds = use.root, list[Kind]()
    fields = {key: own for key, own in use.named("field").items() if isinstance(key, str)}
    is_text = use.votes["str"] >= 2
    if depth > _DEEPEST:
        return OneOf(["None"])
    if not is_text:
        looked_for = (key for key in sorted(use.optional, key=str) if isinstance(key, str))
        fields |= {key: use.part(("field", key)).called(key) for key in looked_for}
    if fields:
        slots = []
        for key, own in fields.items():
            kind = json_of(own, guesser, depth=depth + 1)
            kind = _NEXT if _is_link(key, own) else kind
            slots.append(Slot(key, f"{key!r}: ", kind, lax or key in use.optional))
        kinds.append(Slots("{", slots, "}"))
    elif not is_text and (use.votes["dict"] or "key" in use.parts):
        name = guesser.kind({"is": "str"}, use.part("key"))
        value = json_of(use.part("value"), guesser, depth=depth + 1)
        return Many(Fixed("{}: {}", [name, value]), "dict")
    placed = [own for key, own in use.named("field").items() if isinstance(key, int)]
    if not is_text and (placed or "item" in use.parts or use.votes["list"]):
        item = use.part("item")
        for own in placed:
            item = item.same(own)
        item.names += [singular(name) for name in use.names[:1]]
        # What only goes through a record's keys is no sign of a list.
        if not fields or item.parts:
            kinds.append(Many(json_of(item, guesser, depth=depth + 1)))
    if kinds:
        return Either(kinds) if kinds[1:] else kinds[0]
    if not depth and not any(use.votes.values()):
        number = guesser.kind({"is": "int"}, Use())
        return Either([*[Fixed("{{'id': {}}}", [number])] * 3, number])
    return guesser.kind({"is": "str"} if use.parts or use.forms else UNKNOWN, use)


def word_of(use: Use, guesser: Guesser, *, strict: bool = False) -> Kind:
    """Return the kind of a query's or a header's value. Unless `strict`, it may be of any type."""
    votes, hint = use.root.votes, next(filter(None, map(suggested, use.root.names[:2])), None)
    is_number = votes["number"] or votes["int"] or votes["float"] or "number" in use.root.forms
    is_number = is_number or (hint in ("int", "float") and not votes["str"])
    whole, text = guesser.kind({"is": "int"}, use), guesser.kind({"is": "str"}, use)
    if strict:
        return Mapped(whole, lambda own: own.lstrip("-")) if is_number else text
    part = guesser.kind({"is": "float", "guessed": True}, use)
    return Either([*[whole] * 5, part, text] if is_number else [*[text] * 8, whole])


def _is_link(key: str, use: Use) -> bool:
    return (words_of(key) or [""])[-1] in _LINKS and not use.parts and not use.votes["number"]


class _Rewriter(ast.NodeTransformer):
    """Puts a call of one function in the place of each read of a source."""

    def __init__(self, code: Sequence[ast.stmt], repeated: set[str]) -> None:
        self._repeated, self._fetchers = repeated, set[str]()
        nodes = (own for top in code for own in ast.walk(top))
        self._own_session = any(getattr(own, "arg", "") == "session" for own in nodes)
        functions = [own for top in code for own in ast.walk(top) if isinstance(own, Function)]
        # A method that returns a reply is known by its name, whoever holds it.
        for function in functions * 2:
            returned = (own.value for own in ast.walk(function) if isinstance(own, ast.Return))
            values = (own.value if isinstance(own, ast.Await) else own for own in returned)
            if "reply" in map(self._source, values) and not hasattr(dict, function.name):
                self._fetchers.add(function.name)

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Await(value) if self._source(value):
                return self.visit(value)
            case ast.Call(ast.Attribute(attr="getlist") as getter, [ast.Constant(str(key))]):
                self._repeated.add(key)
                getter.attr = "get"
            case ast.Call(ast.Attribute(_, "getheader"), args):
                return ast.Call(ast.Attribute(_read("reply_headers"), "get", ast.Load()), args, [])
            case ast.Call(ast.Name("open"), [_, *_] as args):
                args[0] = _read("file")
            case ast.Call(ast.Attribute(attr="read_text" | "open") as method):
                method.value = _read("file")
            case ast.Call(ast.Attribute(ast.Name("sqlite3"), "connect")):
                return _read("database")
            case ast.Assign([ast.Name(name)], ast.Call(maker)) if _is_form_field(maker):
                return ast.Expr(ast.Subscript(_read("form"), ast.Constant(name), ast.Load()))
        return _read(source) if (source := self._source(node)) else self.generic_visit(node)

    def _source(self, node: ast.AST | None) -> str | None:
        match node:
            case ast.Attribute(owner, name, ast.Load()) | ast.Call(ast.Attribute(owner, name)):
                is_call = isinstance(node, ast.Call)
                if name in _OF_REQUESTS and _REQUEST.fullmatch(ast.unparse(owner)):
                    return _OF_REQUESTS[name]
                is_parsed = _PARSING.match(ast.unparse(node)) if name[:4] == "load" else None
                if is_call and (is_parsed or name in ("json", *self._fetchers)):
                    return "reply"
                return "reply_headers" if name == "headers" and not _is_self(owner) else None
            case ast.Call(ast.Name("Headers")):
                return "headers"
            case ast.Name("session", ast.Load()) if not self._own_session:
                return "session"
        return None


def _read(source: str) -> ast.expr:
    return ast.Call(ast.Name(f"_read_{source}", ast.Load()), [], [])


def _is_self(node: ast.expr) -> bool:
    return ast.unparse(node).startswith("self")


def _is_form_field(maker: ast.expr) -> bool:
    return re.search(r"[a-z]Field$", ast.unparse(maker)) is not None
