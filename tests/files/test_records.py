import gzip
import hashlib
import io
import tracemalloc

import pandas as pd
import polars as pl
import pytest

from trueplumb.errors import InputError
from trueplumb.files.file import File
from trueplumb.files.reader import read_records

ROWS = [{"id": "a", "text": 'Café, "now"\nplease'}, {"id": "b", "text": "No"}]
WRITERS = {
    "a.csv": pl.DataFrame.write_csv,
    "a.jsonl": pl.DataFrame.write_ndjson,
    "a.json": pl.DataFrame.write_json,
    "a.parquet": pl.DataFrame.write_parquet,
    "a.xlsx": pl.DataFrame.write_excel,
}


def saved(name, rows):
    WRITERS[name](pl.DataFrame(rows), buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.filterwarnings("error::DeprecationWarning:trueplumb")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_records_twice(write, name, pack):
    stored = pack(saved(name, ROWS))
    records = read_records(write(name, stored))
    assert [fields for _, fields in records] == [fields for _, fields in records] == ROWS
    assert records.sha256 == hashlib.sha256(stored).hexdigest()


@pytest.mark.parametrize("kind", [list, pl.DataFrame, pl.LazyFrame, pd.DataFrame])
def test_records_in_memory_are_read(kind):
    assert list(read_records(kind(ROWS))) == list(enumerate(ROWS, 1))


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_file_on_disk_is_not_held_in_memory(write, name):
    path = write(name, saved(name, [{"id": "a", "text": "word " * 400}] * 8_000))
    tracemalloc.start()
    count = sum(1 for _ in read_records(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 8_000
    assert peak < path.stat().st_size / 3


def test_what_is_set_aside_keeps_its_place():
    records = read_records(File("a.jsonl", b'{"a": 1}\n[2]\n{"a":\n{"a": 4}\n'))
    assert [isinstance(record, tuple) for record in records] == [True, False, False, True]
    assert list(records.values())[1] == (2, [2])


def test_the_caller_may_say_where_an_object_keeps_its_records():
    file = File("a.json", b'{"old": [{"a": 1}], "new": [{"a": 2}]}')
    assert list(read_records(file, unwrap=lambda whole: whole["new"])) == [(1, {"a": 2})]
    with pytest.raises(InputError, match="several lists of records"):
        read_records(file)


@pytest.mark.parametrize(("content", "cause"), [(b" \n", "nothing"), (b"id,text\n", "no rows")])
def test_a_file_without_records_is_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        read_records(File("a.csv", content))
