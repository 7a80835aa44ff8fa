"""Describes the interpreter that runs it, and where that finds the packages named as arguments."""

from __future__ import annotations

import importlib.util
import json
import sys


def location(package: str) -> str | None:
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return None
    return spec.origin if spec else None


if __name__ == "__main__":
    del sys.path[0]
    description = {
        "executable": sys.executable,
        "version": list(sys.version_info[:2]),
        "is_virtual": sys.prefix != sys.base_prefix,
        "prefixes": [sys.prefix, sys.base_prefix],
        "path": sys.path,
        "packages": {package: location(package) for package in sys.argv[1:]},
    }
    print("\n" + json.dumps(description))
