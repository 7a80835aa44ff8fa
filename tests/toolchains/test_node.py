"""Real runs in JavaScript and TypeScript projects, with no benchmark command."""

import os
import shutil
import subprocess

import pytest

from tests.support import user_files
from tests.toolchains.node_support import newest_packages, packages, project
from tests.toolchains.support import check, outcomes, refusal, run_with

__all__ = ["newest_packages", "packages"]
pytestmark = pytest.mark.toolchains

HEADS = {"js": "function unique(items)", "ts": "export function unique(items: number[]): number[]"}
SLOW = "return items.filter((item, at) => items.findIndex((other) => other === item) === at);"
FAST = "return Array.from(new Set(items));"
FAILS = "return items.slice();"
PASSES = "return Array.from(new Set(items)).sort((a, b) => a - b);"
STRICT = {"strict": True, "target": "es2022", "module": "commonjs", "types": []}
CASE = """
function dedupes() {
  const found = unique([1, 1, 2, 3, 2, 5]).join();
  if (found !== "1,2,3,5") throw new Error(`got ${found}`);
}
it("drops repeats", dedupes);
"""
TS_JEST = {"transform": {"\\.ts$": "ts-jest"}}
DECLARED = "declare const it: (name: string, body: () => void) => void;"
# The script, more of package.json, and how a test file gets `it`.
RUNNERS = {
    ("node", "js"): ("node --test", {}, 'const { it } = require("node:test");'),
    ("node", "ts"): ("tsx --test test/*.ts", {"type": "module"}, 'import { it } from "node:test";'),
    ("jest", "js"): ("eslint . && jest --coverage", {}, ""),
    ("jest", "ts"): ("jest", {"jest": TS_JEST}, DECLARED),
    ("vitest", "js"): ("vitest", {"type": "module"}, 'import { it } from "vitest";'),
    ("vitest", "ts"): ("vitest", {}, 'import { it } from "vitest";'),
    ("mocha", "js"): ("mocha", {"type": "module"}, ""),
    ("mocha", "ts"): ("mocha -r ts-node/register test/*.ts", {}, DECLARED),
}


def unique(language, body, is_module=False):
    return f"{'export ' * (is_module and language == 'js')}{HEADS[language]} {{\n  {body}\n}}\n"


def runner_files(runner, language):
    script, more, prelude = RUNNERS[runner, language]
    source = unique(language, SLOW, "type" in more)
    imports = f'import {{ unique }} from "../src/lib{".js" * ("type" in more)}";'
    if not source.startswith("export"):
        source += "module.exports = { unique };\n"
        imports = 'const { unique } = require("../src/lib");'
    files = {
        "package.json": {"scripts": {"test": script}, **more},
        f"src/lib.{language}": source,
        f"test/lib.test.{language}": f"{imports}\n{prelude}{CASE}",
    }
    typed = {"tsconfig.json": {"compilerOptions": STRICT, "include": ["src"]}}
    return files | (typed if language == "ts" else {})


def evolved(root, target, rewrites):
    """A run's first request is for a generator of inputs, and it gets none."""
    return run_with(root, target, ["// none", *rewrites], "--iterations", len(rewrites))[0]


def assert_tests_catch(root, target, code, *flags):
    """They can only if they pass on the original, and load the rewrite from the copy."""
    verdict = check(root, target, code, "--allow-change", *flags)
    assert verdict["reason"] == "tests", verdict
    assert "got 1,1,2,3,2,5" in verdict["notes"][0]
    return verdict["notes"][0]


def assert_passes(verdict):
    assert verdict["reason"] is None, verdict
    assert any("passes (1 test)" in line for line in verdict["evidence"]), verdict
    assert not any("say nothing" in note for note in verdict["notes"]), verdict
    assert any("the tests' calls" in line for line in verdict["evidence"]), verdict


@pytest.mark.parametrize(("runner", "language"), RUNNERS)
@pytest.mark.sampled
def test_each_runners_calls_are_compared_and_timed(tmp_path, packages, runner, language):
    files = runner_files(runner, language)
    # On six items a Set is slower, which a busy machine makes noticeable.
    files[f"test/lib.test.{language}"] += "unique(Array.from({ length: 400 }, (_, at) => at));\n"
    root = project(tmp_path / "w", files, packages)
    before = user_files(root)
    rewrite = unique(language, FAST, "type" in RUNNERS[runner, language][1])
    verdict = check(root, f"src/lib.{language}::unique", rewrite)
    assert_passes(verdict)
    assert verdict["verdict"] == "better"
    assert user_files(root) == before


def test_a_run_discards_wrong_rewrites_and_confirms_a_right_one(tmp_path, packages):
    root = project(tmp_path / "w", runner_files("node", "js"), packages)
    before = user_files(root)
    run = evolved(
        root, "src/lib.js::unique", [unique("js", body) for body in (FAILS, PASSES, FAST)]
    )
    assert outcomes(run) == ["behaviour", "behaviour", "kept"]
    assert run["best"]["iteration"] == 3, run["best"]
    assert any("passes (1 test)" in line for line in run["best"]["evidence"]), run["best"]
    assert user_files(root) == before


@pytest.mark.parametrize("runner", ["node", "jest", "vitest", "mocha"])
@pytest.mark.sampled
def test_a_failing_test_is_named(tmp_path, packages, runner):
    root = project(tmp_path / "w", runner_files(runner, "js"), packages)
    code = unique("js", FAILS, "type" in RUNNERS[runner, "js"][1])
    note = assert_tests_catch(root, "src/lib.js::unique", code)
    assert "drops repeats" in note
    assert len(note.splitlines()) < 10, note


@pytest.mark.parametrize("tools", ["packages", "newest_packages"])
def test_a_new_type_error_is_refused_and_an_old_one_is_not(tmp_path, request, tools):
    files = runner_files("vitest", "ts")
    files["src/lib.ts"] += "export const old: string = 1;\n"
    root = project(tmp_path / "w", files, request.getfixturevalue(tools))
    mistyped = unique("ts", f"const size: string = items.length;\n  {FAST}")
    rewrites = [mistyped, unique("ts", FAILS)]
    run = evolved(root, "src/lib.ts::unique", rewrites)
    assert outcomes(run) == ["invalid", "behaviour"]
    assert "src/lib.ts:2: type error TS2322" in run["iterations"][0]["note"]


@pytest.mark.slow
def test_a_tsx_arrow_under_jsdom_with_fs_mocked(tmp_path, packages):
    options = STRICT | {"jsx": "react", "jsxFactory": "h"}
    head = "export const List = (items: number[]) =>"
    files = {
        "package.json": {
            "scripts": {"test": "jest"},
            "jest": {"testEnvironment": "jsdom", "transform": {"\\.tsx?$": "ts-jest"}},
        },
        "tsconfig.json": {"compilerOptions": options},
        "list.tsx": "declare global { namespace JSX { interface IntrinsicElements { ul: {} } } }\n"
        "const h = (tag: string, _: null, child: string) => `${tag}:${child}`;\n"
        f"{head} <ul>{{items.map(String).join()}}</ul>;\n",
        "list.test.js": 'jest.mock("fs");\nconst { List } = require("./list");\n'
        'it("lists", () => expect(List([1, 2])).toBe("ul:1,2"));\n',
    }
    root = project(tmp_path / "w", files, packages)
    assert_passes(check(root, "list.tsx::List", f"{head} <ul>{{items.join()}}</ul>;"))


@pytest.mark.parametrize("sandbox", ["required", "off"])
@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn"])
@pytest.mark.sampled
def test_a_monorepos_tests_reach_the_copy_through_a_sibling(
    tmp_path, monkeypatch, packages, manager, sandbox
):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{packages / '.bin'}")
    wanted = {"@w/lib": "workspace:*" if manager == "pnpm" else "1.0.0"}
    script = {"npm": "npm test -w app", "pnpm": "pnpm -r test", "yarn": "yarn workspace app test"}
    files = {
        "package.json": {
            "private": True,
            "workspaces": ["p/*"],
            "scripts": {"test": script[manager]},
        },
        "pnpm-workspace.yaml": "packages: ['p/*']\nverifyDepsBeforeRun: install\n",
        "p/lib/package.json": {"name": "@w/lib", "version": "1.0.0"},
        "p/lib/index.js": runner_files("node", "js")["src/lib.js"],
        "p/app/package.json": {
            "name": "app",
            "version": "1.0.0",
            "dependencies": wanted,
            "scripts": {"test": "node --test"},
        },
        "p/app/app.test.js": 'const { unique } = require("@w/lib");\n'
        f'const {{ it }} = require("node:test");{CASE}',
    }
    root = project(tmp_path / "w", files)
    subprocess.run([manager, "install", "--offline"], cwd=root, check=True, capture_output=True)
    before = user_files(root)
    assert_tests_catch(root, "p/lib/index.js::unique", unique("js", FAILS), "--sandbox", sandbox)
    assert user_files(root) == before


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_vite_keeps_its_caches_out_of_the_users_packages(tmp_path, newest_packages, sandbox):
    files = runner_files("vitest", "js") | {
        "vitest.config.js": 'import { defineConfig } from "vitest/config";\n'
        "export default defineConfig({});"
    }
    root = project(tmp_path / "w", files)
    shutil.copytree(newest_packages, root / "node_modules", symlinks=True)
    before = sorted((root / "node_modules").iterdir())
    code = unique("js", FAILS, is_module=True)
    assert_tests_catch(root, "src/lib.js::unique", code, "--sandbox", sandbox)
    assert sorted((root / "node_modules").iterdir()) == before


def built_project(root, packages):
    files = runner_files("node", "js")
    files = {
        "package.json": {"scripts": {"test": "node --test", "build": "tsc"}},
        "tsconfig.json": {"compilerOptions": STRICT | {"outDir": "dist", "incremental": True}},
        "src/lib.ts": unique("ts", SLOW),
        "test/lib.test.js": files["test/lib.test.js"].replace("../src/", "../dist/"),
    }
    project(root, files, packages)
    subprocess.run([packages / ".bin/tsc"], cwd=root, check=True)
    return root


@pytest.mark.slow
def test_tests_that_run_a_build_get_a_fresh_one(tmp_path, packages):
    root = built_project(tmp_path / "w", packages)
    assert_tests_catch(root, "src/lib.ts::unique", unique("ts", FAILS))
    verdict = check(root, "src/lib.ts::unique", unique("ts", FAST))
    assert_passes(verdict)


def test_a_build_that_cannot_be_made_again_stops_the_run(tmp_path, packages):
    root = built_project(tmp_path / "w", packages)
    (root / "tsconfig.json").unlink()
    project(root, {"package.json": {"scripts": {"test": "node --test"}}})
    message = refusal(root, "src/lib.ts::unique", unique("ts", FAST))
    assert "loads dist/lib.js" in message
    assert "npm run build" in message


@pytest.mark.parametrize("runner", ["jest", "vitest", "mocha"])
@pytest.mark.sampled
def test_a_file_that_already_fails_is_left_out(tmp_path, packages, runner):
    failing = f'{RUNNERS[runner, "js"][2]}\nit("is red", function () {{ throw new Error("no"); }});'
    files = runner_files(runner, "js") | {"test/red.test.js": failing}
    code = unique("js", FAILS, "type" in RUNNERS[runner, "js"][1])
    assert_tests_catch(project(tmp_path / "w", files, packages), "src/lib.js::unique", code)


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--test", "npm test")], ids=["detected", "given"])
def test_vitests_own_type_check_does_not_stand_in_the_way(tmp_path, packages, flags):
    files = runner_files("vitest", "ts") | {
        "package.json": {"scripts": {"test": "vitest run --typecheck"}},
        "test/lib.test-d.ts": 'import { it } from "vitest";\nit("has types", () => {});',
    }
    root = project(tmp_path / "w", files, packages)
    assert_tests_catch(root, "src/lib.ts::unique", unique("ts", FAILS), *flags)
    assert not [*packages.glob("vitest/dist/*.tsbuildinfo")]
