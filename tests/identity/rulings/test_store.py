"""Adding rulings loses none, whatever stops it and whoever else is at it."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueplumb.errors import InputError, TrueplumbError
from trueplumb.identity.rulings.store import Store

FROZEN = Store(Path(__file__).parents[1] / "frozen" / "published" / "rulings.jsonl")
DIES_BEFORE_THE_HEAD = """
import os, pathlib, sys
from trueplumb.identity.rulings.store import Store
replace = pathlib.Path.replace
pathlib.Path.replace = lambda old, new: os._exit(9) if new.suffix == ".head" else replace(old, new)
Store(pathlib.Path(sys.argv[1])).supersede("latest", None, "Wrong file.")
"""


def rulings(*seeds):
    content = FROZEN.chain()[0].content
    return [("a.jsonl", content | {"seed": seed}) for seed in seeds]


def seeds_in(store):
    return [entry.ruling.seed for entry in store.chain()]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "rulings.jsonl")


# A first ruling takes three writes, and a later one two.
@pytest.mark.parametrize(("before", "failing"), [([], 0), ([], 1), ([], 2), ([1], 0), ([1], 1)])
def test_a_disk_that_fills_at_any_write_leaves_a_chain_that_opens(
    store, monkeypatch, before, failing
):
    def fsync(_):
        if next(writes) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    if before:
        store.add(rulings(*before))
    writes = iter(range(9))
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(TrueplumbError, match=r"rulings.jsonl: it cannot be written \(No space"):
        store.add(rulings(2))
    assert seeds_in(store) in (before, [*before, 2])
    store.add(rulings(2))
    assert seeds_in(store) == [*before, 2]
    assert not list(store.path.parent.glob(".*.partial"))


def test_a_writer_that_dies_with_the_lock_keeps_nobody_out(store):
    store.add(rulings(1))
    died = subprocess.run([sys.executable, "-c", DIES_BEFORE_THE_HEAD, store.path], check=False)
    assert died.returncode == 9
    store.add(rulings(2))
    assert [entry.ruling.why for entry in store.chain()] == [None, "Wrong file.", None]
    assert not list(store.path.parent.glob(".*.partial"))


def test_writers_at_once_lose_nothing_and_a_reader_sees_a_whole_chain(store):
    def add_and_read(ruling):
        Store(store.path).add([ruling])
        return ruling[1]["seed"] in seeds_in(store)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(add_and_read, rulings(*range(12))))
    assert sorted(seeds_in(store)) == list(range(12))


def test_a_ruling_that_could_not_be_read_again_is_not_written(store):
    store.add(rulings(1))
    with pytest.raises(InputError, match="`seed` cannot be"):
        store.add(rulings(2, "x"))
    assert seeds_in(store) == [1]


def test_a_reason_in_another_encoding_leaves_the_chain_open(store):
    store.add(rulings(1))
    store.supersede("latest", None, b"Caf\xe9 closed.".decode(errors="surrogateescape"))
    assert store.chain()[1].ruling.why == "Caf? closed."


def test_an_empty_file_is_a_place_for_rulings(store):
    store.path.touch()
    assert [len(chain) for chain in store.add(rulings(1, 1))] == [0, 1]
    assert seeds_in(store) == [1]


def successor(entries, entry):
    own = {entry.id, entry.ruling.restates or entry.id}
    return next((e for e in entries if e.ruling.supersedes in own and e is not entry), None)


@settings(max_examples=15)
@given(steps=st.lists(st.tuples(st.integers(0, 9), st.none() | st.integers(0, 9)), max_size=5))
def test_every_successor_at_once_is_each_one_alone(tmp_path_factory, steps):
    store = Store(tmp_path_factory.mktemp("chain") / "rulings.jsonl")
    _, entries = store.add(rulings(1, 2, 3))
    for first, second in steps:
        ids = [entry.id for entry in entries if not successor(entries, entry)]
        old, new = ids[first % len(ids)], None if second is None else ids[second % len(ids)]
        store.supersede(old, None if new == old else new, "Why not.")
        entries = store.chain()
    alone = {entry.id: successor(entries, entry) for entry in entries}
    assert entries.successors == {id_: later for id_, later in alone.items() if later}
