"""What a model is shown besides the target: ranked, and cut to a budget."""

import re
from dataclasses import dataclass, replace

from evolve_lsp.core.profiles import Profile, percent
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import one_line
from evolve_lsp.syntax import blocks
from evolve_lsp.syntax.context_profile import TargetProfile
from evolve_lsp.syntax.generic.context import surroundings
from evolve_lsp.syntax.generic.imports import imported_packages
from evolve_lsp.syntax.language import Piece, Surroundings
from evolve_lsp.syntax.languages import for_path, for_target, index_of

_CUT_NOTE_CHARACTERS = 300
# No piece may crowd out all the others.
_LARGEST_SHARE = 1 / 3
_PROSE_HEADINGS = {"profile": "Where the target's time goes", "versions": "Installed versions"}
_USED_BY_TARGET = ("helper", "type", "class")


@dataclass(frozen=True)
class Context:
    language: str
    pieces: tuple[Piece, ...]
    left_out: tuple[Piece, ...]
    test_files: tuple[str, ...]
    """The test files that reach or mention the target, best first."""

    def within(self, characters: int | None) -> "Context":
        """The context cut to its best pieces that fit, for a model with little room."""
        if characters is None:
            return self
        kept = []
        for piece in self.pieces:
            if (size := len(_section(piece, self.language))) <= characters:
                kept.append(piece)
                characters -= size
        return replace(self, pieces=tuple(kept), left_out=())

    def markdown(self) -> str:
        sections = [_section(piece, self.language) for piece in self.pieces]
        if self.left_out:
            places = ", ".join(f"{p.role} {p.path}:{p.line}" for p in self.left_out)
            note = f"Left out to save space ({len(self.left_out)}): {places}"
            sections.append(one_line(note, _CUT_NOTE_CHARACTERS - 1) + "\n")
        return "\n".join(sections)


def gather(
    snapshot: Snapshot, target: Target, budget: int = 24_000, profile: Profile | None = None
) -> Context:
    """The target's context, whose markdown has at most `budget` characters.

    With a profile, the code that runs under the target comes first.
    """
    found = _surroundings(snapshot, target, profile)

    def size(piece: Piece) -> int:
        return len(_section(piece, target.fence)) + 1

    room = budget - _CUT_NOTE_CHARACTERS
    chosen: dict[Piece, Piece] = {}
    for piece in found.pieces:
        forms = [piece] if size(piece) <= budget * _LARGEST_SHARE or not piece.brief else []
        if piece.brief and piece.role not in ("test", "caller"):
            forms.append(replace(piece, text=piece.brief, shortened=True))
        if form := next((form for form in forms if size(form) <= room), None):
            chosen[piece] = form
            room -= size(form)
    for piece, form in chosen.items():
        if form.shortened and size(piece) - size(form) <= room:
            chosen[piece] = piece
            room -= size(piece) - size(form)
    left_out = tuple(piece for piece in found.pieces if piece not in chosen)
    return Context(target.fence, tuple(chosen.values()), left_out, found.test_files)


def _surroundings(snapshot: Snapshot, target: Target, profile: Profile | None) -> Surroundings:
    if not (dialect := for_target(target)):
        return blocks.surroundings(snapshot, target)
    project = index_of(dialect, snapshot, target.path)
    if not profile:
        return surroundings(project, target)
    seen = TargetProfile(snapshot, target, profile)
    found = surroundings(project, target, seen.callees, seen.callers, profile.scripts)
    paths = {target.path, *(one.path for one in found.pieces if one.role in _USED_BY_TARGET)}
    imported = {name for path in paths for name in packages_imported(snapshot, path)}
    return replace(found, pieces=(*seen.figures(), *seen.versions(imported), *found.pieces))


def project_imports(snapshot: Snapshot, target: Target) -> set[str]:
    """The top-level packages that the project's files import, and its own."""
    dialect = for_target(target)
    return index_of(dialect, snapshot).packages_used() if dialect else set()


def packages_imported(snapshot: Snapshot, path: str) -> set[str]:
    """The top-level packages that one file imports."""
    text = snapshot.read(path).text
    dialect = for_path(path, text)
    return imported_packages(dialect, text) if dialect else set()


def is_standard(target: Target, package: str) -> bool:
    dialect = for_target(target)
    return dialect is None or dialect.is_standard(package)


def _section(piece: Piece, language: str) -> str:
    longest = max(map(len, re.findall("`+", piece.text)), default=0)
    fence = "`" * max(3, longest + 1)
    if title := _PROSE_HEADINGS.get(piece.role):
        return f"### {title}\n{fence}text\n{piece.text}\n{fence}\n"
    heading = f"### {piece.role.capitalize()}: {one_line(piece.path, 300)}:{piece.line}"
    remarks = [piece.name] * ("." in piece.name) + ["shortened"] * piece.shortened
    if piece.share:
        remarks.append(f"{percent(piece.share)} of the command's time")
    note = f" ({', '.join(remarks)})" if remarks else ""
    return f"{heading}{note}\n{fence}{language}\n{piece.text}\n{fence}\n"
