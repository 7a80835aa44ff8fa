"""The loader gives a module's exports as the project's own tools would, with another text."""

import json
import subprocess

import pytest

from evolve_lsp.core.process import PROBES
from tests.toolchains.node_support import newest_packages, packages, project

__all__ = ["newest_packages", "packages"]
pytestmark = pytest.mark.toolchains

SCRIPT = """
const [loader, root, file, other] = process.argv.slice(1);
const { load, importFile } = require(loader);
load({ root, file, source: `${root}/other.source`, cache: `${root}/cache` })
  .then(async (own) => {
    const user = other && (await importFile(`${root}/${other}`));
    console.log(JSON.stringify(user ? user.f === own.f && user.f() : own.f()));
  });
"""
TYPED = {
    "tsconfig.json": '{ // a comment\n"extends": "./base", }',
    "base.json": {"compilerOptions": {"paths": {"@lib/*": ["./src/lib/*"]}}},
    "src/a.ts": "throw new Error('the file on disk');",
    "src/lib/one.ts": "export const one: number = 1;\nexport interface Shape { n: number }",
    "src/lib/index.ts": "export enum Kind { Two = 2 }\nexport * from './one.js';",
    "src/old.cjs": "module.exports = Object.assign({}, { three: 3 });",
    "src/data.json": {"four": 4},
    "src/user.ts": "export { f } from './a';",
    "other.source": """\
import { one, type Shape } from "@lib/one";
import { Kind } from "./lib";
import { three } from "./old.cjs";
import data from "./data.json";
import "./missing.css";
export const f = (s?: Shape): unknown[] => [one, Kind.Two, three, data.four, typeof __dirname];
""",
}
BABEL = {"presets": [["@babel/preset-env", {"targets": {"node": "current"}}], "@babel/typescript"]}


def loaded(root, file, other=""):
    argv = ["node", "-e", SCRIPT, PROBES / "node/loading/load.cjs", root, file, other]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("kind", ["commonjs", "module"])
@pytest.mark.parametrize("tool", ["typescript", "tsx", "vitest", "@swc/core", "@babel"])
@pytest.mark.sampled
def test_typescript_with_each_transpiler(tmp_path, packages, tool, kind):
    files = TYPED | {"package.json": {"type": kind}, "babel.config.json": BABEL}
    root = project(tmp_path, files, packages, only=[tool])
    assert loaded(root, "src/a.ts", "src/user.ts") == [1, 2, 3, 4, "string"]
    (root / "node_modules" / tool).unlink()
    assert loaded(root, "src/a.ts") == [1, 2, 3, 4, "string"], "from the cache"


@pytest.mark.parametrize("kind", ["commonjs", "module"])
@pytest.mark.parametrize("tool", ["typescript", "vitest"])
def test_typescript_with_the_newest_tools(tmp_path, newest_packages, tool, kind):
    root = project(tmp_path, TYPED | {"package.json": {"type": kind}}, newest_packages, [tool])
    assert loaded(root, "src/a.ts", "src/user.ts") == [1, 2, 3, 4, "string"]


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        ("commonjs", "#!/usr/bin/env node\nexports.f = () => require('./b.cjs').n;"),
        ("commonjs", "import { n } from './b.cjs';\nexport function f() { return n; }"),
        ("module", "const { n } = await import('./b.cjs');\nexport const f = () => n;"),
        ("module", "import * as b from './b.cjs';\nexport const f = () => b.n;"),
    ],
)
def test_plain_javascript_needs_nothing_installed(tmp_path, kind, source):
    files = {"package.json": {"type": kind}, "a.js": "", "b.cjs": "exports.n = 7;"}
    files |= {"other.source": source, "user.mjs": "export { f } from './a.js';"}
    assert loaded(project(tmp_path / "é x", files), "a.js", "user.mjs") == 7


@pytest.mark.parametrize("name", ["a.tsx", "a.jsx", "a.js"])
def test_jsx_follows_the_tsconfig(tmp_path, packages, name):
    source = "const h = (tag, _, child) => [tag, child];\nexport const f = () => <b>{1}</b>;"
    files = {"tsconfig.json": {"compilerOptions": {"jsxFactory": "h"}}, "other.source": source}
    assert loaded(project(tmp_path, files | {name: ""}, packages), name) == ["b", 1]


def test_a_sibling_package_that_was_never_built(tmp_path, packages):
    files = {
        "b/package.json": {"name": "b", "main": "dist/index.js"},
        "b/src/index.ts": "export const n: number = 7;",
        "a.ts": "",
        "other.source": "import { n } from 'b';\nexport const f = () => n;",
    }
    root = project(tmp_path, files, packages, only=["tsx"])
    (root / "node_modules/b").symlink_to("../b")
    assert loaded(root, "a.ts") == 7
