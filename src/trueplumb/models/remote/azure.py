"""Azure OpenAI: a deployment's address, and its key or its Entra token."""

import re
from urllib.parse import parse_qsl, quote, urlencode

from trueplumb.errors import UsageError
from trueplumb.models.protocol import Endpoint, Spec
from trueplumb.models.providers import AZURE_TOKEN, PROVIDERS
from trueplumb.models.remote.keys import setting
from trueplumb.models.remote.service import keyed_endpoint

_ROUTE = "/chat/completions"


def azure_endpoint(spec: Spec) -> Endpoint:
    """Return the deployment's own route if there is an API version, and else the v1 route.

    The base may be the resource's address, or any longer one that Azure's portal shows.
    """
    base, _, query = spec.options["base_url"].partition("?")
    base, fields = base.rstrip("/").removesuffix(_ROUTE), dict(parse_qsl(query))
    if version := spec.options.get("api_version"):
        if not re.fullmatch(r"[\w.-]+", version):
            raise UsageError(f"{spec.name}: give the API's version as a date, such as 2024-10-21.")
        fields["api-version"] = version
    deployment = f"/openai/deployments/{quote(spec.target, safe='')}"
    if "/openai/deployments/" in base:
        if not base.endswith(deployment):
            raise UsageError(f"{spec.name}: the address is another deployment's. Name that one.")
        base = base.removesuffix(deployment)
    if not base.endswith("/openai/v1"):
        dated = fields.get("api-version", "v1") not in ("v1", "preview")
        base = base.removesuffix("/openai") + (deployment if dated else "/openai/v1")
    url = base + _ROUTE + (f"?{urlencode(fields, safe='${}')}" if fields else "")
    # As in OpenAI's SDK, a token goes before a key.
    key = AZURE_TOKEN if setting(AZURE_TOKEN) else PROVIDERS["azure"].key_env
    endpoint = keyed_endpoint(spec, url, "azure", key)
    return endpoint._replace(
        key_header=None if (endpoint.key_env or "").endswith("TOKEN") else "api-key",
        priced_as=spec.options.get("model"),
    )
