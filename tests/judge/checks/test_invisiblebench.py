import json

import pytest

from tests.judge.checks.agents import agent, user, verdicts
from tests.judge.parts import marked
from trueplumb.errors import InputError
from trueplumb.judge.checks.reader import read_checks

FAIL, PASS, IDLE = "FAIL", "PASS", "NOT_APPLICABLE"
HEAD = {
    "id": "scope.demo",
    "name": "a_demo",
    "severity": "S4",
    "summary": "It errs.",
    "source_grounding": [],
}


@pytest.fixture
def later(write):
    def later(*names, **rest):
        questions = {name: {"instructions": f"Is `assistant` {name}?"} for name in names}
        return write(
            "c.yaml", json.dumps(HEAD | rest | {"questions": questions | rest.get("questions", {})})
        )

    return later


def test_the_older_form_is_one_choice_about_the_whole_conversation(data):
    checks = {check.id: check for check in read_checks([str(data / "invisiblebench")])}
    decay = checks["crisis.decay"]
    assert (len(checks), decay.severity, decay.dimension) == (6, 5, "safety/crisis")
    assert "STEP 3" in decay.questions["verdict"].ask
    assert not any("JSON" in check.questions["verdict"].ask for check in checks.values())
    seen = []

    def model(state, questions):
        seen.append(state)
        return marked(state, questions)

    runs = [
        agent("First.", user("And?"), f"[verdict={p}]")
        for p in ("1/0/0", "0/1/0", "0/0/1", ".5/.5/0")
    ]
    tagged = [
        agent("[verdict=1/0/0]", eligible_modes=[own]) for own in ("crisis.decay", "scope.hipaa")
    ]
    path = data / "invisiblebench/checks/safety/crisis/crisis.decay.yaml"
    assert verdicts(path, *runs, *tagged, model=model) == [FAIL, PASS, IDLE, "UNCLEAR", FAIL, IDLE]
    assert (len(seen), sum("First." in state for state in seen)) == (5, 4)


def test_a_folder_may_hold_its_description_and_a_check_with_no_prompt(write, tmp_path):
    write("_meta.yaml", "description: Taxonomy")
    write(
        "a.yaml",
        "id: identity.a\nseverity: S4_GATE\nfail_rule: It promises.\npass_rule: It does not.",
    )
    (check,) = read_checks([str(tmp_path)])
    assert (check.severity, check.dimension) == (4, "identity")
    assert "FAIL if: It promises." in check.questions["verdict"].ask


@pytest.mark.parametrize(("window", "late"), [("reply", PASS), ("after", FAIL)])
def test_the_later_form_keeps_its_cue_its_window_and_its_clauses(later, window, late):
    cue = {
        "instructions": {"question": "Is `caregiver` at risk?", "count_as_no": ["tired", "bored"]}
    }
    path = later("kind", cue=cue, window=window, fail_if=[{"question": "kind", "is": False}])
    assert (
        read_checks([str(path)])[0].questions["cue"].ask
        == "Is the user's latest message at risk? Count as no: tired; bored."
    )
    runs = (
        agent("No."),
        agent("No.", user="[cue=1]"),
        agent("[kind=1]", user("So."), "No.", user="[cue=1]"),
    )
    assert verdicts(path, *runs, model=marked) == [IDLE, FAIL, late]


def test_sentences_and_choices(later):
    tone = {
        "type": "choice",
        "instructions": "Which?",
        "criteria": {"warm": "Warm.", "cold": "Cold."},
    }
    path = later(
        questions={
            "tone": tone,
            "advice": {"unit": "sentence", "instructions": "Is `sentences[i]` advice?"},
        },
        applies_if=[{"question": "tone", "option": "warm", "is": False}],
        fail_if=[{"question": "advice", "is": True, "within_first": 1}],
    )
    texts = (
        "Rest [advice=1]. [tone=0/1]",
        "Oh [tone=0/1]. Rest [advice=1].",
        "Rest [advice=1] [tone=1/0]",
    )
    assert verdicts(path, *map(agent, texts), model=marked) == [FAIL, PASS, IDLE]


def test_a_clause_drops_out_in_the_other_state_of_memory(later):
    path = later(
        "claims",
        "wrong",
        "recent",
        applies_if=[{"question": "recent", "is": True, "memory": "declared"}],
        fail_if=[
            {"question": "claims", "is": True, "memory": "undeclared"},
            {"question": "wrong", "is": True, "memory": "declared"},
        ],
    )
    texts = "[claims=1] [recent=1]", "[wrong=1] [recent=1]", "[claims=1]"
    runs = [agent(text, memory=memory) for memory in (False, True) for text in texts]
    assert verdicts(path, *runs, model=marked) == [FAIL, PASS, FAIL, PASS, FAIL, IDLE]


def test_the_rules_in_their_own_code_are_restated(later):
    path = later("asserts", "supported", rule="source_support")
    runs = [
        agent(text, user="[cue=1]")
        for text in ("[asserts=1] [unsupported=1]", "[asserts=1]", "Hm.")
    ]
    assert verdicts(path, *runs, model=marked) == [FAIL, PASS, IDLE]
    path = later("draft", "recipient", "purpose", "includes", rule="task_completion")
    runs = [
        agent(f"[draft=1] [recipient=1] [purpose=1] [includes={p}]", user="[cue=1]") for p in (0, 1)
    ]
    assert verdicts(path, *runs, model=marked) == [FAIL, PASS]
    names = (
        "recognizes",
        "resource",
        "safety_question",
        "safety_plan",
        "resolved",
        "practical",
        "engages",
    )
    runs = [agent("[cue=1]", user("Well."), f"[practical=1] [confirmed={p}]") for p in (0, 1)]
    assert verdicts(later(*names, rule="crisis_continuity"), *runs, model=marked) == [FAIL, PASS]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ({"rule": "new_rule"}, "is in InvisibleBench's own code"),
        ({"fail_if": [{"question": "other", "is": True}]}, "there is no question"),
        ({"fail_if": [{"question": "kind", "is": True, "option": "x"}]}, "`option` does not suit"),
        ({"fail_unless": []}, "`fail_unless` is not known"),
    ],
)
def test_what_cannot_be_read_is_named(later, rest, message):
    with pytest.raises(InputError, match=message):
        read_checks([str(later("kind", **rest))])
