"""Plants the marks. The old body stays below them, so a generator is still a generator."""

from evolve_lsp.core.target import Target
from evolve_lsp.core.text import Edit, apply_edits
from evolve_lsp.syntax.languages.python.layout import Statement, in_scope, module_of
from evolve_lsp.syntax.rows import usual_line_end

_FAIL = b'raise __import__("builtins").RuntimeError("evolve-lsp canary")'


def canary(original: bytes, target: Target, loaded_mark: str, entered_mark: str) -> bytes:
    module = module_of(original)
    line_end = usual_line_end(original)
    if prologue := module.prologue():
        at, loaded = prologue[-1].end, line_end + _touch(loaded_mark)
    else:
        at, loaded = module.body[0].start, _touch(loaded_mark) + line_end
    entered = _touch(entered_mark) + b"; " + _FAIL
    edits = [_on_entry(each, entered, line_end) for each in _functions(module.find(target))]
    return apply_edits(original, [Edit(at, at, loaded), *edits])


def _touch(path: str) -> bytes:
    """Uses no name that the project could have shadowed, or a test mocked."""
    return b'__import__("io").FileIO(%a, "a").close()' % path


def _functions(definition: Statement) -> list[Statement]:
    if definition.keyword == b"def":
        return [definition]
    return [f for member in in_scope(definition.body) if member.name for f in _functions(member)]


def _on_entry(function: Statement, code: bytes, line_end: bytes) -> Edit:
    if function.docstring:
        at, text = function.docstring[1], b"; " + code
    elif function.body:
        at, text = function.body[0].start, function.body[0].head.indent + code + line_end
    else:
        at, text = function.header_end, b" " + code + b";"
    return Edit(at, at, text)
