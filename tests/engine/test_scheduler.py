import json
import subprocess
import sys
from collections import Counter

import pytest

from tests.scripted import TEAMS, Reply, chat, jev, lasting

pytestmark = pytest.mark.usefixtures("quick_retries")
ROUTER = "primary: typesafe:small\nfallback: typesafe:large\nthreshold: 0.7\n"


def tiered(seen):
    """The small model is sure of, and right on, even tickets. The large one is always right."""
    right = seen.body["model"] == "large" or seen.ticket % 2 == 0
    chosen, sure = TEAMS[(seen.ticket + (not right)) % 3], 0.7 if right else 0.6
    reply = jev(seen.body)
    reply["answers"]["label"] |= {
        "choice": chosen,
        "probabilities": {t: sure if t == chosen else (1 - sure) / 2 for t in TEAMS},
    }
    return reply


def asked(server):
    return Counter(seen.body["model"] for seen in server.seen)


def test_a_router_escalates_below_its_threshold_and_each_step_is_priced(server, ask, write, ledger):
    server.script = tiered
    entry = {"output_usd_per_million": 0, "source": "ours", "as_of": "2026-12-01"}
    prices = write(
        "p.json",
        json.dumps(
            {
                "small": entry | {"input_usd_per_million": 1},
                "large": entry | {"input_usd_per_million": 10},
            }
        ),
    )
    flags = (
        f"router:{write('two.yaml', ROUTER)}",
        "--model",
        "typesafe:small",
        "--prices",
        prices,
        "--max-cost-usd",
        1,
    )
    assert [f["details"]["conditional"] for f in ask(*flags, "--dry-run").all("estimate")] == [
        False,
        True,
    ]
    result = ask(*flags)
    assert (
        asked(server)
        == Counter(e["model"].partition(":")[2] for e in ledger("answer"))
        == {"small": 12, "large": 6}
    )
    assert [f["value"] for f in result.all("accuracy")] == [1, 0.5]
    assert [f["value"] for f in result.all("cost")] == pytest.approx([10 + 100 / 2, 10])
    assert result["spend"]["value"] == pytest.approx(12 * 1e-4 + 6 * 1e-3)
    assert [step["results"] for step in result["model"]["details"]["steps"]] == [6, 6]
    assert lasting(ask(*flags).findings) == lasting(result.findings)


def test_a_router_whose_first_model_is_down_does_not_spend_on_its_second(server, ask, write):
    server.script = lambda _: Reply({}, 404)
    assert ask(f"router:{write('two.yaml', ROUTER)}").code == 1
    assert asked(server) == {"small": 1}


def test_the_nemotron_chain_falls_through_in_order(server, ask, run):
    def script(seen):
        model = seen.body["model"].lower()
        if "ultra" in model:
            return Reply({"detail": "No such model"}, 404)
        if "super" in model and seen.ticket < 4:
            return Reply({}, 503)
        return (
            chat(seen.body, text="I cannot say") if "nano" in model and seen.ticket == 0 else None
        )

    server.script = script
    result = ask("fallback:nemotron")
    steps = {step["name"]: step["results"] for step in result["model"]["details"]["steps"]}
    assert list(steps.items()) == [("ultra", 0), ("super", 8), ("nano", 3), ("fast", 1)]
    sent = len(server.seen)
    assert "has every answer" in run("resume").err
    assert len(server.seen) == sent


def test_a_router_keeps_kinds_of_probability_apart(server, ask, write):
    server.script = lambda seen: tiered(seen) if "questions" in seen.body else None
    result = ask(f"router:{write('two.yaml', ROUTER.replace('typesafe:large', 'openai:m'))}")
    assert {f["scope"]["kind"]: f["n"] for f in result.all("ece")} == {
        "calibrated_claim": 6,
        "restricted_softmax": 6,
    }


def test_models_that_fail_on_different_rows_are_compared_on_the_shared_ones(server, ask):
    server.script = lambda seen: Reply({}, 413) if seen.ticket == len(seen.body["model"]) else None
    result = ask("typesafe:a", "--model", "typesafe:bb")
    assert [f["n"] for f in result.all("accuracy")] == [11, 11]
    assert (result["difference"]["n"], result["difference"]["value"]) == (10, 0)


def test_one_model_that_is_down_does_not_cost_the_others_their_findings(server, ask):
    server.script = lambda seen: Reply({}, 404) if seen.body["model"] == "a" else None
    result = ask("typesafe:a", "--model", "typesafe:b")
    assert (result.code, result.anyway("accuracy")["scope"]["model"]) == (1, "typesafe:b")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("primary: mock\nfallback: random", "`threshold` is missing"),
        (ROUTER.replace("0.7", "70"), "less than or equal to 1"),
        (ROUTER.replace("typesafe:large", "router:two.yaml"), "cannot be"),
        (ROUTER.replace("large", "small"), "one model twice"),
    ],
)
def test_a_mistake_in_a_router_is_named(ask, write, content, said):
    assert said in ask(f"router:{write('two.yaml', content)}").err


def priced(write, **usd_per_million):
    entry = {"output_usd_per_million": 0, "source": "ours", "as_of": "2026-12-01"}
    table = {name: entry | {"input_usd_per_million": usd} for name, usd in usd_per_million.items()}
    return "--prices", write("p.json", json.dumps(table))


def test_a_router_stopped_at_its_ceiling_measures_a_fair_sample(server, ask, write):
    server.script = tiered
    flags = (*priced(write, small=1, large=10), "--max-cost-usd", 0.08)
    result = ask(f"router:{write('two.yaml', ROUTER)}", *flags, rows=400)
    small, large = (step["results"] for step in result.anyway("model")["details"]["steps"])
    assert 80 < small + large < 400
    assert large / (small + large) == pytest.approx(0.5, abs=0.12)
    assert result.anyway("cost")["value"] == pytest.approx(10 + 100 * large / (small + large))
    assert "stopped early" in result.anyway("answered")["text"]


def test_a_router_whose_second_model_is_down_is_not_measured_on_its_first(server, ask, write, run):
    server.script = lambda seen: Reply({}, 404) if seen.body["model"] == "large" else tiered(seen)
    assert ask(f"router:{write('two.yaml', ROUTER)}", rows=100).anyway("answered")["value"] < 0.1
    server.script = tiered
    assert run("resume", "--json")["accuracy"]["n"] == 100


def test_models_that_share_a_ceiling_stop_at_nearly_the_same_row(server, ask, write):
    flags = (*priced(write, a=1, b=1), "--max-cost-usd", 0.02)
    ask("typesafe:a", "--model", "typesafe:b", *flags, rows=400)
    assert min(asked(server)["a"], asked(server)["b"]) > 80


def test_rows_that_always_fail_do_not_keep_a_router_from_finishing(server, ask, write, run):
    def script(seen):
        if seen.body["model"] == "small" and seen.ticket % 4 == 0:
            return Reply({}, 422)
        return Reply({}, 402) if seen.body["model"] == "large" and broke else tiered(seen)

    server.script, broke = script, True
    assert ask(f"router:{write('two.yaml', ROUTER)}", "--concurrency", 1, rows=80).code == 1
    broke = False
    assert run("resume", "--json")["answered"]["value"] == 1


def test_a_chain_that_skips_a_dead_model_does_not_open_a_router_on_it(server, ask, write, run):
    server.script = lambda seen: Reply({}, 404) if seen.body["model"] == "small" else None
    chain = write("chain.yaml", "models: [typesafe:small, typesafe:other]")
    ask(f"fallback:{chain}", "--model", f"router:{write('two.yaml', ROUTER)}")
    run("resume")
    assert (asked(server)["other"], asked(server)["large"]) == (12, 0)


def test_answers_without_a_probability_keep_a_router_from_the_gate(server, ask, write):
    server.script = lambda seen: tiered(seen) if "questions" in seen.body else None
    router = write("two.yaml", ROUTER.replace("typesafe:large", "openai:m,read=text"))
    result = ask(f"router:{router}", "--tolerance", 0.5, "--gate", rows=60)
    assert (result.code, result.anyway("calibration")["details"]["unscored"]) == (4, 30)
    assert ask("typesafe:small", "--tolerance", 0.5, "--gate", rows=60).code == 0


def test_a_slice_with_no_answers_is_named_and_does_not_pass(server, ask, write):
    lines = (f"ticket {at},{TEAMS[at % 3]},{'fr' if at < 3 else 'en'}\n" for at in range(100))
    file = write("t.csv", "text,label,language\n" + "".join(lines))
    server.script = lambda seen: Reply({}, 413) if seen.ticket < 3 else None
    flags = ("--tolerance", 0.9, "--gate", "--max-error", 0.9)
    assert "another 3 (3.0%)" in ask("typesafe:a", *flags, rows=file).anyway("threshold")["text"]
    result = ask("typesafe:a", *flags, "--by", "language", rows=file)
    assert (result.code, 'language is "fr"' in result.anyway("slices")["text"]) == (4, True)


def test_a_model_without_probabilities_takes_groups_and_refuses_cuts_unasked(server, ask, write):
    lines = (f"ticket {at},{TEAMS[at % 3]},{at // 4}\n" for at in range(40))
    file = write("t.csv", "text,label,user\n" + "".join(lines))
    assert (ask("openai:m,read=text", "--max-error", 0.1, rows=file).code, server.seen) == (2, [])
    assert ask("openai:m,read=text", "--group", "user", rows=file)["accuracy"]["n"] == 40


def test_a_lower_brier_from_being_surely_wrong_is_flagged(server, ask):
    def script(seen):
        good = seen.body["model"] == "good"
        chosen = TEAMS[(seen.ticket + (not good or seen.ticket % 3 == 0)) % 3]
        sure, reply = 0.6 if good else 0.34, jev(seen.body)
        stated = {team: sure if team == chosen else (1 - sure) / 2 for team in TEAMS}
        reply["answers"]["label"] |= {"choice": chosen, "probabilities": stated}
        return reply

    server.script = script
    found = ask("typesafe:good", "--model", "typesafe:bad", rows=150).all("difference")
    assert [f["scope"]["figure"] for f in found if "less accurate" in f["text"]] == ["brier"]


def test_nothing_that_only_asking_needs_is_imported_before_a_model_is_asked():
    modules = ["engine.scheduler", "engine.results", "models.specs", "models.local.python"]
    code = f"import sys, {', '.join('trueplumb.' + name for name in modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"asyncio", "dotenv", "genai_prices", "httpx2", "sqlite3", "ssl", "yaml"}
    assert not heavy.intersection(loaded)
