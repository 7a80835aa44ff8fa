"""Hooks leave the meaning of code as it is."""

import json
import subprocess

import pytest

from evolve_lsp.syntax.languages.javascript import instrument
from evolve_lsp.syntax.outline import Outline
from tests.support import REPOSITORY

pytestmark = pytest.mark.toolchains
TRACER = REPOSITORY / "evolve_lsp/probes/node/calls/running/tracer.cjs"
CODE = """
function f(none) {
  const out = [], kinds = { List: Array, own() { return this === kinds } }, key = "own"
  if (none) out.push(1) // A statement that ends in a comment.
  else out.push(kinds[key](), none?.a.trim().b, none?.[key].c, kinds.own?.(), none?.())
  out.push(new kinds["Li" + "st"](2).length, new kinds.List(1) instanceof Array)
  rows: for (let i = 0; i < 3; i++) for (const j in [1, 2]) {
    if (j > 0) continue rows; out.push(i) }
  let n = 1
  n++
  ;[n, kinds[key]] = [n + 1, 0 || null]
  do n--; while ((out.push(n), n > 1))
  switch (typeof missing) { case "undefined": out.push(-1, 2 ** -1, 1n + 2n)
    default: out.push({ 7: 8 }) }
  function* walk(a = n) { const got = (yield a) ?? "none"; yield got && got.trim() }
  class Box extends Map { #v = 1; constructor() { super([[1, 2]]) }
    has(o) { return #v in o && super.has(1) } }
  try { throw new Box() } catch (box) { out.push(box.has(box), delete kinds[key], ...walk()) }
  return out.filter((each) => each !== false).map(String)
}
console.log(JSON.stringify(f()));
"""


def printed(code):
    return subprocess.run(["node", "-"], input=code, capture_output=True, text=True, check=True)


def test_code_with_hooks_gives_the_same_result():
    [target] = Outline("lib.js", CODE.encode()).named("f")
    script = instrument.ScriptVersion(CODE.encode())
    traced = instrument.described(target, script, script)["traced"]
    probe = f"""const trace = new (require({json.dumps(str(TRACER))}).Tracer)({{ counters: [] }});
        trace.start({{ wants: "trace" }});
        const __evolve = {{ trace, scope() {{}}, entry() {{}} }};"""
    assert traced.count("\n") == CODE.count("\n")
    assert printed(probe + traced).stdout == printed(CODE).stdout
