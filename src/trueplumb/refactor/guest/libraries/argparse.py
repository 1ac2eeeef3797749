"""Give a call its command line, and list what its parser takes. Help is documentation."""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

from ..descriptions import SPECIAL, Seen
from .outline import About, as_words, name_of

_TYPES = {"int": "integer", "float": "number", "Path": "path", "open": "path", "Decimal": "number"}


class _Parsing(BaseException):
    pass


class ArgparseSteps:
    """A parser's complaint is a message, like that of an exception, and is not compared."""

    def __init__(self, see: Any) -> None:
        self._see = see
        SPECIAL[argparse.ArgumentParser] = lambda *_: "a parser"
        see.replace(argparse.ArgumentParser, "error", lambda *_: sys.exit(2))
        for name in ("format_help", "format_usage"):
            see.replace(argparse.ArgumentParser, name, lambda _: "<help>\n")

    def arguments(self, *words: Any) -> Seen:
        """Start the program with these words."""
        self._see.replace(sys, "argv", ["program", *as_words(words)])
        return {}

    def words(self, *words: Any) -> list[str]:
        """Return them, for a function that takes them."""
        return as_words(words)

    def entries(self, main: Any) -> Iterator[About]:
        """Yield each command of the parser that a function uses or returns."""

        def parsing(parser: Any, *_: Any, **__: Any) -> None:
            raise _Parsing(parser)

        self._see.replace(argparse.ArgumentParser, "parse_known_args", parsing)
        try:
            self._see.into("parser", main)
            parser = self._see.made["parser"]
        except _Parsing as stop:
            (parser,) = stop.args
        waiting = [[("", parser)]] if isinstance(parser, argparse.ArgumentParser) else []
        for chain in waiting:
            parser = chain[-1][1]
            for action in (own for own in parser._actions if own.nargs == argparse.PARSER):
                waiting += [[*chain, own] for own in vars(action)["choices"].items()]
            declared = {"command": self._see.text((parser.allow_abbrev, parser._defaults.keys()))}
            for at, own in enumerate(filter(_is_used, parser._actions)):
                held = (own.option_strings, own.nargs, own.const, own.default, own.required)
                told = f"{self._see.text((held, own.choices, type(own)))} {name_of(own.type)}"
                declared[next(iter(own.option_strings), f"argument {at + 1}")] = told
            yield {
                "function": name_of(main),
                "uses": [],
                "key": " ".join(name for name, _ in chain).strip(),
                "levels": [(n, [*map(_about, filter(_is_used, own._actions))]) for n, own in chain],
                "declared": declared,
            }


def _is_used(action: Any) -> bool:
    return action.nargs != argparse.PARSER and action.dest not in ("help", "version")


def _about(action: Any) -> About:
    kind = _TYPES.get(getattr(action.type, "__name__", ""), "string")
    if mode := getattr(action.type, "_mode", ""):
        kind = "path" if "r" in mode else "output"
    schema = {"enum": [*map(str, action.choices)][:50]} if action.choices else {"type": kind}
    if isinstance(action.default, (int, float, str)):
        schema["default"] = action.default  # type: ignore[assignment]
    is_repeated = type(action).__name__ in ("_AppendAction", "_CountAction")
    return {
        "name": action.dest,
        "flags": action.option_strings,
        "schema": [schema] * (action.nargs if isinstance(action.nargs, int) else 1),
        "needed": action.required,
        "many": is_repeated,
        "several": action.nargs in ("*", "+", "..."),
    }
