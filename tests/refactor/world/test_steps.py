"""The steps that use a result, answer a request, or enter an app."""

import asyncio
import contextlib
import json
import sqlite3
import subprocess
import urllib.request

import click
import flask
import httpx
import pytest
import requests

URL = "https://example.com/a"


def test_a_block_is_entered_and_left_in_one_task(see):
    @contextlib.asynccontextmanager
    async def same_task():
        task = asyncio.current_task()
        with contextlib.suppress(KeyError):
            yield 1
        print(task is asyncio.current_task())

    assert see(same_task) == {"returns": "<a context manager>"}
    assert see.returned.enter("f")["returns"] == "1"
    assert see.returned.leave(KeyError) == {"returns": "None", "prints": "'True\\n'"}
    assert see.again() == {"returns": "None"}


def test_a_function_gives_its_outcomes_in_turn(see):
    see(lambda work: work, see.returned.a_function(KeyError, 5))
    calls = [see.returned.call("f", 1, b=2) for _ in range(3)]
    assert [own.get("raises") or own["returns"] for own in calls] == ["KeyError", "5", "5"]
    assert calls[0]["runs"] == "work(1, b=2)"


def test_each_library_sends_the_same_request_in_the_same_words(see):
    body, kind = json.dumps({"b": 1, "a": 2}).encode(), {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{URL}?y=a%20b&x=1", body, kind)
    given = {"params": {"x": 1, "y": "a b"}, "json": {"a": 2, "b": 1}, "timeout": 3}
    see.http.answer({"json": [7]})
    seen = [
        see(lambda: json.load(urllib.request.urlopen(request, timeout=3))),
        see(lambda: requests.post(URL, **given).json()),
        see(lambda: httpx.post(URL, **given).json()),
    ]
    sent = (
        f'send POST {URL}?x=1&y=a+b with {{"a": 2, "b": 1}} and the headers '
        "{'content-type': 'application/json'}, waiting 3.0 s"
    )
    assert seen == [{"returns": "[7]", "tries": sent}] * 3


@pytest.mark.parametrize(
    ("get", "reply", "error"),
    [
        (requests.get, "refused", "ConnectionError"),
        (requests.get, "timeout", "ReadTimeout"),
        (httpx.get, "refused", "ConnectError"),
        (httpx.get, "reset", "ReadError"),
        (urllib.request.urlopen, "refused", "URLError"),
        (urllib.request.urlopen, {"status": 404}, "HTTPError"),
    ],
)
def test_a_fault_is_the_librarys_own_error(see, get, reply, error):
    see.http.answer(reply)
    assert see(lambda: get(URL, timeout=1))["raises"].startswith(f"{error}(")


def test_an_unchecked_certificate_shows_and_endless_requests_end(see):
    def for_ever():
        while True:
            with contextlib.suppress(OSError):
                requests.get(URL)

    see.http.answer({})
    assert see(lambda: httpx.get(URL, verify=False) and None)["tries"].endswith("the certificate")
    assert see(for_ever)["ends"] == "after 25 requests"


def test_a_command_is_answered_and_never_started(see):
    see.process.answer({"out": "a\n"}, {"code": 3}, "timeout")
    run = lambda: subprocess.check_output(["no-such-tool", "-v"], input=b"x", timeout=2)
    assert see(run) == {
        "returns": "b'a\\n'",
        "tries": "run ['no-such-tool', '-v'], wait 2.0 s for it, give it b'x'",
    }
    assert see(run)["raises"].startswith("CalledProcessError")
    assert see(run)["raises"].startswith("TimeoutExpired")


def test_a_browser_keeps_its_session_and_an_unhandled_error_is_raised(see):
    views = flask.Blueprint("views", __name__)

    @views.post("/<int:n>")
    def share(n):
        flask.session["total"] += int(flask.request.form["more"])
        return {"each": flask.session["total"] // n}

    see.flask.serve(views)
    see.flask.session({"total": 4})
    answers = [see.web.request("app", "POST", "/{}", n, form={"more": 2}) for n in (1, 2, 0)]
    assert answers[0]["answers"].startswith("""200 with '{"each": 6}'""")
    assert "session={'total': 8}" in answers[1]["answers"]
    assert (answers[2]["raises"], answers[2]["answers"][:3]) == ("ZeroDivisionError", "500")


def test_a_cookie_that_is_deleted_is_not_sent_again(see):
    app = flask.Flask("app")

    @app.get("/<int:keep>")
    def visit(keep):
        response = flask.jsonify([*flask.request.cookies])
        response.set_cookie("seen", "1") if keep else response.delete_cookie("seen")
        return response

    see.flask.serve(app)
    answers = [see.web.request("app", "GET", "/{}", keep)["answers"] for keep in (1, 0, 0)]
    assert ["seen" in own.partition(" and ")[0] for own in answers] == [False, True, False]


def test_a_colour_is_printed_and_a_style_that_was_never_begun_is_not(see):
    @click.command()
    def report():
        click.secho("a")
        click.secho("b", fg="red")

    assert see.click.run(report)["prints"] == repr("a\n\x1b[31mb\x1b[0m\n")


def test_help_and_usage_are_no_output(see):
    @click.command(help="Greets.")
    @click.option("--times", type=int, required=True)
    def greet(times):
        raise click.ClickException(f"not {times}")

    assert see.click.run(greet, "--help") == {"returns": "None", "prints": "'<help>\\n'"}
    assert see.click.run(greet) == {"raises": "SystemExit(2)"}
    assert see.click.run(greet, "--times", 2)["prints to stderr"] == "'Error: not 2\\n'"


@pytest.mark.usefixtures("see")
def test_sqlite_reads_the_probes_clock():
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        query = "select current_timestamp, date('now', '+1 day'), date('2020-02-29', '+1 day')"
        assert database.execute(query).fetchone() == (
            "2024-01-15 03:30:45",
            "2024-01-16",
            "2020-03-01",
        )
