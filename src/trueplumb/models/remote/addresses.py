"""Which addresses are one and the same, and which can be sent a key."""

import ipaddress
from urllib.parse import urlsplit


def is_loopback(url: str) -> bool:
    """Say whether an address is on this machine."""
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def is_in_clear(url: str) -> bool:
    """Say whether others on the network could read what is sent to an address."""
    return urlsplit(url).scheme != "https" and not is_loopback(url)


def same_origin(url: str, other: str | None) -> bool:
    """Say whether two addresses have one scheme, host and port."""
    try:
        return other is not None and _origin(url) == _origin(other)
    except ValueError:
        return False


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
