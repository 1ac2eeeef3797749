import pytest

from tests.models.remote.vendors import CAUSE, KEY
from tests.scripted import TEAMS
from trueplumb.models.protocol import Material, Spec
from trueplumb.models.remote.http import Http

SYS1BENCH = """
adapter: generic_http
model_id: vendor/one
url: {url}/decide
auth_env: VENDOR_API_KEY
type_map: {{choice: choice, score: score, noul: boolean}}
body_template: {{"model": "{{model_id}}", "input": "{{state}}", "questions": "{{questions}}"}}
answers_path: [result, answers]
fields:
  probs: [[probabilities], [distribution]]
  p_true: [[probability]]
  input_tokens: [[usage, input_tokens]]
price_per_m_input: 2
max_options: 255
"""


def test_a_sys1bench_file_is_read_as_it_is(server, measure_file, write, monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "vendor-key-123")
    stated = {
        "boolean": {"probability": 0.8},
        "score": {"distribution": {"1": 0.1, "2": 0.9}},
        "choice": {"probabilities": [0.3, 0.7]},
    }
    server.script = lambda seen: {
        "result": {"answers": {"label": stated[seen.body["questions"]["label"]["type"]]}},
        "usage": {"input_tokens": 500},
    }
    rows = [
        {
            "id": 1,
            "text": "a",
            "question_type": "noul",
            "labels": ["no", "yes"],
            "gold_label": "yes",
        },
        {"id": 2, "text": "b", "question_type": "score", "labels": ["1", "2"], "gold_label": "2"},
        {"id": 3, "text": "c", "question_type": "choice", "labels": ["x", "y"], "gold_label": "y"},
    ]
    file = write("vendor.yaml", SYS1BENCH.format(url=server.url))
    result = measure_file(rows, "--model", f"http:{file}", "--max-cost-usd", 1)
    assert sorted(f["value"] for f in result.all("brier")) == pytest.approx([0.01, 0.04, 0.09])
    assert result["spend"]["value"] == pytest.approx(0.003)
    assert "undated" in result["cost"]["details"]["notes"][0]
    levels = next(s for s in server.seen if s.body["input"] == "b")
    assert levels.body["questions"]["label"]["criteria"][1] == {"level": 2, "description": "2"}
    assert levels.headers["authorization"] == "Bearer vendor-key-123"


@pytest.mark.parametrize(
    ("reply", "lines"),
    [
        ({"probabilities": {"BILLING": 0.6, "delivery": 0.3, "returns": 0.1}}, ""),
        ([0.6, 0.3, 0.1], ""),
        ({"predictions": [[0.6, 0.3, 0.1]]}, "answers_path: [predictions, 0]"),
        (
            {"labels": TEAMS[::-1], "scores": [0.1, 0.3, 0.6]},
            "fields: {probs: scores, labels: labels}",
        ),
        ([[{"label": "L0", "score": 0.6}]], "label_map: {L0: billing}"),
    ],
)
def test_usual_shapes_of_reply_are_found(server, ask, write, reply, lines):
    server.script = lambda _: reply
    file = write(
        "own.yaml", f'url: http://127.0.0.1:1/x\nbody_template: {{text: "{{state}}"}}\n{lines}'
    )
    assert ask(f"http:{file}")["departure"]["details"]["mean_probability"] == pytest.approx(0.6)


def test_a_placeholder_in_a_users_text_stays_text(server, ask, write, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "own-key-12345")
    server.script = lambda _: {"choice": "a"}
    file = write(
        "own.yaml",
        'url: http://127.0.0.1:1/x\nheaders: {X-Api-Key: "${OWN_KEY}"}\nbody_template: {prompt: "Sort {state} into {options}", n: 1}',
    )
    ask(
        f"http:{file},key_env=OWN_KEY",
        rows=write("rows.csv", "text,label\n{options} ${OWN_KEY},a\nplain,b\n"),
    )
    assert {"prompt": 'Sort {options} ${OWN_KEY} into ["a", "b"]', "n": 1} in [
        s.body for s in server.seen
    ]
    assert server.seen[0].headers["x-api-key"] == "own-key-12345"


def test_the_printed_template_works_on_the_reply_that_it_describes(server, ask, run, write):
    server.script = lambda _: {
        "result": {"scores": {"billing": 0.8, "delivery": 0.2}},
        "version": "7",
    }
    result = ask(f"http:{write('own.yaml', run('models', 'http:template').out)}")
    assert server.seen[0].path == "/classify"
    assert result["model"]["details"]["answered_by"] == {"7": 12}
    assert result["answered"]["details"]["rates"]["partial"] == 1
    assert result["brier_multiclass"]["value"] is None


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("model_id: x", "`url` is missing"),
        ("url: http://127.0.0.1:1\nurls: x", "`urls` is not known"),
        ("url: nowhere", "not a web address"),
        ("url: http://127.0.0.1:1\nbody_template:\n  text: {state}", "with the quotes"),
        ("url: http://127.0.0.1:1\nheaders: {Authorization: Bearer hunter2hunter2}", "${NAME}"),
        ("url: http://127.0.0.1:1?api_key=hunter2hunter2", "${NAME}"),
        ("url: http://127.0.0.1:1\nauth_env: hunter2hunter2", "not the key"),
        ("url: http://me:hunter2hunter2@127.0.0.1:1", "holds a key"),
        ("url: http://127.0.0.1:1\ntimeout_s: soon", "`timeout_s`"),
        ("url: [", "line 1"),
    ],
)
def test_a_mistake_in_the_file_is_named(ask, write, tmp_path, content, said):
    result = ask(f"http:{write('own.yaml', content)}")
    assert "own.yaml" in result.err
    assert said in result.err
    assert "hunter2" not in result.err
    assert not (tmp_path / "results").exists()


def test_the_hubs_client_sends_what_the_packaged_examples_do(server, ours, monkeypatch):
    from huggingface_hub import InferenceClient

    monkeypatch.setenv("HF_TOKEN", KEY)
    server.script = lambda seen: [scores] if "top_k" in seen.body["parameters"] else scores
    scores = [{"label": "factory", "score": 0.7}, {"label": "transit", "score": 0.3}]
    client = InferenceClient(model=f"{server.url}/model", token=KEY)
    for example, call in (
        (
            "hub-zero-shot",
            lambda: client.zero_shot_classification("Lid cracked", ["transit", "factory"]),
        ),
        ("hub-classifier", lambda: client.text_classification("Lid cracked", top_k=100)),
    ):
        server.seen.clear()
        assert call()[0].score == 0.7
        answers = ours(f"http:{example},key_env=HF_TOKEN", {"c": CAUSE}, base="/model")
        assert answers["c"].probabilities == (0.3, 0.7)
        theirs, own = server.seen
        theirs.body["parameters"].pop("multi_label", None)
        assert (own.body, own.headers["authorization"]) == (
            theirs.body,
            theirs.headers["authorization"],
        )


def test_one_path_to_a_count_is_read_as_sys1benchs_docstring_gives_it():
    def tokens(usage, **fields):
        file = {"url": "http://127.0.0.1/", "fields": fields}
        return Http(Spec(name="m", provider="http", file=file), Material()).receipt(usage).tokens

    assert tokens({"meta": {"read": 7}}, input_tokens=["meta", "read"])[:2] == (7, 0)
    thought = {"prompt_tokens": 7, "completion_tokens": 1, "total_tokens": 508}
    assert tokens({"usage": thought})[:2] == (7, 501)
