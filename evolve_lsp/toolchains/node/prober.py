"""Starts the probe for JavaScript and TypeScript. Its driver runs in our own interpreter."""

import asyncio
import json
import posixpath
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.probes.protocol.commands import NodeRuntime, VersionFile
from evolve_lsp.syntax.languages.javascript import instrument
from evolve_lsp.toolchains.probe_installation import driver_argv, install_probe

_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_CLASS = re.compile(
    rb"(?m)^(?:export |default |abstract |module\.exports = )*(?:class|function) ([A-Z]\w*)"
)
_NOT_SOURCE = re.compile(r"(^|[/._-])(tests?|specs?|__tests__|dist|build|bin|min|d)[/.]")
_BUILT = re.compile(r"(^|/)(dist|build|coverage)/|\.min\.")
_RELATIVE = re.compile(rb"""(?:from |require\(|import\()["'](\.[\w./-]*)["']""")
_MOST_FILES, _MOST_HISTORY_SOURCES, _MOST_CALLERS, _MOST_IMPORTED = 3_000, 40, 30, 30
_LARGEST_FILE = 200_000
_PYTHON = Path(sys.executable).resolve()
DRIVER_PATHS = (_PYTHON.parent, Path(sys.base_prefix))
"""What a sandbox must show for the driver to run."""


class NodeProber:
    def __init__(self, root: Path, target: Target, node: str, tools: Path, cache: Path) -> None:
        """`tools` holds a copy of `probes/node`, and `cache` is a folder that workers may write."""
        self._root = root
        self._target = target
        self._node = node
        self._tools = tools
        self._cache = cache
        self._classes: dict[str, str] = {}
        self._sources: set[str] = set()
        self._callers: list[str] = []
        self._with_private_members: list[str] = []
        """Other files whose classes have private members."""

    async def install_probe(self) -> None:
        await install_probe(str(_PYTHON), self._tools)
        await asyncio.to_thread(self._read_project)

    def _read_project(self) -> None:
        """Finds the target's callers, and each class's file, which the target's need not import."""
        mention = self._target.name.split(".")[-2:][0].encode()
        sources = Snapshot(self._root).source_files(_SUFFIXES)
        for path in sorted(sources, key=lambda each: bool(_NOT_SOURCE.search(each)))[:_MOST_FILES]:
            file = self._root / path
            if _BUILT.search(path) or not file.is_file():
                continue
            text = file.read_bytes()
            self._sources.update([path] * (len(text) < _LARGEST_FILE))
            is_other = path != self._target.path
            if is_other and path in self._sources and mention in text:
                self._callers.append(path)
            if not _NOT_SOURCE.search(path):
                for name in _CLASS.findall(text):
                    self._classes.setdefault(name.decode(), path)
                self._with_private_members += [path] * (is_other and b"this.#" in text)

    def probe_stubs(self, folder: Path, versions: Sequence[VersionFile]) -> dict[str, bytes]:
        """Returns the original, made to record calls. Writes `ScriptFacts` beside each version."""
        scripts = list(map(self._script, versions))
        original = scripts[0].text
        if not (project := folder / "project.json").exists():
            callers = {p: _as_node_reads(self._root / p) for p in self._callers[:_MOST_CALLERS]}
            known = instrument.project_facts(
                self._target, original, self._imported(original), callers
            )
            project.write_text(json.dumps(known))
        for version, script in zip(versions, scripts, strict=True):
            facts = instrument.described(self._target, script, scripts[0])
            Path(f"{version['path']}.json").write_text(json.dumps(facts))
        places = str(self._tools / "node/calls/recorder.cjs"), str(folder / "calls")
        if not (history_sources := folder / "history-sources.json").exists():
            others = {
                path: instrument.for_histories(path, _as_node_reads(self._root / path), *places)
                for path in self._with_private_members[:_MOST_HISTORY_SOURCES]
            }
            instrumented = {path: text for path, text in others.items() if text}
            history_sources.write_text(json.dumps(instrumented))
        recording = instrument.for_recording(self._target, original, *places)
        return {self._target.path: recording.encode()}

    def _script(self, version: VersionFile) -> instrument.ScriptVersion:
        changed = version["changed_lines"]
        spans = {path: tuple(each) for path, each in (changed or {}).items()}
        others = version["others"].items()
        return instrument.ScriptVersion(
            _as_node_reads(Path(version["path"])),
            None if changed is None else spans.get(self._target.path, ()),
            tuple((path, _as_node_reads(Path(file)), spans.get(path, ())) for path, file in others),
        )

    def _imported(self, text: bytes) -> dict[str, bytes]:
        """Reads the project's files that the target's imports, directly or not, nearest first."""
        found = {self._target.path: text}
        for path in (waiting := [self._target.path]):
            for specifier in dict.fromkeys(_RELATIVE.findall(found[path])):
                for other in self._files_meant(path, specifier.decode()):
                    if other not in found and len(found) <= _MOST_IMPORTED:
                        found[other] = _as_node_reads(self._root / other)
                        waiting.append(other)
        del found[self._target.path]
        return found

    def _files_meant(self, importer: str, specifier: str) -> list[str]:
        """Lists an import's source, and the declarations beside it."""
        place = posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier))
        stems = (re.sub(r"\.[cm]?[jt]sx?$", "", place), posixpath.normpath(f"{place}/index"))
        spellings = (place, *(stem + end for stem in stems for end in _SUFFIXES))
        source = next(filter(self._sources.__contains__, spellings), None)
        return [each for each in (source, f"{stems[0]}.d.ts") if each and each in self._sources]

    def probe_argv(self, request: Path, reply: Path) -> list[str]:
        return driver_argv(str(_PYTHON), self._tools, request, reply)

    def probe_runtime(self, root: Path) -> NodeRuntime:
        return {
            "language": "javascript",
            "program": self._node,
            "tools": str(self._tools),
            "transpile_cache": str(self._cache / "transpiled"),
            "classes": {name: str(root / path) for name, path in self._classes.items()},
        }


def _as_node_reads(file: Path) -> bytes:
    return file.read_text(encoding="utf-8-sig", errors="replace").encode()
