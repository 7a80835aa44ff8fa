"""The syntax of C++, where it goes beyond C's."""

from dataclasses import replace

from evolve_lsp.syntax.generic.dialect import wheel
from evolve_lsp.syntax.languages.c.dialect import DIALECT as C

DIALECT = replace(
    C,
    name="cpp",
    fence_names=("cpp", "c", "cc", "cxx", "h", "hpp"),
    grammar=wheel("tree_sitter_cpp"),
    classes=("class_specifier", "struct_specifier", "union_specifier"),
    scopes=("namespace_definition",),
    wrappers=(
        *("linkage_specification", "template_declaration", "friend_declaration"),
        *("declaration", "field_declaration", "type_definition"),
    ),
    modifiers=(*C.modifiers, "virtual", "virtual_specifier", "explicit_function_specifier"),
    member_lists=("field_declaration_list",),
    has_implicit_this=True,
    frames=((b"struct EvolveFrame {", b"};"),),
)
