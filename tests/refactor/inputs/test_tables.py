"""The columns and tables that code names, and how frames, databases and files compare."""

import ast
import io
from textwrap import dedent

import numpy as np
import pandas as pd
import polars as pl
import pytest

from trueplumb.refactor.guest.descriptions import Describer
from trueplumb.refactor.guest.names import database
from trueplumb.refactor.inputs.analysis.scopes import Module, Scope
from trueplumb.refactor.inputs.libraries.columns import Columns
from trueplumb.refactor.inputs.libraries.schemas import created, implied
from trueplumb.refactor.source.program import Program


def words(value):
    return Describer({})(value, "the result")


def test_the_columns_are_those_read_before_they_are_made():
    text = """
        KEYS = ["shop", "day"]
        def report(df):
            df["total"] = df["price"] * df.quantity
            df["note"] = df["note"].str.strip()
            df = df.query("size > 3 and kind == 'box'").rename(columns={"vat": "tax"})
            return df.groupby(KEYS).agg(most=("total", "max"), paid=("tax", "sum"))
    """
    module = Module(Program({"a.py": dedent(text).encode()}, ["."]), "a.py", original=True)
    node = next(own for own in module.tree.body if isinstance(own, ast.FunctionDef))
    named = Columns([Scope(node, module)]).named
    assert {*named} == {"price", "quantity", "note", "size", "kind", "vat", "shop", "day"}
    assert named["note"].votes["str"] > named["price"].votes["str"]


def test_tables_that_nothing_creates_get_the_columns_that_are_named():
    statements = [
        "SELECT p.title FROM post p JOIN user AS u ON u.id = p.author WHERE u.name = ?",
        "INSERT INTO tag (label) VALUES (?) ON CONFLICT (label) DO NOTHING",
        "INSERT INTO log VALUES (?, ?)",
        "Select one from the list of those below.",
    ]
    tables = {name: {*own} for name, own in implied([], statements).items()}
    assert {name: {column.name for column in own} for name, own in tables.items()} == {
        "post": {"title", "author"},
        "user": {"id", "name"},
        "tag": {"label"},
        "log": {"c1", "c2"},
    }
    assert [column.is_key for column in tables["tag"]] == [True]


def test_a_schema_is_read_from_a_file_and_none_of_its_queries_is_run(tmp_path):
    schema = f"""
        ATTACH '{tmp_path}/other.db' AS other; -- create table no (a);
        CREATE TABLE endless AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT * FROM n;
        CREATE TABLE user (id INTEGER PRIMARY KEY, name TEXT NOT NULL, bio TEXT);
    """
    tables = created(Program({"schema.sql": schema.encode()}, ["."]), "app.py")
    assert [*tables] == ["user"]
    assert [own.name for own in tables["user"][1] if own.nullable] == ["bio"]
    assert not [*tmp_path.glob("other.db")]


def test_a_database_shows_its_rows_and_what_was_not_committed():
    db = database("CREATE TABLE t (a UNIQUE)", {"t": [(1,), (1,), (2,)]})
    before = words(db)
    assert before == "database(t(a unique) with [(1,), (2,)])"
    db.execute("DELETE FROM t WHERE a = 9")
    assert words(db) == before
    db.execute("DELETE FROM t WHERE a = 1")
    assert words(db) == "database(t(a unique) with [(2,)], not committed)"
    db.close()
    assert words(db) == "database(t(a unique) with [(1,), (2,)], closed)"


@pytest.mark.parametrize(
    "make",
    [
        lambda at: np.zeros(1, ["int64", "float64"][at]),
        lambda at: np.zeros((0, 1 + at)),
        lambda at: np.r_[np.zeros(5_000), at, np.zeros(5_000)],
        lambda at: pd.Series([1], index=[at]),
        lambda at: pd.Series([1], name="ab"[at]),
        lambda at: pd.Series([1]).rename_axis("ab"[at]),
        lambda at: pd.DataFrame({"a": [1], "b": [2]})[[["a", "b"], ["b", "a"]][at]],
        lambda at: pd.DataFrame({"name": pd.Categorical(["a"], ["a", "bc"[at]])}),
        lambda at: pl.DataFrame({"a": [1, at]}),
        lambda at: pl.LazyFrame({"a": [1, at]}),
        lambda at: io.StringIO("ab"[at]),
    ],
)
def test_equal_values_read_alike_and_others_do_not(make):
    assert words(make(0)) == words(make(0)) != words(make(1))
