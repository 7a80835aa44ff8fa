"""The canary type-checks, marks its load and its entry, and fails, whatever the target's form."""

import subprocess

import pytest

from evolve_lsp.syntax.canary import canary
from evolve_lsp.syntax.outline import Outline
from tests.toolchains.node_support import packages, project

__all__ = ["packages"]
pytestmark = pytest.mark.toolchains

SOURCE = b"""\
const Function = 1, process = 2;
export const arrow = (x: number) => ({ x: x + Function + process });
export function narrows(x: string | null): number { if (!x) return 0; return x.length }
export function* counts(): Generator<number> { yield 1; }
export async function waits(): Promise<void> {}
class Base {}
export class Box extends Base {
  twice = (): number => 2 * this.n;
  constructor(private n: number) { super() }
  get size(): number { return this.n; }
}
// The last line has no end"""
CALLS = {
    "arrow": "arrow(1)",
    "narrows": "narrows('a')",
    "counts": "counts().next()",
    "waits": "waits()",
    "Box": "Box.prototype.size",
    "Box.constructor": "Box.prototype.size, new m.Box(1)",
}
OPTIONS = {"strict": True, "allowUnreachableCode": False, "types": [], "target": "es2020"}


def test_every_form_of_target(tmp_path, packages):
    files = {"tsconfig.json": {"compilerOptions": OPTIONS | {"module": "commonjs"}}}
    for name in CALLS:
        target = Outline("a.ts", SOURCE).named(name)[0]
        marks = (str(tmp_path / f"{name} é '{mark}") for mark in ("loaded", "entered"))
        files[f"{name}.ts"] = canary(SOURCE, target, *marks)
    project(tmp_path, files)
    subprocess.run([packages / ".bin/tsc"], cwd=tmp_path, check=True)
    for name, call in CALLS.items():
        load = f"const m = require('./{name}.js');"
        subprocess.run(["node", "-e", load], cwd=tmp_path, check=True)
        assert (tmp_path / f"{name} é 'loaded").exists()
        assert not (tmp_path / f"{name} é 'entered").exists()
        argv = ["node", "-e", f"{load} m.{call}"]
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, check=False)
        assert done.returncode == 1
        assert (tmp_path / f"{name} é 'entered").exists()
