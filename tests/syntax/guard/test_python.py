from textwrap import indent

import pytest

from tests.syntax.guard.support import refusal

HEAD = """import functools, os, sys, time as clock
from datetime import datetime
try:
    import numpy as np
except ImportError:
    np = None
LIMITS = {"most": 3}
"""


def file_with(body, helpers="", header="def f(xs):"):
    return f"{HEAD}{helpers}\n{header}\n{indent(body, '    ')}\n"


def said(body, helpers="", header="def f(xs):"):
    return refusal("m.py", file_with("return xs", header=header), file_with(body, helpers, header))


@pytest.mark.parametrize(
    ("body", "helpers", "words"),
    [
        ("global last\nlast = xs", "", "writes to last,"),
        ("seen[xs], n = 1, 2", "seen = {}", "writes to seen,"),
        ("kept = seen\nkept.add(xs)", "seen = set()", "writes to seen,"),
        ("seen.get(xs).append(1)", "seen = {}", "writes to seen,"),
        ("del LIMITS['most']", "", "writes to LIMITS,"),
        ("f.last = xs", "", "writes to f,"),
        ("fill()", "T = []\ndef fill():\n    T.append(1)\nfill()", "writes to T,"),
        ("return g(xs)", "@functools.cache\ndef g(x): pass", "functools.cache"),
        (
            "return g(xs)",
            "def memo(h):\n    m = []\n    return lambda x: m.append(x)\n@memo\ndef g(x): pass",
            "writes to m,",
        ),
        ("return xs", "LIMITS['most'] = 4", "patches"),
        ("np.sort = None", "", "numpy.sort"),
        ("setattr(np, 'sort', None)", "", "patches"),
        ("np.__dict__.update(xs)", "", "patches"),
        ("return datetime.now()", "", "datetime.datetime.now"),
        ("return f'{clock.time()}'", "", "time.time"),
        ("return [*os.listdir()]", "", "os.listdir"),
        ("type(xs).at = clock.time()", "", "time.time"),
        ("return g()", "def g(clock=clock.time): pass", "time.time"),
        ("return C()", "class C:\n    def open(self):\n        open('a')", "uses files"),
        ("from inspect import stack as s\nreturn s()", "", "inspect.stack"),
        ("return socket.socket()", "lazy import socket", "uses the network"),
        ("return getattr(xs, '__globals__')", "", "__globals__"),
        ("return (xs +\n# why\n1, eval(xs))", "def g():\n    return (1 +\n2)", "eval"),
    ],
)
def test_what_is_found(body, helpers, words):
    assert words in said(body, helpers)


@pytest.mark.parametrize(
    ("body", "helpers"),
    [
        ("global LIMITS\nreturn LIMITS['most']", ""),
        ("LIMITS = {}\nLIMITS[xs] = 1", ""),
        ("row = T[:]\nrow.append(xs)", "T = [1]"),
        ("return T[xs]", "T = {}\nfor i in range(9):\n    T[i] = i"),
        ("return T[xs]", "T = []\ndef fill(n):\n    T.append(n)\n    n and fill(n - 1)\nfill(9)"),
        ("return C.T", "class C:\n    T = {}\n    T[1] = 2"),
        ("@functools.cache\ndef go(x): pass\nreturn go(xs)", ""),
        (
            "return g(xs)",
            "def g(n):\n    m = []\n    def go():\n        m.append(n)\n    go()\nT = g(9)",
        ),
        ("n = 0\ndef go():\n    nonlocal n\n    n += 1", ""),
        ("return np.add(xs, sys.maxsize), os.path.join(xs), xs.open, g(eval=1)", ""),
        ("for open in xs: open()\nreturn [clock.hour for clock in xs]", ""),
        ("match xs:\n    case [clock, *LIMITS]: LIMITS.append(clock.hour)", ""),
        ("found: list[os.DirEntry] = []\nreturn 'eval(xs)'  # open", ""),
    ],
)
def test_constants_and_a_memo_inside_one_call_are_fine(body, helpers):
    assert said(body, helpers) is None


def test_syntax_that_is_newer_than_this_interpreter():
    header = "type Row[T] = list[T]\ndef f[T = int](xs: Row[T]):"
    body = 'try:\n    return t"{xs["a"]}", f"{%s}"\nexcept KeyError, IndexError:\n    pass'
    assert said(body % 'xs["b"]', header=header) is None
    assert "uses files" in said(body % 'open("b")', header=header)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return {**eval(x) for x in xs}", "(`eval`)"),
        ("return {**x for x in open(xs)}", "(`open`)"),
        ("return {\n**x  # why\nfor x in (clock\n.time(),)}", "(`time.time`)"),
        ("return {**x().f_back for x in xs}", "(`f_back`)"),
        ("return {**getattr(x, '__globals__') for x in xs}", "(`__globals__`)"),
        ("return f'if. { {**x for x in os.environ} }'", "(`os.environ`)"),
        ("return {**LIMITS.pop(x) for x in xs}", "writes to LIMITS,"),
        ("LIMITS[xs] = {**x for x in xs}", "writes to LIMITS,"),
        ("setattr(np, 'sort', {**x for x in xs})", "patches"),
        ("if {**x for x in xs}:\n    pass\nelse: eval(xs)", "(`eval`)"),
        ("if xs:\n    pass\nelif {**eval(x) for x in xs}:\n    pass", "(`eval`)"),
        ("try:\n    pass\nexcept g({**eval(x) for x in xs}):\n    pass", "(`eval`)"),
        ("match xs:\n    case 1 if {**eval(x) for x in xs}:\n        pass", "(`eval`)"),
        ("match xs:\n    case 1: return {**eval(x) for x in xs}", "(`eval`)"),
        ("@g\n@g({**eval(x) for x in xs})\ndef h():\n    pass", "(`eval`)"),
        ("def g(ys={**eval(x) for x in xs}):\n    pass", "(`eval`)"),
    ],
)
def test_a_statement_that_the_grammar_cannot_read_is_judged_by_its_names(body, words):
    assert words in said(body)


def test_a_variable_is_known_even_if_the_grammar_cannot_read_its_value():
    assert "writes to T," in said("T[xs] = 1", "T = {**x for x in ()}")
    assert said("open = {**x for x in xs}\nreturn open") is None


def test_an_unreadable_statement_may_do_what_a_readable_one_may():
    assert said("return {**x.open(os.sep, LIMITS, 'to eval it') for x in xs}  # exit") is None
    original = file_with("return {**eval(x) for x in xs}")
    assert refusal("m.py", original, file_with("return eval(xs)")) is None


def test_a_nested_target_may_write_to_the_variables_of_the_function_round_it():
    file = "def outer():\n    seen = []\n    def f(x):\n        %s\n    return f\ng = outer()\n"
    assert refusal("m.py", file % "pass", file % "seen.append(x)") is None


def test_the_lock_may_move_to_a_helper_but_not_be_dropped():
    original = file_with("with xs.lock:\n    return xs")
    moved = file_with("return g(xs)", "def g(xs):\n    xs.lock.acquire()")
    assert refusal("m.py", original, moved) is None
    assert "no longer takes the lock" in refusal("m.py", original, file_with("return xs"))


def test_a_write_through_a_member_of_a_global_is_one_to_that_global():
    before = file_with("rows = LOG[0]\nrows.append(xs)", "LOG = {}")
    assert refusal("m.py", before, file_with("LOG[0].extend(xs)", "LOG = {}")) is None
    assert "writes to LOG," in said("rows = LOG[0]\nrows.append(xs)", "LOG = {}")
    assert said("rows = LOG[:]\nrows.append(xs)", "LOG = []") is None


@pytest.mark.parametrize("caught", ["SystemExit", "(OSError, SystemExit) as error"])
def test_catching_an_exit_is_no_exit(caught):
    assert said(f"try:\n    return xs\nexcept {caught}:\n    raise") is None
    assert "ends the process" in said(f"try:\n    return xs\nexcept {caught}:\n    exit()")


OWN = """from pathlib import Path
from heapq import heappush
import bisect
class Link:
    def unlink(self): self.next = None
    def read_text(self): return ""
class Money:
    def add(self, other): return Money()
class Bag:
    def add(self, item): self.items.append(item)
ZERO, BAG = Money(), Bag()
FREE = Money()
HELD = Bag()
HEAP = []
SEEN = set()
ROOT = Path("a")
now = clock.time
put = HEAP.append
def home() -> Path: ...
def fill(table, x): table[x] = 1
def pass_on(x, table): fill(table, x)
def copied(table):
    table = list(table)
    table.append(1)
"""


def said_beside_own(body, header="def f(xs):", **options):
    before, after = (file_with(each, OWN, header) for each in ("return xs", body))
    return refusal("m.py", before, after, **options)


@pytest.mark.parametrize("is_probed", [True, False])
@pytest.mark.parametrize(
    "body",
    [
        "xs.unlink()\nLink().unlink()\nxs.read_text()",
        "xs.open()\nxs.remove(1)\nxs.exists()\nPath(xs).name.exists()",
        "time = xs\nreturn time.time()",
        "def exit(): pass\nexit()",
        "def setattr(a): pass\nsetattr(HEAP)",
        "free = FREE\nfree.add(xs)",
        "heap = []\nheappush(heap, xs)\nfill({}, HEAP)\ncopied(HEAP)",
        "return bisect.bisect(HEAP, xs), next(iter(SEEN))",
        "a = b\nb = a.c\nb()",
        "def g(self):\n    keep = Bag.add\n    keep(self, xs)",
        "import builtins, socket\nreturn builtins.repr(socket.inet_aton(xs)), os.curdir",
    ],
)
def test_sharing_a_name_with_an_operation_is_no_use_of_it(body, is_probed):
    assert said_beside_own(body, is_probed=is_probed) is None


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("from os import unlink as u\nu(xs)", "os.unlink"),
        ("p = Path(xs)\np.unlink()", "`unlink`"),
        ("(ROOT / xs).with_suffix('.a').open()", "`open`"),
        ("for p in sorted(home().parents): p.rmdir()", "`rmdir`"),
        ("return xs.read_bytes()", "`read_bytes`"),
        ("import builtins\nbuiltins.open(xs)", "uses files"),
        ("return now()", "time.time"),
        ("global HEAP\nheappush(HEAP, xs)", "writes to HEAP,"),
        ("push = heappush\npush(HEAP, xs)", "writes to HEAP,"),
        ("bisect.insort(HEAP, xs)", "writes to HEAP,"),
        ("list.append(HEAP, xs)", "writes to HEAP,"),
        ("put(xs)", "writes to HEAP,"),
        ("keep = SEEN.add\nkeep(xs)", "writes to SEEN,"),
        ("return SEEN.add(xs) or xs", "writes to SEEN,"),
        ("pass_on(xs, HEAP)", "writes to HEAP,"),
        ("HELD.add(xs)", "writes to HELD,"),
    ],
)
def test_an_operation_is_known_under_any_name(body, words):
    assert words in said_beside_own(body)


@pytest.mark.parametrize("kind", ["Path", "Path | None", "Optional[Path]", "Union[str, Path]"])
def test_an_annotation_shows_a_path(kind):
    assert "uses files" in said_beside_own("xs.unlink()", f"def f(xs: {kind}):")


def test_a_member_that_holds_a_path_is_one():
    file = "import pathlib\nclass C:\n  def g(self): self.a = pathlib.Path()\n  def f(self): %s\n"
    assert "uses files" in refusal("m.py", file % "pass", file % "self.a.touch()")
    assert refusal("m.py", file % "pass", file % "self.b.touch()") is None


@pytest.mark.parametrize("body", ["xs.touch()", "xs.read_bytes(4)", "z = ZERO\nreturn z.add(xs)"])
def test_an_unknown_object_is_left_to_the_probe_if_there_is_one(body):
    assert said_beside_own(body) is None
    assert said_beside_own(body, is_probed=False)


def test_what_may_be_a_file_in_the_original_excuses_one_in_the_rewrite():
    assert refusal("m.py", file_with("xs.write_text('a')"), file_with("open(xs)")) is None
    assert refusal("m.py", file_with("xs.open()", OWN), file_with("Path(xs).open()", OWN)) is None
    assert refusal("m.py", file_with("xs.unlink()", OWN), file_with("open(xs)", OWN))
