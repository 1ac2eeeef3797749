"""Give each row its route and window. The user's flags outrank the file, or pick a part of it."""

from collections.abc import Callable, Iterator

from trueplumb.errors import InputError, UsageError
from trueplumb.identity.rows import Archive, Origin, Row
from trueplumb.identity.windows import is_within
from trueplumb.phrases import listed

# Reads the rows from the start, and adds its notes to the list that it is given.
Read = Callable[[list[str]], Iterator[Row]]


def declared(
    origin: Origin, read: Read, flags: dict[str, str | None], in_columns: set[str], *, assumed: bool
) -> Archive:
    """Apply the flags for "route" and "window", of which some are also `in_columns`.

    A route that is only `assumed` outranks nothing, and no flag moves an archive to other dates.
    """
    rows = read(origin.notes)
    seen = {(row.route, row.window) for row in read([])} if in_columns else set()
    for at, (role, flag) in enumerate(flags.items()):
        names = {name for key in seen if (name := key[at]) and role in in_columns}
        if flag is None and len(names) > 1:
            rows = _each_named(rows, role, origin)
            continue
        if flag in names and len(names) > 1:
            # A row that names none, as a failed request may not, stays in.
            rows = _only(rows, role, flag, origin)
            seen = {key for key in seen if key[at] in (flag, None)}
            origin.notes.append(f"Rows of {listed(sorted(names - {flag}))} were left out.")
        elif flag is not None and (others := _unlike(names or {getattr(origin, role)}, flag)):
            if role == "route" and assumed:
                raise _another_route(origin, others, flag)
            if role == "window":
                _require_within(origin, others, flag)
            origin.notes.append(
                f"It declares the {role} {listed(others)}, and was taken as {flag}."
            )
        elif role == "route" and assumed and not (names or origin.route):
            origin.notes.append(f"It declares no route, so it was compared with {flag}.")
        setattr(origin, role, flag or next(iter(names), getattr(origin, role)))
        rows = _without(rows, role)
    return Archive(origin, rows)


def _another_route(origin: Origin, others: list[str], reference: str) -> UsageError:
    return UsageError(
        f"{origin.name}: it is credited to {listed(others)}, and the only reference is of "
        f"{reference}. Add a reference of {others[0]}. If both files are of one route, name that "
        "route (--route)."
    )


def _require_within(origin: Origin, windows: list[str], flag: str) -> None:
    if apart := [window for window in windows if not is_within(window, flag)]:
        raise UsageError(
            f"{origin.name}: it declares the window {listed(apart)}, which is not within {flag}. "
            "Correct the window that you gave, or leave it out."
        )


def _unlike(names: set[str], flag: str) -> list[str]:
    return sorted(
        name for name in names if name and name.replace("/", "-") != flag.replace("/", "-")
    )


def _without(rows: Iterator[Row], role: str) -> Iterator[Row]:
    return (
        row._replace(route=None) if role == "route" else row._replace(window=None) for row in rows
    )


def _only(rows: Iterator[Row], role: str, name: str | None, origin: Origin) -> Iterator[Row]:
    for row in rows:
        if getattr(row, role) in (name, None):
            yield row
        else:
            origin.left_out += 1


def _each_named(rows: Iterator[Row], role: str, origin: Origin) -> Iterator[Row]:
    for row in rows:
        if getattr(row, role) is None:
            raise InputError(
                f"{origin.name}, {origin.unit} {row.line}: it names no {role}, and the other rows "
                f"name several. Fill that in. When scoring, --{role} picks one, and such rows "
                "count for it."
            )
        yield row
