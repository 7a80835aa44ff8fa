"""Finds the Django and SQLAlchemy models that some code works with, though it may name none."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evolve_lsp.core.text import decode
from evolve_lsp.syntax.generic.context_file import Declaration
from evolve_lsp.syntax.generic.context_project import CodeIndex, nearest_first

_MAY_HOLD_MODELS = re.compile(rb"django\.(?:contrib\.gis\.)?db|sqlalchemy|sqlmodel|db\.Model")
_RELATION = re.compile(r"\b(?:ForeignKey|OneToOneField|ManyToManyField|[rR]elationship)\(")
_COLUMN = re.compile(r"(?:Field|\bColumn|\bmapped_column)\(|\bMapped\[")
_NO_MODEL = re.compile(rb"Form|Serializer|Filter|Schema|\(BaseModel\)")
_BACK_NAME = re.compile(r"""(?:related_name|related_query_name|backref)\s*[=(]\s*["'](\w+)""")
_WORD = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)*")
"""A name, or one part of a lookup such as `order__customer__name`."""
_COMMON = frozenset(("id", "name", "type", "key", "keys", "value", "values", "items", "data"))
_FILES_PARSED, _MOST_MODELS = 60, 8


@dataclass(frozen=True, eq=False)
class _OrmModel:
    declaration: Declaration
    columns: frozenset[str]
    links: dict[str, frozenset[str]]
    """The words in each relation's definition, among them the name of the other model."""
    back_names: frozenset[str]
    """The attributes by which other models reach this one."""

    @property
    def name(self) -> str:
        return self.declaration.name

    def links_to(self, other: "_OrmModel") -> list[str]:
        return [link for link, words in self.links.items() if other.name in words]


def models_used(project: CodeIndex, users: Sequence[Declaration]) -> list[Declaration]:
    """The models that the code names or whose fields it uses, and then their neighbours."""
    models = list(_models(project, users[0].file.path))
    if not models:
        return []
    words = {word for user in users for word in _WORD.findall(_text(user))}
    attributes = {name for user in users for chain in user.chains for name in chain[1:]}
    named = {found for user in users for c in user.chains for found in project.resolve(user, c)}
    named |= {holder for user in users for holder in user.ancestors}

    def evidence(model: _OrmModel) -> int:
        relations = (model.links.keys() | model.back_names) & attributes
        columns = (model.columns & attributes) - _COMMON
        strong = len(relations - _COMMON) + sum("_" in column for column in columns)
        return 100 * (model.declaration in named) + 2 * strong + len(columns | relations)

    chosen = sorted((one for one in models if evidence(one) >= 2), key=evidence, reverse=True)
    for model in chosen:  # The list grows, so a lookup is followed through several models.
        chosen += [one for one in models if one not in chosen and _is_followed(model, one, words)]
    nearby = (one for model in chosen for one in models if model.links_to(one))
    return [one.declaration for one in dict.fromkeys([*chosen, *nearby])][:_MOST_MODELS]


def _is_followed(model: _OrmModel, other: _OrmModel, words: set[str]) -> bool:
    backwards = {*other.back_names, other.name.lower()} if other.links_to(model) else set()
    return not words.isdisjoint({*model.links_to(other), *backwards})


def _models(project: CodeIndex, origin: str) -> Iterator[_OrmModel]:
    paths = [
        path
        for path in project.paths
        if "migrations/" not in path and not project.is_test_support(path)
        if _MAY_HOLD_MODELS.search(text := project.text(path)) and b"class " in text
    ]
    likeliest = sorted(nearest_first(paths, origin), key=lambda path: "model" not in path)
    for path in likeliest[:_FILES_PARSED]:
        for each in project.file(path).top:
            if each.members and not _NO_MODEL.search(each.heading.partition(each.name.encode())[2]):
                yield from _as_model(each)


def _as_model(declaration: Declaration) -> Iterator[_OrmModel]:
    fields = {each.name: _text(each) for each in declaration.members if each.sort == "value"}
    links = {name: text for name, text in fields.items() if _RELATION.search(text)}
    columns = frozenset(name for name, text in fields.items() if _COLUMN.search(text))
    back_names = {name for text in links.values() for name in _BACK_NAME.findall(text)}
    if links or columns:
        words = {name: frozenset(_WORD.findall(text)) for name, text in links.items()}
        default = f"{declaration.name.lower()}_set"
        yield _OrmModel(declaration, columns, words, frozenset({*back_names, default}))


def _text(declaration: Declaration) -> str:
    return decode(declaration.file.text[declaration.outer.start_byte : declaration.end])
