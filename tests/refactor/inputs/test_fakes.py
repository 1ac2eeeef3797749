"""What a fake replies, which of its calls count, and which differences are no witness."""

import asyncio
from types import SimpleNamespace
from typing import Protocol

import pytest

from trueplumb.refactor.guest.descriptions import Describer
from trueplumb.refactor.guest.journal import JOURNAL
from trueplumb.refactor.guest.libraries.fakes import Fake, awaited, does, raises, returns
from trueplumb.refactor.unseen.fakes import excuse


class Mailer(Protocol):
    def send(self, to, copy=None): ...


def seen(use, *spec, **members):
    JOURNAL.reset({})
    try:
        result, error = {"returns": repr(use(Fake("it", *spec, **members)))}, None
    except (TypeError, TimeoutError) as raised:
        result, error = {"raises": type(raised).__name__}, raised
    return result | JOURNAL.taken(error)


def test_questions_get_the_same_replies_in_any_order_and_number():
    get = returns(*range(50))
    once = seen(lambda it: (it.get("a"), it.get("b")), get=get)
    assert once == seen(lambda it: (it.get("b"), it.get("b"), it.get("a"))[:0:-1], get=get)
    assert len(set(eval(once["returns"]))) == 2


def test_a_request_to_a_server_counts_each_time():
    def asked(times):
        JOURNAL.reset({})
        client = Fake("http_client", get=returns(1))
        assert [client.get("/a") for _ in range(times)] == [1] * times
        return [JOURNAL.taken(None)]

    assert "asks a fake for more" in excuse(asked(2), asked(1))


def test_commands_keep_their_order_and_get_their_replies_in_turn():
    said = seen(lambda it: [it.send(2), it.send(1), it.send(2)], send=does("a", "b"))
    assert said == {"returns": "['a', 'b', 'a']", "calls": "it.send(2); it.send(1); it.send(2)"}


def test_a_question_that_fails_counts_each_time():
    def twice(it):
        try:
            it.get(1)
        except TimeoutError:
            it.get(1)

    assert seen(twice, get=returns(raises(TimeoutError)))["calls"] == "it.get(1); it.get(1)"


def test_a_signature_makes_two_forms_of_a_call_one():
    plain = seen(lambda it: it.send("a"), Mailer, send=does())
    assert plain == seen(lambda it: it.send(to="a", copy=None), Mailer, send=does())
    assert plain != seen(lambda it: it.send("a", "b"), Mailer, send=does())


def test_a_fake_gives_back_what_was_stored_and_lacks_what_it_says_it_lacks():
    members = {"get": returns(1), "put": does(), "exists": returns(False)}
    said = seen(lambda it: (it.get("a"), it.put("a", 2), it.get("a"), it.exists("a")), **members)
    assert said["returns"] == "(None, None, 2, True)"


def test_a_coroutine_counts_only_when_it_is_awaited():
    assert "calls" not in seen(lambda it: it.send(1).close(), send=awaited(does()))
    assert "calls" in seen(lambda it: asyncio.run(it.send(1)), send=awaited(does()))


def test_a_fake_denies_a_member_that_is_only_asked_about():
    assert seen(lambda it: hasattr(it, "read")) == {"returns": "False"}


def test_a_change_to_a_reply_shows_in_the_fake():
    JOURNAL.reset({})
    fake = Fake("repo", find=returns(SimpleNamespace(active=True)))
    assert Describer({})(fake, "") == "repo"
    fake.find(1).active = False
    assert "active=False" in Describer({})(fake, "")


@pytest.mark.parametrize(
    ("before", "after", "why"),
    [
        (lambda it: it.send(1), lambda it: it.post(1), "uses it.post"),
        (lambda it: it.send(1), lambda it: it[1], "uses what no fake can do"),
        (lambda it: it.send(1), lambda it: it.send(to=1), "names other arguments"),
        (lambda it: it.send(abs), lambda it: it.send(len), "uses the function len"),
        (lambda it: it.send("SELECT a FROM t"), lambda it: it.send("SELECT t.a FROM t"), "SQL"),
        (lambda it: it.get(1), lambda _: None, "asks a fake for more"),
        (lambda it: it.get(1) or it.send(), lambda it: it.send() or it.get(1), "another order"),
        (lambda it: it.get(1), lambda it: it.get(2), None),
        (lambda it: it.send(1), lambda _: None, None),
        (lambda it: it.send(1, 2), lambda it: it.send(2, 1), None),
        (lambda it: it.send(json=1), lambda it: it.send(data=1), None),
        (lambda it: it.send("SELECT a", 1), lambda it: it.send("SELECT  a", 2), None),
    ],
)
def test_only_a_use_that_may_be_the_same_is_excused(before, after, why):
    ours, theirs = ([seen(use, send=does(), get=returns(None))] for use in (before, after))
    assert ours != theirs
    assert why in excuse(ours, theirs) if why else excuse(ours, theirs) is None
