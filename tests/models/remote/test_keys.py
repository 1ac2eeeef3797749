"""A key goes only where the user said, and never in clear beyond this machine."""

import socket

import pytest

from tests.scripted import Reply, tickets
from trueplumb.errors import TrueplumbError
from trueplumb.models.protocol import Endpoint, Material
from trueplumb.models.providers import open_service
from trueplumb.models.remote.keys import credentials
from trueplumb.models.specs import read_lineup

KEY, OWN = "sk-the-vendors-key", "sk-beside-the-address"
# No test connects to this name, or looks it up.
AWAY = "models.invalid"
SERVICE = 'url: URL/x\nbody_template: {text: "{state}"}\n'


@pytest.fixture(autouse=True)
def vendor_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


@pytest.fixture
def measure(run, write):
    return lambda model, *flags: run(
        "calibration", write("t.csv", tickets(2)), "--model", model, "--no-save", "--yes", *flags
    )


@pytest.fixture
def no_network(monkeypatch):
    def refuse(*_, **__):
        pytest.fail("a name was looked up, or a connection opened")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


def bearer(server):
    (sent,) = {seen.headers.get("authorization") for seen in server.seen}
    return sent and sent.removeprefix("Bearer ")


def header_for(model):
    (spec,) = read_lineup([model]).specs.values()
    return credentials(open_service(spec, Material()).endpoint)[1].get("Authorization")


@pytest.mark.parametrize(("options", "sent"), [("", None), (",key_env=OPENAI_API_KEY", KEY)])
def test_another_address_gets_the_key_only_by_name(measure, server, options, sent):
    assert measure(f"openai:m{options}", "--base-url", server.url).code == 0
    assert bearer(server) == sent


def test_a_refusal_says_that_the_key_was_not_sent(measure, server):
    server.script = lambda _: Reply({}, 401)
    said = measure("openai:m", "--base-url", server.url).err
    assert ("was not sent" in said, ",key_env=" in said) == (True, True)


@pytest.mark.parametrize(
    ("exported", "dotenv", "sent"),
    [
        (True, "", KEY),
        (False, "OPENAI_BASE_URL=URL", None),
        (False, f"OPENAI_BASE_URL=URL\nOPENAI_API_KEY={OWN}", OWN),
        (False, f"A=URL\nB={OWN}\nOPENAI_BASE_URL=${{A}}/v1\nOPENAI_API_KEY=${{B}}", OWN),
    ],
)
def test_dotenv_directs_only_its_own_key(
    measure, server, write, monkeypatch, exported, dotenv, sent
):
    write(".env", dotenv.replace("=URL", f"={server.url}"))
    if exported:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert (measure("openai:m").code, bearer(server)) == (0, sent)


@pytest.mark.parametrize(
    "dotenv",
    [
        "OPENAI_BASE_URL=URL\nOPENAI_API_KEY=${OPENAI_API_KEY}",
        "OPENAI_BASE_URL=URL/${OPENAI_API_KEY}",
        "A=${OPENAI_API_KEY}\nOPENAI_BASE_URL=URL/${A}",
        "A=$\nOPENAI_BASE_URL=URL/${A}{OPENAI_API_KEY}",
    ],
)
def test_dotenv_cannot_draw_on_the_environment(measure, server, write, dotenv):
    write(".env", dotenv.replace("=URL", f"={server.url}"))
    result = measure("openai:m")
    assert (result.code, result.err.startswith(".env: "), server.seen) == (1, True, [])


def test_a_host_from_dotenv_gets_no_key_of_the_environment(measure, server, write, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    write(".env", "WHERE=127.0.0.1")
    file = SERVICE.replace("URL", f"http://${{WHERE}}:{server.server_port}") + "auth_env: MY_KEY"
    assert ("same place" in measure(f"http:{write('s.yaml', file)}").err, server.seen) == (True, [])


@pytest.mark.parametrize(
    ("kind", "file"),
    [
        ("http", SERVICE + "auth_env: OPENAI_API_KEY"),
        ("http", SERVICE + 'headers: {X-Note: "${OPENAI_API_KEY}"}'),
        ("http", SERVICE.replace("/x", "/${OPENAI_API_KEY}")),
        ("fallback", "models: ['openai:m,base_url=URL,key_env=OPENAI_API_KEY', mock]"),
    ],
)
def test_a_file_alone_sends_no_vendors_key_elsewhere(measure, server, write, kind, file):
    model = f"{kind}:{write('model.yaml', file.replace('URL', server.url))}"
    assert ("not that vendor's" in measure(model).err, server.seen) == (True, [])
    measure(f"{model},key_env=OPENAI_API_KEY")
    assert f"{server.seen[0].path}{server.seen[0].headers}".count(KEY) == 1


def test_no_step_of_a_chain_takes_its_key_to_base_url(measure, server, write, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    server.script = lambda seen: Reply({}, 400) if "chat" in seen.path else None
    chain = write("chain.yaml", "models: [openai:a, anthropic:b]")
    assert measure(f"fallback:{chain}", "--base-url", server.url).code == 0
    assert (len(server.seen), bearer(server)) == (4, None)


def test_a_service_files_key_stays_with_its_address(measure, server, write, monkeypatch):
    monkeypatch.setenv("MY_KEY", OWN)
    file, moved = SERVICE.replace("URL", "http://127.0.0.1:1"), f"--base-url={server.url}"
    in_header = write("header.yaml", file + 'headers: {X-Key: "${MY_KEY}"}')
    assert (",key_env=MY_KEY" in measure(f"http:{in_header}", moved).err, server.seen) == (True, [])
    measure(f"http:{write('bearer.yaml', file + 'auth_env: MY_KEY')}", moved)
    assert bearer(server) is None


@pytest.mark.usefixtures("no_network", "run")
@pytest.mark.parametrize(
    ("url", "sent"),
    [
        ("https://api.openai.com/v1", True),
        ("https://API.openai.com:443/v2", True),
        ("http://api.openai.com/v1", False),
        (f"https://api.openai.com.{AWAY}/v1", False),
    ],
)
def test_the_vendors_address_is_its_scheme_host_and_port(url, sent):
    assert bool(header_for(f"openai:m,base_url={url}")) == sent


@pytest.mark.usefixtures("no_network")
def test_no_key_goes_in_clear_beyond_loopback(measure, write, monkeypatch):
    monkeypatch.setenv("MY_KEY", OWN)
    monkeypatch.setenv("LAYA_API_KEY", OWN)
    file = SERVICE.replace("URL", f"http://{AWAY}")
    for model in (
        f"openai:m,base_url=http://{AWAY},key_env=OPENAI_API_KEY",
        f"openai:m,base_url=http://localhost.{AWAY},key_env=MY_KEY",
        f"laya:english,base_url=http://{AWAY}",
        f"http:{write('a.yaml', file + 'auth_env: MY_KEY')}",
        "http:" + str(write("b.yaml", file + 'headers: {X-Note: "${MY_KEY}"}')),
        "http:" + str(write("c.yaml", file.replace("/x", "/x?k=${MY_KEY}"))),
    ):
        assert "in clear" in measure(model).err
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://{AWAY}")
    assert header_for("openai:m") is None


def test_a_redirect_is_not_followed(measure, server):
    server.script = lambda _: Reply({}, 307, {"Location": f"{server.url}/elsewhere"})
    measure("openai:m,key_env=OPENAI_API_KEY", "--base-url", server.url)
    assert {seen.path for seen in server.seen} == {"/chat/completions"}


def test_a_key_goes_bare_under_a_header_of_its_own_and_never_in_clear(monkeypatch):
    monkeypatch.setenv("OURS", "key-0123456789")
    endpoint = Endpoint("https://ours.example/", key_env="OURS", key_header="api-key")
    assert credentials(endpoint)[1:] == ({"api-key": "key-0123456789"}, ["key-0123456789"])
    with pytest.raises(TrueplumbError, match="in clear"):
        credentials(endpoint._replace(url="http://ours.example/"))
