"""Azure OpenAI, beside the SDK's own client for it."""

import pytest

from tests.models.remote.chat_servers import openai, refusal
from tests.models.remote.vendors import CAUSE, KEY
from tests.scripted import tickets
from trueplumb.errors import UsageError
from trueplumb.models.protocol import Material
from trueplumb.models.providers import open_service
from trueplumb.models.specs import read_lineup

RESOURCE = "https://r.openai.azure.com"
DATED = f"{RESOURCE}/openai/deployments/prod/chat/completions?api-version=2024-10-21"
V1 = f"{RESOURCE}/openai/v1/chat/completions"


def endpoint(model):
    (spec,) = read_lineup([model]).specs.values()
    return open_service(spec, Material()).endpoint


@pytest.mark.parametrize(
    "variables", [["API_KEY"], ["AD_TOKEN"], ["API_KEY", "AD_TOKEN"]], ids="+".join
)
def test_the_sdk_sends_the_same_by_the_same_variables(server, ours, monkeypatch, variables):
    from openai import AzureOpenAI

    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{server.url}/")
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01-preview")
    for name in variables:
        monkeypatch.setenv(f"AZURE_OPENAI_{name}", f"{name}-{KEY}")
    server.script = lambda _: {"choices": []}
    ours("azure:my prod", {"c": CAUSE})
    with AzureOpenAI() as client:
        client.chat.completions.create(**server.seen[0].body)
    own, theirs = server.seen
    assert (own.path, own.body["model"]) == (theirs.path, "my prod")
    for name in ("authorization", "api-key"):
        assert own.headers.get(name) == theirs.headers.get(name)


@pytest.mark.parametrize(
    ("options", "url"),
    [
        (f"base_url={RESOURCE}", V1),
        (f"base_url={RESOURCE}/openai/v1/", V1),
        (f"base_url={V1}", V1),
        (f"base_url={RESOURCE},api_version=preview", f"{V1}?api-version=preview"),
        (f"base_url={RESOURCE}/openai,api_version=2024-10-21", DATED),
        (f"base_url={DATED}", DATED),
    ],
)
def test_every_address_that_the_portal_shows_is_taken(options, url):
    assert endpoint(f"azure:prod,{options}").url == url


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("azure:prod", "AZURE_OPENAI_ENDPOINT"),
        (f"azure:test,base_url={DATED}", "another deployment"),
    ],
)
def test_an_address_that_is_missing_or_another_deployments_is_refused(model, cause):
    with pytest.raises(UsageError, match=cause):
        endpoint(model)


def test_the_key_stays_with_its_resource(monkeypatch, write):
    chain = write("chain.yaml", f"models: [mock, 'azure:prod,base_url={RESOURCE}']")
    with pytest.raises(UsageError, match="would send your AZURE_OPENAI_API_KEY"):
        read_lineup([f"fallback:{chain}"])
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://own.openai.azure.com")
    assert endpoint(f"azure:prod,base_url={RESOURCE}").key_env is None


def test_a_deployment_works_by_its_name_alone(server, run, write, monkeypatch, tmp_path):
    def script(seen):
        if seen.headers.get("api-key") != KEY:
            return refusal("Access denied due to invalid subscription key", 401)
        return openai(seen) if seen.path == "/openai/v1/chat/completions" else refusal("", 404)

    server.script = script
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)
    file = write("tickets.csv", tickets(12))
    assert (
        "AZURE_OPENAI_API_KEY is not set" in run("calibration", file, "--model", "azure:prod").err
    )
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    result = run("calibration", file, "--model", "azure:prod", "--json")
    assert result["ece"]["value"] == pytest.approx(0.2)
    assert not any(KEY.encode() in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


def test_a_deployment_is_asked_and_priced_as_the_model_that_it_serves(server, ask, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    server.script = openai
    estimate = ask("azure:prod,model=gpt-6-luna", "--dry-run")["estimate"]
    assert estimate["value"] > 0
    assert '"reasoning_effort":"none"' in estimate["details"]["body"]
