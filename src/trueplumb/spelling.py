"""How an option is written in a message: as a flag, a keyword or a field, by who is reading."""

import json
import shlex
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Literal

FrontEnd = Literal["command", "library", "page"]

# The front end in use, and its own names for the options that it does not call by theirs.
_READER = ContextVar[tuple[FrontEnd, Mapping[str, str]]]("reader", default=("command", {}))


def named(option: str, value: object = None) -> str:
    """Name an option, and any value for it, as the reader would type them.

    `named("scale", "logit")` is `--scale logit` on the command line, `scale="logit"` in the
    library, and the API's field on the page. The value of a switch is True, and several are a list.
    """
    front_end, names = _READER.get()
    name = names.get(option, option)
    if front_end == "command" or name.startswith("--"):
        flag = names.get(option) or f"--{option.replace('_', '-')}"
        word = ",".join(value) if isinstance(value, list) else str(value)
        return flag if value is None or value is True else f"{flag} {shlex.quote(word)}"
    shown = json.dumps(value, ensure_ascii=False) if isinstance(value, str | list) else value
    if front_end == "library":
        return f"{name}={'' if value is None else shown}"
    return f"`{name}`" if value is None or value is True else f"`{name}` set to {shown}"


def either(command: str, library: str) -> str:
    """Choose between a command to paste and what the library's caller would write."""
    return library if _READER.get()[0] == "library" else command


def reader() -> tuple[FrontEnd, Mapping[str, str]]:
    """Return the arguments of `spelled_for` that are in force, for another process to use."""
    return _READER.get()


@contextmanager
def spelled_for(front_end: FrontEnd, names: Mapping[str, str] = {}) -> Iterator[None]:
    """Write options for this front end in all that is said meanwhile."""
    token = _READER.set((front_end, names))
    try:
        yield
    finally:
        _READER.reset(token)


def spelled_for_reports() -> AbstractContextManager[None]:
    """A saved report reads the same whoever made it, so the page's own have flags too."""
    return spelled_for("command") if _READER.get()[0] == "page" else nullcontext()
