"""Another tool's log is read, or the stop names the tool."""

import pytest

TEXTS = [{"text": f"message {at}", "label": ["cat", "dog", "fox"][at % 3]} for at in range(12)]


def figures(result):
    return result["rows"]["value"], result["accuracy"]["value"], result["ece"]["value"]


def test_real_logs(measure_file, data):
    harness = measure_file(data / "logs" / "lm-eval-mathqa.jsonl")
    assert figures(harness) == pytest.approx((16, 0.125, 0.458), abs=5e-4)
    games = measure_file(data / "logs" / "nfl_games.csv")
    assert figures(games)[:2] == pytest.approx((1882, 0.644), abs=5e-4)
    assert games["rows"]["details"]["set_aside"] == 7
    assert "an Inspect log" in measure_file(data / "logs" / "inspect-arc.json").err
    assert "lighteval's details" in measure_file(data / "logs" / "lighteval-anli.parquet").err


def reply(*tokens):
    content = [{"token": token, "logprob": -0.1, "top_logprobs": []} for token in tokens]
    return {"choices": [{"logprobs": {"content": content}}]}


@pytest.mark.parametrize(
    ("fields", "tool"),
    [
        ({"filtered_resps": ["cat"], "exact_match": 1}, "lm-evaluation-harness"),
        ({"response": reply("It", " is", " a", " cat")}, "OpenAI"),
        (dict.fromkeys(["prompt", "provider", "response", "gradingResult"], "x"), "promptfoo"),
    ],
)
def test_a_log_that_cannot_be_read_is_named(measure_file, fields, tool):
    assert tool in measure_file([row | fields for row in TEXTS]).err


def test_fasttexts_likeliest_labels_are_a_map_and_never_texts_to_ask(measure_file, write):
    sure, labels = [0.7, 0.6, 0.8, 0.5], [f"__label__{name}" for name in "abab"]
    lines = "".join(f"{label} {p} __label__c 0.1\n" for label, p in zip(labels, sure, strict=True))
    result = measure_file(lines, "--gold", write("y.txt", "\n".join(labels)), name="p.txt")
    assert result["brier"]["value"] == pytest.approx(sum((1 - p) ** 2 for p in sure) / 4)
