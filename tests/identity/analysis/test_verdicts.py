import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.identity.responses import OLDER, ROUTE, SEEN, SIBLING, UNSEEN, programs, swapped, texts
from trueplumb import identity
from trueplumb.errors import TrueplumbError


def ruled(model, responses, route=ROUTE, **options):
    return identity.score(model, responses, route=route, **options)["identity"]


def reasons(finding):
    return [reason for reason in finding.details["ruling"]["reasons"] if reason != "NO_WINDOW"]


def test_a_true_archive_passes_and_says_that_it_has_no_window(model):
    found = ruled(model, texts())
    assert (found.verdict, found.details["ruling"]["verdict"]) == ("HOLDS", "SAME-PRODUCER")
    assert found.value <= found.floor.p95
    assert found.interval[1] < 0.15
    assert 0.05 < found.details["least_share"] < 0.3
    assert found.details["ruling"]["reasons"] == ["NO_WINDOW"]
    bound = f"{found.details['ruling']['share_at_most']:.1%}"
    assert f"At most {bound} of them are by {OLDER} or {SIBLING}, with 95%" in found.text


def test_a_swap_is_measured_named_located_and_dated(model):
    times = pd.date_range("2026-03-01", periods=150, freq="h")
    report = identity.score(model, swapped(30), route=ROUTE, times=times)
    found = report["identity"]
    # A fifth is under the fraction that a pass allows, and fails all the same.
    assert (found.verdict, found.details["substitute"]) == ("FAILS", OLDER)
    assert found.interval[0] <= 0.2 <= found.interval[1] < 0.35
    assert sum(row["line"] >= 120 for row in report["suspects"].details["rows"]) >= 9
    assert report["onset"].interval[0] <= times[120].timestamp() <= report["onset"].interval[1]
    assert "The change began about 2026-03-06" in " ".join(repr(report).split())


def test_a_swap_that_stops_is_said_to_have_ended(model):
    responses = texts()[:30] + texts(OLDER)[30:70] + texts()[70:]
    found = identity.score(model, responses, route=ROUTE, times=1.8e9 + np.arange(150) * 60)[
        "onset"
    ]
    assert found.details["end"].startswith("2027-01-15T09:0")


def test_error_rates_on_fresh_splits_of_real_responses():
    rng, prompts, nulls, swaps = np.random.default_rng(0), np.array(SEEN + UNSEEN), [], []
    for _ in range(2):
        order = rng.permutation(prompts)
        fit = identity.fit({route: texts(route, order[:80]) for route in (ROUTE, OLDER)})
        for part in np.split(order[80:320], 3):
            nulls += [ruled(fit, texts(r, part), r, far=0.1).verdict for r in (ROUTE, OLDER)]
            swaps.append(ruled(fit, texts(OLDER, part[:20]) + texts(ROUTE, part[20:]), far=0.1))
    assert nulls.count("FAILS") <= 2
    assert [swap.verdict for swap in swaps] == ["FAILS"] * 6
    assert sum(swap.interval[1] >= 0.25 for swap in swaps) >= 5


def test_a_tight_fraction_is_undetermined_and_says_what_would_settle_it(model):
    loose = ruled(model, texts()[:40])
    found = ruled(model, texts()[:40], fraction=0.95 * loose.interval[1])
    assert (found.verdict, reasons(found)) == ("INCONCLUSIVE", ["BOUND_TOO_WIDE"])
    assert found.rows_needed > 40


@pytest.mark.parametrize(
    "failure",
    [
        lambda at: [None, pd.NA, np.nan][at % 3],
        lambda _: " \n",
        lambda at: f"Error: rate limit reached (request req_a{at}f)",
        lambda _: "Unauthorized",
        lambda at: f"<html><title>502 Bad Gateway</title>{'<p>x</p>' * 200} Ray {at}</html>",
        lambda _: "Der Dienst ist derzeit leider nicht erreichbar.",
    ],
)
def test_failed_requests_never_earn_a_pass(model, failure):
    for count in (150, 12):
        report = identity.score(model, [*map(failure, range(count)), *texts()[count:]], route=ROUTE)
        assert report["failed_requests"].value == pytest.approx(count / 150)
        assert "FAILED_REQUESTS" in reasons(report["identity"])
        assert report["identity"].interval[1] >= count / 150
        assert "least_share" in report


def test_a_copy_of_the_reference_is_noticed_but_a_rivals_copy_fails(model):
    assert reasons(ruled(model, texts(ROUTE, SEEN[100:]))) == ["COPY_OF_REFERENCE"]
    assert reasons(ruled(model, texts(ROUTE, SEEN[:145] + UNSEEN[:5]))) == ["COPY_OF_REFERENCE"]
    partly = ruled(model, texts(ROUTE, SEEN[:45] + UNSEEN[45:]))
    assert (partly.verdict, partly.details["ruling"]["repeated"]) == ("HOLDS", 0.3)
    assert ruled(model, texts(SIBLING, SEEN[100:])).verdict == "FAILS"


def test_few_rows_or_clusters_are_undetermined(model):
    assert reasons(ruled(model, texts(OLDER)[:24])) == ["TOO_FEW_ROWS"]
    assert reasons(ruled(model, texts(OLDER), groups=np.arange(150) % 7)) == ["TOO_FEW_ROWS"]


@pytest.mark.filterwarnings("ignore:In \\d+ of")
def test_routes_that_are_alike_are_named_and_cannot_pass():
    fit = identity.fit(
        {
            "a": texts(ROUTE, SEEN[:80]),
            "b": texts(ROUTE, SEEN[80:160]),
            "c": texts(OLDER, SEEN[:80]),
        }
    )
    report = identity.describe(fit)
    assert report["separation"].verdict == "INCONCLUSIVE"
    assert "cannot tell a from b." in report["separation"].text
    assert reasons(ruled(fit, texts(), "a")) == ["ROUTES_ALIKE"]
    assert ruled(fit, swapped(50), "a").details["substitute"] == "c"


def test_a_substitute_that_is_no_candidate_is_flagged():
    fit = identity.fit(
        {route: texts(route, SEEN[:150]) for route in (ROUTE, SIBLING)}, prompts=SEEN[:150]
    )
    found = ruled(fit, texts(OLDER), prompts=UNSEEN)
    assert "UNLIKE_THE_REFERENCE" in reasons(found)
    assert (found.details["substitute"], found.interval[1]) == (None, 1)


def test_two_windows_of_a_sampled_route():
    fit = identity.fit({ROUTE: texts(ROUTE, SEEN[:150])}, items=SEEN[:150])
    assert ruled(fit, texts(OLDER, SEEN[:150]), items=SEEN[:150]).verdict == "FAILS"
    assert reasons(ruled(fit, texts())) == ["NO_CANDIDATES"]


@pytest.fixture(scope="module")
def coders():
    items = range(80)
    return identity.fit({"a": programs(0, items, 4), "b": programs(1, items, 4)}, items=items)


def test_at_temperature_zero_lost_repeats_show_a_change_but_some_drift_passes():
    before, after = texts(ROUTE, SEEN[:120]), texts(ROUTE, SEEN[:120])
    fit = identity.fit({ROUTE: [[text] * 3 for text in before]}, items=SEEN[:120])
    for changed, verdict in ((5, "HOLDS"), (40, "FAILS")):
        after[:changed] = [text[:-4] for text in before[:changed]]
        report = identity.score(fit, after, items=SEEN[:120])
        assert report["identity"].verdict == verdict
        assert report["repeats"].value == pytest.approx(changed / 120, abs=0.02)


def test_the_same_ids_on_other_items_are_not_lost_repeats(coders):
    found = ruled(coders, programs(0, range(80), edition=1), "a", items=range(80))
    assert found.verdict == "HOLDS"
    assert "exact repeats were not compared" in " ".join(found.details["notes"])


def test_nor_are_items_that_were_made_again_where_only_some_responses_show_it(coders):
    subtly = [[f"{own[0]} 7"] for own in programs(0, range(20, 80))]
    report = identity.score(
        coders, programs(0, range(20), edition=1) + subtly, route="a", items=range(80)
    )
    assert "repeats" not in report


def test_ids_that_only_count_the_rows_pair_nothing():
    fit = identity.fit({ROUTE: [[text] * 2 for text in texts(ROUTE, SEEN[:100])]}, items=range(100))
    found = ruled(fit, texts()[:100], items=range(100))
    assert reasons(found) == ["NO_CANDIDATES"]
    assert "taken as other items" in " ".join(found.details["notes"])


def test_new_templates_are_left_untested_and_count_against_a_pass(coders):
    familiar, new = programs(0, range(100, 180)), programs(1, range(200, 240), family=9)
    found = ruled(coders, familiar + new, "a")
    assert reasons(found) == ["NEW_KINDS_OF_ITEM"]
    assert found.interval[1] >= 1 / 3
    assert ruled(coders, familiar + programs(1, range(200, 240)), "a").verdict == "FAILS"


def test_kinds_that_the_reference_lacks_are_left_untested():
    fit = identity.fit({r: texts(r, SEEN[:80]) for r in (ROUTE, OLDER)}, kinds=["chat"] * 80)
    found = ruled(fit, swapped(60), kinds=["chat"] * 90 + ["code"] * 60)
    assert reasons(found) == ["NEW_KINDS_OF_ITEM"]


def test_other_topics_are_undetermined_and_no_alarm():
    prompts = sorted(SEEN + UNSEEN, key=lambda prompt: "poem" in prompt or "note" in prompt)
    fit = identity.fit({route: texts(route, prompts[:320:2]) for route in (ROUTE, SIBLING)})
    assert "ITEMS_UNLIKE" in reasons(ruled(fit, texts(ROUTE, prompts[320:])))


def test_a_model_has_the_same_bytes_and_rulings_after_saving(tmp_path):
    given = {route: texts(route, SEEN[:40]) for route in (ROUTE, OLDER)}
    for name, responses in (("a", given), ("b", pd.DataFrame(given)), ("c", pl.DataFrame(given))):
        (fit := identity.fit(responses)).save(tmp_path / name)
    assert len({(tmp_path / name).read_bytes() for name in "abc"}) == 1
    again = identity.load(tmp_path / "a")
    assert ruled(again, iter(texts()[:40])) == ruled(fit, np.array(texts()[:40]))


@pytest.mark.parametrize(
    ("responses", "options", "message"),
    [
        ("one text", {}, "give a list"),
        ([], {}, "there are none"),
        (["a", "b"], {"groups": [1]}, "`groups` has 1 value"),
        (["a"], {"route": "nobody"}, 'no route "nobody"'),
        ([{"item": 1, "response": "a"}], {}, "Give the text alone"),
        (["a"], {"far": 2}, "far is 2"),
        (["a"], {"times": ["soon"]}, "index 0"),
        (["a"], {"window": "2026-02-01/2026-01-01"}, "ends before it starts"),
    ],
)
def test_bad_arguments_are_named(model, responses, options, message):
    with pytest.raises(TrueplumbError, match=message):
        ruled(model, responses, **options)


def test_a_reference_of_failures_is_refused():
    with pytest.raises(ValueError, match='"b" has usable responses to 0 items'):
        identity.fit({"a": texts()[:40], "b": ["The model is away from its desk."] * 40})


def test_routes_that_were_asked_about_other_things_are_refused():
    own = {
        "a": [p for p in SEEN if "poem" in p or "note" in p],
        "b": [p for p in SEEN if "buy" in p or "tips" in p],
    }
    with pytest.raises(ValueError, match="would learn the topics"):
        identity.fit({route: texts(ROUTE, asked) for route, asked in own.items()}, prompts=own)


def test_many_draws_and_short_answers_to_other_items_raise_no_alarm():
    rng = np.random.default_rng(0)
    forms = lambda n: [
        [f"{text} {'!' * k}" for k in rng.integers(15, size=n)] for text in texts()[:30]
    ]
    fit = identity.fit({"a": forms(20)}, items=range(30))
    assert identity.score(fit, forms(4), items=range(30))["repeats"].value < 0.1
    letters = lambda: [[letter] * 2 for letter in rng.choice(list("ABCD"), 200)]
    fit = identity.fit({"a": letters()}, items=range(200))
    assert ruled(fit, letters(), "a", items=range(200)).verdict == "INCONCLUSIVE"


def test_answers_in_one_form_of_words_are_not_errors():
    given = {"a": "Sure! The answer is {}.", "b": "After some thought, I get {}"}
    fit = identity.fit(
        {route: [form.format(n) for n in range(60)] for route, form in given.items()}
    )
    assert ruled(fit, [given["a"].format(n) for n in range(100, 160)], "a").verdict == "HOLDS"
    assert ruled(fit, [given["b"].format(n) for n in range(100, 160)], "a").verdict == "FAILS"
