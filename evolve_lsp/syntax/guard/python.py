"""Finds the uses of capabilities in Python, of any version."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, Self

from tree_sitter import Node

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.generic.document import document
from evolve_lsp.syntax.guard.bindings import Binding, arguments_of, field
from evolve_lsp.syntax.guard.finder import Capability, Use
from evolve_lsp.syntax.guard.scopes import ScopedFinder, name_table
from evolve_lsp.syntax.guard.unread import with_restatements
from evolve_lsp.syntax.languages import named
from evolve_lsp.syntax.nodes import ancestors, text_of, with_wrappers

_ATTRIBUTES = name_table(
    {
        Capability.INSPECTION: "f_back f_code f_globals f_locals tb_frame gi_frame cr_frame "
        "ag_frame __traceback__ __code__ __globals__ __closure__ __subclasses__ __builtins__ "
        "_getframe findCaller",
        Capability.LOCK: "acquire",
    }
)
_TELLING_FILE_METHODS = ("read_text", "read_bytes", "write_text", "write_bytes", "touch", "unlink")
_FILE_METHODS = (
    *_TELLING_FILE_METHODS,
    *("open", "exists", "is_file", "is_dir", "stat", "iterdir", "glob", "rglob", "walk"),
    *("mkdir", "rmdir", "rename", "chmod", "symlink_to", "hardlink_to"),
)
_PATH_CLASS = re.compile(r"pathlib\.(Posix|Windows)?Path(\.(cwd|home))?$")
_PATH_MEMBERS = (
    *("parent", "parents", "resolve", "absolute", "expanduser", "joinpath", "relative_to"),
    *("with_name", "with_stem", "with_suffix", "iterdir", "glob", "rglob"),
)
_PASS_ON = ("sorted", "list", "tuple", "reversed", "next")
_UNIONS = ("Optional[", "Union[")
_ALTERNATIVES = ("type", "union_type", "type_parameter", "conditional_expression")
_CACHES = ("functools.lru_cache", "functools.cache", "functools.cached_property")
_BUILTIN = re.compile(r"builtins\.([^_].*)")
_LAZY = re.compile(rb"(?m)^([ \t]*)lazy[ \t]+(?=(?:import|from)\b)")
_LOCK = re.compile(r"(?i)(?<![bc])lock|mutex|semaphore")
# The constants and pure functions of the modules that are otherwise watched.
_HARMLESS = {
    "sys": "maxsize maxunicode float_info int_info hash_info intern byteorder stdout stderr "
    "platform version version_info getsizeof getdefaultencoding getfilesystemencoding",
    "os": "name sep altsep extsep linesep pathsep curdir pardir fspath fsencode fsdecode strerror "
    "PathLike DirEntry",
    "os.path": "join split splitext splitdrive basename dirname normpath normcase commonprefix "
    "commonpath isabs sep altsep extsep curdir pardir",
    "glob": "escape has_magic translate",
    "time": "strptime struct_time mktime",
    "threading": "Lock RLock",
    "inspect": "cleandoc isclass isfunction ismethod ismodule isgenerator isawaitable iscoroutine "
    "isgeneratorfunction iscoroutinefunction",
    "socket": "inet_aton inet_ntoa inet_pton inet_ntop htons htonl ntohs ntohl AF_INET AF_INET6",
    "http": "HTTPStatus HTTPMethod cookies client.responses",
}
_DEFINITIONS = ("function_definition", "class_definition")
_EXCEPTION_LISTS = ("tuple", "as_pattern")
_COMPREHENSIONS = (
    *("list_comprehension", "set_comprehension"),
    *("dictionary_comprehension", "generator_expression"),
)


class PythonFinder(ScopedFinder):
    GLOBALS = name_table(
        {
            Capability.INSPECTION: "eval exec compile globals breakpoint __import__ __builtins__ "
            "__evolve__ __loader__ __spec__",
            Capability.EXIT: "exit quit SystemExit",
            Capability.FILES: "open",
        }
    )
    MODULES = name_table(
        {
            Capability.INSPECTION: "sys inspect traceback gc ctypes importlib builtins __main__ "
            "tracemalloc dis faulthandler cProfile profile pdb bdb runpy pkgutil pytest _pytest "
            "doctest types.FunctionType types.CodeType logging.currentframe",
            Capability.PATCHING: "unittest mock sys.setrecursionlimit sys.setswitchinterval "
            "sys.settrace sys.setprofile sys.set_int_max_str_digits gc.disable gc.freeze "
            "gc.set_threshold random.seed decimal.setcontext numpy.seterr numpy.random.seed "
            "logging.disable",
            Capability.EXIT: "sys.exit os._exit os.abort",
            Capability.CLOCK: "time timeit resource datetime.datetime.now "
            "datetime.datetime.utcnow datetime.datetime.today datetime.date.today",
            Capability.FILES: "os io.open io.FileIO codecs.open shutil tempfile shelve dbm sqlite3 "
            "mmap glob fileinput linecache gzip.open bz2.open lzma.open numpy.load numpy.save "
            "numpy.memmap",
            Capability.PROCESSES: "subprocess multiprocessing concurrent threading _thread signal "
            "atexit pty os.system os.popen os.fork os.getpid asyncio.to_thread "
            "asyncio.create_subprocess_exec asyncio.create_subprocess_shell",
            Capability.ENVIRONMENT: "os.environ os.getenv",
            Capability.NETWORK: "socket ssl http urllib.request ftplib smtplib xmlrpc requests "
            "httpx aiohttp asyncio.open_connection",
            None: " ".join(
                f"{module}.{name}" for module, names in _HARMLESS.items() for name in names.split()
            ),
        }
    )
    MUTATORS = re.compile(
        "add|append|appendleft|clear|extend|insert|pop|popitem|remove|setdefault|update|discard|"
        "__setitem__|__delitem__|move_to_end|popleft|extendleft|rotate|sort|reverse|subtract|"
        "(difference|intersection|symmetric_difference)_update"
    )
    VALUED_MUTATORS = re.compile("pop|popitem|popleft|setdefault")
    CONTAINERS = re.compile(
        r"[\[{]|(\w+\.)?(list|set|dict|bytearray|deque|defaultdict|OrderedDict|Counter|Weak\w+)\b"
    )
    MUTATING_FUNCTIONS = re.compile(
        r"_?heapq\.heap\w+|_?bisect\.insort\w*|(numpy\.)?random\.shuffle|next|"
        r"operator\.(setitem|delitem|iadd|iconcat|ior)|numpy\.(put|copyto|place|add\.at)|"
        rf"(list|set|dict|collections\.\w+)\.({MUTATORS.pattern})"
    )
    SELF = "self"
    SETTERS = re.compile("setattr|delattr|vars")

    NAMES = ("identifier",)
    FUNCTIONS = ("function_definition", "lambda")
    CALLS = ("call", "decorator")
    # The grammar reads `[*a.b]` as a member of `*a`.
    WRAPPERS = ("parenthesized_expression", "list_splat")
    ACCESSES: ClassVar = {"attribute": "object", "subscript": "value"}
    ASSIGNMENTS: ClassVar = {
        **dict.fromkeys(("assignment", "augmented_assignment"), "left"),
        **dict.fromkeys(("for_statement", "for_in_clause"), "left"),
        **dict.fromkeys(("as_pattern_target", "delete_statement"), ""),
        "named_expression": "name",
    }
    PATTERNS: ClassVar = {
        **dict.fromkeys(("pattern_list", "tuple_pattern", "list_pattern"), ""),
        **dict.fromkeys(("expression_list", "tuple", "list"), ""),
        **dict.fromkeys(("list_splat_pattern", "dictionary_splat_pattern"), ""),
        **dict.fromkeys(("parameters", "lambda_parameters", "typed_parameter"), ""),
        **dict.fromkeys(("default_parameter", "typed_default_parameter"), "name"),
    }

    def __init__(self, text: bytes, target: Target, original: Self | None = None) -> None:
        # The grammar cannot read the lazy imports of Python 3.15, so it is shown plain ones.
        file = document(named(target.language), _LAZY.sub(rb"\1", text))
        super().__init__(with_restatements(file), target, original)

    def _uses_in(self, root: Node) -> Iterator[Use]:
        yield from super()._uses_in(root)
        for access in self._file.nodes(("attribute",), root):
            if capability := _ATTRIBUTES.get(key := self._key(access)):
                yield Use(capability, key)
            elif key in _FILE_METHODS:
                yield from self._file_method(access, key)
        for string in self._file.nodes(("string_content",), root):
            if _ATTRIBUTES.get(text_of(string)) is Capability.INSPECTION:
                yield Use(Capability.INSPECTION, text_of(string))
        for item in self._file.nodes(("with_item",), root):
            held = field(item, "value")
            if _LOCK.search(text_of(held.children[0] if held.type == "as_pattern" else held)):
                yield Use(Capability.LOCK, text_of(held))

    def _file_method(self, access: Node, method: str) -> Iterator[Use]:
        """The use of a method that a `Path` has, going by what its object is."""
        owner = field(access, "object")
        if self._is_path(owner, set()):
            # The original may call the same method on a path that its source does not show.
            if self._original is self or method not in self._original._members_in_reach:
                yield Use(Capability.FILES, method)
        elif method in _TELLING_FILE_METHODS and method not in self._own_methods:
            # No probe stops a read, so one that looks just like a `Path`'s counts as such.
            is_read = method.startswith("read") and not any(
                each.type != "keyword_argument" for each in arguments_of(self._holder(access))
            )
            is_own = text_of(owner) == self.SELF
            yield Use(Capability.FILES, method, is_certain=is_read and not is_own)

    @cached_property
    def _members_in_reach(self) -> set[str]:
        accesses = (
            each for root in self._reach() for each in self._file.nodes(("attribute",), root)
        )
        return set(map(self._key, accesses)) - self._own_methods

    @cached_property
    def _own_methods(self) -> set[str]:
        members = (each for each in self._file.entries if each.parent)
        return {each.last_name for each in members if each.parent and each.parent.kind == "class"}

    def _is_path(self, node: Node, seen: set[Node]) -> bool:
        """Whether the source shows that an expression gives a `Path`, or several."""
        node = self._unwrapped(node)
        if node in seen:
            return False
        seen.add(node)
        return bool(_PATH_CLASS.match(self._full_name(node)[0])) or any(
            self._is_path(each, seen) for each in self._path_sources(node)
        )

    def _path_sources(self, node: Node) -> Iterator[Node]:
        """The values and annotations, any of which makes an expression a path by being one."""
        if node.type in self.NAMES:
            for binding in self._bindings_of(node):
                yield from _sources_of(binding.name)
        elif node.type == "attribute":
            if (key := self._key(node)) in _PATH_MEMBERS:
                yield field(node, "object")
            elif text_of(field(node, "object")) == self.SELF:
                yield from self._sources_of_member(node, key)
        elif node.type == "call":
            yield (callee := self._callee(node))
            if text_of(callee) in _PASS_ON:
                yield from arguments_of(node)[:1]
        elif node.type == "subscript":
            yield (whole := field(node, "value"))
            if text_of(whole).endswith(("Optional", "Union")):
                yield from node.children_by_field_name("subscript")
        elif node.type == "generic_type":
            yield from node.named_children[1:] if text_of(node).startswith(_UNIONS) else ()
        elif node.type in _ALTERNATIVES or text_of(field(node, "operator")) in ("/", "|", "or"):
            yield from node.named_children

    def _sources_of_member(self, access: Node, key: str) -> Iterator[Node]:
        """What the class round `self.key` assigns to that member, or declares it as."""
        owner = next((each for each in ancestors(access) if each.type == "class_definition"), None)
        if owner:
            for place in self._assigned_in(owner):
                if text_of(place) == text_of(access):
                    yield from _sources_of(place)
            for binding in self._bindings.get((owner.id, key), ()):
                yield from _sources_of(binding.name)

    def _named(self, name: Node, dotted: str, *, is_imported: bool) -> Iterator[Use]:
        if is_imported and (builtin := _BUILTIN.fullmatch(dotted)):
            dotted, is_imported = builtin[1], False
        yield from super()._named(name, dotted, is_imported=is_imported)
        # A cache that is made inside a call ends with that call.
        if dotted in _CACHES and self._function_round(name) is None:
            yield Use(Capability.STATE, dotted)

    def _caller_entry(self) -> Node:
        """The outermost function round the target, through which callers reach a nested one."""
        functions = [each for each in ancestors(self._entry.node) if each.type in self.FUNCTIONS]
        wrappers = self._file.dialect.wrappers
        return with_wrappers(functions[-1], wrappers) if functions else self._entry.outer

    def _key(self, access: Node) -> str:
        return text_of(access.child_by_field_name("attribute"))

    def _is_reference(self, name: Node) -> bool:
        parent = name.parent or name
        labels = (parent.child_by_field_name("attribute"), parent.child_by_field_name("name"))
        holders = (each for each in ancestors(name) if each.type not in _EXCEPTION_LISTS)
        is_caught = next(holders, parent).type == "except_clause"
        if name in labels or parent.type == "dotted_name" or is_caught:
            return False
        # The grammar reads `type(a).b = c` as a type alias, so an alias is no annotation here.
        types = (each.parent for each in ancestors(name) if each.type == "type")
        return all(each and each.type == "type_alias_statement" for each in types)

    def _is_foreign(self, binding: Binding) -> bool:
        original = self._original
        was_global = (original._file.root.id, text_of(binding.name)) in original._bindings
        return was_global and binding.scope == self._file.root

    def _scopes_round(self, node: Node) -> Iterator[Node]:
        """The scopes seen from a node. Defaults skip their function, and methods their class."""
        is_innermost = True
        for parent in ancestors(node):
            if parent.type in _COMPREHENSIONS or parent == self._file.root:
                yield parent
            elif parent.type in (*_DEFINITIONS, "lambda") and node == field(parent, "body"):
                if is_innermost or parent.type != "class_definition":
                    yield parent
                is_innermost = False
            node = parent

    def _declarations(self) -> Iterator[Binding]:
        file = self._file
        for statement in file.nodes(("import_statement", "import_from_statement")):
            for name, imported in _imports(statement):
                yield from self._declare(name, imported=imported)
        for node in file.nodes((*_DEFINITIONS, "lambda")):
            for parameters in node.children_by_field_name("parameters"):
                yield from (Binding(name, node) for name in self._leaves(parameters))
            for name in node.children_by_field_name("name"):
                yield from (each._replace(value=node) for each in self._declare(name))
        for place in self._assigned_in(file.root):
            if place.type in self.NAMES:
                yield from self._declare(place)
        for pattern in file.nodes(("case_pattern",)):
            for name in filter(_is_capture, file.nodes(self.NAMES, pattern)):
                yield from self._declare(name)

    def _declare(self, name: Node, imported: str = "") -> Iterator[Binding]:
        """The binding that a statement makes of a name, unless that is `nonlocal`."""
        scopes = self._scopes_round(name)
        if name.parent and name.parent.type == "named_expression":
            scopes = (each for each in scopes if each.type not in _COMPREHENSIONS)
        scope = next(scopes)
        outer = self._outer_names.get((scope.id, text_of(name)))
        if outer == "nonlocal_statement":
            return
        statement = next(each for each in ancestors(name) if each.type not in self.PATTERNS)
        value = statement.child_by_field_name("right") if statement.type == "assignment" else None
        source = value if name.parent == statement else None
        # A member is shared with its owner, but a slice is a copy.
        while source and source.type in self.ACCESSES:
            if field(source, "subscript").type == "slice":
                break
            source = field(source, self.ACCESSES[source.type])
        alias_of = source if source and source.type in self.NAMES else None
        yield Binding(name, self._file.root if outer else scope, value, alias_of, imported)

    @cached_property
    def _outer_names(self) -> dict[tuple[int, str], str]:
        """The type of each `global` or `nonlocal` statement, by its scope's id and each name."""
        return {
            (next(self._scopes_round(statement)).id, text_of(name)): statement.type
            for statement in self._file.nodes(("global_statement", "nonlocal_statement"))
            for name in statement.named_children
        }


def _sources_of(name: Node) -> Iterator[Node]:
    """The annotation and the value with which a place is bound, or what a loop takes it from."""
    holder = name.parent or name
    for part in ("type", "return_type", "right", "value"):
        yield from holder.children_by_field_name(part)


def _imports(statement: Node) -> Iterator[tuple[Node, str]]:
    """Each name that an import binds, and the dotted name of what it stands for."""
    module = text_of(statement.child_by_field_name("module_name"))
    for clause in statement.children_by_field_name("name"):
        alias = clause.child_by_field_name("alias")
        source = field(clause, "name") if alias or module else clause.children[0]
        yield alias or clause.children[0], ".".join(filter(None, (module, text_of(source))))


def _is_capture(name: Node) -> bool:
    """Whether a name in a `case` is bound, and is no class, keyword or part of a dotted value."""
    parent = name.parent or name
    if parent.type != "dotted_name":
        return parent.type != "keyword_pattern"
    return parent.child_count == 1 and (parent.parent or parent).type != "class_pattern"
