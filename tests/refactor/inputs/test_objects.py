"""Functions that take frames, databases, models and collaborators get the right verdict."""

import pytest

from benchmarks.refactor.objects import findings_on
from tests.refactor.parts import bundle_of, pytest_code, save
from tests.refactor.world.verdicts import is_held

pytestmark = pytest.mark.xdist_group("refactor objects")

# What the witness shows of each drifting rewrite.
CASES = {
    "injected_client": "returns 100 and calls store.put(",
    "kwargs_options": "port=0",
    "numpy_vectorise": "numpy.array(",
    "pandas_groupby_nan": "None",
    "sqlite_query": "returns None",
    "pydantic_extra": "unknown=",
    "retried": "raises ConnectionError",
    "abstract_base": "subclass(Shape",
    "json_file": "{'limit': 0}",
}


def by_case(rewrite):
    _, *found = findings_on(CASES, rewrite, seconds=0.7 * len(CASES))
    return {own.scope["function"].partition(".")[0]: own for own in reversed(found)}


@pytest.fixture(scope="module")
def drifting():
    return by_case("drifting")


@pytest.fixture(scope="module")
def sound():
    return by_case("sound")


@pytest.mark.parametrize("name", CASES)
def test_a_drift_has_a_witness(drifting, name):
    assert drifting[name].verdict == "FAILS", drifting[name].text
    assert CASES[name] in str(drifting[name].details["drifts"])


@pytest.mark.parametrize("name", CASES)
def test_its_sound_twin_holds(sound, name):
    assert is_held(sound[name]), sound[name].text


def test_a_method_that_may_do_the_same_is_no_witness(refactor):
    before = (
        "def keep(db, rows: list[int]):\n    for row in rows:\n        db.insert_one(row + 1)\n"
    )
    after = "def keep(db, rows: list[int]):\n    db.insert_many([row + 1 for row in rows])\n"
    said = refactor(before, after).out
    assert '"FAILS"' not in said
    assert "uses db.insert_many, and a fake cannot tell" in said


def test_the_exported_tests_build_the_same_fakes_and_databases(run, tmp_path):
    text = """
        def archive(conn, mailer, age: int):
            for (name,) in conn.execute("SELECT name FROM person WHERE age > ?", (age,)):
                mailer.send(name{})
    """
    save(tmp_path, {"old.py": text.format(""), "new.py": text.format(", cc='all'")})
    run("refactor", "old.py", "new.py", "--seconds=0.3")
    assert pytest_code(bundle_of() / "pins.py", tmp_path) == 0
    assert pytest_code(bundle_of() / "drifts.py", tmp_path, PINNED_FILE="new.py") == 1


def test_the_tests_real_objects_decide_what_a_fake_cannot(run, tmp_path):
    text = "def price(item, n: int):\n    return int({}) * (n + 1)\n"
    test = """
        from xml.etree.ElementTree import fromstring
        from shop import price
        def test_price(): assert price(fromstring("<a><b>2</b></a>"), 3) == 8
    """
    for side, read in (("a", "item.find('b').text"), ("b", "item.findtext('b')")):
        save(tmp_path / side, {"shop.py": text.format(read), "test_shop.py": test})
    assert run("refactor", "a", "b", "--seconds=2").out.startswith("HOLDS")
