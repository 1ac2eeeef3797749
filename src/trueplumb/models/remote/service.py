"""A model behind an HTTP endpoint, and what the vendors' services have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from trueplumb.models.answers import each
from trueplumb.models.protocol import Answers, Endpoint, ModelCard, Spec
from trueplumb.models.providers import PROVIDERS
from trueplumb.models.remote.addresses import is_in_clear, same_origin
from trueplumb.models.remote.keys import exported, setting
from trueplumb.models.remote.usage import Receipt, read_receipt
from trueplumb.questions import Answer, Request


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
    provider = PROVIDERS[spec.provider]
    base, mark, query = spec.options["base_url"].partition("?")
    base, steps = base.rstrip("/"), route.split("/")
    shared = next(n for n in range(len(steps), 0, -1) if base.endswith("/".join(steps[:n])))
    keyless = Endpoint("/".join([base, *steps[shared:]]) + mark + query, vendor=vendor)
    if "key_env" in spec.options:
        return keyless._replace(key_env=spec.options["key_env"] or None, key_needed=True)
    if same_origin(base, provider.url):
        return keyless._replace(key_env=provider.key_env, key_needed=True)
    # Laya has no vendor's address, so its key is for whichever server is named.
    if provider.url_env is None:
        return keyless._replace(key_env=provider.key_env)
    # The vendor's own variable for the address says where its key goes, as in the vendor's SDK.
    if same_origin(base, setting(provider.url_env)) and not is_in_clear(base):
        from_file = exported(provider.url_env) is None
        withheld = provider.key_env if from_file and exported(provider.key_env or "") else None
        return keyless._replace(key_env=provider.key_env, dotenv_keys=from_file, withheld=withheld)
    return keyless._replace(withheld=provider.key_env)
