"""Stand-ins for what an application takes for granted as it is imported."""

import contextlib
import re
import sys
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..versions import Version

# A value for a variable, by its name. A 1 can be read as a number, a flag or a text.
_PLACEHOLDERS = {
    r"(DATABASE|DB|SQL\w*)_UR[LI]": "sqlite://",
    r"REDIS\w*UR[LI]": "redis://service.invalid",
    r"UR[LI]$|ENDPOINT": "https://service.invalid",
    r"LOG\w*LEVEL": "INFO",
    r"EMAIL$": "user@example.com",
    r"(^|_)(TZ|TIME_?ZONE)$": "UTC",
    r"": "1",
}
# A value for one that pydantic has refused, by what that says.
_CORRECTIONS = {
    r"email": "user@example.com",
    r"scheme should be '([^']+)'": r"\1://user:password@service.invalid/1",
    r"\bURL\b": "https://service.invalid",
    r"UUID": "00000000-0000-4000-8000-000000000001",
    r"should be '([^']+)'": r"\1",
    r"valid (list|set|tuple)": "[]",
    r"valid dict": "{}",
    r"at least \d+ (character|item)": "1" * 64,
    r"(file|directory)": ".",
}


def variables_for(error: BaseException, unset: Sequence[str]) -> dict[str, str]:
    """Return placeholders for the variables that an import may have failed for want of.

    It looked for the `unset` ones, in that order.
    """
    # pydantic's settings read them all at once.
    with contextlib.suppress(Exception):
        prefix, values = _prefix(error), {}
        for own in error.errors():  # type: ignore[attr-defined]
            name = f"{prefix}{own['loc'][0]}".upper()
            is_missing = "missing" in own["type"]
            values[name] = _by(_PLACEHOLDERS, name) if is_missing else _by(_CORRECTIONS, own["msg"])
        return {name: value for name, value in values.items() if value}
    names = [name for name in unset if name in str(error)] or [*unset[-1:]]
    return {name: _by(_PLACEHOLDERS, name) for name in names}


def _by(values: dict[str, str], text: str) -> str:
    matches = ((re.search(like, text), value) for like, value in values.items())
    return next((match.expand(value) for match, value in matches if match), "")


def _prefix(error: BaseException) -> str:
    """Return what the variables start with, of the settings that raised an error."""
    owners = (frame.f_locals.values() for frame, _ in traceback.walk_tb(error.__traceback__))
    configs = [getattr(type(own), "model_config", None) for values in owners for own in values]
    return str(next((c.get("env_prefix", "") for c in configs[::-1] if isinstance(c, dict)), ""))


@contextlib.contextmanager
def linked(root: str, names: Sequence[str]) -> Iterator[None]:
    """Have some of a version's files lie in the working folder too, for a while."""
    links = [Path(name).absolute() for name in names if not Path(name).exists()]
    for link in links:
        link.symlink_to(Path(root, link.name))
    try:
        yield
    finally:
        for link in links:
            link.unlink(missing_ok=True)


class Metadata:
    """The last finder. It gives the program a version, should that not be installed."""

    @staticmethod
    def find_spec(*_: Any) -> None:
        """It finds no module."""

    @staticmethod
    def find_distributions(context: Any = None) -> Iterator[Any]:
        """Yield the program's, if that is asked for by name."""
        name, version = str(getattr(context, "name", "")), Version.current
        if version and re.sub(r"[-.]", "_", name.lower()) in map(str.lower, version.tops):
            texts = {"METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"}
            parts = {"read_text": staticmethod(texts.get), "locate_file": Path}
            yield type("Program", (sys.modules["importlib.metadata"].Distribution,), parts)()
