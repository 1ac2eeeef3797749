"""A model behind an HTTP endpoint, and what the vendors' services have in common."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from trueplumb.models.answers import each, number, word
from trueplumb.models.protocol import Answers, Endpoint, ModelCard, Spec
from trueplumb.models.providers import PROVIDERS
from trueplumb.models.remote.addresses import is_in_clear, same_origin
from trueplumb.models.remote.keys import exported, setting
from trueplumb.questions import Answer, Request


class Tokens(NamedTuple):
    """A reply's token counts. `input` includes those read from and written to a vendor's cache."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


class Receipt(NamedTuple):
    """What a reply says about itself: who answered, its id, its tokens, and what was billed."""

    model: str | None = None
    id: str | None = None
    tokens: Tokens | None = None
    usd: float | None = None


class Service(ABC):
    """It only writes requests and reads replies; the engine prices, sends, retries and caches them.

    `asked` is the name that the model goes by at its endpoint.
    """

    card: ModelCard
    endpoint: Endpoint
    asked: str

    @abstractmethod
    def body(self, request: Request) -> Any:
        """Return the JSON to send."""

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
        """Read the model, id and usage from where OpenAI, Anthropic and Jev put them."""
        if not isinstance(reply, dict):
            return Receipt()
        usage = reply["usage"] if isinstance(reply.get("usage"), dict) else {}
        billed = number(usage.get("cost"))
        usd = billed if billed is not None and 0 <= billed < 1e6 else None
        return Receipt(word(reply.get("model")), word(reply.get("id")), _tokens(usage), usd)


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


def token_count(value: object) -> int | None:
    """Return a count of tokens, and None for anything else."""
    count = number(value)
    return int(count) if count is not None and 0 <= count < 1e12 else None


def _tokens(usage: dict[str, Any]) -> Tokens | None:
    read = token_count(usage.get("input_tokens", usage.get("prompt_tokens")))
    written = token_count(usage.get("output_tokens", usage.get("completion_tokens")))
    if read is None or written is None:
        return None
    cached = usage.get("input_tokens_details") or usage.get("prompt_tokens_details")
    if isinstance(cached, dict):
        hit = min(token_count(cached.get("cached_tokens")) or 0, read)
        new = min(token_count(cached.get("cache_write_tokens")) or 0, read - hit)
        return Tokens(read, written, hit, new)
    # Anthropic alone counts cached tokens apart from the input.
    hit = token_count(usage.get("cache_read_input_tokens")) or 0
    new = token_count(usage.get("cache_creation_input_tokens")) or 0
    return Tokens(read + hit + new, written, hit, new)
