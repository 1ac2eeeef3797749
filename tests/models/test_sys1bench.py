"""sys1bench's configurations of models."""

import pytest

from tests.scripted import tickets
from trueplumb import TrueplumbError
from trueplumb.models.specs import read_lineup

HYBRID = """adapter: hybrid_router
threshold: 0.9
primary: {adapter: mock, skill: 0.5, latency_ms: 3}
fallback:
  adapter: mock
  skill: 1
"""


def specs(write, text):
    lineup = read_lineup([f"sys1bench:{write('config.yaml', text)}"])
    return [(spec.provider, spec.target, spec.options) for spec in lineup.specs.values()]


@pytest.mark.parametrize("provider", ["sys1bench", "router"])
def test_a_hybrid_runs_as_a_router(run, write, provider):
    model = f"--model={provider}:{write('hybrid.yaml', HYBRID)}"
    found = run("calibration", write("t.csv", tickets(600)), model, "--json", "--no-save")
    # The mock is under 0.9 sure of 59% of its answers. The others are right half of the time.
    assert found["accuracy"]["value"] == pytest.approx(0.59 + 0.41 / 2, abs=0.06)


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        (
            "adapter: jev_typesafe\nmodel_id: own\nurl: http://127.0.0.1:1/v1/systemone\n"
            "api_key: local\ndeployment: local\ntimeout_s: 9",
            ("typesafe", "own", {"base_url": "http://127.0.0.1:1/v1/systemone"}),
        ),
        (
            "adapter: laya_local\ncheckpoint: laya-multilingual\nmax_len: 900",
            ("laya", "convaiinnovations/laya", {"subfolder": "multilingual", "max_len": "900"}),
        ),
        ("adapter: nli_zeroshot\nmodel_id: a/b\ndevice: 1", ("hf", "a/b", {"device": "cuda:1"})),
        (
            "adapter: llm_constrained\nmodel_id: m\ntop_logprobs: 5",
            ("openai", "m", {"base_url": "http://localhost:8000/v1", "top": "5"}),
        ),
        (
            "adapter: encoder_finetuned\nmodel_id: a/b\ntrain_n: 50\ntrain_seed: 3\nlr: 1e-4",
            ("finetuned", "a/b", {"examples": "50", "lr": "1e-4"}),
        ),
        ("adapter: embed_knn", ("embedded", "", {})),
        ("adapter: majority_prior", ("majority", "", {})),
        ("adapter: regex_keyword\nrules: {t.q: {a: [x]}}", ("keywords", "config.yaml", {})),
        ("adapter: generic_http\nurl: http://127.0.0.1:1/", ("http", "config.yaml", {})),
    ],
)
def test_each_adapter_has_its_equal(write, text, spec):
    assert specs(write, text) == [spec]


def test_a_hybrid_may_fall_back_on_a_hybrid_and_on_a_file_of_rules(write):
    write("rules.yaml", "t.q: {a: [x]}")
    inner = "{adapter: hybrid_router, primary: {adapter: majority_prior}, fallback: RULES}"
    rules = "{adapter: regex_keyword, rules_path: rules.yaml}"
    text = f"adapter: hybrid_router\nfallback: {inner.replace('RULES', rules)}"
    assert [spec[0] for spec in specs(write, text)] == ["mock", "majority", "keywords"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model_id: a", "`adapter` is missing"),
        ("- mock", "`adapter` is missing"),
        ("adapter: mine", '`adapter` is "mine"'),
        ("adapter: mock\nskil: 1", "mock has no `skil`"),
        ("adapter: embed_knn\nmodel_id: a/b", "cannot change it"),
        ("adapter: jev_typesafe\napi_key: sk-123", r"^(?!.*sk-123).*Move it to \.env"),
        ("adapter: hybrid_router\nthreshold: 7", "`threshold` is"),
        ("adapter: hybrid_router\nprimary: {skill: 1}", "primary: `adapter` is missing"),
        ("adapter: regex_keyword", "config.yaml"),
        (
            "adapter: llm_constrained\napi_key_env: ANTHROPIC_API_KEY",
            "would send your ANTHROPIC_API_KEY",
        ),
    ],
)
def test_what_cannot_be_kept_to_is_refused(write, text, message):
    with pytest.raises(TrueplumbError, match=message):
        specs(write, text)
