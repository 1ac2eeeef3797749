import pytest
from pydantic import ValidationError
from scipy import stats

from trueplumb.evidence.findings import Finding, gate_verdict
from trueplumb.evidence.verdicts import verdict_within, worst_of
from trueplumb.report.report import Report
from trueplumb.stats.tails import rate_bounds


def finding(verdict, **more):
    return Finding(id="claim", n=1, text="", verdict=verdict, gates=True, **more)


@pytest.mark.parametrize(
    ("bounds", "seen", "unseen"),
    [
        ((0.01, 0.05), "HOLDS", "INCONCLUSIVE"),
        ((0.05, 0.09), "INCONCLUSIVE", "INCONCLUSIVE"),
        ((0.06, 0.09), "FAILS", "FAILS"),
    ],
)
def test_what_is_unseen_rules_out_a_pass_and_excuses_no_fault(bounds, seen, unseen):
    assert verdict_within(bounds, 0.05) == seen
    assert verdict_within(bounds, 0.05, ["A part was not examined."]) == unseen


def test_no_claim_is_no_pass():
    assert worst_of([]) == worst_of(["HOLDS", None]) == gate_verdict([]) == "INCONCLUSIVE"


def test_no_instrument_can_pass_what_it_did_not_see():
    with pytest.raises(ValidationError):
        finding("HOLDS", unseen=["A part."])
    assert gate_verdict([finding("HOLDS").model_copy(update={"unseen": ("A part.",)})]) != "HOLDS"


@pytest.mark.parametrize("verdict", ["HOLDS", "FAILS", "INCONCLUSIVE"])
def test_an_assertion_passes_on_holds_alone(verdict):
    report = Report([finding(verdict)], None)
    assert bool(report["claim"]) == bool(report) == (verdict == "HOLDS")


def test_an_unknown_outcome_takes_the_value_that_widens_each_bound():
    def exact(hits):
        return stats.binomtest(hits, 100).proportion_ci(0.9)

    assert rate_bounds(4, 100, alpha=0.05, unknown=3) == pytest.approx((exact(4)[0], exact(7)[1]))
