"""Open an archive, and give each row its route and window.

What the user declares outranks the file, or picks a part of it.
"""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from trueplumb.errors import InputError, UsageError
from trueplumb.identity.archives import ledger, table
from trueplumb.identity.archives.rows import Archive, Origin, Row, as_in_file_name, tidy
from trueplumb.identity.archives.windows import is_within
from trueplumb.identity.options import Reading
from trueplumb.phrases import listed
from trueplumb.spelling import named


def route_and_path(source: str) -> tuple[str | None, str]:
    """Split ROUTE=FILE."""
    route, _, path = source.partition("=")
    return (route, path) if route and path and not Path(source).exists() else (None, source)


def open_references(sources: Iterable[str], reading: Reading) -> Iterator[Archive]:
    """Open the archives of a reference, each of which may come only once."""
    seen: dict[tuple[str, str | None], str] = {}
    for source in sources:
        origin = (archive := open_archive(source, reading)).origin
        origin.task = reading.task or origin.task
        if (key := (origin.sha256, origin.route)) in seen:
            raise UsageError(f"{source}: it is the same archive as {seen[key]}. Give each once.")
        seen[key] = source
        yield archive


def open_archive(
    source: str, reading: Reading, routes: Collection[str] | None = None, only: str | None = None
) -> Archive:
    """Open FILE or ROUTE=FILE. A plain file name declares a route only if it is one of `routes`.

    The `only` route of the reference is assumed if the user names none. It outranks nothing, and
    no option moves an archive to other dates.
    """
    prefix, path = route_and_path(source)
    route = tidy(prefix or "") or reading.route
    if ledger.fits(Path(path)):
        origin, rows, parts = ledger.archive_of(Path(path))
    else:
        known = routes or (() if route else None)
        origin, rows, parts = table.archive_of(path, reading, known, route or only)
    for at, (role, wanted) in enumerate([("route", route or only), ("window", reading.window)]):
        names = {name for part in parts if (name := part[at])}
        if wanted is None and len(names) > 1:
            rows = _each_named(rows, role, origin)
            continue
        # A row that names none, as a failed request may not, stays in.
        left_out = names - {wanted} if wanted in names else set()
        parts = [part for part in parts if part[at] not in left_out]
        if left_out:
            origin.notes.append(f"Rows of {listed(sorted(left_out))} were left out.")
        elif wanted is not None:
            _overrule(origin, role, names, wanted, assumed=role == "route" and not route)
        setattr(origin, role, wanted or next(iter(names), getattr(origin, role)))
        rows = _picked(rows, role, left_out, origin)
    return Archive(origin, rows)


def _overrule(origin: Origin, role: str, names: set[str], wanted: str, *, assumed: bool) -> None:
    """Note that an archive declares another route or window than is given, or refuse that."""
    declared = sorted(filter(None, names or [getattr(origin, role)]))
    others = [name for name in declared if as_in_file_name(name) != as_in_file_name(wanted)]
    if assumed and others:
        raise UsageError(
            f"{origin.name}: it is credited to {listed(others)}, and the only reference is of "
            f"{wanted}. Add a reference of {others[0]}. If both files are of one route, name that "
            f"route ({named('route')})."
        )
    if role == "window" and (apart := [name for name in others if not is_within(name, wanted)]):
        raise UsageError(
            f"{origin.name}: it declares the window {listed(apart)}, which is not within {wanted}. "
            "Correct the window that you gave, or leave it out."
        )
    if others:
        origin.notes.append(f"It declares the {role} {listed(others)}, and was taken as {wanted}.")
    elif assumed and not declared:
        origin.notes.append(f"It declares no route, so it was compared with {wanted}.")


def _picked(rows: Iterable[Row], role: str, left_out: set[str], origin: Origin) -> Iterator[Row]:
    """Yield the rows that stay in, whose route or window is now the origin's."""
    blank: dict[str, Any] = {role: None}
    for row in rows:
        if getattr(row, role) in left_out:
            origin.left_out += 1
        else:
            yield row._replace(**blank)


def _each_named(rows: Iterable[Row], role: str, origin: Origin) -> Iterator[Row]:
    for row in rows:
        if getattr(row, role) is None:
            raise InputError(
                f"{origin.place(row.line)}: it names no {role}, and the other rows name several. "
                f"Fill that in. When scoring, {named(role)} picks one, and such rows count for it."
            )
        yield row
