"""Short texts with `$0` for the cursor."""

from textwrap import dedent

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.outline import Outline


def text(fixture: str) -> str:
    return dedent(fixture).removeprefix("\n")


def cursor(fixture: str) -> tuple[bytes, int]:
    before, _, after = text(fixture).partition("$0")
    return (before + after).encode(), len(before.encode())


def marked(fixture: str) -> tuple[bytes, Target]:
    file, offset = cursor(fixture)
    target = Outline("m.py", file).at(offset)
    assert target
    return file, target


SAMPLE = b'''\
#!/usr/bin/env python
"""A module with a little of everything."""

import os
from typing import overload

LIMIT = 3


# About plain.
def plain(a, b=(1, 2), *rest, key=lambda x, y: x, **more):  # noqa
    """Doc.

    More.
    """
    total = sum(
        x for x in a  # inline
    )
# far left
    return total + \\
        LIMIT


class Shape(Base, metaclass=Meta):
    """Don't # worry."""

    sides = 0

    @property
    def area(self):
        query = """
            select *
        from t
        """
        return query

    @area.setter
    def area(self, value): self._area = value

    async def fetch(self, url: "Url" = f"{LIMIT!r:>{LIMIT}}") -> bytes:
        def inner(part):
            return part[1:]

        try:
            return inner(url)
        except OSError:
            raise
        finally:
            pass


if os.name == "nt":
    def gr\xc3\xb6\xc3\x9fe(path):
        return 0
else:
    def gr\xc3\xb6\xc3\x9fe(path):
        yield os.stat(path)


def last():
    """Last."""
    return {"a": 1}
'''
