"""Holds a rewrite to the original's signature, decorators and docstring."""

from evolve_lsp.core.text import Edit, apply_edits, with_line_ends
from evolve_lsp.syntax.languages.python.grammar import shape
from evolve_lsp.syntax.languages.python.imports import split
from evolve_lsp.syntax.languages.python.layout import Module, Statement, in_scope, walk
from evolve_lsp.syntax.languages.python.tokens import Token, tokens
from evolve_lsp.syntax.notes import check_no_new_elision, invalid, is_elision, quoted


def header(statement: Statement) -> bytes:
    return with_line_ends(statement.file[statement.head.code : statement.header_end])


def decorator_shapes(statement: Statement) -> list[bytes]:
    return [shape(statement.code(line)[1:].strip()) for line in statement.decorators]


def parameters(statement: Statement) -> list[tuple[bytes, bytes]]:
    """Each parameter's name, with its stars, and the shape of its default. Or a class's bases."""
    found = list(tokens(statement.file, statement.head.code, statement.header_end))
    brackets = [i for i, token in enumerate(found) if token.text in b"()" and not token.depth]
    if len(brackets) < 2:
        return []
    parts = split(found[brackets[0] + 1 : brackets[1]], b",", depth=1)
    if statement.keyword == b"class":
        return [(b"", _shape_of(part)) for part in parts]
    result = []
    for part in parts:
        declared, *default = list(split(part, b"=", depth=1)) or [part]
        name = next(split(declared, b":", depth=1), declared)
        result.append((b"".join(token.text for token in name), b"".join(map(_shape_of, default))))
    return result


def _shape_of(found: list[Token]) -> bytes:
    return shape(b"f(%b)" % b" ".join(token.text for token in found).replace(b"* * ", b"**"))


def same_call(old: Statement, new: Statement) -> bool:
    """Whether the headers agree in all but annotations and layout."""
    same_kind = header(old).split()[0] == header(new).split()[0]
    return same_kind and parameters(old) == parameters(new)


def is_placeholder(statement: Statement) -> bool:
    return statement.code() in (b"...", b"pass", "…".encode())


def is_stub(statement: Statement) -> bool:
    """Whether a definition has only its docstring and `...` or `pass`."""
    inline = statement.file[statement.header_end : statement.head.code_end].strip()
    return inline in (b"", b"...", b"pass") and all(
        is_placeholder(child) or child.as_string for child in statement.body
    )


def elisions(text: bytes) -> list[bytes]:
    """The marks in the code that stand for something left out."""
    comments = [t.text for t in tokens(text, 0, len(text), comments=True) if t.is_comment]
    dots = [
        b"..."
        for statement in walk(Module(text).body)
        if statement.code() == b"..."
        or (statement.name and statement.file[statement.header_end :][:4].strip() == b"...")
    ]
    return dots + [comment.rstrip() for comment in comments if is_elision(comment)]


def check_complete(name: str, new: bytes, old: bytes) -> None:
    if marks := elisions(new):
        check_no_new_elision(name, marks, elisions(old))


def conform(text: bytes, old: Statement) -> bytes:
    """A definition, indented as `old` is, with what it dropped or reworded of `old` put back."""
    return apply_edits(text, _restorations(Module(text).body[0], old))


def _restorations(new: Statement, old: Statement) -> list[Edit]:
    if not same_call(old, new):
        what = "bases" if old.keyword == b"class" else "signature"
        raise invalid(f"The {what} of {old.name} changed. Keep {quoted(header(old))}.")
    edits = [*_header_edits(new, old), *_docstring_edits(new, old)]
    if old.keyword == b"class":
        unmatched = [member for member in in_scope(new.body) if member.name]
        for member in (member for member in in_scope(old.body) if member.name):
            namesakes = [each for each in unmatched if each.name == member.name]
            if not namesakes:
                raise invalid(f"{old.name}.{member.name} is missing. Write the whole class.")
            match = max(namesakes, key=lambda s: decorator_shapes(s) == decorator_shapes(member))
            unmatched.remove(match)
            edits += _restorations(match, member)
    return edits


def _header_edits(new: Statement, old: Statement) -> list[Edit]:
    before, after = decorator_shapes(old), decorator_shapes(new)
    kept = [each for each in after if each in before]
    is_added = len(kept) < len(after)
    remaining = iter(before)
    if not all(each in remaining for each in kept) or (is_added and kept != before):
        wanted = b" ".join(old.code(line) for line in old.decorators)
        raise invalid(f"The decorators of {old.name} changed. Keep {quoted(wanted)}.")
    edits = []
    if not is_added:
        rows = with_line_ends(old.file[old.start : old.head.start])
        if old.head.indent != new.head.indent:
            rows = b"".join(new.head.indent + old.code(line) + b"\n" for line in old.decorators)
        edits.append(Edit(new.start, new.head.start, with_line_ends(rows)))
    restored = header(old)
    if old.body and new.body and not new.file[new.header_end : new.head.end].strip():
        comment = old.file[old.header_end : old.head.end]
        return [*edits, Edit(new.head.code, new.head.end, restored + comment)]
    return [*edits, Edit(new.head.code, new.header_end, restored)]


def _docstring_edits(new: Statement, old: Statement) -> list[Edit]:
    if old.docstring is None:
        return []
    docstring = with_line_ends(old.file[slice(*old.docstring)])
    if new.docstring:
        return [Edit(*new.docstring, docstring)]
    if new.body:
        return [Edit(new.head.end, new.head.end, b"\n" + new.body[0].head.indent + docstring)]
    indent = b"\n" + (old.body[0].head.indent if old.body else new.head.indent + b"    ")
    inline = new.file[new.header_end : new.head.end]
    code = new.head.end - len(inline.lstrip())
    comment = old.file[old.header_end : old.head.end] if old.body else b""
    return [Edit(new.header_end, code, comment + indent + docstring + indent)]
