"""The project's own tests, found without being named, as the source of calls."""

import os
import venv
import zipfile
from pathlib import Path

import pytest

from tests.refactor.parts import bundle_of, by_function, git, pytest_code, save
from trueplumb.refactor.search.suite import _further

SHOP = """\
import zlib

def restock(shelf, name, count=1):
    if zlib.crc32(shelf.key()) != {key}:
        return None
    if count > 40:
        count = 40
    shelf.put(name, count + 2)
    return shelf.total() * 3
""".format(key=__import__("zlib").crc32(b"open sesame"))
CONFTEST = """\
import sqlite3
from pathlib import Path

import pytest

class Shelf:
    def __init__(self, path):
        self._rows = sqlite3.connect(path)
        self._rows.execute("create table stock (name, count)")
    def key(self):
        return Path("data/key.txt").read_bytes()
    def put(self, name, count):
        with self._rows:
            self._rows.execute("insert into stock values (?, ?)", (name, count))
    def total(self):
        return self._rows.execute("select sum(count) from stock").fetchone()[0]

@pytest.fixture
def shelf(tmp_path):
    return Shelf(tmp_path / "shelf.db")
"""
TESTS = """\
import asyncio, logging, threading, unittest, warnings

import pytest

from shop import restock

@pytest.mark.slow
def test_restock(shelf):
    assert restock(shelf, "tea", 5) == 21

def test_as_outside(caplog, capsys):
    logging.getLogger("shop").warning("low")
    with pytest.warns(DeprecationWarning):
        warnings.warn("old", DeprecationWarning)
    (thread := threading.Thread(target=print, args=["hello"])).start()
    thread.join()
    asyncio.run(asyncio.sleep(60))
    assert (caplog.messages, capsys.readouterr().out) == (["low"], "hello\\n")
    open("data/key.txt", "a").close()

class Plain(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(1 + 1, 2)
"""
PROJECT = {
    "pyproject.toml": """\
        [tool.pytest.ini_options]
        addopts = "--strict-markers -n 2"
        markers = ["slow"]
        filterwarnings = ["error::UserWarning"]
        [tool.pip]
        index = "https://me:hunter2@example.com/simple"
        """,
    "src/shop/__init__.py": SHOP,
    "tests/conftest.py": CONFTEST,
    "tests/test_shop.py": TESTS,
    "data/key.txt": "open sesame",
}


@pytest.fixture
def commit(run):
    """Commit some files, change some, and compare."""

    def commit(files, changes, *flags):
        save(".", files)
        git("init")
        git("add", ".")
        git("commit", "-m", "Start")
        save(".", changes)
        return run("refactor", "--git=HEAD", "--seconds=1", "--json", *flags)

    return commit


def notes_of(result):
    return " ".join(result["survey"]["details"]["notes"])


def test_a_sound_edit_holds_on_objects_that_only_the_tests_can_make(commit):
    sound = SHOP.replace("shelf.total() * 3", "3 * shelf.total()").replace("count + 2", "2 + count")
    secrets = {"tests/local.ini": "hunter2", "tests/.env": "hunter2", "data/secrets.yml": "hunter2"}
    files = PROJECT | secrets | {".gitignore": "local.ini\nresults\n"}
    result = commit(files, {"src/shop/__init__.py": sound}, "--seconds=3")
    assert (
        notes_of(result) == "All 3 tests of the project ran, and 1 of them called what is examined."
    )
    assert result["refactor"]["verdict"] == "HOLDS", str(by_function(result.findings))
    with zipfile.ZipFile(bundle_of() / "inputs/tests.zip") as archive:
        assert not [name for name in archive.namelist() if b"hunter2" in archive.read(name)]


def test_a_varied_call_is_a_witness_that_can_be_replayed(commit):
    result = commit(PROJECT, {"src/shop/__init__.py": SHOP.replace("count = 40", "count = 41")})
    witness = result["refactor"]["details"]["witness"]
    assert "call 1 of restock in tests/test_shop.py::test_restock, with " in witness
    assert "restock(Shelf(" in witness
    drifts, path = bundle_of() / "drifts.py", {"PYTHONPATH": "src"}
    Path("pyproject.toml").write_text("[tool.pytest.ini_options]\nmarkers = ['slow']\n")
    assert pytest_code(drifts, ".", **path) == 1
    save(".", {"old.py": SHOP})
    assert pytest_code(drifts, ".", PINNED_FILE="old.py", **path) == 0


def test_the_fields_of_a_fixtures_object_are_varied_as_its_constructor_allows(commit):
    before = """\
        import zlib
        class Order:
            def __init__(self, seal, count):
                if count < 1:
                    raise ValueError(count)
                self.seal, self._count = seal, count
            count = property(lambda self: self._count)
        def price(order, seal):
            if zlib.crc32(seal()) % 99_991 == {key}:
                return 5 * min(order.count, 70)
        """.format(key=__import__("zlib").crc32(b"open") % 99_991)
    tests = """\
        import pytest
        from prices import Order, price
        @pytest.fixture
        def order(): return Order("a", 3)
        def test_price(order): assert price(order, lambda: b"open") == 15
        """
    after = before.replace("min(order.count, 70)", "min(abs(order.count), 71)")
    result = commit({"prices.py": before, "test_prices.py": tests}, {"prices.py": after})
    found = by_function(result.findings)["price"]["details"]
    assert "as the count of argument 1" in found["witness"]
    assert not any("with -" in drift["witness"] for drift in found["drifts"])


def test_a_function_that_a_factory_hands_over_is_compared(commit):
    before = """\
        def install(routes):
            def total(cart):
                return cart.key()[::-1] == "emases" and 2 * cart.size
            routes.add(total)
        """
    tests = """\
        import types
        from routes import install
        def test_total():
            install(routes := set())
            routes.pop()(types.SimpleNamespace(key=lambda: "sesame", size=4))
        """
    files = {"routes.py": before, "test_routes.py": tests}
    result = commit(files, {"routes.py": before.replace("2 *", "3 *")}, "--no-save", "--seconds=1")
    assert "call 1 of install.total" in result["refactor"]["details"]["witness"]


def test_a_version_that_stopped_early_runs_the_tests_that_got_further_in_the_other():
    tests = {"a": {"marks": [1]}, "b": {"marks": [1, 9]}, "c": {"marks": [2]}, "d": {"marks": [2]}}
    assert _further(tests, {"a": {}}, {1, 2, 3}) == ["c"]


def test_tests_that_are_slow_to_start_are_left_out(commit, monkeypatch):
    monkeypatch.setattr("trueplumb.refactor.search.suite._GIVEN_UP", 0)
    files = {"fee.py": "def fee(n: int): return n + 1\n", "test_fee.py": "def test_it(): pass\n"}
    result = commit(files, {"fee.py": "def fee(n: int): return n\n"}, "--seconds=0.2", "--no-save")
    assert (result["refactor"]["verdict"], "too long" in notes_of(result)) == ("FAILS", True)


def test_a_test_that_the_commit_adds_counts_and_a_failing_one_is_explained(commit):
    added = "from shop import NEW, restock\ndef test_big(shelf):\n    assert restock(shelf, 'é', 7) == 0\n"
    added += "def test_rates():\n    open('/nowhere/rates.csv')\n"
    fixed = SHOP.replace(
        "    if count >", "    if not name.isascii():\n        return 0\n    if count >"
    )
    files = {name: text for name, text in PROJECT.items() if name != "tests/test_shop.py"}
    changes = {"src/shop/__init__.py": fixed + "NEW = 1\n", "tests/test_new.py": added}
    result = commit(files, changes | {"tests/test_odd.py": "import lacking\ndef test_it(): pass\n"})
    assert "tests/test_new.py::test_big" in result["refactor"]["details"]["witness"]
    assert "test_new.py::test_rates: FileNotFoundError" in notes_of(result)
    assert (
        "test_odd.py could not be collected (ModuleNotFoundError: No module named 'lacking')"
        in notes_of(result)
    )


def test_a_conftest_that_fails_is_named_and_the_search_goes_on(commit):
    files = {"fee.py": "def fee(n: int): return n + 1\n", "test_fee.py": "def test_it(): pass\n"}
    changes = {"fee.py": "def fee(n: int): return 1 + n\n", "conftest.py": "import lacking\n"}
    result = commit(files, changes, "--no-save", "--seconds=0.5")
    assert "could not be run on the original: ModuleNotFoundError" in notes_of(result)
    assert result["refactor"]["verdict"] == "HOLDS"


def test_hypothesis_draws_alike_and_a_patch_that_is_bypassed_raises_no_alarm(commit):
    before = """\
        import os.path, pathlib
        class Box:
            pass
        def size(box, name):
            return box.width * 2 + os.path.exists(name)
        """
    after = before.replace("os.path.exists(name)", "pathlib.Path(name).exists() + 0 * 77777")
    tests = """\
        import os, types
        from hypothesis import given, strategies as st
        from sizes import size
        @given(st.builds(lambda n: types.SimpleNamespace(width=n), st.integers()))
        def test_size(box):
            assert size(box, "none") == 2 * box.width
        def test_patched(monkeypatch):
            monkeypatch.setattr(os.path, "exists", lambda name: name == "there")
            assert size(types.SimpleNamespace(width=1), "there") == 3
        """
    result = commit({"sizes.py": before, "test_sizes.py": tests}, {"sizes.py": after})
    (found,) = by_function(result.findings).values()
    assert "2 of them called" in notes_of(result)
    assert "test_patched" not in found["details"].get("witness", "")
    assert result["pins"]["details"]["recorded"] > 1


@pytest.mark.parametrize(
    ("reads", "verdict"), [("clock.now() + 1", "FAILS"), ("7", "INCONCLUSIVE")]
)
def test_a_patched_test_that_fails_is_a_witness_only_if_both_use_its_mocks(commit, reads, verdict):
    before = "import clock\ndef late(seal):\n    return {} if seal.__name__[1] == 'l' and seal() else 0\n"
    tests = """\
        from unittest import mock
        import dues
        def test_late():
            with mock.patch("dues.clock") as clock:
                clock.now.return_value = 2 * 7
                assert dues.late(lambda: 3 ** 18) == 14
        """
    files = {"dues.py": before.format("clock.now()"), "clock.py": "def now(): return 7"}
    result = commit(files | {"test_dues.py": tests}, {"dues.py": before.format(reads)}, "--no-save")
    assert result["refactor"]["verdict"] == verdict


def test_unittest_needs_no_pytest_and_gets_the_variables_of_tox(commit, tmp_path_factory):
    venv.create(home := tmp_path_factory.mktemp("venv"), symlinks=True)
    tests = """\
        import os, unittest
        from shop import restock
        class Shelf(list):
            def key(self): return os.environ["KEY"].encode()
            def put(self, name, count): self.append(count)
            def total(self): return sum(self)
        class Case(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.shelf = Shelf()
            def test_it(self): self.assertEqual(restock(self.shelf, "tea"), 9)
        """
    files = {
        "shop.py": SHOP,
        "tests.py": tests,
        "tox.ini": "[testenv]\nsetenv =\n KEY = open sesame",
    }
    result = commit(files, {"shop.py": SHOP.replace("* 3", "* 4")}, f"--python={home}")
    assert "tests.py::Case::test_it" in result["refactor"]["details"]["witness"]


def test_what_the_sandbox_lacks_is_no_doubt_where_a_test_stands_in_for_it(commit):
    before = """\
        def _ask():
            return open("/nowhere/reply", "rb").read()
        def size(extra: int):
            try: reply = _ask()
            except OSError: reply = b""
            return len(reply) * 2 + extra
        """
    tests = """\
        import sizes
        def test_size(monkeypatch):
            monkeypatch.setattr(sizes, "_ask", lambda: b"abc")
            assert sizes.size(1) == 7
        """
    after = before.replace("len(reply) * 2 + extra", "extra + 2 * len(reply)")
    result = commit(
        {"sizes.py": before, "test_sizes.py": tests}, {"sizes.py": after}, "--seconds=1"
    )
    assert result["refactor"]["verdict"] == "HOLDS", str(by_function(result.findings))


def test_the_tests_can_be_left_out(commit):
    files = {"fee.py": "def fee(n: int): return n + 1\n", "test_fee.py": "def test_it(): pass\n"}
    commit(files, {"fee.py": "def fee(n: int): return n\n"}, "--no-tests", "--seconds=0.2")
    assert "tests.zip" not in os.listdir(bundle_of() / "inputs")  # noqa: PTH208
