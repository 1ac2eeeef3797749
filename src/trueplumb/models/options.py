"""A model's options, which the user writes after its name as `,key=value`."""

from collections.abc import Sequence

from trueplumb.errors import UsageError
from trueplumb.models.protocol import Endpoint, Spec
from trueplumb.models.remote.addresses import is_in_clear, same_origin
from trueplumb.models.remote.keys import exported, setting
from trueplumb.phrases import quoted

# The tokens that a local language model may write, unless `max_tokens` says otherwise.
MOST_WRITTEN = 256


def one_of(spec: Spec, key: str, allowed: Sequence[str]) -> str:
    """Return an option that has a few values, of which the first is the default."""
    if (value := spec.options.get(key, allowed[0])) not in allowed:
        raise UsageError(f"{spec.name}: {key} is {quoted(value)}. Use {' or '.join(allowed)}.")
    return value


def count(spec: Spec, key: str, default: int) -> int:
    """Return an option that is a whole number."""
    value = spec.options.get(key, str(default))
    if not (value.isascii() and value.isdigit() and len(value) < 10 and int(value) > 0):
        raise UsageError(f"{spec.name}: {key} is {quoted(value)}. Give a whole number above 0.")
    return int(value)


def endpoint(spec: Spec, route: str, vendor: str | None) -> Endpoint:
    """Return a route under the model's base URL, which may end in part or all of that route."""
    from trueplumb.models.providers import PROVIDERS

    provider = PROVIDERS[spec.provider]
    base, mark, query = spec.options["base_url"].partition("?")
    base, steps = base.rstrip("/"), route.split("/")
    shared = next(n for n in range(len(steps), 0, -1) if base.endswith("/".join(steps[:n])))
    found = Endpoint("/".join([base, *steps[shared:]]) + mark + query, vendor=vendor)
    if "key_env" in spec.options:
        return found._replace(key_env=spec.options["key_env"] or None, key_needed=True)
    if same_origin(base, provider.url):
        return found._replace(key_env=provider.key_env, key_needed=True)
    # Laya has no vendor's address, so its key is for whichever server is named.
    if provider.url_env is None:
        return found._replace(key_env=provider.key_env)
    # The vendor's own variable for the address says where its key goes, as in the vendor's SDK.
    if same_origin(base, setting(provider.url_env)) and not is_in_clear(base):
        from_file = exported(provider.url_env) is None
        withheld = provider.key_env if from_file and exported(provider.key_env or "") else None
        return found._replace(key_env=provider.key_env, dotenv_keys=from_file, withheld=withheld)
    return found._replace(withheld=provider.key_env)
