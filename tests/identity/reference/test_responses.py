import errno
import tempfile
import tracemalloc
from contextlib import closing

import pytest

from tests.identity.responses import OLDER, ROUTE, SEEN, texts
from trueplumb import identity
from trueplumb.errors import TrueplumbError
from trueplumb.identity.archives.rows import Row
from trueplumb.identity.reference import responses
from trueplumb.identity.reference.responses import Reference


def test_a_large_reference_waits_on_disk(monkeypatch):
    monkeypatch.setattr(responses, "_IN_MEMORY", 1_000)
    tracemalloc.start()
    with closing(responses.Spool()) as own:
        reference = Reference("", own)
        for at in range(200):
            text = f"{at} {'word ' * 2_000}"
            reference.add("a", Row(at, (text,), item=text, prompt=text))
        peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(reference.items) == 200
    assert peak < 200 * len(text) / 4


def test_a_model_is_the_same_if_its_texts_waited_on_disk_and_a_full_one_is_named(monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    given = {route: texts(route, SEEN[:30]) for route in (ROUTE, OLDER)}
    held = identity.fit(given, prompts=SEEN[:30])
    monkeypatch.setattr(responses, "_IN_MEMORY", 1_000)
    assert identity.fit(given, prompts=SEEN[:30]).id == held.id
    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(TrueplumbError, match=r"No space left on device\).* TMPDIR"):
        identity.fit(given)
