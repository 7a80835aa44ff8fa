"""The proxies that the SDKs take from the environment, for messages that name them."""

import os

SCHEMES = ("http", "https", "socks5", "socks5h")


def in_environment() -> dict[str, str]:
    """Each proxy's address, by its variable."""
    from urllib.request import getproxies_environment  # Slow to import, and `rules` needs none.

    found = getproxies_environment()
    if "*" in map(str.strip, found.get("no", "").split(",")):
        return {}
    return {
        _variable(kind): url if "://" in url else f"http://{url}"
        for kind, url in found.items()
        if kind in ("http", "https", "all")
    }


def _variable(kind: str) -> str:
    name = f"{kind}_proxy"
    return name if name in os.environ else name.upper()
