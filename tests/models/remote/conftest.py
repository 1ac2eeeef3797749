"""Our adapters, asked against a loopback server."""

import json

import pytest

from tests.models.remote.vendors import KEY
from trueplumb.engine.http import Poster
from trueplumb.models.protocol import Material
from trueplumb.models.providers import open_service
from trueplumb.models.specs import read_lineup
from trueplumb.questions import Request


@pytest.fixture
def ours(server, monkeypatch):
    """Send one request as the engine would, and return the answers that are read from its reply."""

    def ours(model, questions, state="Lid cracked", base=""):
        for vendor in ("TYPESAFE", "OPENAI", "ANTHROPIC", "OPENROUTER"):
            monkeypatch.setenv(f"{vendor}_API_KEY", KEY)
            monkeypatch.setenv(f"{vendor}_BASE_URL", server.url)
        (spec,) = read_lineup([model], {"base_url": server.url + base}).specs.values()
        service, request = (
            open_service(spec, Material()),
            Request(id="1", model="", state=state, questions=questions),
        )
        poster = Poster(service.endpoint)
        posted = poster.post(json.dumps(service.body(request)).encode())
        poster.close()
        return service.answers(request, json.loads(posted.text))

    return ours
