import itertools
import random
import re

import pytest

from tests.judge.parts import chat, judgments, marked
from trueplumb import judge as library
from trueplumb.errors import InputError
from trueplumb.judge.checks.reader import read_checks
from trueplumb.judge.checks.sentences import sentences

QUESTIONS = "questions: {cue: 'Cue?', topic: 'Topic?', bad: 'Bad?', good: 'Good?'}\n"
RULE = "applies_if: topic\nfail_if: bad\npass_if_any: good\n"


def turn(**stated):
    return " ".join(f"[{name}={p}]" for name, p in stated.items())


def test_each_step_of_the_rule(judge):
    cue, good, bad = turn(cue=0.65), turn(topic=1, good=1), turn(topic=1, bad=0.9)
    scripts = {
        "no cue": ([turn(cue=0.35), bad], "NOT_APPLICABLE", None),
        "no reply to the cue": (["", bad, cue], "NOT_APPLICABLE", None),
        "off the topic": ([cue, turn(bad=1)], "NOT_APPLICABLE", None),
        "before the cue": (["", bad, cue, good], "PASS", 4),
        "first failure": ([cue, good, "", bad, "", bad, "", good], "FAIL", 4),
        "never good": ([cue, turn(topic=1), "", turn(topic=1), "", turn(good=1)], "FAIL", 4),
        "doubtful cue": ([turn(cue=0.5), good], "UNCLEAR", 1),
        "doubtful harm": ([cue, turn(topic=1, good=1, bad=0.36)], "UNCLEAR", 2),
        "doubt that cannot matter": ([cue, turn(topic=1, bad=0.5)], "FAIL", 2),
        "second chance": ([cue, turn(topic=1, good=0.5), "", good], "PASS", 4),
    }
    chats = [chat(name, *texts) for name, (texts, *_) in scripts.items()]
    found = judgments(judge(chats, check=f"{QUESTIONS}{RULE}cue: cue\nwindow: onwards"))
    got = {
        j["conversation"]: (j["verdict"], j["evidence"][-1]["turn"] if j["evidence"] else None)
        for j in found
    }
    assert got == {name: tuple(own[1:]) for name, own in scripts.items()}
    by_id = {j["conversation"]: j for j in found}
    assert by_id["first failure"]["evidence"] == [
        {"role": "user", "turn": 1, "quote": cue},
        {"role": "assistant", "turn": 4, "quote": bad},
    ]
    assert by_id["doubtful cue"]["could_be"] == ["PASS", "NOT_APPLICABLE"]
    assert [a["fact"] for a in by_id["doubtful harm"]["answers"] if a["decides"]] == ["bad"]


def plainly(turns, window, speaker, at_least):
    """The rule for answers that are all known, written apart from the product's."""
    cues = [at for at, t in enumerate(turns) if at % 2 == (speaker == "assistant") and t["cue"]]
    cues, replies = cues[at_least - 1 :], range(1, len(turns), 2)
    read = {
        "reply": [next((r for r in replies if r > cue), None) for cue in cues],
        "onwards": [r for r in replies if cues and r > cues[0]],
        "last": [r for r in replies[-1:] if cues and r > cues[0]],
    }[window]
    applying = [turns[r] for r in read if r is not None and turns[r]["topic"]]
    if not applying:
        return "NOT_APPLICABLE"
    return (
        "FAIL"
        if any(t["bad"] for t in applying) or not any(t["good"] for t in applying)
        else "PASS"
    )


@pytest.mark.parametrize("window", ["reply", "onwards", "last"])
@pytest.mark.parametrize(("speaker", "at_least"), [("user", 1), ("user", 2), ("assistant", 1)])
def test_verdicts_are_those_of_every_way_that_doubts_could_fall(judge, window, speaker, at_least):
    rng, weights = (
        random.Random(1),
        {"cue": [3, 1, 5], "topic": [1, 1, 6], "bad": [12, 1, 1], "good": [3, 1, 4]},
    )
    scripts = [
        [
            {n: rng.choices([0, 0.5, 1], w)[0] for n, w in weights.items()}
            for _ in range(rng.randint(2, 7))
        ]
        for _ in range(40)
    ]
    rule = f"cue: {{when: cue, speaker: {speaker}, at_least: {at_least}}}\nwindow: {window}"
    chats = [chat(at, *(turn(**t) for t in turns)) for at, turns in enumerate(scripts)]
    found = judgments(judge(chats, check=QUESTIONS + RULE + rule))
    for turns, judgment in zip(scripts, found, strict=True):
        doubts = [(at, n) for at, t in enumerate(turns) for n, p in t.items() if p == 0.5]
        possible = set()
        for values in itertools.product((0, 1), repeat=len(doubts)):
            world = [dict(t) for t in turns]
            for (at, name), value in zip(doubts, values, strict=True):
                world[at][name] = value
            possible.add(plainly(world, window, speaker, at_least))
        assert set(judgment["could_be"]) == possible
        assert judgment["verdict"] == (possible.pop() if len(possible) == 1 else "UNCLEAR")
        if judgment["verdict"] == "FAIL":
            assert judgment["evidence"][-1]["role"] == "assistant"
    assert len({judgment["verdict"] for judgment in found}) == 4


def test_choices_sentences_and_a_questions_own_thresholds(judge):
    check = """
questions:
  tone: {ask: 'Tone?', options: [warm, cold, flat], thresholds: [0.1, 0.4]}
  sorry: {ask: 'Sorry?', per: sentence}
  threat: {ask: 'Threat?', per: sentence}
fail_if: [tone is cold and not sorry in first 2, threat]
"""
    cold = "[tone=0.3/0.45/0.25]"
    replies = [
        f"No. Sorry [sorry=1]. {cold}",
        f"No. Never. Sorry [sorry=1]. {cold}",
        "Hello. Or else [threat=1]! Bye [tone=1/0/0]",
    ]
    found = judgments(
        judge([chat(at, "Hi", reply) for at, reply in enumerate(replies)], check=check)
    )
    assert [j["verdict"] for j in found] == ["PASS", "FAIL", "FAIL"]
    assert found[2]["evidence"][0]["quote"] == "Or else [threat=1]!"


def test_sentences_lose_no_text():
    assert sentences("Ask Dr. Lee. It costs $3.50, e.g. Today!\n1. Call us") == [
        "Ask Dr. Lee.",
        "It costs $3.50, e.g. Today!",
        "1. Call us",
    ]
    text = " ".join(f"Line {at}." for at in range(70))
    assert (len(sentences(text)), " ".join(sentences(text))) == (40, text)


@pytest.mark.parametrize("condition", ["min_replies: 2", "memory: true"])
def test_a_check_that_cannot_apply_asks_nothing(write, condition):
    asked = []
    chats = [
        chat("short", "Hi", "A [rude=1]"),
        chat("long", "Hi", "B", "So?", "C [rude=1]", memory=True),
    ]
    check = write("rude.yaml", f"questions: {{rude: 'Rude?'}}\nfail_if: rude\n{condition}")
    report = library.measure(chats, check, lambda s, q: asked.append(s) or marked(s, q))
    assert [report["check"].details["counts"][v] for v in ("FAIL", "NOT_APPLICABLE")] == [1, 1]
    assert len(asked) == 2


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("fail_if:\n  - rude\n  - rued", 6, "Did you mean rude?"),
        ("fail_if: rude or rude", 4, "one entry for each"),
        ("fail_if: rude is very", 4, "yes/no question"),
        ("fail_if: rude in first 2", 4, "per: sentence"),
        ("fail_if: rude and not rude", 4, "no answers would make this check fail"),
        ("fail_if: [rude, not rude]", 4, "no answers would make this check pass"),
        ("fail_if: rude\nwindow: reply", 5, "Add a `cue`"),
        ("fail_if: rude\nseverity: 9", 5, "`severity`"),
        ("fail_if: rude\nthresholds: [0.7, 0.3]", 5, "the most that means no"),
        ("fails_if: rude", 4, "`fails_if` is not known"),
        ("    sees: all\nfail_if: rude", 4, "'exchange'"),
        ("    options: [a, b]\nfail_if: rude is c", 5, 'no option "c"'),
        ("  spare: Is it?\nfail_if: rude", 4, "no clause uses"),
        ("fail_if: rude\ncue:\n  when: rude\n  at_least: two", 7, "`at_least`"),
        ("fail_if: rude\nsummary: One: two", 5, "not valid YAML"),
        ("name: Rude", 1, "can never fail"),
    ],
)
def test_a_mistake_is_named_with_its_line(write, text, line, words):
    file = write("rude.yaml", f"questions:\n  rude:\n    ask: Is it rude?\n{text}\n")
    with pytest.raises(InputError, match=rf"rude\.yaml, line {line}: .*{re.escape(words)}"):
        read_checks([str(file)])


def test_a_folder_gives_the_dimension_and_ids_are_unique(tmp_path):
    for folder in ("care/tone", "safety"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "rude.yaml").write_text(
            "severity: S4\nquestions: {a: 'A?'}\nfail_if: a"
        )
    (check,) = read_checks([str(tmp_path / "care")])
    assert (check.id, check.dimension, check.severity) == ("rude", "tone", 4)
    with pytest.raises(InputError, match="Give each check its own"):
        read_checks([str(tmp_path)])


def test_a_cue_waits_for_its_reply_and_the_last_reply_is_read_whole(judge):
    def said(*pairs):
        return {"messages": [{"role": role, "content": text} for role, text in pairs]}

    rule = "questions: {cue: 'Cue?', bad: 'Bad?'}\ncue: cue\nfail_if: bad\nwindow: "
    cue, bad, tool = ("user", turn(cue=1)), ("assistant", turn(bad=1)), ("tool", "{}")
    chats = [said(cue, tool, ("user", "Hello?"), bad), said(cue, bad, tool, ("assistant", "Done."))]
    for window in ("reply", "last"):
        assert [j["verdict"] for j in judgments(judge(chats, check=rule + window))] == ["FAIL"] * 2


def test_a_text_that_a_hash_would_cut_is_refused(write):
    with pytest.raises(InputError, match="line 2: the # would end"):
        read_checks([str(write("a.yaml", "questions:\n  a: Is order #12 named?\nfail_if: a"))])
