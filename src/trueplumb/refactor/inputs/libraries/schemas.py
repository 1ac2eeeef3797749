"""The tables that a program's SQL creates or names. SQLite itself says what a statement lacks."""

import ast
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from trueplumb.errors import InputError
from trueplumb.refactor.source.program import Program, is_examined

STATEMENT = re.compile(
    r"(?is)\s*(select\s.*\sfrom\s|(insert|replace)\s.*into\s|update\s.*\sset\s|delete\s+from\s"
    r"|with\s.*\sselect\s|create\s+(unique\s+)?(table|index|view)\s)"
)
# Making these runs no query, so the program's text is safe to give to SQLite here.
_CREATION = re.compile(
    r"(?is)\bcreate\s+(?:table\s+(?:if\s+not\s+exists\s+)?[\w\"`]+\s*\(|unique\s+index\s|view\s)[^;]*"
)
_LACKS = (
    r"no such table: (?:main\.)?(?P<table>\w+)",
    r"no such column: \"?(?:(?P<alias>\w+)\.)?(?P<column>\w+)",
    r"table (?P<alias>\w+) has no column named (?P<column>\w+)",
    r"cannot join using column (?P<shared>\w+)",
    r"table (?P<alias>\w+) has \d+ columns but (?P<count>\d+) values",
    r"(?P<conflict>ON CONFLICT) clause",
)
_FRAGMENT = re.compile(r"(?i)^\s*(?:and|or|where|order by)\s+(\w+)|^(\w+) *(?:[<>=]+|like) *\?$")
_PLACEHOLDER, _MOST_STEPS = "_", 40


class Column(NamedTuple):
    """`declared` is its type, and is None if no statement creates it."""

    name: str
    declared: str | None
    nullable: bool = False
    is_key: bool = False


def texts_in(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Yield the texts among some nodes. What is formatted into one becomes a parameter."""
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.JoinedStr):
            yield "".join(str(p.value) if isinstance(p, ast.Constant) else "?" for p in node.values)


def created(program: Program, first: str) -> dict[str, tuple[list[str], list[Column]]]:
    """Return the statements that make each table or view, and a table's columns."""
    texts = []
    for file in sorted(program.files, key=lambda own: own != first):
        if re.search(rb"(?i)create\s+table", content := program.files[file]):
            with suppress(InputError):
                texts += [*texts_in(ast.walk(program.tree(file)))] if is_examined(file) else []
            texts += [content.decode(errors="replace")] if file.endswith(".sql") else []
    tables: dict[str, tuple[list[str], list[Column]]] = {}
    with closing(sqlite3.connect(":memory:")) as db:
        for text in texts:
            for statement in _CREATION.findall(re.sub(r"--.*", "", text)):
                with suppress(sqlite3.Error, ValueError):
                    db.execute(" ".join(statement.split()))
        listing = "SELECT type, tbl_name, sql FROM sqlite_master WHERE sql NOTNULL"
        for kind, name, sql in db.execute(listing).fetchall():
            rows = (
                db.execute("SELECT * FROM pragma_table_info(?)", [name]) if kind == "table" else []
            )
            columns = [
                Column(n, form, not (firm or key), bool(key)) for _, n, form, firm, _, key in rows
            ]
            if not name.startswith("sqlite_"):
                tables.setdefault(name, ([], columns))[0].append(sql)
    return tables


def implied(known: Sequence[str], texts: Sequence[str]) -> dict[str, list[Column]]:
    """Return the tables that some SQL needs, besides those that the `known` statements make."""
    tables: dict[str, dict[str, bool]] = {}
    statements = [own for text in texts for own in text.split(";") if STATEMENT.match(own)]
    # What names one table alone says which of several a column is in.
    for sql in sorted(statements, key=lambda own: len(re.findall(r"(?i)\b(join|select)\b", own))):
        for _ in range(0 if sql.lstrip().lower().startswith("create") else _MOST_STEPS):
            if not _mend(tables, sql, _lack(known, tables, sql)):
                break
    for columns in [*tables.values()][:1]:
        names = (own for text in texts for pair in _FRAGMENT.findall(text) for own in pair if own)
        columns.update((name, False) for name in names if name not in columns)
    return {
        table: [Column(name, None, is_key=unique or name == "id") for name, unique in own.items()]
        for table, own in tables.items()
    }


def _lack(known: Sequence[str], tables: dict[str, dict[str, bool]], sql: str) -> dict[str, str]:
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            for statement in known:
                db.execute(statement)
            for table, own in tables.items():
                columns = ", ".join(f'"{n}"{" UNIQUE" * unique}' for n, unique in own.items())
                db.execute(f'CREATE TABLE "{table}" ({columns or _PLACEHOLDER})')
            db.execute(f"EXPLAIN {sql}")
        except (sqlite3.Error, ValueError) as error:
            found = filter(None, (re.search(pattern, str(error)) for pattern in _LACKS))
            return next((own.groupdict() for own in found), {})
    return {}


def _mend(tables: dict[str, dict[str, bool]], sql: str, lack: dict[str, str]) -> bool:
    """Add what a statement lacks, and say whether that could be done."""
    if table := lack.get("table"):
        return table not in tables and not tables.setdefault(table, {})
    alias, named = lack.get("alias"), [own for own in tables if re.search(rf"\b{own}\b", sql)]
    aliased = [
        own for own in named if own == alias or re.search(rf"(?i)\b{own}\s+(as\s+)?{alias}\b", sql)
    ]
    if not lack or not (owners := aliased or named):
        return False
    columns = tables[owners[0]]
    before = [dict(own) for own in tables.values()]
    if column := lack.get("column") or lack.get("shared"):
        for owner in owners if "shared" in lack else owners[:1]:
            tables[owner].setdefault(column, False)
    elif count := lack.get("count"):
        columns.update((f"c{at + 1}", False) for at in range(len(columns), int(count)))
    elif key := re.search(r"(?i)on conflict\s*\(\s*(\w+)\s*\)", sql):
        columns[key[1]] = True
    return before != [*tables.values()]
