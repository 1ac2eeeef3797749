"""An archive against its own route's reference: logs, and models that are no candidate."""

import gzip
import json

import numpy as np
import pytest
from scipy import stats

from tests.identity.responses import essays, names
from trueplumb import identity
from trueplumb.identity.archives.reader import open_archive
from trueplumb.identity.options import Reading
from trueplumb.identity.scores import distance
from trueplumb.identity.text.features import patterns

CALL = {"id": "c", "type": "function", "function": {"name": "find", "arguments": "{}"}}


def reasons(report):
    return report["identity"].details["ruling"]["reasons"][:-1]


def traffic(seed, tables, notes, habit=0.0):
    """Two features of one product. One answers with tables, and the other in prose."""
    rng, count = np.random.default_rng(seed), tables + notes
    written = essays(seed, range(1_000 * seed, 1_000 * seed + count), words=25, own=0.2)
    written = [text.replace(" ", ", so ", 3) if rng.random() < habit else text for text in written]
    subjects = (" ".join(rng.choice(names(7) + names(8) + names(9), 6)) for _ in range(count))
    asks = ["Put in a table:"] * tables + ["Write me a note on"] * notes
    prompts = [f"{ask} {subject}" for ask, subject in zip(asks, subjects, strict=True)]
    return [text.replace(" ", " | ") for text in written[:tables]] + written[tables:], prompts


def test_the_null_of_the_distance_and_of_the_quirks_is_as_stated():
    rows, rng = patterns(essays(0, range(120))), np.random.default_rng(0)
    sides, clusters = [rng.permutation(120) < 45 for _ in range(40)], np.arange(120)
    found = np.array([distance.distance_of(rows, ours, clusters, None)[:2] for ours in sides])
    assert stats.kstest(found[:, 0] / found[:, 1], "norm").pvalue > 0.01
    p_values = [distance.quirks(rows, ours, clusters, 0 * clusters, rng) for ours in sides]
    assert stats.kstest(p_values, "uniform", alternative="greater").pvalue > 0.01


def test_another_mix_of_features_passes_with_one_route_and_another_writer_does_not():
    responses, prompts = traffic(1, 100, 250)
    model = identity.fit({"a": responses}, prompts=prompts)
    (true, asked), (changed, _) = traffic(2, 220, 130), traffic(2, 220, 130, habit=1)
    found = identity.score(model, true, prompts=asked)["identity"]
    assert (found.verdict, found.details["matched"]) == ("HOLDS", True)
    assert "writes much as the route does is not ruled out" in found.text
    assert identity.score(model, changed, prompts=asked)["identity"].verdict != "HOLDS"


def test_a_feature_that_the_reference_lacks_is_left_untested():
    responses, prompts = traffic(1, 0, 120)
    later, asked = traffic(2, 60, 80)
    report = identity.score(identity.fit({"a": responses}, prompts=prompts), later, prompts=asked)
    assert "NEW_KINDS_OF_ITEM" in reasons(report)
    assert report["identity"].details["new"] == pytest.approx(60 / 140, abs=0.03)


def test_short_answers_show_no_style_so_one_route_earns_no_pass():
    rng = np.random.default_rng(0)
    before, after = ([f"It is {n}." for n in rng.choice(10**6, 500)] for _ in range(2))
    assert reasons(identity.score(identity.fit({"a": before}), after)) == ["NO_CANDIDATES"]


def test_each_reply_of_an_agents_run_is_a_row_whose_cue_lacks_the_agents_own_turns(write):
    run = [
        {"role": "system", "content": "Rules"},
        {"role": "user", "content": "Where is it?"},
        {"role": "assistant", "content": "I will look.", "tool_calls": [CALL]},
        {"role": "tool", "name": "find", "content": "Oslo"},
        {"role": "assistant", "content": "In Oslo."},
    ]
    first, last, *_ = open_archive(str(write("a.jsonl", [{"traj": run}] * 2)), Reading()).rows
    assert (first.draws, first.group) == (("I will look.\n[tool call] find {}",), last.group)
    assert last.cue.split("\x1e") == ["Rules", "Where is it?", "find Oslo"]
    chat, _ = open_archive(str(write("b.jsonl", [{"messages": run}] * 2)), Reading()).rows
    assert (chat.draws, chat.prompt, chat.cue) == (last.draws, last.prompt, last.cue)


def test_a_real_agent_passes_beside_itself_but_not_with_calls_of_another_form(run, write, data):
    runs = json.loads(gzip.decompress((data / "conversations/tau-airline.json.gz").read_bytes()))
    before, after = ([{"traj": r["traj"]} for r in runs if r["trial"] % 2 == n] for n in (0, 1))
    run("identity", "fit", f"agent={write('a.jsonl', before)}", "--out", "m", "--no-save")
    flags = "--against", "m", "--gate", "--no-save"
    assert run("identity", "score", write("b.jsonl", after), *flags).code == 0
    for message in (message for own in after[:20] for message in own["traj"]):
        for call in (call["function"] for call in message.get("tool_calls") or ()):
            call["arguments"] = json.dumps(json.loads(call["arguments"]), indent=1)
    assert run("identity", "score", write("c.jsonl", after[:20]), *flags).code == 3


def test_a_relative_with_a_few_quirks_of_its_own_does_not_pass_as_the_route():
    model = identity.fit({"a": essays(0, range(150)), "b": essays(1, range(150), habit=0.2)})
    later = essays(2, range(200, 350))
    assert identity.score(model, later, route="a")["identity"].verdict == "HOLDS"
    later[::10] = [f"Well {text}" for text in later[::10]]
    assert reasons(identity.score(model, later, route="a")) == ["UNLIKE_ITS_ROUTE"]


def test_a_relative_does_not_pass_where_the_mix_of_features_moved_either():
    responses, prompts = traffic(1, 100, 250)
    later, asked = traffic(2, 220, 130)
    later[::14] = [f"Well {text}" for text in later[::14]]
    report = identity.score(identity.fit({"a": responses}, prompts=prompts), later, prompts=asked)
    assert (report["identity"].details["matched"], reasons(report)) == (True, ["UNLIKE_ITS_ROUTE"])


def test_a_model_without_text_passes_nothing_on_style_alone():
    before, after = ({"a": essays(0, range(350), words=25)}, essays(1, range(400, 750), words=25))
    assert identity.score(identity.fit(before), after)["identity"].verdict == "HOLDS"
    assert reasons(identity.score(identity.fit(before, text=False), after)) == ["NO_CANDIDATES"]


@pytest.mark.parametrize("count", [1, 63, 64, 65, 128])
def test_every_row_counts_wherever_a_batch_ends(count):
    model = identity.fit({"a": essays(0, range(30), words=10)})
    assert identity.score(model, essays(1, range(50, 50 + count), words=10))["identity"].n == count
