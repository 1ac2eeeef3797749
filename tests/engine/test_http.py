"""One request, against loopback servers and proxies that behave well and badly."""

import gzip
import itertools
import logging
import os
import select
import socket
import socketserver
import ssl
import subprocess
import threading
import time
import zlib
from contextlib import ExitStack, closing, suppress

import pytest

from tests.scripted import Reply, ScriptedServer, tickets
from trueplumb.engine.http import Poster
from trueplumb.engine.statuses import judge
from trueplumb.errors import TrueplumbError
from trueplumb.models.protocol import Endpoint

KEY = "sk-secret-0123456789"
# It stands for a host beyond this machine, and leads to 127.0.0.1.
AWAY = "models.invalid"
OK = b"HTTP/1.1 200 OK\r\n"
LOGIN = b"Proxy-Authorization: Basic bWU6cEB3\r\n"


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    def look_up(host, *more, real=socket.getaddrinfo):
        if host not in (AWAY, "127.0.0.1"):
            raise socket.gaierror(f"{host} is not a host of this test")
        return real("127.0.0.1", *more)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setenv("MY_KEY", KEY)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    made = f"req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:{AWAY}"
    subprocess.run(["openssl", *made.split()], check=True, capture_output=True, cwd=folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return context, str(folder / "cert.pem")


@pytest.fixture
def secure(certificate, monkeypatch):
    server = ScriptedServer()
    server.socket = certificate[0].wrap_socket(server.socket, server_side=True)
    monkeypatch.setenv("SSL_CERT_FILE", certificate[1])
    with server:
        yield server


@pytest.fixture
def listen():
    """Start a server that hands each connection to a function, and return its address."""

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = True

    def listen(handle, tls=None):
        def handler(connection, *_):
            with suppress(OSError):
                handle(connection)

        server = servers.enter_context(Server(("127.0.0.1", 0), handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.callback(server.shutdown)
        return f"{'https' if tls else 'http'}://127.0.0.1:{server.server_address[1]}"

    with ExitStack() as servers:
        yield listen


def read_until(connection, end):
    heard = b""
    while not heard.endswith(end) and (piece := connection.recv(1)):
        heard += piece
    return heard


def sending(pieces, pause=0.0):
    def handle(connection):
        read_until(connection, b"\r\n\r\n{}")
        for piece in pieces:
            connection.sendall(piece)
            time.sleep(pause)

    return handle


def tunnel_to(server, heard):
    """A proxy that notes all that the client sends it, and leads only to this server."""

    def handle(client):
        heard.append(read_until(client, b"\r\n\r\n"))
        if LOGIN not in heard[-1]:
            client.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
            return
        with socket.create_connection(server.server_address) as onward:
            client.sendall(OK + b"\r\n")
            relay(client, onward, heard)

    return handle


def relay(client, onward, heard):
    while piece := (end := select.select([client, onward], [], [])[0][0]).recv(65_536):
        heard.append(piece)
        (onward if end is client else client).sendall(piece)


def post(url, body=b"{}", **more):
    with closing(Poster(Endpoint(url, **more))) as poster:
        return poster.post(body)


@pytest.mark.parametrize(
    ("sent", "status", "text"),
    [
        (OK + b"Transfer-Encoding: chunked\r\n\r\n1\r\n[\r\n2\r\n7]\r\n0\r\n\r\n", 200, "[7]"),
        (b"HTTP/1.0 200 OK\r\n\r\n[7]", 200, "[7]"),
        (
            b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 Made\r\ncontent-length: 6\r\n\r\n\xef\xbb\xbf[7]",
            201,
            "[7]",
        ),
        (OK + b"Content-Length: 9\r\n\r\n[7]", None, "closed connection"),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n1\r\n7\r\n", None, "closed connection"),
        (b"SSH-2.0-Other\r\n\r\n", None, "illegal status line"),
        (b"", None, "disconnected"),
    ],
    ids=["chunked", "no length", "continue and a mark", "cut", "chunks cut", "not HTTP", "nothing"],
)
def test_every_framing_is_read_and_a_cut_reply_is_no_reply(listen, sent, status, text):
    closed = threading.Semaphore(0)

    def handle(connection):
        sending([sent[at : at + 7] for at in range(0, len(sent), 7)])(connection)
        connection.close()
        closed.release()

    with closing(Poster(Endpoint(listen(handle)))) as poster:
        for _ in range(2):
            posted = poster.post(b"{}")
            assert (posted.status, posted.sent) == (status, True)
            assert posted.text == text if status else text in posted.text
            assert closed.acquire(timeout=30)


@pytest.mark.parametrize(("name", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_compressed_reply_is_read_up_to_the_same_size(server, name, pack):
    def reply_with(packed):
        server.script = lambda _: Reply(packed, headers={"Content-Encoding": name})
        return post(server.url)

    assert reply_with(pack(b"[7]"))[:2] == (200, "[7]")
    assert name in server.seen[0].headers["accept-encoding"]
    assert reply_with(pack(b" " * 17_000_000))[:2] == (None, "the reply is over 16 MB")
    assert reply_with(b"not packed").status is None
    server.script = lambda _: Reply(
        pack(pack(b"7")), headers={"Content-Encoding": f"{name},{name}"}
    )
    assert post(server.url)[:2] == (None, "the reply is compressed more than once")


def test_a_reply_without_end_is_given_up(listen):
    endless = itertools.chain([OK + b"\r\n"], itertools.repeat(b" " * 65_536))
    assert post(listen(sending(endless)))[:2] == (None, "the reply is over 16 MB")


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize(
    ("start", "drop"),
    [(OK + b"X-Slow: ", b"a"), (OK + b"\r\n", b" "), (b"", b"HTTP/1.1 102 Processing\r\n\r\n")],
    ids=["head", "body", "interim replies"],
)
def test_the_timeout_is_for_the_whole_request(listen, certificate, monkeypatch, start, drop, tls):
    monkeypatch.setenv("SSL_CERT_FILE", certificate[1])
    url = listen(sending([start, *[drop] * 600], pause=0.05), tls and certificate[0])
    posted = post(url, timeout=1)
    assert (posted.status, posted.text, posted.sent) == (None, "no reply in 1 s", True)
    assert 0.99 <= posted.seconds < 15


def test_each_request_on_a_kept_connection_has_its_own_time(server):
    with closing(Poster(Endpoint(server.url, timeout=1))) as poster:
        assert poster.post(b"{}").status == 404
        time.sleep(1.1)
        assert poster.post(b"{}").status == 404


def test_a_large_body_that_is_refused_unread_gets_its_reason(listen):
    def refuse(connection):
        read_until(connection, b"\r\n\r\n")
        connection.sendall(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")

    assert post(listen(refuse), b" " * 30_000_000).status == 413


def test_a_request_that_found_no_server_was_not_sent(listen):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert not post(f"http://127.0.0.1:{closed.getsockname()[1]}").sent
    silent = listen(lambda _: time.sleep(5)).replace("http", "https")
    assert post(silent, timeout=0.2)[::4] == (None, False)


def test_a_certificate_is_checked(secure, run, write, monkeypatch):
    url = secure.url.replace("http", "https")
    flags = ["calibration", write("t.csv", tickets(6)), "--model", "openai:m", "--base-url", url]
    assert run(*flags, "--json")["answered"]["value"] == 1
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "certificate" in run(*flags, "--no-cache").err.lower()
    assert (post(url).sent, len(secure.seen)) == (False, 6)


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_a_proxy_carries_plain_requests_but_no_key(server, monkeypatch, variable):
    monkeypatch.setenv(variable, server.url.replace("//", "//me:pw@"))
    post(f"http://{AWAY}/v1")
    with pytest.raises(TrueplumbError, match="in clear"):
        post(f"http://{AWAY}/v1", key_env="MY_KEY")
    (seen,) = server.seen
    assert seen.path == f"http://{AWAY}/v1"
    assert seen.headers["proxy-authorization"] == "Basic bWU6cHc="


@pytest.mark.parametrize(
    ("variable", "tls"), [("HTTPS_PROXY", False), ("ALL_PROXY", False), ("HTTPS_PROXY", True)]
)
def test_a_key_passes_a_proxy_unseen(secure, listen, certificate, monkeypatch, variable, tls):
    heard = []
    proxy = listen(tunnel_to(secure, heard), tls and certificate[0])
    monkeypatch.setenv(variable, proxy.replace("//", "//me:p%40w@"))
    assert post(f"https://{AWAY}/v1", key_env="MY_KEY").status == 404
    assert heard[0].startswith(f"CONNECT {AWAY}:443 ".encode())
    assert KEY.encode() not in b"".join(heard)
    assert secure.seen[0].headers["authorization"] == f"Bearer {KEY}"
    assert "proxy-authorization" not in secure.seen[0].headers


def test_a_request_that_a_proxy_refuses_or_holds_up_was_not_sent(secure, listen, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", listen(tunnel_to(secure, [])))
    refused = post(f"https://{AWAY}/v1")
    assert (refused.text, refused.sent) == ("407 Proxy Authentication Required", False)
    monkeypatch.setenv("HTTPS_PROXY", listen(lambda _: time.sleep(5)))
    assert not post(f"https://{AWAY}/v1", timeout=0.2).sent


def test_no_proxy_is_used_for_this_machine_or_for_no_proxy(server, listen, monkeypatch):
    reached = []
    for variable in ("HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(variable, listen(reached.append))
    post(server.url, key_env="MY_KEY")
    monkeypatch.setenv("NO_PROXY", f"other.invalid,{AWAY}")
    post(f"http://{AWAY}:{server.server_port}")
    assert (len(server.seen), reached) == (2, [])


def test_a_key_passes_a_socks_proxy_unseen(secure, listen, monkeypatch):
    heard = []

    def socks(client):
        # The greeting, the login and the destination, by RFC 1928 and RFC 1929.
        for answer in (b"\5\2", b"\1\0", b"\5\0\0\1" + bytes(6)):
            heard.append(client.recv(1_024))
            client.sendall(answer)
        with socket.create_connection(secure.server_address) as onward:
            relay(client, onward, heard)

    monkeypatch.setenv("ALL_PROXY", listen(socks).replace("http://", "socks5h://me:pw@"))
    assert post(f"https://{AWAY}/v1", key_env="MY_KEY").status == 404
    assert (heard[1], AWAY.encode() in heard[2]) == (b"\1\2me\2pw", True)
    assert KEY.encode() not in b"".join(heard)


@pytest.mark.parametrize("kind", ["socks", "socks4"])
def test_a_socks_proxy_is_in_the_way_only_of_what_would_go_through_it(
    server, listen, monkeypatch, kind
):
    reached, away = [], f"http://{AWAY}:{server.server_port}"
    monkeypatch.setenv("ALL_PROXY", listen(reached.append).replace("http://", f"{kind}://me:pw@"))
    with pytest.raises(TrueplumbError, match=r"^ALL_PROXY names a SOCKS .*socks5.*NO_PROXY") as no:
        post(away)
    assert "me:pw" not in str(no.value)
    post(server.url)
    monkeypatch.setenv("NO_PROXY", f"other.invalid, {AWAY}")
    post(away)
    monkeypatch.delenv("NO_PROXY")
    monkeypatch.setenv("HTTP_PROXY", server.url)
    post(away)
    assert (len(server.seen), reached) == (3, [])


@pytest.mark.parametrize("location", ["/elsewhere", "http://[", "https:elsewhere"])
def test_a_redirect_is_reported_and_neither_followed_nor_billed(server, location):
    server.script = lambda _: Reply({}, 307, {"Location": location})
    judged = judge(post(server.url, key_env="MY_KEY"))
    assert (judged.meaning, judged.billable, len(server.seen)) == ("unusable", False, 1)
    assert location in judged.cause


def test_the_timeout_covers_a_body_that_is_read_slowly(listen):
    def sip(connection):
        while connection.recv(500_000):
            time.sleep(0.02)

    posted = post(listen(sip), b" " * 200_000_000, timeout=1)
    assert (posted.status, posted.text, posted.sent) == (None, "no reply in 1 s", True)
    assert posted.seconds < 6


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("HTTPS_PROXY", "ftp://me:hunter2@127.0.0.1:1"),
        ("HTTPS_PROXY", "http://me:hunter2/@127.0.0.1:1"),
        ("SSL_CERT_FILE", "missing.pem"),
    ],
)
def test_a_setting_that_cannot_be_used_is_named_and_not_shown(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(TrueplumbError, match=variable) as raised:
        Poster(Endpoint(f"https://{AWAY}"))
    assert "hunter2" not in str(raised.value)


def test_a_key_in_the_address_reaches_no_log(server, caplog):
    server.script = lambda seen: Reply({}, 307, {"Location": seen.path})
    with caplog.at_level(logging.DEBUG):
        posted = post(server.url + "/x?key=${MY_KEY}")
    assert KEY in server.seen[0].path
    assert KEY not in f"{caplog.text}{posted}"


def test_a_cookie_is_not_sent_back_and_a_files_headers_win(server):
    server.script = lambda _: Reply({}, headers={"Set-Cookie": "who=me"})
    with closing(Poster(Endpoint(server.url, headers={"accept": "text/json"}))) as poster:
        poster.post(b"{}")
        poster.post(b"{}")
    assert "cookie" not in server.seen[1].headers
    assert server.seen[1].headers["accept"] == "text/json"
