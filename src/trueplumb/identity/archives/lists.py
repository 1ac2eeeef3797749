"""The layout that the library is given: a list of responses, and other lists beside it."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from trueplumb.errors import InputError, UsageError
from trueplumb.identity.archives.cells import draws_of, id_of, is_unknown_object, label_of
from trueplumb.identity.archives.rows import Archive, Origin, Row
from trueplumb.identity.options import Reading
from trueplumb.phrases import counted, listed, quoted
from trueplumb.traces.times import is_day_first, seconds_of

Column = Iterable[Any] | None


def archive_of(name: str, texts: object, lists: Mapping[str, Column], reading: Reading) -> Archive:
    """Take responses as an archive. Its origin has its hash once they have all been read."""
    is_one = isinstance(texts, str | bytes | Mapping) or hasattr(texts, "columns")
    if is_one or not isinstance(texts, Iterable):
        raise UsageError(f"{name}: give a list or a column of texts, not a {type(texts).__name__}.")
    columns = {role: list(column) for role, column in lists.items() if column is not None}
    origin = Origin(name=name, sha256="", unit="index", route=reading.route, window=reading.window)
    return Archive(origin, _rows(origin, texts, columns))


def _rows(
    origin: Origin, texts: Iterable[Any], columns: Mapping[str, Sequence[Any]]
) -> Iterator[Row]:
    content, at = hashlib.sha256(), -1
    day_first = is_day_first(map(str, columns.get("times", ())))
    for at, cell in enumerate(texts):
        own = {role: label_of(column[at]) for role, column in columns.items() if at < len(column)}
        time = seconds_of(stamp, day_first=day_first) if (stamp := own.get("times")) else None
        if stamp and time is None:
            raise InputError(f"times, index {at}: {quoted(stamp)} is no time. Use ISO 8601.")
        if is_unknown_object(cell):
            keys = listed(map(str, cell))
            raise InputError(f"{origin.place(at)}: it is a dict of {keys}. Give the text alone.")
        plain = getattr(cell, "tolist", None) or getattr(cell, "to_list", None)
        draws = draws_of(plain() if plain else cell, several=False)
        kinds = (f"kind={own['kinds']}",) if own.get("kinds") else ()
        content.update(ascii((draws, own)).encode())
        item, prompt = id_of(own.get("items")) or own.get("prompts"), own.get("prompts")
        yield Row(at, draws, item, id_of(own.get("groups")), prompt, kinds, time)
    for role, column in columns.items():
        if len(column) != at + 1:
            raise InputError(
                f"{origin.name}: there are {at + 1:,}, and `{role}` has "
                f"{counted(len(column), 'value')}. Give one for each."
            )
    if at < 0:
        raise InputError(f"{origin.name}: there are none.")
    origin.sha256 = content.hexdigest()
