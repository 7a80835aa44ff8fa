"""Recognises the objects of Django and SQLAlchemy, whose insides no caller looks at.

Neither library is imported here. Each is used only if the project has loaded it.
"""

from __future__ import annotations

import sys

from ..values.names import attributes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    Role = Literal["handle", "query", "record", "row", ""]

_ROLES: dict[tuple[str, str], Role] = {
    ("django", "QuerySet"): "query",
    ("django", "Model"): "record",
    ("django", "BaseManager"): "handle",
    ("django", "BaseDatabaseWrapper"): "handle",
    ("sqlalchemy", "Query"): "query",
    ("sqlalchemy", "Row"): "row",
    ("sqlalchemy", "RowMapping"): "row",
    ("sqlite3", "Row"): "row",
}
_ROLES.update(
    (("sqlalchemy", name), "handle")
    for name in "Session scoped_session sessionmaker Engine Connection AsyncSession".split()
)
_roles: dict[type, Role] = {}


def role_of(kind: type) -> Role:
    if kind not in _roles:
        bases = ((str(base.__module__).partition(".")[0], base.__name__) for base in kind.__mro__)
        is_mapped = any("_sa_class_manager" in vars(base) for base in kind.__mro__)
        _roles[kind] = next(filter(None, map(_ROLES.get, bases)), "record" if is_mapped else "")
    return _roles[kind]


def is_stored(record: Any) -> bool:
    """Whether an object of a model stands for a row of a database."""
    if state := attributes(record).get("_sa_instance_state"):
        return bool(state.session_id or state.key)
    return not getattr(attributes(record).get("_state"), "adding", True)


def is_tied_to_database(value: Any) -> bool:
    """Whether a copy of the value would be cut off from its connection, or from its row."""
    role = role_of(type(value))
    if role != "record" or not is_stored(value):
        return role in ("handle", "query")
    if "_sa_instance_state" in attributes(value):
        return True
    alias = value._state.db
    return bool(alias) and sys.modules["django.db"].connections[alias].vendor == "sqlite"


def public_names(record: Any) -> list[str]:
    """Names a stored object's columns and added attributes, but not what it has merely loaded."""
    if state := attributes(record).get("_sa_instance_state"):
        columns, related = state.mapper.column_attrs.keys(), state.mapper.relationships.keys()
    else:
        columns, related = [field.attname for field in record._meta.concrete_fields], []
    added = (name for name in attributes(record) if name[0] != "_" and name not in related)
    return list(dict.fromkeys([*columns, *added]))


def row_contents(row: Any) -> dict[object, object]:
    return dict(getattr(row, "_mapping", row))


def tables_of(values: list[Any]) -> list[str]:
    """Names the tables of those values that are objects of models."""
    records = (type(each) for each in values if role_of(type(each)) == "record")
    tables = (getattr(each, "__table__", None) for each in records if hasattr(each, "__table__"))
    models = (getattr(each, "_meta", None) for each in values if role_of(type(each)) == "record")
    names = (
        *(getattr(e, "name", "") for e in tables),
        *(getattr(e, "db_table", "") for e in models),
    )
    return [name.lower() for name in names if name]


def choices() -> dict[tuple[str, str], list[object]]:
    """Lists the only values that the models allow, by table and column."""
    found: dict[tuple[str, str], list[object]] = {}
    if (django := sys.modules.get("django.apps")) and django.apps.ready:
        for meta in (model._meta for model in django.apps.get_models()):
            for field in meta.concrete_fields:
                values = [getattr(each, "value", each) for each, _ in field.flatchoices]
                found[meta.db_table, field.column] = values
    mappers = attributes(sys.modules.get("sqlalchemy.orm.mapper")).get("_mapper_registries", ())
    for table in (each for registry in mappers for each in registry.metadata.tables.values()):
        for column in table.columns:
            found[table.name, column.name] = list(getattr(column.type, "enums", ()))
    return {key: [v for v in values if type(v) in (int, str)] for key, values in found.items()}
