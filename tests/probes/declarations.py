"""Prints the protocol's types as global ones of TypeScript. `make lint` gives them to `tsc`."""

import types
import typing

from evolve_lsp.probes.protocol import first_import, javascript, recording, worker

_ROW = "type Row = [kind: string, tag: any, keys: any[] | null, items: any[], extra: any];"
_ATOMS = {str: "string", int: "number", float: "number", bool: "boolean", object: "unknown"}
_ATOMS |= {bytes: "Row[]", type(None): "null"}
_ROOTS = (
    *(first_import.NodeImportConfig, first_import.ImportReport, javascript.ReadWatch),
    *(javascript.NodeConfig, recording.RecordedCall, worker.ImportCost, worker.WorkerReply),
)


def operations(interface):
    """Maps each operation's name to the types of its argument and its result."""
    names = [name for base in interface.__mro__[::-1] for name in vars(base) if name[0] != "_"]
    return {name: list(typing.get_type_hints(getattr(interface, name)).values()) for name in names}


def _written(hint, found):
    """Returns the type in TypeScript, and adds the records that it uses to `found`."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return " | ".join(f'"{each}"' for each in parts)
    if typing.is_typeddict(hint):
        found += [hint] * (hint not in found)
        return hint.__name__
    inner = [_written(each, found) for each in parts]
    if origin in (typing.Union, types.UnionType):
        return " | ".join(inner)
    if origin in (list, set):
        return f"({inner[0]})[]" if " | " in inner[0] else f"{inner[0]}[]"
    if origin in (tuple, dict):
        return f"[{', '.join(inner)}]" if origin is tuple else f"Record<{', '.join(inner)}>"
    return _ATOMS[hint]


def typescript():
    found = []
    *_, reply = (_written(each, found) for each in _ROOTS)
    lines = [_ROW, f"type WorkerReply = {reply};\n", "interface WorkerInterface {"]
    for name, hints in operations(worker.WorkerInterface).items():
        argument, result = (_written(each, found) for each in hints)
        result = "Promise<void>" if result == "null" else f"Promise<{result}>"
        result = "AsyncIterable<JobReport>" if name == "run_trials" else result
        lines.append(f"  {name}(argument: {argument}): {result};")
    lines.append("}")
    for record in found:
        lines.append(f"\ninterface {record.__name__} {{")
        for name, hint in typing.get_type_hints(record).items():
            mark = "?" * (name in record.__optional_keys__)
            lines.append(f"  {name}{mark}: {_written(hint, found)};")
        lines.append("}")
    return "\n".join(lines)


if __name__ == "__main__":
    print(typescript())
