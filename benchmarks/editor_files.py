"""Files of 10,000 lines, and what is typed into them, for `benchmarks.editor`."""

import random
import sysconfig
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

LINES = 10_000
_NOUNS = ("order", "invoice", "parcel", "ticket", "account", "route", "café", "batch")

_PYTHON_STEPS = (
    "if row.weight > {n}:\n    total += row.weight * RATES.get(row.kind, {n})\n",
    "seen[row.key] = (row.name.strip(), {n})  # the last {noun} wins\n",
    'if not row.name:\n    raise ValueError(f"{noun} {{row.key}} has no name")\n',
    "total -= sum(part.size for part in row.parts if part.size < {n})\n",
)
_PYTHON = '''\
def settle_{index}({self}rows, limit={n}):
    """Adds up each {noun}, as far as the limit."""
    total, seen = 0, {{}}
    for row in rows[:limit]:
{steps}    return total, seen

'''
_TYPESCRIPT_STEPS = (
    "if (row.weight > {n}) {{\n  total += row.weight * (RATES.get(row.kind) ?? {n});\n}}\n",
    "seen.set(row.key, [row.name.trim(), {n}]); // the last {noun} wins\n",
    "if (!row.name) throw new Error(`{noun} ${{row.key}} has no name`);\n",
    "total -= row.parts.filter((part) => part.size < {n}).length;\n",
)
_TYPESCRIPT = """\
/** Adds up each {noun}, as far as the limit. */
{keyword}settle_{index}(rows: Row[], limit = {n}): number {{
  let total = 0;
  const seen = new Map<string, [string, number]>();
  for (const row of rows.slice(0, limit)) {{
{steps}  }}
  return total + seen.size;
}}

"""
# Most prefixes of these leave a string, a bracket or a block open.
_PYTHON_TYPED = 'if limit: print("né 😀", [rows[0], limit])'
_TYPESCRIPT_TYPED = 'if (limit) { log("né 😀", [rows[0]]); }'


@dataclass(frozen=True)
class File:
    name: str
    text: str
    typed: str
    """A statement, which is typed above a `return`."""


def _parts(write: Callable[[int, random.Random], str]) -> Iterator[str]:
    rng, count, index = random.Random(0), 0, 0
    while count < LINES:
        part = write(index, rng)
        count, index = count + part.count("\n"), index + 1
        yield part


def _filled(form: str, steps: tuple[str, ...], margin: int, **fields: str) -> list[str]:
    def write(index: int, rng: random.Random) -> str:
        words = {"n": rng.randrange(2, 999), "noun": rng.choice(_NOUNS)}
        body = "".join(rng.choices(steps, k=rng.randint(1, 6))).format(**words)
        return form.format(index=index, steps=indent(body, " " * margin), **words, **fields)

    return list(_parts(write))


def python_functions(*, marked: bool = False, last: str = "") -> File:
    parts = _filled(_PYTHON + "\n", _PYTHON_STEPS, 8, self="")
    for index in range(0, len(parts), len(parts) // 4) if marked else ():
        parts[index] = f"# EVOLVE-BLOCK-START\n{parts[index]}# EVOLVE-BLOCK-END\n"
    return File("lib.py", "RATES = {}\n\n\n" + "".join(parts) + last, _PYTHON_TYPED)


def python_class() -> File:
    methods = "".join(_filled(_PYTHON, _PYTHON_STEPS, 8, self="self, "))
    return File("ledger.py", "class Ledger:\n" + indent(methods, "    "), _PYTHON_TYPED)


def python_library() -> File:
    """Real code, with long functions and many classes: two modules of the standard library."""
    folder = Path(sysconfig.get_path("stdlib"))
    parts = ((folder / name).read_text("utf-8") for name in ("_pydecimal.py", "typing.py"))
    return File("library.py", "".join(parts), _PYTHON_TYPED)


def typescript_functions() -> File:
    parts = _filled(_TYPESCRIPT, _TYPESCRIPT_STEPS, 4, keyword="export function ")
    head = 'import { RATES, type Row } from "./rates";\n\n'
    return File("lib.ts", head + "".join(parts), _TYPESCRIPT_TYPED)


def typescript_class() -> File:
    methods = indent("".join(_filled(_TYPESCRIPT, _TYPESCRIPT_STEPS, 4, keyword="")), "  ")
    return File("ledger.ts", f"export class Ledger {{\n{methods}}}\n", _TYPESCRIPT_TYPED)
