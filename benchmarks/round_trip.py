"""Splices every function of a tree back into its file, and counts those that change a byte.

python benchmarks/round_trip.py FOLDER... [--most N] [--edit]
"""

import argparse
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from evolve_lsp.core.errors import BadInput, Discard
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode
from evolve_lsp.syntax.languages import for_path
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.splice import excerpt, splice

_COLUMNS = ("files", "unreadable", "functions", "not sampled", "same", "refused", "damaged")
_OPENING_ROW = re.compile(rb"\) \{(?=\r?\n)")
_REMARK = b" /* edited */"


def outcome(text: bytes, target: Target, *, edit: bool) -> tuple[str, str]:
    """For its own text and for what a model is shown of it."""
    own = target.text_in(text)
    cases = {decode(own): text, excerpt(text, target, text): text}
    if edit and len(openings := list(_OPENING_ROW.finditer(own))) > 1:
        at = openings[-1].end()
        edited = own[:at] + _REMARK + own[at:]
        cases[decode(edited)] = text[: target.start] + edited + text[target.end :]
    for code, expected in cases.items():
        try:
            if splice(text, target, code) != expected:
                return "damaged", ""
        except Discard as refusal:
            return "refused", refusal.note
    return "same", ""


def source_files(folders: list[Path]) -> Iterator[Path]:
    for folder in folders:
        for path in sorted(folder.rglob("*")) if folder.is_dir() else [folder]:
            if for_path(path.name) and path.is_file() and not path.is_symlink():
                yield path


def count(path: Path, totals: dict[str, Counter[str]], most: int | None, *, edit: bool) -> None:
    try:
        text = Source.read(path).text
    except BadInput:
        language = for_path(path.name)
        totals[language.name if language else ""]["unreadable"] += 1
        return
    outline = Outline(path.name, text)
    found = (each for each in outline.targets() if each.kind == "function")
    functions = [each for each in found if not outline.language.is_stub(each)]
    chosen = functions
    if most is not None and len(functions) > most:
        chosen = random.Random(0).sample(functions, most)
    counts = totals[outline.language.name]
    counts.update({"files": 1, "functions": len(functions)})
    counts["not sampled"] += len(functions) - len(chosen)
    for target in chosen:
        result, note = outcome(text, target, edit=edit)
        counts[result] += 1
        if result != "same":
            print(f"{result}: {path}:{target.lines[0]} {target.name} {note}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--most", type=int, metavar="N", help="sample N functions of each file")
    parser.add_argument(
        "--edit", action="store_true", help="also add a /* comment */, and expect just that"
    )
    arguments = parser.parse_args()
    if missing := [folder for folder in arguments.folders if not folder.exists()]:
        parser.error(f"there is no {missing[0]}")
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for path in source_files(arguments.folders):
        count(path, totals, arguments.most, edit=arguments.edit)
    print(f"{'':12}" + "".join(f"{column:>13}" for column in _COLUMNS))
    for language, counts in sorted(totals.items()):
        print(f"{language:12}" + "".join(f"{counts[column]:13,}" for column in _COLUMNS))
    return int(any(counts["damaged"] for counts in totals.values()))


if __name__ == "__main__":
    sys.exit(main())
