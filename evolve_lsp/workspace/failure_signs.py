"""Reads in a failed command's output what stood in its way."""

import re
from pathlib import Path

from evolve_lsp.workspace.sandbox.tools import named_in

_REFUSED = re.compile(
    r"(?i)network is unreachable|connection refused|(could not|failed to|can't) (connect|resolve)"
    r"|name resolution|name or service not known|read-only file system|permission denied"
    r"|operation not permitted|cross-device link"
    r"|\bE(CONNREFUSED|NETUNREACH|AI_AGAIN|NOTFOUND|ROFS|ACCES|PERM|XDEV)\b"
)
_NOT_FOUND = re.compile(r"(?i)no such file|not found|does not exist|ENOENT")
_IN_PACKAGES = re.compile(r"(?m)^(?=.*/node_modules/).*\b(EROFS|EACCES)\b")
_COVERAGE = re.compile(r"Coverage failure: total|Required test coverage of .* not reached")


def was_confined(output: str, root: Path) -> bool:
    """Whether a command was refused something, or missed a file that is really there."""
    missed = (line for line in output.splitlines() if _NOT_FOUND.search(line))
    paths = (path for line in missed for path in named_in([line]))
    return any(not path.is_relative_to(root) for path in paths) or bool(_REFUSED.search(output))


def could_not_write_to_packages(output: str) -> bool:
    return bool(_IN_PACKAGES.search(output))


def missed_coverage(output: str) -> bool:
    return bool(_COVERAGE.search(output))
