"""Respell syntax that this interpreter lacks, leaving every other byte where it is."""

import ast

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from .parsing import line_starts

_Interpolated = cst.FormattedString | cst.TemplatedString
_Field = cst.FormattedStringExpression | cst.TemplatedStringExpression


def mask_new_syntax(source: str) -> str | None:
    try:
        module = cst.parse_module(source)
    except (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError, ValueError):
        return None
    masker = _Masker(source)
    MetadataWrapper(module, unsafe_skip_copy=True).visit(masker)
    return "".join(masker.characters)


class _Masker(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, source: str) -> None:
        super().__init__()
        self.source = source
        self.characters = list(source)
        self.starts = line_starts(source)

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.TypeParameters):
            self.blank(self.span(node.lbracket)[0], self.span(node.rbracket)[1], "\\\n")
            return False
        if isinstance(node, cst.TypeAlias):
            start, end = self.span(node)
            self.blank(start, end, "\\\n")
            self.characters[start] = "0"
            return False
        if isinstance(node, cst.ExceptHandler) and isinstance(node.type, cst.Tuple):
            if not node.type.lpar:
                for element in node.type.elements[:-1]:
                    self.characters[self.source.index(",", self.span(element.value)[1])] = "|"
        elif isinstance(node, _Interpolated | cst.ConcatenatedString):
            self.mask_string(node)
        return True

    def mask_string(self, node: cst.CSTNode) -> None:
        """Turn a string that doesn't parse into a call of an unknown function on its fields."""
        start, end = self.span(node)
        try:
            ast.parse(f"({''.join(self.characters[start:end])})")
        except SyntaxError:
            if self.characters[start] != self.source[start]:
                return  # part of a concatenation that is masked already
            self.blank(start, end, "\n")
            for first, last in map(self.span, _fields(node)):
                self.characters[first:last] = self.source[first:last]
                self.characters[last] = "," if self.source[last] != "\n" else "\n"
            self.characters[start : start + 2] = "_("
            self.characters[end - 1] = ")"

    def blank(self, start: int, end: int, newline: str) -> None:
        for index in range(start, end):
            character = self.source[index]
            self.characters[index] = newline if character == "\n" else " " * len(character.encode())

    def span(self, node: cst.CSTNode) -> tuple[int, int]:
        found = self.get_metadata(PositionProvider, node)
        return (
            self.starts[found.start.line - 1] + found.start.column,
            self.starts[found.end.line - 1] + found.end.column,
        )


def _fields(node: cst.CSTNode) -> list[cst.CSTNode]:
    if isinstance(node, _Field):
        nested = [field for part in node.format_spec or () for field in _fields(part)]
        return [node.expression, *nested]
    return [field for child in node.children for field in _fields(child)]
