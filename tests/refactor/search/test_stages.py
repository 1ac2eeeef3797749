"""Each edited function gets its own verdict, by its own calls or by its callers', in time."""

import pytest

from benchmarks.refactor.pairs import report_on
from tests.refactor.parts import DRIFTING, FEE, SOUND, by_function
from trueplumb.refactor.records import Pin, ProbeRecord
from trueplumb.refactor.search import budget
from trueplumb.refactor.search.budget import Budget, OutOfTimeError
from trueplumb.refactor.search.pins import Planter
from trueplumb.refactor.search.trial import Trial
from trueplumb.refactor.unseen.replays import Replays

pytestmark = pytest.mark.xdist_group("refactor edits")

EDITS = """
class Till:
    def __init__(self, n: int): self.n = n
    def add(self, cents: int): self.n «+= cents|= cents + self.n»
    def total(self): return self.n + «1|2»
    def reset(self«|, to: None = None»): pass

def _pair(n: int): return «n, n + 1|n + 1, n»
def spread(n: int):
    «low, high|high, low» = _pair(n)
    return 2 * high - low

def _part(n: int«|, by: int»): return n // «2|by»
def third(n: int): return _part(n«|, 3») + 1

def _half(n: int): return «n // 2|-(-n // 2) if n < 0 else n // 2»
def size(items: list[int]): return _half(len(items)) + 1

def _twice(n: int): return «n * 2|n + n»
def fee(n: int): return _twice(n) + 1

def label(n«|: int»): return «"#{}".format(n)|f"#{n}"»
"""


@pytest.fixture(scope="module")
def found():
    return by_function([finding.model_dump() for finding in report_on(EDITS, seconds=1)])


@pytest.mark.parametrize(
    ("name", "verdict", "through"),
    [
        ("Till.total", "FAILS", []),
        ("Till.add", "HOLDS", []),
        ("Till.reset", "HOLDS", []),
        ("_pair", "HOLDS", ["spread"]),
        ("spread", "HOLDS", []),
        ("_part", "FAILS", ["third"]),
        ("_twice", "HOLDS", []),
        ("label", "HOLDS", []),
    ],
)
def test_a_function_answers_for_its_own_edit(found, name, verdict, through):
    own = found[name]
    assert (own["verdict"], own["details"].get("through", [])) == (verdict, through), own["text"]


def test_of_many_edited_methods_only_the_one_that_drifts_fails():
    methods = (
        f"    def add{at}(self, n: int): self.n = «self.n + n|n + self.n{' + 1' * (at == 2)}»\n"
        for at in range(5)
    )
    source = f"class Till:\n    def __init__(self): self.n = 0\n{''.join(methods)}"
    found = by_function([finding.model_dump() for finding in report_on(source, seconds=1)])
    verdicts = [found[f"Till.add{at}"]["verdict"] for at in range(5)]
    assert [at for at, verdict in enumerate(verdicts) if verdict == "FAILS"] == [2]
    assert verdicts.count("HOLDS") >= 3


def test_callers_that_were_not_edited_get_no_verdict(found):
    assert found.keys().isdisjoint(["fee", "size", "Till", "Till.__init__"])


def test_the_same_code_is_not_searched(found):
    assert (found["label"]["n"], found["label"]["details"]["proved"]) == (0, True)


def test_a_helper_that_differs_only_on_what_no_caller_passes_is_left_open(found):
    half = found["_half"]
    assert half["verdict"] == "INCONCLUSIVE"
    assert half["details"]["stray"]["witness"].startswith("_half(-")


def test_the_same_code_fails_if_its_annotation_breaks_the_import():
    report = report_on("def fee(n«|: Missing»): return n + 1")
    assert (report["refactor"].verdict, '"fee"' in report["refactor"].text) == ("FAILS", True)


def test_a_run_with_no_time_does_not_hold(refactor, monkeypatch):
    monkeypatch.setattr(budget, "LEAST", 0)
    (own,) = by_function(refactor(FEE, SOUND, "--seconds=0.001").findings).values()
    assert (own["verdict"], "time ran out" in own["text"]) == ("INCONCLUSIVE", True)


def test_a_search_that_is_cut_short_does_not_hold(refactor, monkeypatch):
    def late(*_):
        raise OutOfTimeError

    monkeypatch.setattr(Replays, "doubts", late)
    (own,) = by_function(refactor(FEE, SOUND).findings).values()
    assert own["verdict"] == "INCONCLUSIVE"
    assert [cause["cause"] for cause in own["details"]["causes"]] == ["out_of_time"]


def test_what_one_function_leaves_goes_to_the_next_and_the_end_is_kept(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(budget, "LEAST", 6)
    monkeypatch.setattr(budget, "time", type("clock", (), {"monotonic": lambda: now[0]}))
    own = Budget(100, 7, lambda: None)
    assert own.turn(3, 3) == pytest.approx(30)
    now[0] = 10
    assert own.turn(2, 3) == pytest.approx(40)
    now[0] = 100
    own.check()
    now[0] = 110
    with pytest.raises(OutOfTimeError):
        own.check()


def test_a_difference_gets_the_rest_of_the_run_and_no_more(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(budget, "LEAST", 6)
    monkeypatch.setattr(budget, "time", type("clock", (), {"monotonic": lambda: now[0]}))
    own = Budget(30, 0, lambda: None)
    own.turn(20, 20)
    assert own.room < 10
    own.insist()
    assert 30 < own.room < 35


def test_a_run_with_no_seconds_is_bounded(monkeypatch):
    monkeypatch.setattr(budget, "LEAST", 6)
    own = Budget(None, 0, lambda: None)
    assert [round(own.left(functions)) for functions in (1, 3, 12, 40)] == [8, 24, 60, 120]
    own.turn(1, 1)
    assert own.room <= 60


@pytest.mark.parametrize(("after", "verdict"), [(SOUND, "HOLDS"), (DRIFTING, "FAILS")])
def test_bugs_that_are_planted_late_still_count_and_so_do_their_pins(
    refactor, monkeypatch, after, verdict
):
    """The first probing sees nothing, and only a pin that the bugs add shows the drift."""
    probe, plant = Trial.probe, Planter.plant
    added = Pin(steps=["see(m.fee, 0)"], seen=[{"returns": "0"}])

    def blind(self, fuzzer, seconds):
        if "fee" in self._records.planted:
            return probe(self, fuzzer, seconds)
        return ProbeRecord(candidate="new.py", target="fee")

    monkeypatch.setattr(Trial, "probe", blind)
    monkeypatch.setattr(Planter, "plant", lambda *a: plant(*a).model_copy(update={"pins": [added]}))
    monkeypatch.setattr("trueplumb.refactor.search.stages.is_case", lambda _: True)
    monkeypatch.setattr(
        "trueplumb.refactor.search.suite.Seeds.is_slow", property(bool, lambda *_: None)
    )
    monkeypatch.setattr(budget, "_AMPLE", 10**6)
    assert refactor(FEE, after, "--no-save")["refactor"]["verdict"] == verdict
