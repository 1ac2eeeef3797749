"""SQLite databases, with rows that the program's queries match and miss."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from trueplumb.refactor.inputs.analysis.evidence import suggested
from trueplumb.refactor.inputs.analysis.scopes import Module, is_named, with_callees
from trueplumb.refactor.inputs.compounds import Either, Fixed, Many, OneOf, Slot, Slots
from trueplumb.refactor.inputs.libraries.cells import Cell, Count, Label
from trueplumb.refactor.inputs.libraries.schemas import (
    STATEMENT,
    Column,
    created,
    implied,
    texts_in,
)
from trueplumb.refactor.inputs.shapes import Shape
from trueplumb.refactor.inputs.texts import Text, dated
from trueplumb.refactor.inputs.uses import Call, Use
from trueplumb.refactor.inputs.values import Kind

if TYPE_CHECKING:
    from trueplumb.refactor.inputs.guesser import Guesser

_EXECUTING = {"execute", "executemany", "executescript", "cursor"}
_OF_CONNECTIONS = {*_EXECUTING, "commit", "rollback", "close"}
_RESERVED = "order group from to index values default table limit when"
_FETCHES = {"fetchone", "fetchall", "fetchmany"}
_COMPARED = r"(?i)\b{}\)?\s*(?:[<>=!]+|(?:not\s+)?(?:like|in|between))\s*"
_LITERAL = r"'([^']*)'|(-?\d+\.?\d*)"
_BOUND = re.compile(r"(?i)(?:(\w+)\)?\s*(?:[<>=!+-]+|like|between)\s*)?(?:\?|:(\w+))")
_MOST_TABLES = 6


def scores(use: Use) -> dict[str, float]:
    """What runs SQL is SQLite's, unless its parameters are written for another database."""
    names = {call.name for call in use.calls}
    if not names & _EXECUTING or names - _OF_CONNECTIONS - _FETCHES:
        return {}
    scopes = with_callees(use.scopes)
    statements = [own for s in scopes for own in texts_in(s.nodes) if STATEMENT.match(own)]
    is_other = any(re.search(r"%s|%\(|\$\d", own) for own in statements)
    is_other |= any(c.is_awaited for c in use.calls) or any(
        "sqlalchemy" in s.module.packages for s in scopes
    )
    return (
        {"cursor" if names & _FETCHES else "connection": 25} if statements and not is_other else {}
    )


def _database(guesser: "Guesser", shape: Shape, use: Use) -> Kind:
    module, scopes = guesser.uses.module, with_callees(use.scopes)
    texts = [own for scope in scopes for own in texts_in(scope.nodes)]
    sql = "\n".join(
        own for own in texts if re.search(r"(?i)\b(from|into|update|table|where|and)\b", own)
    )
    calls, tables = [*_calls(use)], _tables(module, tuple(texts))
    statements = [own for lines, _ in tables.values() for own in lines]
    views = " ".join(line for line in statements if line.startswith("CREATE VIEW"))
    named = [own for own in tables if re.search(rf"\b{own}\b", f"{sql} {views}")] or [*tables]
    fields = [key for call in calls for key in _keys_read(call.reply)]
    schema, slots = list[str](), list[Slot]()
    for name in named[:_MOST_TABLES]:
        lines, columns = tables[name]
        if not lines and "*" in sql:
            more = (own for own in fields if not re.search(rf"\b{own}\b", sql))
            columns = columns + [Column(own, None) for own in dict.fromkeys(more)]
        columns = columns if lines else columns or [Column("id", None, is_key=True)]
        cells = [_cell(column, sql, calls) for column in columns]
        keys = (
            f'"{c.name}"'
            + " INTEGER PRIMARY KEY" * (c.name == "id")
            + " UNIQUE" * (c.is_key and c.name != "id")
            for c in columns
        )
        schema += lines or [
            f"CREATE TABLE {name} ({', '.join(keys)})".replace(
                '"', "" if _is_plain(columns) else '"'
            )
        ]
        row = Fixed(f"({', '.join('{}' for _ in cells)}{',' * (len(cells) == 1)})", cells)
        slots += (
            [Slot(name, f"{name!r}: ", Many(row, lengths=(0, 1, 2, 3, 3, 4, 6)))] if cells else []
        )
    is_keyed = fields or any(b"sqlite3.Row" in own for own in module.program.files.values())
    if shape["is"] == "database file":
        head, tail = "database_file(", ")"
    else:
        head, tail = (
            "database(",
            ", by_name=True" * bool(is_keyed) + ")" + ".cursor()" * (shape["is"] == "cursor"),
        )
    filled = Slots(f"{head}{'; '.join(schema)!r}, {{", slots, "}" + tail, "a SQLite database")
    # Code that creates its tables shows what it does only where they are missing.
    is_creator = re.search(r"(?i)create\s+table", sql) or any(
        "executescript" in s.words for s in scopes
    )
    return Either([filled, OneOf([f"{head}'', {{}}{tail}"], filled.name)]) if is_creator else filled


@lru_cache(8)
def _tables(module: Module, texts: tuple[str, ...]) -> dict[str, tuple[list[str], list[Column]]]:
    """Return the statements that make each table, which an implied one lacks, and its columns."""
    made = created(module.program, module.file)
    statements = [own for lines, _ in made.values() for own in lines]
    others = implied(statements, [*texts, *module.texts])
    return {name: (list[str](), own) for name, own in others.items()} | made


def _is_plain(columns: Sequence[Column]) -> bool:
    return not any(is_named(own.name, _RESERVED) for own in columns)


def _calls(use: Use, depth: int = 0) -> Iterator[Call]:
    """Yield the calls on a connection, and on its cursors."""
    for call in use.root.calls if depth < 3 else ():
        yield call
        yield from _calls(call.reply, depth + 1) if call.name in _OF_CONNECTIONS else ()


def _keys_read(reply: Use) -> list[str]:
    rows = (reply.root, reply.root.parts.get("item", reply))
    return [key for row in rows for key in row.named("field") if isinstance(key, str)]


def _cell(column: Column, sql: str, calls: Sequence[Call]) -> Kind:
    """A column is of its declared type, or else of that of what the SQL compares it with."""
    name, declared = re.escape(column.name), (column.declared or "").upper()
    compared = re.findall(
        _COMPARED.format(name) + r"(\([^)]*\)|'[^']*'|-?[\d.]+(?:\s+and\s+-?[\d.]+)?)", sql
    )
    literals = [own for text in compared for own in re.findall(_LITERAL, text)]
    texts = [text.strip("%") for text, number in literals if not number]
    numbers = [float(number) for _, number in literals if number.strip(".-")]
    bound = Use()
    for own in _bound_to(column.name, calls):
        texts += [text for text in own.constants if isinstance(text, str)]
        for form, weight in {**own.votes, suggested(next(iter(own.names), "")) or "": 1}.items():
            bound.vote(form, weight)
    bound.vote("str", 5 * bool(texts)).vote("int", 4.5 * bool(numbers))
    bound.vote("int", 2 * bool(re.search(rf"(?i)(sum|avg|total)\({name}\)|{name}\s*[*+-]", sql)))
    bound.vote(suggested(column.name) or "int", 0.5)
    form = max(("int", "str", "float", "bool", "date"), key=lambda own: bound.votes[own])
    by_type = {"INT": "int", "BOOL": "bool", "CHAR": "str", "TEXT": "str", "REAL": "float"}
    by_type |= {"FLOA": "float", "DOUB": "float", "DATE": "date", "TIME": "date"}
    form = next((own for word, own in by_type.items() if word in declared), form)
    if form == "str" and re.search(r"date|_at$|_on$", column.name):
        form = "date"
    kinds: dict[str, Kind] = {"int": Count(numbers), "float": Cell(numbers), "str": Label(texts)}
    kinds |= {"bool": OneOf("01"), "date": Text(texts, [partial(dated, "%Y-%m-%d")])}
    is_flag = (
        form == "int"
        and numbers
        and {*numbers} <= {0, 1}
        and re.search(rf"\b{name}\s*=\s*[01]\b", sql)
    )
    kind = kinds["bool" if is_flag else form]
    is_nullable = column.nullable or re.search(rf"(?i)\b{name}\s+is\s+(not\s+)?null", sql)
    return Either([*[kind] * 7, OneOf(["None"])]) if is_nullable else kind


def _bound_to(column: str, calls: Sequence[Call]) -> Iterator[Use]:
    """Yield the uses of the values that are passed to meet a column."""
    for call in (call for call in calls if call.name == "execute" and call.args[1:]):
        values = call.args[1].root
        for sql in (own for own in call.args[0].root.constants if isinstance(own, str)):
            listed = re.search(r"(?i)into\s+\w+\s*\(([^)]*)\)", sql)
            inserted = [own.strip() for own in listed[1].split(",")] if listed else []
            for at, (met, key) in enumerate(_BOUND.findall(sql)):
                if column == (met or "".join(inserted[at : at + 1])):
                    use = values.parts.get(("field", key or at)) or values.parts.get("item")
                    yield from [use.root] if use else []


MAKERS = dict.fromkeys(("connection", "cursor", "database file"), _database)
