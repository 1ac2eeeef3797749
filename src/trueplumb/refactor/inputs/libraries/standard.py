"""Files, and the other objects of the standard library that functions are often passed."""

import re
from functools import partial
from typing import TYPE_CHECKING

from trueplumb.refactor.inputs import texts
from trueplumb.refactor.inputs.analysis.evidence import words_of
from trueplumb.refactor.inputs.analysis.scopes import is_named, with_callees
from trueplumb.refactor.inputs.compounds import Either, Fixed, OneOf, Slot, Slots
from trueplumb.refactor.inputs.libraries.schemas import texts_in
from trueplumb.refactor.inputs.scalars import Float, Int
from trueplumb.refactor.inputs.shapes import UNKNOWN, Shape
from trueplumb.refactor.inputs.uses import Call, Use
from trueplumb.refactor.inputs.values import Kind

if TYPE_CHECKING:
    from trueplumb.refactor.inputs.guesser import Guesser

_OF_FILES = {"read", "readline", "readlines", "write", "writelines", "seek", "tell", "flush"}
_OF_PATHS = {"read_text", "write_text", "read_bytes", "write_bytes", "is_file", "is_dir", "suffix"}
_OF_PATHS |= {"stem", "with_suffix", "iterdir", "rglob", "mkdir", "as_posix", "relative_to"}
_ALSO_OF_PATHS = {"name", "parent", "exists", "open", "resolve", "unlink", "parts", "glob", "stat"}
_OF_FOLDERS = {"iterdir", "glob", "rglob", "mkdir", "walk", "listdir", "is_dir"}
_OF_NAMES = {"suffix", "suffixes", "stem", "name", "parts", "parent"}
_OF_NAMES |= {"exists", "is_file", "as_posix"}
_OF_FAULTS = {"OSError", "IOError", "EnvironmentError"}
_UNREADABLE = {
    "missing.txt": {*_OF_FAULTS, "FileNotFoundError", "exists", "isfile", "is_file"},
    ".": {*_OF_FAULTS, "IsADirectoryError"},
}
_LOGGING = {"debug", "info", "warning", "warn", "error", "exception", "critical", "log"}
_OF_CHANCE = {"random", "randint", "randrange", "choice", "choices", "shuffle", "sample", "uniform"}
_OF_MATCHES = {"group", "groups", "groupdict", "span", "start", "end"}
ZONES = ["timezone.utc", "timezone(timedelta(hours=-5))", "timezone(timedelta(minutes=330))"]
_ERRORS = ["ValueError('a')", "KeyError('a')", "OSError(2, 'a')", "RuntimeError()"]
_URLS = ["https://example.com", "http://a:b@Example.org:80/x/y.html?q=1&q=2#z", "/x/?q=", ""]
_ADDRESSES = ["10.0.0.1", "127.0.0.1", "8.8.8.8", "192.168.1.255", "0.0.0.0"]  # noqa: S104 - inputs
_SEED = OneOf("0123")


def scores(use: Use) -> dict[str, float]:
    """Tell these by having all the members that are used."""
    members = {*map(str, use.named("attribute")), *(call.name for call in use.calls)}
    is_file = members & _OF_FILES and members <= {*_OF_FILES, "close", "name", "closed"}
    is_file = use.votes["open file"] > 0 or (is_file and all(map(_suits_a_file, use.calls)))
    is_logger = any(is_named(name, "log logger") for name in use.names)
    fits = {
        "open file": is_file,
        "binary file": is_file,
        "path": members & _OF_PATHS and members <= _OF_PATHS | _ALSO_OF_PATHS,
        "Logger": is_logger and members <= _LOGGING,
        "tzinfo": not use.votes["str"] and not use.parts and _is_zone(use),
        "Random": members and members <= _OF_CHANCE,
        "Match": members & {"group", "groups", "groupdict"} and members <= _OF_MATCHES,
    }
    return {form: 18 if form == "binary file" else 19 for form, fit in fits.items() if fit}


def _is_zone(use: Use) -> bool:
    return any(
        words_of(name)[:1] in (("tz",), ("tzinfo",)) and "name" not in name
        for name in use.names[:1]
    )


def _suits_a_file(call: Call) -> bool:
    """A store has `read` and `write` too, but takes a key or a record."""
    first = call.args[0].root if call.args else Use("number")
    is_size = first.votes["number"] or any(is_named(own, "size n length") for own in first.names)
    is_text = len(call.args) == 1 and not first.named("field")
    return not call.is_awaited and bool({"read": is_size, "write": is_text}.get(call.name, True))


def content(guesser: "Guesser", use: Use) -> Kind | None:
    """Return the text of JSON or CSV with what the code reads of it, if it reads a value so."""
    sources = [use.root, *(own.root for own in [use.root.parts.get(("content", "file"))] if own)]
    sources += [
        c.reply.root
        for own in sources
        for c in own.calls
        if c.name in ("read", "read_text", "open")
    ]
    for source in sources:
        if decoded := source.parts.get(("content", "json")):
            kind = guesser.kind(UNKNOWN, decoded)
            return Fixed("load('json').dumps({})", [kind], "str")
        if rows := source.parts.get(("content", "csv")):
            fields = rows.part("item").named("field")
            names = [key for key in fields if isinstance(key, str)]
            width = 1 + max((key for key in fields if isinstance(key, int)), default=1)
            uses = [fields.get(key, Use()) for key in names or range(min(width, 12))]
            number = texts.Text((), [texts.numeral], always=True)
            cells = [number if "number" in own.forms else guesser.text(own) for own in uses]
            return texts.Text((), [partial(texts.tabled, names, cells)], always=True)
    return None


def file_text(guesser: "Guesser", use: Use) -> Kind:
    """Return the kind of a file's text: what the code decodes, or else lines."""
    opened = use.root.parts.get(("content", "file"), use)
    lines = texts.Text((), [partial(texts.joined, "\n", [guesser.text(opened.part("item"))])])
    decoded = content(guesser, use)
    return Either([*[decoded] * 7, lines]) if decoded else lines


def file_name(guesser: "Guesser", use: Use, template: str) -> Kind:
    """Return the kind of a file's name. At times it is unreadable, if the original expects that."""
    file = Fixed(template.format("see.file({})"), [file_text(guesser, use)], "a file")
    words = {word for scope in use.scopes if scope.module.original for word in scope.words}
    names = [repr(name) for name, signs in _UNREADABLE.items() if words & signs]
    if not names:
        return file
    return Either([*[file] * 6, Fixed(template, [OneOf(names)], "no file")])


def path(guesser: "Guesser", use: Use) -> Kind:
    """Return the kind of a path: a file, the folder that holds one, or a name with an ending."""
    kinds = [file := file_name(guesser, use, "Path({})")]
    words = {word for scope in use.scopes for word in scope.words}
    if words & _OF_FOLDERS or any(
        is_named(name, "dir directory folder root") for name in use.names
    ):
        kinds += [Fixed("{}.parent", [file], "a folder")] * 2
    if words & _OF_NAMES:
        named = (text for own in with_callees(use.scopes) for text in texts_in(own.nodes))
        endings = [own for own in named if re.fullmatch(r"\.\w{1,9}", own)]
        endings += ["", ".py", *map(str.upper, endings)]
        stems = ("a", "b/c", ".d", "e.tar", "_f/G h")
        kinds.append(
            Fixed("Path({})", [OneOf([repr(s + e) for e in endings for s in stems])], "a name")
        )
    return Either(kinds) if kinds[1:] else file


def _open_file(guesser: "Guesser", shape: Shape, use: Use) -> Kind:
    names = {call.name for call in use.calls}
    is_binary = (
        shape.get("binary")
        or shape["is"] == "binary file"
        or "TextIOWrapper" in use.flags
        or any(
            (call.name == "write" and any(arg.root.votes["bytes"] for arg in call.args))
            or any(own.name in ("decode", "hex") for own in call.reply.root.calls)
            or call.reply.root.votes["bytes"]
            for call in use.calls
        )
    )
    is_output = names & {"write", "writelines"} and not names & {"read", "readline", "readlines"}
    text = OneOf(["''"]) if is_output else file_text(guesser, use)
    return Fixed("open_file({}.encode())" if is_binary else "open_file({})", [text], "an open file")


def _namespace(guesser: "Guesser", _: Shape, use: Use) -> Kind:
    slots = [
        Slot(str(n), f"{n}=", guesser.kind(UNKNOWN, own))
        for n, own in use.named("attribute").items()
    ]
    return Slots("load('argparse').Namespace(", slots, ")", "Namespace")


def _error(guesser: "Guesser", shape: Shape, use: Use) -> Kind:
    if shape["name"] in ("Exception", "BaseException"):
        return OneOf(_ERRORS, "Exception")
    return Fixed(f"{shape['name']}({{}})", [guesser.text(use)], shape["name"])


def _plain(guesser: "Guesser", shape: Shape, use: Use) -> Kind:
    """Make what one expression can."""
    text, form = guesser.text(use), shape["is"]
    patterns = OneOf([repr(own) for own in (r"\w+", r"(\d+)", "a|b", "(?i)^(.)(.*)$", r"\s*")])
    templates: dict[str, tuple[str, list[Kind]]] = {
        "Logger": ("load('logging').getLogger('given')", []),
        "Random": ("load('random').Random({})", [_SEED]),
        "Generator": ("load('numpy.random').default_rng({})", [_SEED]),
        "RandomState": ("load('numpy.random').RandomState({})", [_SEED]),
        "Pattern": ("load('re').compile({})", [patterns]),
        "Match": ("load('re').match('(?s)(.?)(.?)(.*)', {})", [text]),
        "tzinfo": ("{}", [OneOf(ZONES)]),
        "ZoneInfo": ("load('zoneinfo').ZoneInfo({})", [OneOf(["'UTC'", "'Europe/London'"])]),
        "ParseResult": ("load('urllib.parse').urlparse({})", [texts.Text(_URLS)]),
        "SplitResult": ("load('urllib.parse').urlsplit({})", [texts.Text(_URLS)]),
        "IPv4Address": ("load('ipaddress').ip_address({})", [OneOf([*map(repr, _ADDRESSES)])]),
        "bytearray": ("bytearray({}.encode())", [text]),
        "memoryview": ("memoryview({}.encode())", [text]),
        "range": ("range({}, {})", [OneOf("0012"), OneOf("01359")]),
        "slice": ("slice({}, {})", [Either([Int(), OneOf(["None"])])] * 2),
        "complex": ("complex({}, {})", [Float(), Float()]),
        "type": ("{}", [OneOf(["int", "str", "list", "dict", "float"])]),
    }
    return Fixed(*templates[form], form)


_PLAIN = (
    "Logger Random Generator RandomState Pattern Match tzinfo ZoneInfo ParseResult SplitResult "
)
_PLAIN += "IPv4Address bytearray memoryview range slice complex type"
MAKERS = {
    "open file": _open_file,
    "binary file": _open_file,
    "Namespace": _namespace,
    "error": _error,
}
MAKERS |= dict.fromkeys(_PLAIN.split(), _plain)
