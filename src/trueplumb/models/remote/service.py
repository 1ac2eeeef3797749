"""A model behind an HTTP endpoint, and what the vendors' services have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from trueplumb.models.answers import each
from trueplumb.models.protocol import Answers, Endpoint, ModelCard, Spec
from trueplumb.models.providers import PROVIDERS
from trueplumb.models.remote.addresses import is_in_clear, same_origin
from trueplumb.models.remote.extras import extra_headers
from trueplumb.models.remote.keys import exported, setting
from trueplumb.models.remote.usage import Receipt, read_receipt
from trueplumb.questions import Answer, Request

# OpenAI's SDK sends these with the key.
_WHO_IS_BILLED = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class Service(ABC):
    """It only writes requests and reads replies; the engine prices, sends, retries and caches them.

    `asked` is the name that the model goes by at its endpoint. Each request is sent `samples`
    times. `revision` counts the times that it has changed its requests to suit the server.
    """

    card: ModelCard
    endpoint: Endpoint
    asked: str
    samples = 1
    revision = 0

    @abstractmethod
    def body(self, request: Request) -> Any:
        """Return the JSON to send at first, by which the cache knows the request for good."""

    def revised_body(self, request: Request) -> Any:
        """Return the JSON to send at this revision."""
        return self.body(request)

    def revise(self, _: Request, __: int, ___: Any, /) -> str | None:
        """Learn from what came of a request sent at a revision: a reply, or a refusal's cause.

        Return why it is to be sent again, if it is. A refusal that no request can get past raises
        ModelUnavailableError.
        """
        return None

    def combined(self, _: Request, parts: Sequence[Answers], /) -> Answers:
        """Return a request's answers, given those of its samples in the order of their numbers."""
        return parts[0]

    def output_tokens(self, request: Request, /) -> int:
        """Return the most that a reply can be billed for: a name and a number for every option."""
        return sum(16 + 8 * len(question.options) for question in request.questions.values())

    def answers(self, request: Request, reply: Any) -> Answers:
        """Read a reply. One that shows that no request can succeed raises ModelUnavailableError."""
        return each(request, lambda name, _: self._answer(request, name, reply))

    @abstractmethod
    def _answer(self, request: Request, name: str, reply: Any) -> Answer:
        """Read the answer to one question."""

    def receipt(self, reply: Any) -> Receipt:
        """Read what a reply says about itself."""
        return read_receipt(reply)


def vendor_endpoint(spec: Spec, route: str, vendor: str | None) -> Endpoint:
    """Return a route under the model's base URL, which may end in part or all of that route."""
    base, mark, query = spec.options["base_url"].partition("?")
    base, steps = base.rstrip("/"), route.split("/")
    shared = next(n for n in range(len(steps), 0, -1) if base.endswith("/".join(steps[:n])))
    url = "/".join([base, *steps[shared:]]) + mark + query
    endpoint = keyed_endpoint(spec, url, vendor, PROVIDERS[spec.provider].key_env)
    if endpoint.key_env != "OPENAI_API_KEY" or endpoint.dotenv_keys:
        return endpoint
    billed = {header: f"${{{name}}}" for header, name in _WHO_IS_BILLED.items() if setting(name)}
    return endpoint._replace(headers={**billed, **endpoint.headers})


def keyed_endpoint(spec: Spec, url: str, vendor: str | None, key: str | None) -> Endpoint:
    """Return an endpoint with the user's headers and, if it belongs there, the vendor's key."""
    provider = PROVIDERS[spec.provider]
    keyless = Endpoint(url, vendor=vendor, headers=extra_headers(spec.options))
    if "key_env" in spec.options:
        return keyless._replace(key_env=spec.options["key_env"] or None, key_needed=True)
    if {"authorization", "api-key"} & set(map(str.lower, keyless.headers)):
        return keyless
    if same_origin(url, provider.url):
        return keyless._replace(key_env=key, key_needed=True)
    # Laya and Azure have no one address, so their key is for whichever server is named.
    if provider.url_env is None or not (provider.url or setting(provider.url_env)):
        return keyless._replace(key_env=key, key_needed=provider.url_env is not None)
    # The vendor's own variable for the address says where its key goes, as in the vendor's SDK.
    if same_origin(url, setting(provider.url_env)) and not is_in_clear(url):
        from_file = exported(provider.url_env) is None
        withheld = key if from_file and exported(key or "") else None
        return keyless._replace(
            key_env=key, key_needed=not provider.url, dotenv_keys=from_file, withheld=withheld
        )
    return keyless._replace(withheld=key)
