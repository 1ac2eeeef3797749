"""What the tests of the wire formats ask, and how they compare what was sent."""

from trueplumb.questions import Question

KEY = "test-key-0123456789"
CAUSE = Question(
    type="choice",
    instructions="Cause?",
    options=("transit", "factory"),
    descriptions=("Courier damage", None),
)
SEVERITY = Question(
    type="score", instructions="Severity?", options=("mild", "bad"), descriptions=(None, None)
)
USABLE = Question(
    type="noul", instructions="Usable?", options=("no", "yes"), descriptions=(None, None)
)
THREE = {"c": CAUSE, "s": SEVERITY, "n": USABLE}


def assert_sent_alike(server, *headers):
    theirs, own = server.seen
    assert (own.path, own.body) == (theirs.path, theirs.body)
    for name in ("authorization", "content-type", *headers):
        assert own.headers[name] == theirs.headers[name]


def choice_of(count):
    return {
        "c": Question(
            type="choice",
            options=tuple(f"o{at}" for at in range(count)),
            descriptions=(None,) * count,
        )
    }
