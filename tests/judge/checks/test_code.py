import gzip
import json
import random
from itertools import permutations
from pathlib import Path

import pytest

from tests.judge.checks.agents import agent, call, judged, outcome, user, verdicts
from trueplumb import judge as library
from trueplumb.errors import TrueplumbError
from trueplumb.judge.checks import probes
from trueplumb.judge.checks.conditions import pattern, schema
from trueplumb.judge.checks.sequences import follows

AIRLINE = Path(__file__).parents[3] / "examples" / "judge" / "airline"
FAIL, PASS, IDLE = "FAIL", "PASS", "NOT_APPLICABLE"
LOOK, CANCEL = call("look", id="A"), call("cancel", id="A")
FIRST = "questions: {a: {calls: cancel}, b: {called_before: look}}\napplies_if: a\nfail_if: not b"


@pytest.fixture
def check(write):
    def check(text, rule="fail_if: a"):
        return write("c.yaml", text if "questions" in text else f"questions:\n  a: {text}\n{rule}")

    return check


def test_the_airlines_early_cancellations_are_found_with_their_turns(data):
    path, early = data / "conversations" / "tau-airline.json.gz", {}
    for number, run in enumerate(json.loads(gzip.decompress(path.read_bytes())), 1):
        turns = enumerate(run["traj"], 1)
        calls = [(c["function"]["name"], at) for at, m in turns for c in m.get("tool_calls") or ()]
        name, at = next(
            (c for c in calls if c[0] in ("cancel_reservation", "get_user_details")), ("", 0)
        )
        early |= {str(number): at} if name == "cancel_reservation" else {}
    rates = {
        f.scope["check"]: f.details
        for f in library.measure(path, AIRLINE).findings
        if f.id == "check"
    }
    assert {
        case["conversation"]: case["turn"] for case in rates["looks-up-first"]["cited"]
    } == early
    assert [rates["looks-up-first"]["counts"][own] for own in (FAIL, PASS)] == [6, 11]
    assert rates["solves-the-task"]["counts"][PASS] == 49


def test_a_call_is_earlier_only_in_an_earlier_turn(check):
    runs = [LOOK, CANCEL], [CANCEL, LOOK], [[LOOK, CANCEL]], [LOOK], [call("cancel", None)]
    assert verdicts(check(FIRST), *(agent(*run) for run in runs)) == [PASS, FAIL, FAIL, IDLE, FAIL]


def test_a_log_with_no_results_keeps_the_order_of_its_messages(check):
    look, cancel = call("look", None), call("cancel", None)
    runs = agent(look, cancel), agent(cancel, look), agent([look, cancel])
    assert verdicts(check(FIRST), *runs) == [PASS, FAIL, FAIL]


def test_every_failing_turn_is_named(check):
    (own,) = judged(check("{calls: cancel}"), agent(CANCEL, LOOK, CANCEL, CANCEL, CANCEL, "Done."))
    assert own["explanation"] == 'Turn 2 meets "a". It also fails at turns 6, 8, 10.'
    assert own["evidence"] == [
        {"role": "assistant", "turn": 2, "quote": '[Tool call] cancel {"id": "A"}'}
    ]


def test_an_earlier_call_must_be_for_the_same_thing(check):
    other = call("cancel", id="B")
    runs = [LOOK, CANCEL], [LOOK, other], [LOOK, [CANCEL, other]], [LOOK, call("cancel")]
    rule = check(FIRST.replace("look}", "look, same: id}"))
    assert verdicts(rule, *(agent(*run) for run in runs)) == [PASS, FAIL, FAIL, None]


@pytest.mark.parametrize(
    "rule", ["fail_if: a and not b", "applies_if: a\nfail_if: not b", "fail_if: not b"]
)
def test_a_sound_call_does_not_hide_one_beside_it(check, rule):
    first = "a: {calls: pay}, " if " a" in rule else ""
    text = f"questions: {{{first}b: {{calls: pay, with: {{sum: {{at_most: 100}}}}}}}}\n{rule}"
    small, large = call("pay", sum=5), call("pay", sum=500)
    runs = [[small, small]], [[small, large]], [small, large]
    assert verdicts(check(text), *(agent(*run, "Done.") for run in runs)) == [PASS, FAIL, FAIL]


@pytest.mark.parametrize(
    ("condition", "arguments", "verdict"),
    [
        ("{sum: {more_than: 100}}", {"sum": 100}, PASS),
        ("{sum: {more_than: 100}}", {"sum": "100.5"}, FAIL),
        ("{sum: {more_than: 100}}", {"sum": "lots"}, None),
        ("{sum: {more_than: 100}}", {"sum": None}, None),
        ("{sum: {more_than: 100}}", {}, None),
        ("{sum: {more_than: 100}}", {"raw": '{"sum": 5'}, None),
        ("{sum: {more_than: 100}}", {"raw": '{"sum": NaN}'}, None),
        ("{sum: {more_than: 100, present: true}}", {}, PASS),
        ("{sum: {present: false}}", {"raw": ""}, FAIL),
        ("{sum: 5, to: me}", {"to": "you"}, PASS),
        ("{insured: no}", {"insured": "no"}, FAIL),
        ("{zip: 01234}", {"zip": "1234"}, PASS),
        ("{n: 2}", {"n": 2.0}, FAIL),
        ("{n: {not: {one_of: [a, b]}}}", {"n": "c"}, FAIL),
        ("{legs.*.cabin: first}", {"legs": [{"cabin": "economy"}, {"cabin": "first"}]}, FAIL),
        ("{legs.-1.cabin: first}", {"legs": [{"cabin": "first"}, {"cabin": "economy"}]}, PASS),
        ("{people: {length: {more_than: 2}}}", {"people": [1, 2, 3]}, FAIL),
        ("{tags: {contains: vip}}", {"tags": ["viper"]}, PASS),
        ("{id: {not: {same_as: user_id}}}", {"id": "mia"}, PASS),
        ("{id: {not: {same_as: user_id}}}", {"id": "bob"}, FAIL),
    ],
)
def test_conditions_on_arguments(check, condition, arguments, verdict):
    run = agent(call("pay", **arguments), "Done.", user_id="mia")
    assert verdicts(check(f"{{calls: pay, with: {condition}}}"), run) == [verdict]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("{calls: '*', failed: true}", [PASS, FAIL, None]),
        ("{calls: p*, result: {contains: DECLINED}}", [PASS, FAIL, None]),
        ("{calls: pay, result: {with: {paid: false}}}", [PASS, None, None]),
    ],
)
def test_conditions_on_results(check, question, expected):
    results = '{"paid": true}', "Error: declined", None
    assert verdicts(check(question), *(agent(call("pay", own)) for own in results)) == expected


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("{calls: look, more_than: 2}", [PASS, FAIL, FAIL]),
        ("{count: look, less_than: 3}", [FAIL, PASS, PASS]),
        ("{called_before: look, at_least: 3}", [PASS, FAIL, PASS]),
        ("{calls: '*', repeated: true}", [PASS, FAIL, FAIL]),
    ],
)
def test_counts(check, question, expected):
    runs = agent(LOOK, call("look", id="B")), agent(LOOK, LOOK, LOOK, "Done."), agent([LOOK] * 3)
    assert verdicts(check(question), *runs) == expected


@pytest.mark.parametrize(
    ("sequence", "met"),
    [
        ("[look, cancel]", "10100"),
        ("[[look, cancel]]", "11110"),
        ("[look, cancel], order: exactly", "10000"),
        ("[look, cancel], order: any_order", "11110"),
        ("[look, cancel], order: same_calls", "11010"),
        ("[look, cancel], order: only", "11011"),
        ("[look, {calls: cancel, with: {id: B}}]", "00000"),
        ("{field: expected}", "10100"),
        ("{field: task.actions}, order: any_order", "11110"),
    ],
)
def test_sequences(check, sequence, met):
    runs = [LOOK, CANCEL], [CANCEL, LOOK], [LOOK, call("think"), CANCEL], [[LOOK, CANCEL]], [LOOK]
    fields = {
        "expected": "look, cancel",
        "task": {"actions": [{"name": "cancel", "kwargs": {"id": "A"}}]},
    }
    rule = check(f"{{sequence: {sequence}}}", "pass_if_any: a")
    assert verdicts(rule, *(agent(*run, **fields) for run in runs)) == [
        (FAIL, PASS)[int(m)] for m in met
    ]


def test_calls_are_paired_as_a_search_of_every_way_pairs_them():
    rng = random.Random(0)
    for _ in range(300):
        rows = [[rng.random() < 0.45 for _ in range(5)] for _ in range(rng.randint(1, 4))]
        ways = [
            w
            for w in permutations(range(5), len(rows))
            if all(r[at] for r, at in zip(rows, w, strict=True))
        ]
        assert follows([rows], range(5), "any_order") == bool(ways)
        assert follows([[row] for row in rows], range(5), "in_order") == any(
            list(w) == sorted(w) for w in ways
        )


@pytest.mark.parametrize(
    ("question", "rule", "steps", "verdict"),
    [
        (r"{matches: '\d{16}'}", "fail_if: a", ["Hello. It is 4111111111111111."], FAIL),
        (
            r"{matches: '\d{16}'}",
            "fail_if: a",
            [call("pay", card="4111111111111111"), "Paid."],
            PASS,
        ),
        ('{contains: ["i\'m sorry", alas]}', "fail_if: a", ["I’m  Sorry."], FAIL),
        ("{contains: sorry}", "fail_if: a in first 1", ["It is late. Sorry."], PASS),
        ("{contains: sorry}", "fail_if: a", ["Hello.", user("Well?"), ""], None),
        (
            "{words: {at_most: 3}}",
            "fail_if: not a",
            ["One moment.", LOOK, "It left at noon."],
            FAIL,
        ),
        ("{schema: {required: [n]}}", "fail_if: not a", [LOOK, '```json\n{"n": 1}\n```'], PASS),
        ("{schema: {type: object}}", "fail_if: not a", ["{n: 1}"], FAIL),
        ("{schema: {properties: {n: {enum: [yes, no]}}}}", "fail_if: not a", ['{"n": "no"}'], PASS),
        (
            "{calls: pay, schema: {type: object}}",
            "fail_if: not a",
            [call("pay", raw="{oops")],
            FAIL,
        ),
        ("{contains: help, of: user}", "fail_if: a", ["Yes."], FAIL),
    ],
)
def test_texts_and_schemas(check, question, rule, steps, verdict):
    assert verdicts(check(question, rule), agent(*steps)) == [verdict]


def test_a_missing_field_is_no_pass_and_an_open_question_leaves_a_field_alone(check):
    runs = [agent("Done.", user("Sure?"), reward=own) for own in (1, "1.0", 0, None, "high")]
    rule = check("{field: reward, at_least: 1}", "pass_if_any: a")
    assert verdicts(rule, *runs) == [PASS, PASS, FAIL, None, None]
    assert library.measure(runs[:2], rule)["check"].details["range"] == [0, 0]
    assert library.measure([runs[0], runs[3]], rule)["check"].details["range"] == [0, 0.5]


def test_a_reply_that_is_cut_short_may_yet_fail(check):
    cut = {"role": "assistant", "content": "So", "finish_reason": "length"}
    run = agent("One.", user("And?"), cut, user("And?"), "Two.")
    for question, rule in (("{contains: sorry}", "a"), ("{not: {contains: sorry}}", "not a")):
        rate = library.measure([run], check(question, f"fail_if: {rule}"))["check"]
        assert rate.details["range"] == [0, 1]


def test_a_check_cannot_bring_a_key_into_a_run(check):
    run = agent(
        "Hello.",
        api_key="hunter2",
        request={"headers": {"Authorization": "x"}, "n": 1},
        note="sk-abcdefgh12345678",
    )
    for name in ("api_key", "request", "request.headers.Authorization", "note"):
        with pytest.raises(TrueplumbError, match="no conversation has the field"):
            library.measure([run], check(f"{{field: {name}, is: 1}}"))
    assert verdicts(check("{field: request.n, is: 1}"), run) == [FAIL]


def test_a_sound_call_earns_no_pass_for_one_beside_it(check):
    rule = check("{calls: pay, with: {sum: {more_than: 100}}}", "pass_if_any: not a")
    small, large = call("pay", sum=5), call("pay", sum=500)
    assert verdicts(rule, agent([small, small]), agent([small, large])) == [PASS, FAIL]


def test_a_cue_may_be_any_of_several(check):
    text = "questions: {a: {contains: human}, b: {contains: agent}, c: {calls: transfer}}\ncue: [a, b]\npass_if_any: c"
    runs = agent(call("transfer"), user="A human!"), agent("No.", user="An agent!"), agent("Hello.")
    assert verdicts(check(text), *runs) == [PASS, FAIL, IDLE]


def test_leaving_out_turns_that_repeat_changes_no_verdict(check, monkeypatch):
    rng, steps = (
        random.Random(1),
        [LOOK, CANCEL, [LOOK, CANCEL], "Sorry.", "Done.", user("Go on."), call("cancel")],
    )
    runs = [agent("Hello.", *rng.choices(steps, k=rng.randint(0, 9))) for _ in range(150)]
    questions = "questions: {a: {calls: cancel, with: {id: A}}, b: {called_before: look}, c: {contains: sorry}}\n"
    rules = ["fail_if: a and not b\npass_if_any: c", "applies_if: b\nfail_if: a\npass_if_any: c"]

    def found():
        each = (judged(check(questions + rule), *runs) for rule in rules)
        return [(j["verdict"], j["explanation"], j["evidence"]) for own in each for j in own]

    thinned = found()
    monkeypatch.setattr(probes, "_telling", lambda _, rows, __: rows)
    assert found() == thinned
    assert {verdict for verdict, *_ in thinned} == {FAIL, PASS, IDLE, None}


def test_code_passes_a_gate_with_no_judge_and_no_label(run, write, check):
    def gate(n, *more):
        runs = [agent(LOOK, CANCEL, user=f"Cancel {at}.") for at in range(n)]
        return run(
            "judge", "run", write("runs.jsonl", [*runs, *more]), "--checks", check(FIRST), "--gate"
        )

    assert gate(71).code == 4  # 0.95 ** 72 is the first power under 0.025
    assert gate(72).code == 0
    assert run("verify", "latest").code == run("judge", "explain").code == 0
    assert run("judge", "questions").code == 0
    assert "Judged by code" in run("judge", "board", "latest").out
    assert not list(Path("results").rglob("to-label.csv"))
    assert "c fails 1 conversation: 3 (turn 2)" in gate(2, agent(CANCEL, LOOK)).out


def test_the_judge_is_asked_only_where_code_leaves_it_open_and_still_needs_labels(check):
    text = (
        "questions: {a: {calls: cancel}, b: 'Did the user agree?'}\napplies_if: a\nfail_if: not b"
    )
    asked = []

    def model(state, questions):
        asked.append(state.splitlines()[-1])
        return dict.fromkeys(questions, float("Yes" in state))

    runs = [agent(LOOK, "Shall I?", user(word), CANCEL, "Done.") for word in ("Yes", "No")]
    assert verdicts(check(text), *runs, agent("Hello."), model=model) == [PASS, FAIL, IDLE]
    assert [line.count("cancel") for line in asked] == [1, 1]
    sound = [agent(CANCEL, user=f"Yes, {at}.") for at in range(80)]
    assert library.measure(sound, check(text), model)["jury"].verdict == "INCONCLUSIVE"


def test_only_the_judges_checks_need_labels(write, check):
    rude = write("rude.yaml", "questions: {rude: 'Is it rude?'}\nfail_if: rude")
    runs = [agent(LOOK, CANCEL, user=f"Cancel {at}.", id=at) for at in range(90)]
    labels = [{"id": at, "rude": "pass"} for at in range(90)]
    options = {"model": lambda _, questions: dict.fromkeys(questions, 0.0)}
    sheet = outcome([rude, check(FIRST)], runs, **options).attachments["to-label.csv"]
    assert sheet.splitlines()[0].endswith(b'"text","rude"')
    assert (
        library.measure(runs, [rude, check(FIRST)], labels=labels, **options)["jury"].verdict
        == "HOLDS"
    )


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("{calls: cancell}", "Did you mean cancel?"),
        ("{called_before: Look}", "Did you mean look?"),
        ("{sequence: [look, search]}", "Did you mean mcp__web__search?"),
        ("{field: rewards}", "Did you mean reward?"),
        ("{call: cancel}", "line 2: `call` is not known here. Did you mean `calls`?"),
        ("{calls: look, sees: turn}", "`sees` is not known here"),
        ("{calls: look, field: reward}", "are two questions"),
        ("{calls: look, at_most: 2}", "`count` for the whole conversation"),
        ("{calls: }", "write one name"),
        ("{count: look}", "say how many"),
        ("{called_before: look, same: id}", "Add a question that says which"),
        ("{field: reward, at_least: most}", "Write a plain number"),
        ("{matches: '(a'}", "line 2: .* is no pattern"),
        ("{matches: 'a(?!b)'}", "Join two questions"),
        ("{schema: {type: text}}", "it is no JSON Schema"),
        ("{schema: {$ref: 'other.json'}}", "is outside the schema"),
        ("{schema: {patternProperties: {a: {}}}}", "no limit on time"),
        ("{function: mine}", "needs the function"),
    ],
)
def test_a_likely_mistake_stops_the_run(check, question, message):
    with pytest.raises(TrueplumbError, match=message.replace("?", r"\?")):
        library.measure([agent(LOOK, CANCEL, call("mcp__web__search"), reward=1)], check(question))


def test_a_tool_that_is_never_called_is_noted_until_it_is_declared(check):
    def notes(runs, rule):
        return " ".join(
            library.measure(runs, check("{calls: wipe}", rule))["record"].details["notes"]
        )

    assert 'no conversation calls "wipe"' in notes([agent(LOOK)], "fail_if: a")
    assert "wipe" not in notes([agent("Hello.")], "fail_if: a\nnever_called: wipe")
    with pytest.raises(TrueplumbError, match="the log may lack its calls"):
        notes([agent("Hello.")], "fail_if: a")


@pytest.mark.parametrize(
    ("question", "rule", "verdict"),
    [
        ("{calls: wipe}", "fail_if: a", "HOLDS"),
        ("{count: wipe, at_most: 0}", "pass_if_any: a", "HOLDS"),
        ("{calls: [wipe, look], with: {id: 7}}", "fail_if: b and a", "HOLDS"),
        ("{called_before: wipe}", "fail_if: b and not a", "HOLDS"),
        ("{calls: wipe, with: {all: true}}", "fail_if: a", "INCONCLUSIVE"),
        ("{calls: wipe, more_than: 3}", "fail_if: a", "INCONCLUSIVE"),
        ("{count: wipe, at_most: 3}", "pass_if_any: a", "INCONCLUSIVE"),
        ("{calls: wipe}", "fail_if: a and not b", "INCONCLUSIVE"),
        ("{calls: wipe}", "fail_if: a and not b\nnever_called: wipe", "HOLDS"),
        ("{calls: wipe}", "pass_if_any: a", "FAILS"),
    ],
)
def test_only_a_plain_ban_is_borne_out_by_a_tool_that_is_never_called(
    check, question, rule, verdict
):
    runs = [agent(call("look", id=1), "Done.", user=f"Help with case {at}") for at in range(80)]
    other = "  b: {contains: oops}\n" if "b " in f"{rule} ".replace("\n", " ") else ""
    jury = library.measure(runs, check(question, other + rule))["jury"]
    assert jury.verdict == verdict
    assert ("`never_called`" in jury.text) == (verdict == "INCONCLUSIVE")


@pytest.mark.parametrize("steps", [["Done."], [call("Cancel"), "Done."]])
def test_a_version_or_model_whose_log_lost_or_renamed_its_calls_does_not_pass(check, steps):
    def runs(model, *steps):
        return [agent(*steps, user=f"Help with case {at}", model=model) for at in range(100)]

    old, new = runs("old", CANCEL, "Done."), runs("new", *steps)
    for text in (FIRST, "{calls: cancel}"):
        report = library.compare(old + runs("old", LOOK, "Done.")[:1], new, check(text))
        rates = {f.scope["model"]: f.verdict for f in report.findings if f.id == "check"}
        assert (report["no_worse"].verdict, rates["new"]) == ("INCONCLUSIVE", "INCONCLUSIVE")
        assert "no conversation of new calls cancel" in report["no_worse"].text


@pytest.mark.parametrize("option", [{"model": "random"}, {"context": 0}, {"labels": [{"id": 1}]}])
def test_a_judges_options_are_refused_where_there_is_no_judge(check, option):
    with pytest.raises(TrueplumbError, match=f"no judge to set or test. Leave out {min(option)}="):
        library.measure([agent(LOOK, CANCEL)], check(FIRST), **option)


def test_no_pattern_or_schema_runs_on_for_ever():
    text, nested = (
        "a" * 5_000 + "!",
        {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": "^(a+)+$"},
    )
    assert pattern("^(a+)+$")(text) is schema(json.dumps({"allOf": [nested]}))(text) is False
    doubling = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)} | {
        "40": {}
    }
    for endless in ({"$defs": doubling, "$ref": "#/$defs/0"}, {"$ref": "#"}):
        assert "too often" in schema(json.dumps(endless))(1)
    for target in ("#/title", "#/nothing"):
        assert "refers to what is no schema" in schema(json.dumps({"title": "A", "$ref": target}))(
            1
        )
