"""Stand-ins for what an application takes for granted as it is imported."""

import contextlib
import re
import sys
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
    r"": "1",
}


def variables_for(error: BaseException, unset: Sequence[str]) -> dict[str, str]:
    """Return placeholders for the variables that an import may have failed for want of.

    It looked for the `unset` ones, in that order.
    """
    names = [name for name in unset if name in str(error)] or [*unset[-1:]]
    with contextlib.suppress(Exception):  # pydantic's settings read them all at once.
        errors = (own for own in error.errors() if "missing" in own["type"])  # type: ignore[attr-defined]
        names = [str(own["loc"][0]).upper() for own in errors]
    return {
        name: next(value for like, value in _PLACEHOLDERS.items() if re.search(like, name))
        for name in names
    }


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
