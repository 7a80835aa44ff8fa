"""What a name in a Python project refers to, and the packages that the project uses."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from evolve_lsp.core.text import decode, encode
from evolve_lsp.syntax.generic.context_file import Declaration, File, Shape, Vocabulary
from evolve_lsp.syntax.generic.context_project import EVERYTHING, CodeIndex, ImportBinding
from evolve_lsp.syntax.generic.dialect import Chain, first_names
from evolve_lsp.syntax.generic.imports import imported_packages
from evolve_lsp.syntax.languages.python import orm_models
from evolve_lsp.syntax.languages.python.dialect import BRANCHING, CLAUSES, PYTHON
from evolve_lsp.syntax.languages.python.import_forms import forms, is_standard
from evolve_lsp.syntax.languages.python.names import read_names
from evolve_lsp.syntax.nodes import ancestors, text_of

_IMPORT_ROW = re.compile(rb"from[ \t]+([\w.]+)[ \t]+import|import[ \t]+([\w., \t]+)")
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|testing)/|(?:^|/)conftest\.py$")


def _refine(node: Node, shape: Shape | None) -> Shape | None:
    if node.type not in ("expression_statement", "type_alias_statement"):
        return shape
    first = node.children[0]
    if node.type == "expression_statement" and not first.type.endswith("assignment"):
        return None
    left = first.children[0] if first.children else first
    is_plain = left.type == "identifier" and (first.children[-1].type != "assignment")
    names = (text_of(left),) if is_plain else tuple(sorted(read_names(node).bound))
    return Shape("value", names) if names else None


class PythonIndex(CodeIndex):
    vocabulary = Vocabulary(
        functions=PYTHON.functions,
        types=PYTHON.classes,
        refine=_refine,
        wrappers=PYTHON.wrappers,
        groups=(*BRANCHING, *CLAUSES, "block"),
        constructors=("__init__", "__new__", "__post_init__"),
        shows_state=True,
    )
    suffixes = (".py", ".pyw")
    test_path = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.pyw?$")

    def read_imports(self, file: File) -> Iterator[ImportBinding]:
        for node in file.statements_of(*PYTHON.imports, "future_import_statement"):
            yield from _bindings(node)

    def import_rows(self, file: File, used: set[str]) -> dict[Node, bytes]:
        """The text of each import, cut to the names in use, with the branch that it is under."""
        rows = {}
        for node in dict.fromkeys(each.node for each in self.imports(file)):
            if found := [e for e in forms(node) if e.name in used or e.module == "__future__"]:
                row = encode(", ".join([str(found[0]), *(each.clause for each in found[1:])]))
                for guard in list(ancestors(node))[-2:-1]:
                    head = file.text[guard.start_byte : guard.end_byte].splitlines()[0]
                    row += b"  # under `%b`" % head.partition(b"  #")[0]
                rows[node] = row
        return rows

    def is_scope(self, node: Node) -> bool:
        return node.parent is not None and node.parent.type == "function_definition"

    def resolve(self, user: Declaration, chain: Chain) -> list[Declaration]:
        """What a name stands for, given the user's own imports and outer functions' locals."""
        outer = [each for each in user.ancestors if each.sort == "function"]
        if any(chain[0] in each.uses.local for each in outer):
            return [d for e in outer for d in user.file.named(chain[0], e.body)]
        if chain[0] in first_names(user.uses.imported):
            nodes = user.file.document.nodes(PYTHON.imports, user.outer)
            for each in (each for node in nodes for each in _bindings(node)):
                if each.name == chain[0]:
                    return self._through(user.file.path, each, chain[1:])
        return self.lookup(user.file, chain) if chain[0] else []

    def elsewhere(self, file: File, chain: Chain) -> Iterator[list[Declaration]]:
        imports = self.imports(file)
        yield from (self._through(file.path, e, chain[1:]) for e in imports if e.name == chain[0])
        for each in reversed(imports):
            if each.name == EVERYTHING and (source := self._module_file(file.path, each.module)):
                yield self._declared(source, chain)

    def _through(self, path: str, source: ImportBinding, rest: Chain) -> list[Declaration]:
        module, chain = source.module, source.member + rest
        while chain:
            file = self._module_file(path, module)
            if file and (found := self._declared(file, chain)):
                return found
            module += chain[0] if module.endswith(".") else f".{chain[0]}"
            chain = chain[1:]
        return []

    def _declared(self, path: str, chain: Chain) -> list[Declaration]:
        may_have = encode(chain[0]) in self.text(path) or b"import *" in self.text(path)
        return self.lookup(self.file(path), chain) if may_have else []

    def _module_file(self, importer: str, module: str) -> str | None:
        name = module.lstrip(".")
        if level := len(module) - len(name):
            roots = ["".join(f"{folder}/" for folder in importer.split("/")[:-level])]
        else:
            package = name.partition(".")[0]
            roots = [self._root_of(importer)[0], "", "src/"]
            roots += [] if is_standard(package) else self._roots.get(package, [])
        stem = name.replace(".", "/")
        endings = [f"{stem}/__init__.py", f"{stem}.py"] if stem else ["__init__.py"]
        return next((r + end for r in roots for end in endings if r + end in self._known), None)

    @cached_property
    def _known(self) -> set[str]:
        return set(self.paths)

    @cached_property
    def _roots(self) -> dict[str, list[str]]:
        """The folders from which each top-level package or module can be imported."""
        found = defaultdict(list)
        for root, name in dict.fromkeys(map(self._root_of, self.paths)):
            found[name].append(root)
        return found

    def _root_of(self, path: str) -> tuple[str, str]:
        """The folder from which the file is imported, and its top-level package or module."""
        parts = path.split("/")
        depth = len(parts) - 1
        while depth and "/".join([*parts[:depth], "__init__.py"]) in self._known:
            depth -= 1
        return "".join(f"{part}/" for part in parts[:depth]), parts[depth].partition(".")[0]

    def models_used(self, users: Sequence[Declaration]) -> list[Declaration]:
        return orm_models.models_used(self, users)

    def is_test_support(self, path: str) -> bool:
        return self.is_test_file(path) or bool(_TEST_FOLDER.search(path))

    def is_called_by_class(self, method: Declaration) -> bool:
        return method.name.startswith("__") and method.name.endswith("__")

    def is_injected(self, used: Declaration, user: Declaration) -> bool:
        is_fixture = b"fixture" in used.file.text[used.start : used.node.start_byte]
        return is_fixture and user.name.startswith("test") and encode(used.name) in user.heading

    def is_distinct(self, method: Declaration) -> bool:
        if any(hasattr(kind, method.name) for kind in (str, list, dict, set)):
            return False
        definition = encode(f"def {method.name}(")
        return sum(definition in self.text(path) for path in self.paths) == 1

    def packages_used(self) -> set[str]:
        # A package without `__init__.py` is known only by its place.
        tops = (path.removeprefix("src/").partition("/")[0] for path in self.paths)
        found = {*self._roots, *(top.partition(".")[0] for top in tops)}
        for text in map(self.text, self.paths):
            # Nearly every file imports only what an earlier one did, and needs no closer look.
            if not _maybe_imported(text) <= found | {"__future__"}:
                found |= imported_packages(PYTHON, text)
        return {name for name in found if name.isidentifier()} - {"__init__"}


def _bindings(node: Node) -> Iterator[ImportBinding]:
    for each in forms(node):
        module = each.module if each.member or each.alias else each.package
        yield ImportBinding(each.name, module, (each.member,) if each.member else (), node)


def _maybe_imported(text: bytes) -> set[str]:
    """A quick superset of the file's imports, without telling code from strings."""
    names: set[str] = set()
    for source, modules in _IMPORT_ROW.findall(text):
        for module in [source] if source else modules.split(b","):
            names.update(decode(word).partition(".")[0] for word in module.split()[:1])
    return names - {""}


INDEX = PythonIndex
