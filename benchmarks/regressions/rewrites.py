"""Mechanical rewrites of a function that keep its behaviour."""

import ast
import builtins
import re
import textwrap
from collections.abc import Iterator

from benchmarks.regressions.definitions import SCOPES, Definition, Edit, Variant

_Found = Iterator[tuple[str, list[ast.stmt], str]]
"""A kind of rewrite, the statements that it replaces, and their new text."""

_BOUND_TO_SCOPE = (*SCOPES, ast.GeneratorExp, ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await)
_READS_ITS_FRAME = re.compile(r"\b(locals|vars|eval|exec|_getframe|currentframe)\(")


def rewrites(definition: Definition) -> Iterator[Variant]:
    if _READS_ITS_FRAME.search(definition.text):
        return
    for rest in _tails(definition, definition.body):
        for rule in (_conditions, _branches, _loops, _comprehensions, _appends, _temporaries):
            for kind, old, new in rule(definition, rest):
                # Indenting a string of several lines would change it.
                if not re.search("'''|\"\"\"|\\\\\n", definition.block(old)):
                    yield definition.variant(kind, old[0], definition.replacing(old, new))
        yield from _bound_methods(definition, rest)
    yield from _expressions(definition)
    yield from _renamings(definition)
    yield from _local_builtins(definition)


def _tails(definition: Definition, block: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """Each statement that starts a line of the function's own scope, with the rest of its block."""
    for index, statement in enumerate(block):
        if isinstance(statement, SCOPES):
            continue
        line = definition.lines[statement.lineno - definition.node.lineno]
        if not line[: statement.col_offset].strip(" ") and not _is_elif(definition, statement):
            yield block[index:]
        for holder in (statement, *getattr(statement, "handlers", ())):
            for field in ("body", "orelse", "finalbody"):
                yield from _tails(definition, getattr(holder, field, []))


def _is_elif(definition: Definition, statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and definition.source(statement).startswith("elif")


def _fresh(definition: Definition, name: str) -> str:
    while re.search(rf"\b{name}\b", definition.text):
        name += "_"
    return name


def _under(head: str, body: str) -> str:
    return f"{head}:\n{textwrap.indent(body, '    ')}"


def _negated(test: ast.expr) -> ast.expr:
    """Has the opposite truth. Only `is` and `in` have opposites that hold for every type."""
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.Compare(left, [ast.Is() | ast.IsNot() | ast.In() | ast.NotIn() as old], rights):
            new = {ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.In: ast.NotIn, ast.NotIn: ast.In}
            return ast.Compare(left, [new[type(old)]()], rights)
    return ast.UnaryOp(ast.Not(), test)


def _unless(test: ast.expr, body: str) -> str:
    return _under(f"if {ast.unparse(_negated(test))}", body)


def _names(*nodes: ast.AST) -> list[ast.Name]:
    return [each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)]


def _can_change_scope(definition: Definition, node: ast.AST, *targets: ast.expr) -> bool:
    """Whether a loop means the same as a statement and as a comprehension."""
    inner = [each for each in ast.walk(node) if each is not node]
    bound, inside = {name.id for name in _names(*targets)}, _names(node)
    outside = {name.id for name in _names(definition.node) if name not in inside}
    outside |= {each.arg for each in ast.walk(definition.node) if isinstance(each, ast.arg)}
    loops = [each for each in ast.walk(node) if isinstance(each, ast.For | ast.comprehension)]
    outside |= {name.id for name in _names(loops[0].iter)}
    is_tied = any(isinstance(each, _BOUND_TO_SCOPE) for each in inner)
    return not (is_tied or bound & outside or "super" in {name.id for name in inside})


def _conditions(definition: Definition, rest: list[ast.stmt]) -> _Found:
    text = ast.unparse
    match rest:
        case [ast.Return(ast.IfExp(test, yes, no)), *_]:
            new = _under(f"if {text(test)}", f"return {text(yes)}") + f"\nreturn {text(no)}"
            yield "expression to if", rest[:1], new
        case [ast.Assign([target], ast.IfExp(test, yes, no)), *_]:
            first, second = (f"{text(target)} = {text(each)}" for each in (yes, no))
            new = f"{_under(f'if {text(test)}', first)}\n{_under('else', second)}"
            yield "expression to if", rest[:1], new
        case [ast.If(test, [ast.Return(ast.expr() as yes)], [ast.Return(ast.expr() as no)]), *_]:
            yield "if to expression", rest[:1], f"return {text(ast.IfExp(test, yes, no))}"
        case [ast.If(test, [ast.Return(ast.expr() as yes)], []), ast.Return(ast.expr() as no), *_]:
            yield "if to expression", rest[:2], f"return {text(ast.IfExp(test, yes, no))}"
        case [ast.If(test, [ast.Assign([one], yes)], [ast.Assign([other], no)]), *_]:
            if text(one) == text(other):
                new = f"{text(one)} = {text(ast.IfExp(test, yes, no))}"
                yield "if to expression", rest[:1], new


def _branches(definition: Definition, rest: list[ast.stmt]) -> _Found:
    statement, block = rest[0], definition.block
    if not isinstance(statement, ast.If):
        return
    test, body, other = statement.test, statement.body, statement.orelse
    if other and not _is_elif(definition, other[0]):
        new = f"{_unless(test, block(other))}\n{_under('else', block(body))}"
        yield "inverted if", rest[:1], new
    if other:
        return
    if rest[1:] and isinstance(body[-1], ast.Return | ast.Raise | ast.Continue):
        new = f"{_unless(test, block(rest[1:]))}\n{_under('else', block(body))}"
        yield "inverted guard", rest, new
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        new = block(body)
        for value in reversed(test.values):
            new = _under(f"if {ast.unparse(value)}", new)
        yield "split if", rest[:1], new
    if len(body) == 1 and isinstance(inner := body[0], ast.If) and not inner.orelse:
        both = ast.unparse(ast.BoolOp(ast.And(), [test, inner.test]))
        yield "merged ifs", rest[:1], _under(f"if {both}", block(inner.body))
    loops = [each for each in definition.nodes if isinstance(each, ast.For | ast.While)]
    if any(loop.body[-1] is statement for loop in loops):
        yield "early continue", rest[:1], f"{_unless(test, 'continue')}\n{block(body)}"
    if statement is definition.body[-1]:
        yield "early return", rest[:1], f"{_unless(test, 'return')}\n{block(body)}"


def _loops(definition: Definition, rest: list[ast.stmt]) -> _Found:
    match rest[0]:
        case ast.While(test, body, []) if not isinstance(test, ast.Constant):
            inside = f"{_unless(test, 'break')}\n{definition.block(body)}"
            yield "while to break", rest[:1], _under("while True", inside)
        case ast.For(target, items, body, []):
            if {"iter", "next"} & _bound_names(definition):
                return
            name = _fresh(definition, "remaining")
            step = _under("try", f"{ast.unparse(target)} = next({name})")
            inside = f"{step}\n{_under('except StopIteration', 'break')}\n{definition.block(body)}"
            new = f"{name} = iter({ast.unparse(items)})\n{_under('while True', inside)}"
            yield "for to while", rest[:1], new


def _comprehensions(definition: Definition, rest: list[ast.stmt]) -> _Found:
    statement, name, text = rest[0], _fresh(definition, "collected"), ast.unparse
    if not isinstance(statement, ast.Assign | ast.Return):
        return
    match statement.value:
        case ast.ListComp(item, loops) as whole:
            start, step = "[]", f"{name}.append({text(item)})"
        case ast.DictComp(ast.Name(key), item, loops) as whole:
            start, step = "{}", f"{name}[{key}] = {text(item)}"
        case ast.Call(ast.Name("any"), [ast.GeneratorExp(item, [loop]) as whole]):
            start, step, loops = (
                "False",
                _under(f"if {text(item)}", f"{name} = True\nbreak"),
                [loop],
            )
        case ast.Call(ast.Name("all"), [ast.GeneratorExp(item, [loop]) as whole]):
            start, step, loops = "True", _unless(item, f"{name} = False\nbreak"), [loop]
        case _:
            return
    if _can_change_scope(definition, whole, *(loop.target for loop in loops)):
        for loop in reversed(loops):
            for test in reversed(loop.ifs):
                step = _under(f"if {text(test)}", step)
            step = _under(f"for {text(loop.target)} in {text(loop.iter)}", step)
        targets = getattr(statement, "targets", ())
        end = "".join(f"{text(each)} = " for each in targets) or "return "
        yield "comprehension to loop", rest[:1], f"{name} = {start}\n{step}\n{end}{name}"


def _appends(definition: Definition, rest: list[ast.stmt]) -> _Found:
    match rest:
        case [ast.Assign([ast.Name(name)], ast.List([])), ast.For(_, _, [step], []) as loop, *_]:
            tests = []
        case _:
            return
    if isinstance(step, ast.If) and len(step.body) == 1 and not step.orelse:
        tests, step = [step.test], step.body[0]
    match step:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), "append"), [item])) if owner == name:
            # A handler could see the list half filled.
            has_handler = any(isinstance(each, ast.Try | ast.With) for each in definition.nodes)
            is_read = name in {each.id for each in _names(item, loop.iter, *tests)}
            if not (has_handler or is_read) and _can_change_scope(definition, loop, loop.target):
                whole = ast.ListComp(item, [ast.comprehension(loop.target, loop.iter, tests, 0)])
                yield "loop to comprehension", rest[:2], f"{name} = {ast.unparse(whole)}"


def _temporaries(definition: Definition, rest: list[ast.stmt]) -> _Found:
    """Names the part of a statement that is evaluated first."""
    statement, name = rest[0], _fresh(definition, "operand")
    if not isinstance(statement, ast.If | ast.Assign | ast.Return):
        return
    match statement.test if isinstance(statement, ast.If) else statement.value:
        case ast.Call(ast.Name(), [first, *_]) | ast.Call(ast.Attribute(first)):
            pass
        case ast.BinOp(first) | ast.Compare(first) | ast.BoolOp(_, [first, *_]):
            pass
        case _:
            return
    if isinstance(first, ast.Call | ast.BinOp | ast.Subscript | ast.Compare | ast.ListComp):
        (start, end), (left, right) = definition.span(statement), definition.span(first)
        text = definition.text[start:left] + name + definition.text[right:end]
        text = text.replace("\n" + " " * statement.col_offset, "\n")
        yield "temporary", rest[:1], f"{name} = {ast.unparse(first)}\n{text}"


def _bound_methods(definition: Definition, rest: list[ast.stmt]) -> Iterator[Variant]:
    match rest:
        case [ast.Assign([ast.Name(name)], ast.List()), following, *_]:
            bindings = [each for each in _names(definition.node) if each.id == name]
        case _:
            return
    uses = [
        node
        for statement in rest[1:]
        for node in ast.walk(statement)
        if isinstance(node, ast.Attribute) and ast.unparse(node) == f"{name}.append"
    ]
    is_fixed = sum(not isinstance(each.ctx, ast.Load) for each in bindings) == 1
    if uses and is_fixed and name in _own_locals(definition):
        local = _fresh(definition, f"add_to_{name}")
        edits = [(*definition.span(use), local) for use in uses]
        binding = definition.inserting(f"{local} = {name}.append", following)
        yield definition.variant("bound method", uses[0], binding, *edits)


def _expressions(definition: Definition) -> Iterator[Variant]:
    for node in definition.nodes:
        if isinstance(node, ast.If | ast.While) and (found := _equivalent_test(node.test)):
            edit = (*definition.span(node.test), ast.unparse(found[1]))
            yield definition.variant(found[0], node.test, edit)


def _equivalent_test(test: ast.expr) -> tuple[str, ast.expr] | None:
    match test:
        case ast.Compare(ast.Name() as name, [ast.In()], [ast.Tuple(items) | ast.List(items)]):
            if items[1:] and all(isinstance(each, ast.Constant) for each in items):
                tests: list[ast.expr] = [ast.Compare(name, [ast.Eq()], [each]) for each in items]
                return "in to equalities", ast.BoolOp(ast.Or(), tests)
        case ast.Call(ast.Name("isinstance"), [ast.Name() as name, ast.Tuple([_, _, *_] as items)]):
            tests = [ast.Call(test.func, [name, each], []) for each in items]
            return "split isinstance", ast.BoolOp(ast.Or(), tests)
        case ast.BoolOp(word, values):
            if isinstance(word, ast.Or) and (membership := _membership(values)):
                return "equalities to in", membership
            other = ast.And() if isinstance(word, ast.Or) else ast.Or()
            return "De Morgan", _negated(ast.BoolOp(other, [_negated(each) for each in values]))
    return None


def _membership(tests: list[ast.expr]) -> ast.expr | None:
    names: set[str] = set()
    constants: list[ast.expr] = []
    for test in tests:
        match test:
            case ast.Compare(ast.Name(name), [ast.Eq()], [ast.Constant() as constant]):
                names.add(name)
                constants.append(constant)
            case _:
                return None
    whole = ast.Compare(ast.Name(name), [ast.In()], [ast.Tuple(constants)])
    return whole if len(names) == 1 else None


def _bound_names(definition: Definition) -> set[str]:
    stored = {each.id for each in _names(definition.node) if not isinstance(each.ctx, ast.Load)}
    return stored | _pinned_names(definition)


def _pinned_names(definition: Definition) -> set[str]:
    """The names that also appear where replacing a plain name would not reach them."""
    pinned: set[str] = set()
    for node in ast.walk(definition.node):
        match node:
            case ast.arg(name) | ast.FunctionDef(name) | ast.ClassDef(name):
                pinned.add(name)
            case ast.ExceptHandler(_, str(name)):
                pinned.add(name)
            case ast.Global() | ast.Nonlocal() | ast.alias() | ast.JoinedStr() | ast.pattern():
                pinned.update(re.findall(r"\w+", ast.unparse(node)))
    return pinned


def _own_locals(definition: Definition) -> set[str]:
    statements = (rest[0] for rest in _tails(definition, definition.body))
    targets = [
        target
        for each in statements
        for target in ([each.target] if isinstance(each, ast.For) else getattr(each, "targets", []))
    ]
    stored = {each.id for each in _names(*targets) if isinstance(each.ctx, ast.Store)}
    return stored - _pinned_names(definition)


def _renamed(definition: Definition, uses: list[ast.Name], new: str) -> list[Edit]:
    return [(*definition.span(use), new) for use in uses]


def _renamings(definition: Definition) -> Iterator[Variant]:
    for name in sorted(_own_locals(definition) - {"_"}):
        uses = [each for each in _names(*definition.body) if each.id == name]
        edits = _renamed(definition, uses, _fresh(definition, f"the_{name}"))
        yield definition.variant("renamed local", uses[0], *edits)


def _local_builtins(definition: Definition) -> Iterator[Variant]:
    calls = [each.func for each in definition.nodes if isinstance(each, ast.Call)]
    called = [each for each in calls if isinstance(each, ast.Name) and hasattr(builtins, each.id)]
    for name in sorted({each.id for each in called} - _bound_names(definition) - {"super"}):
        uses, local = [each for each in called if each.id == name], _fresh(definition, f"_{name}")
        binding = definition.inserting(f"{local} = {name}", definition.body[0])
        edits = _renamed(definition, uses, local)
        yield definition.variant("local builtin", uses[0], binding, *edits)
