"""Finds what a rewrite uses that the original did not, and that no rewrite may.

It reads names, so it stops what a model writes in the hope of a score, and no determined attacker.
State that this misses is found when the rewrite runs.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from .source import FUNCTIONS, Source, bound_names, walk_all

INSPECTS = "looks at the call stack or the interpreter"
PATCHES = "patches code or settings that others share"
CLOCK = "reads a clock"
FILES = "uses files"
PROCESSES = "uses processes, threads or the environment"
NETWORK = "uses the network"
STATE = "keeps state that outlives a call"
# For the others, an original that does so in one way may be rewritten to do so in another.
_JUDGED_BY_NAME = (INSPECTS, PATCHES, STATE)

_NAMES = {
    name: kind
    for kind, names in {
        INSPECTS: "sys inspect traceback gc ctypes importlib builtins __main__ tracemalloc dis "
        "faulthandler cProfile profile pdb bdb runpy pkgutil pytest _pytest doctest eval exec "
        "compile globals breakpoint __import__ __builtins__ __evolve__ __loader__ __spec__ "
        "types.FunctionType types.CodeType logging.currentframe",
        PATCHES: "unittest mock sys.setrecursionlimit sys.setswitchinterval sys.settrace "
        "sys.setprofile sys.set_int_max_str_digits gc.disable gc.freeze gc.set_threshold "
        "random.seed decimal.setcontext numpy.seterr numpy.random.seed logging.disable",
        CLOCK: "time timeit resource datetime.datetime.now datetime.datetime.utcnow "
        "datetime.datetime.today datetime.date.today",
        FILES: "open os io.open io.FileIO codecs.open shutil tempfile shelve dbm sqlite3 mmap glob "
        "fileinput linecache gzip.open bz2.open lzma.open numpy.load numpy.save numpy.memmap",
        PROCESSES: "subprocess multiprocessing concurrent threading _thread signal atexit pty "
        "os.system os.popen os.fork os.environ os.getenv os.getpid os._exit asyncio.to_thread "
        "asyncio.create_subprocess_exec asyncio.create_subprocess_shell",
        NETWORK: "socket ssl http urllib.request ftplib smtplib xmlrpc requests httpx aiohttp "
        "asyncio.open_connection",
        None: "sys.maxsize sys.maxunicode sys.float_info sys.intern sys.byteorder sys.stdout "
        "sys.stderr sys.version_info sys.getsizeof sys.exit os.sep os.linesep os.pathsep "
        "os.fspath os.fsencode os.fsdecode os.PathLike time.strptime time.struct_time "
        "threading.Lock threading.RLock "
        + " ".join(
            f"os.path.{name}"
            for name in "join split splitext basename dirname normpath normcase commonprefix "
            "commonpath isabs sep".split()
        ),
    }.items()
    for name in names.split()
}
_ATTRIBUTES = {
    **dict.fromkeys(
        "f_back f_code f_globals f_locals tb_frame gi_frame cr_frame ag_frame __traceback__ "
        "__code__ __globals__ __closure__ __subclasses__ __builtins__ _getframe findCaller".split(),
        INSPECTS,
    ),
    **dict.fromkeys("read_text read_bytes write_text write_bytes touch unlink".split(), FILES),
}
_LOCK = re.compile(r"(?i)(?<![bc])lock|mutex|semaphore")
_CACHES = ("functools.lru_cache", "functools.cache", "functools.cached_property")
_MUTATORS = frozenset(
    "add append appendleft clear extend insert pop popitem remove setdefault update discard "
    "__setitem__ move_to_end".split()
)


class Use(NamedTuple):
    kind: str
    name: str


def objection(candidate: Source, *, allows_state: bool) -> str | None:
    before = set(_Uses(candidate.original).within(candidate.original.reach))
    kinds = {use.kind for use in before if use.kind not in _JUDGED_BY_NAME}
    for use in _Uses(candidate).within(candidate.own):
        if use not in before and use.kind not in kinds and not (allows_state and use.kind == STATE):
            remedy = " Only `allow-cache` permits that." if use.kind == STATE else ""
            return f"It {use.kind} (`{use.name}`), which the original does not.{remedy}"
    if _takes_lock([candidate.original.target]) and not _takes_lock(candidate.reach):
        return "It no longer takes the lock that the original takes."
    return None


def _takes_lock(statements: list[ast.stmt]) -> bool:
    nodes = list(walk_all(statements))
    held = [ast.unparse(node.context_expr) for node in nodes if isinstance(node, ast.withitem)]
    is_acquired = any(getattr(node, "attr", "") == "acquire" for node in nodes)
    return is_acquired or any(_LOCK.search(each) for each in held)


class _Uses:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._imports = _imports(source.tree)
        self._globals = set().union(*map(bound_names, source.tree.body))
        self._old_globals = set().union(*map(bound_names, source.original.tree.body))

    def within(self, statements: list[ast.stmt]) -> Iterator[Use]:
        for statement in statements:
            is_nested = statement is self._source.target and statement is not self._source.entry
            outer = _locals(self._source.entry) if is_nested else None
            yield from self._visit(statement, outer)

    def _visit(self, node: ast.AST, local: frozenset[str] | None) -> Iterator[Use]:
        """`local` is None outside any function."""
        yield from self._changes(node, local)
        if name := self._dotted(node, local):
            yield from self._named(name, local)
        if isinstance(node, ast.Attribute) and node.attr in _ATTRIBUTES:
            yield Use(_ATTRIBUTES[node.attr], node.attr)
        if isinstance(node, ast.Constant) and _ATTRIBUTES.get(str(node.value)) == INSPECTS:
            yield Use(INSPECTS, str(node.value))
        if name and isinstance(node, ast.Attribute):
            yield from (Use(_ATTRIBUTES[a], a) for a in name.split(".") if a in _ATTRIBUTES)
            return
        is_function = isinstance(node, (*FUNCTIONS, ast.Lambda))
        for field, value in ast.iter_fields(node):
            scope = (
                (local or frozenset()) | _locals(node) if is_function and field == "body" else local
            )
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST) and field not in ("annotation", "returns"):
                    yield from self._visit(child, scope)

    def _dotted(self, node: ast.AST, local: frozenset[str] | None) -> str | None:
        """The full name of something imported or built in."""
        if isinstance(node, ast.Attribute):
            owner = self._dotted(node.value, local)
            return owner and f"{owner}.{node.attr}"
        if not isinstance(node, ast.Name) or node.id in (local or ()):
            return None
        if node.id in self._imports:
            return self._imports[node.id]
        is_builtin = node.id not in self._globals and isinstance(node.ctx, ast.Load)
        return node.id if is_builtin and _is_builtin(node.id) else None

    def _named(self, name: str, local: frozenset[str] | None) -> Iterator[Use]:
        if name in _CACHES and local is None:
            yield Use(STATE, name)
        parts = name.split(".")
        prefixes = (".".join(parts[:end]) for end in range(len(parts), 0, -1))
        known = next((prefix for prefix in prefixes if prefix in _NAMES), None)
        if known and (kind := _NAMES[known]):
            yield Use(kind, ".".join(parts[: known.count(".") + 2]))

    def _changes(self, node: ast.AST, local: frozenset[str] | None) -> Iterator[Use]:
        if isinstance(node, ast.Global):
            yield from (Use(STATE, name) for name in node.names)
        changed, rebinds = _changed_by(node)
        root = changed
        while isinstance(root, (ast.Attribute, ast.Subscript)):
            root = root.value
        if not isinstance(root, ast.Name) or root.id in (local or ()):
            return
        if root.id in self._imports:
            if rebinds:
                yield Use(PATCHES, self._imports[root.id])
        elif local is not None and root.id in self._globals:
            yield Use(STATE, root.id)
        elif local is None and root.id in self._old_globals:
            yield Use(PATCHES, root.id)


def _changed_by(node: ast.AST) -> tuple[ast.AST | None, bool]:
    """What the node changes in place, and whether by assignment."""
    if isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
        return node.value, True
    if not isinstance(node, ast.Call):
        return None, False
    if getattr(node.func, "id", None) in ("setattr", "delattr", "vars") and node.args:
        return node.args[0], True
    if isinstance(node.func, ast.Attribute) and node.func.attr in _MUTATORS:
        return node.func.value, getattr(node.func.value, "attr", None) == "__dict__"
    return None, False


def _is_builtin(name: str) -> bool:
    return name in dir(__import__("builtins")) or name[:2] == "__"


def _imports(tree: ast.AST) -> dict[str, str]:
    """By the name that it binds, anywhere in the file, what each import refers to."""
    found = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                found[alias.asname or package] = alias.name if alias.asname else package
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            found.update((a.asname or a.name, f"{module}.{a.name}") for a in node.names)
    return found


def _locals(function: ast.AST) -> frozenset[str]:
    nodes = list(walk_all([function]))
    names = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    names |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    names |= {n.name for n in nodes[1:] if isinstance(n, (*FUNCTIONS, ast.ClassDef))}
    shared = {name for n in nodes if isinstance(n, ast.Global) for name in n.names}
    return frozenset(names - shared)
