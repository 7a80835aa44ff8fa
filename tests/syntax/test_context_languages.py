"""Context in the languages that share one engine. `#- path` starts a file, `$0` is the cursor."""

import re

import pytest

from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.syntax.context import gather, is_standard, project_imports
from evolve_lsp.syntax.languages.javascript import tsconfig
from evolve_lsp.syntax.outline import Outline
from tests.support import write
from tests.syntax.fixtures import cursor, text


@pytest.fixture
def project(tmp_path):
    def make(fixture, line_end=b"\n"):
        _, *parts = re.split(r"#- (.+)\n", text(fixture))
        target = None
        for path, content in zip(parts[::2], parts[1::2], strict=True):
            file, offset = cursor(content)
            offset = len(file[:offset].replace(b"\n", line_end))
            file = file.replace(b"\n", line_end)
            write(tmp_path, {path: file})
            if "$0" in content:
                target = Outline(path, file).at(offset)
        return Snapshot(tmp_path), target

    return make


def shown(context):
    pieces = (piece for piece in context.pieces if piece.role != "imports")
    return sorted(f"{piece.role} {piece.name or piece.line} {piece.path}" for piece in pieces)


CASES = {
    "typescript: aliases, barrels and a workspace": (
        """
        #- tsconfig.base.json
        \ufeff{ // shared
          "compilerOptions": { "paths": { "@/*": ["./app/src/*",], /* more */ }, },
        }
        #- app/tsconfig.json
        { "extends": "../tsconfig.base" }
        #- app/src/main.ts
        import { first as one, type Row } from "@/util";
        import * as deep from "./deep.js";
        import scale from "@acme/maths";
        import { unused } from "./unused";
        const shadowed = 1, LIMIT = 3;
        export const $0total = (rows: Row[], shadowed: number) =>
          one(rows) + deep.inner() + scale(LIMIT) + shadowed + { unused: 1 }.unused;
        export function report() { return total([], 0); }
        #- app/src/util/index.ts
        export * from "./rows";
        export * from "./index";
        export { hidden as first } from "./first";
        #- app/src/util/rows.ts
        export interface Row { id: Id }
        type Id = string;
        #- app/src/util/first.ts
        export function hidden(rows) { return second(); }
        function second() { return third(); }
        function third() {}
        #- app/src/deep.ts
        export const inner = () => 1;
        #- app/src/unused.ts
        export function unused() {}
        #- maths/package.json
        { "name": "@acme/maths", "exports": { ".": { "import": "./dist/esm/index.js" } } }
        #- maths/src/index.ts
        export default function times(n: number) { return n; }
        #- maths/dist/esm/index.js
        export default function built(n) { return n; }
        #- app/src/main.test.ts
        import { report } from "./main";
        describe("main", () => {
          it("adds up", () => { expect(report()).toBe(3); });
          it("is idle", () => {});
        });
        #- app/src/other.ts
        function total() {}
        function stranger() { total(); }
        """,
        [
            "constant LIMIT app/src/main.ts",
            "type Row app/src/util/rows.ts",
            "type Id app/src/util/rows.ts",
            "helper hidden app/src/util/first.ts",
            "helper second app/src/util/first.ts",
            "helper inner app/src/deep.ts",
            "helper times maths/src/index.ts",
            "caller report app/src/main.ts",
            "test 3 app/src/main.test.ts",
        ],
    ),
    "javascript: CommonJS and prototypes": (
        """
        #- lib/queue.js
        const { weigh: heavy } = require("./tools");
        const clamp = require("./clamp");
        function Queue() { this.items = []; }
        Queue.prototype.size = function () { return this.items.length; };
        Queue.prototype.idle = function () {};
        Queue.prototype.$0load = function () { return clamp(heavy(this.size())); };
        module.exports = Queue;
        #- lib/tools/index.js
        module.exports = { ...require("./weights") };
        #- lib/tools/weights.js
        exports.weigh = (n) => n;
        #- lib/clamp.js
        module.exports = function (n) { return n; };
        #- test/run.js
        const Line = require("../lib/queue");
        assert.equal(new Line().load(), 0);
        """,
        [
            "class Queue lib/queue.js",
            "helper Queue.size lib/queue.js",
            "helper weigh lib/tools/weights.js",
            "helper default lib/clamp.js",
            "test 2 test/run.js",
        ],
    ),
    "jsx: a default export under another name, and jsconfig": (
        """
        #- jsconfig.json
        { "compilerOptions": { "baseUrl": "src" } }
        #- src/mes listes/Table.jsx
        import Cell from "parts/Cell";
        export default function $0Table({ rows }) { return rows.map((row) => <Cell row={row} />); }
        #- src/parts/Cell.jsx
        const Cell = () => <td />;
        export default Cell;
        #- src/App.jsx
        import Grid from "./mes listes/Table";
        export const App = () => <Grid rows={[]} />;
        """,
        ["helper Cell src/parts/Cell.jsx", "caller App src/App.jsx"],
    ),
    "go": (
        """
        #- go.mod
        module example.com/shop
        #- cart/total.go
        package cart
        import (
            "example.com/shop/go-money"
        )
        func (c *Cart) $0Total(limit int) int { return money.Round(c.sum()) + Large + limit }
        #- cart/cart.go
        package cart
        const (
            Small = iota
            Large
        )
        var limit = 1
        type Cart struct { items []Item }
        type Item struct{}
        func (c Cart) sum() int { return 0 }
        func (c Cart) idle() {}
        func Checkout(c *Cart) int { return c.Total(1) }
        #- go-money/round.go
        package money
        func Round(n int) int { return n }
        #- cart/cart_test.go
        package cart_test
        import "example.com/shop/cart"
        func TestCheckout(t *testing.T) { cart.Checkout(nil) }
        #- vendor/x/x.go
        package x
        func Use(c Cart) { c.Total(1) }
        """,
        [
            "class Cart cart/cart.go",
            "type Item cart/cart.go",
            "helper Cart.sum cart/cart.go",
            "constant Small cart/cart.go",
            "helper Round go-money/round.go",
            "caller Checkout cart/cart.go",
            "test TestCheckout cart/cart_test.go",
        ],
    ),
    "rust": (
        """
        #- Cargo.toml
        [package]
        name = "my-shop"
        #- src/lib.rs
        pub mod cart;
        mod round;
        pub use round::round;
        pub const LIMIT: u32 = 3;
        #- src/round.rs
        pub fn round(n: u32) -> u32 { n }
        #- src/cart/mod.rs
        mod total;
        pub struct Cart { items: Vec<u32> }
        impl Cart {
            fn sum(&self) -> u32 { 0 }
            fn idle(&self) {}
        }
        #- src/cart/total.rs
        use super::*;
        use crate::{round as near};
        impl Cart {
            pub fn $0total(&self) -> u32 { near(self.sum()) + crate::LIMIT }
        }
        #[cfg(test)]
        mod tests {
            use super::*;
            #[test]
            fn empty() { assert_eq!(Cart::default().total(), 0); }
        }
        #- tests/outside.rs
        use my_shop::cart::Cart;
        #[test]
        fn adds() { Cart::default().total(); }
        #- target/debug/made.rs
        fn made(c: Cart) { c.total(); }
        """,
        [
            "class Cart src/cart/total.rs",
            "class Cart src/cart/mod.rs",
            "helper Cart.sum src/cart/mod.rs",
            "helper round src/round.rs",
            "constant LIMIT src/lib.rs",
            "test empty src/cart/total.rs",
            "test adds tests/outside.rs",
        ],
    ),
    "c": (
        """
        #- include/shop/cart.h
        #ifndef CART_H
        #define CART_H
        #include "money.h"
        #define LIMIT (2 * STEP)
        #define STEP 4
        typedef struct { int count; } cart;
        enum { SMALL, LARGE };
        int total(const cart *c);
        #endif
        #- include/shop/money.h
        int rounded(int n);
        extern int tax;
        #- src/cart.c
        #include <shop/cart.h>
        int $0total(const cart *c) { int tax; return rounded(c->count) + LIMIT + LARGE; }
        #- src/money.c
        int rounded(int n) { return n; }
        #- src/aside.c
        static int rounded(int n) { return 0; }
        static int total(void) { return 0; }
        int stranger(void) { return total(); }
        #- tests/check.c
        #include "shop/cart.h"
        int main(void) { return total(0); }
        """,
        [
            "type cart include/shop/cart.h",
            "type SMALL include/shop/cart.h",
            "constant LIMIT include/shop/cart.h",
            "constant STEP include/shop/cart.h",
            "helper rounded src/money.c",
            "test main tests/check.c",
        ],
    ),
    "cpp": (
        """
        #- cart.h
        namespace money { template <class T> T rounded(T n) { return n; } }
        namespace shop {
        struct Base { int tax; };
        class Cart : public Base {
         public:
          int total() const;
         private:
          int sum() const;
        };
        }
        #- cart.cpp
        #include "cart.h"
        namespace shop {
        int Cart::sum() const { return 0; }
        int Cart::$0total() const { return money::rounded(sum()) + tax; }
        }
        #- cart_test.cpp
        #include "cart.h"
        TEST(Cart, Adds) { EXPECT_EQ(shop::Cart().total(), 0); }
        """,
        [
            "class Cart cart.h",
            "class Base cart.h",
            "helper Cart.sum cart.cpp",
            "helper rounded cart.h",
            "test 2 cart_test.cpp",
        ],
    ),
    "java": (
        """
        #- src/main/java/shop/build/Cart.java
        package shop.build;
        import static shop.money.Money.round;
        import shop.parts.*;
        public class Cart extends Base {
            int $0total(Item item) { return round(tax) + Rules.LIMIT; }
            int checkout() { return total(null); }
        }
        #- src/main/java/shop/build/Base.java
        package shop.build;
        class Base { int tax; }
        class Rules { static final int LIMIT = 3; }
        #- src/main/java/shop/money/Money.java
        package shop.money;
        public class Money { public static int round(int n) { return n; } }
        #- src/main/java/shop/parts/Item.java
        package shop.parts;
        public record Item(int price) {}
        #- src/main/java/other/Item.java
        package other;
        public class Item {}
        #- src/test/java/shop/build/CartTest.java
        package shop.build;
        class CartTest { @Test void adds() { new Cart().checkout(); } }
        """,
        [
            "class Cart src/main/java/shop/build/Cart.java",
            "class Base src/main/java/shop/build/Base.java",
            "type Rules src/main/java/shop/build/Base.java",
            "type Item src/main/java/shop/parts/Item.java",
            "helper Money.round src/main/java/shop/money/Money.java",
            "caller Cart.checkout src/main/java/shop/build/Cart.java",
            "test CartTest.adds src/test/java/shop/build/CartTest.java",
        ],
    ),
}


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("case", CASES)
def test_what_a_target_uses_and_what_uses_it_are_found(project, case, line_end):
    fixture, expected = CASES[case]
    context = gather(*project(fixture, line_end))
    assert shown(context) == sorted(expected)
    assert set(context.test_files) >= {e.split(" ", 2)[2] for e in expected if e.startswith("test")}
    assert "\r" not in context.markdown()


def test_a_class_is_shown_with_its_state_and_the_members_that_are_used(project):
    context = gather(
        *project("""
        #- cart.ts
        import { a } from "a";
        import { b } from "b";
        export class Cart {
          #items = [];
          constructor() { this.tax = 1; }
          /** Unused. */
          @logged
          idle() {}
          sum() { return 0; }
          $0total() { return a(this.sum()); }
        }
        """)
    )
    assert [piece.text for piece in context.pieces] == [
        'import { a } from "a";',
        text("""
        export class Cart {
          #items = [];
          constructor() { this.tax = 1; }

          // Not shown: idle
          sum() { return 0; }
          // (total, the target, is here)
        }"""),
    ]


def test_a_long_helper_is_cut_to_its_comment_and_signature(project):
    body = "n++; " * 500
    fixture = f"""
        #- a.go
        package a
        // Long counts.
        func Long(n int) int {{ {body} return n }}
        func $0F() int {{ return Long(1) }}
        """
    (piece,) = gather(*project(fixture), budget=2_000).pieces
    assert (piece.text, piece.shortened) == ("// Long counts.\nfunc Long(n int) int ...", True)


def test_unsaved_buffers_win_and_broken_files_do_no_harm(project):
    snapshot, target = project("""
        #- tsconfig.json
        { "extends": ["./tsconfig.json", 3], "compilerOptions": { "paths": [], "baseUrl": 1 }
        #- package.json
        []
        #- a.ts
        import { g } from "./new"; import { h } from "./broken"; import { i } from "nowhere";
        function $0f() { return g() + h() + i(); }
        #- broken.ts
        export function h( {{{
        """)
    snapshot = snapshot.holding("new.ts", Source(b"export const g = () => 'unsaved';"))
    assert "'unsaved'" in gather(snapshot, target).markdown()


def test_a_tsconfig_inherits_options_relative_to_the_file_that_sets_them(project):
    snapshot, _ = project("""
        #- node_modules/@acme/base/tsconfig.json
        { "compilerOptions": { "strict": true, "outDir": "${configDir}/dist" } }
        #- shared/paths.json
        { "compilerOptions": { "baseUrl": "..", "paths": { "*": ["a/*"], "x//*": ["b/*"] } } }
        #- app/tsconfig.json
        { "extends": ["@acme/base", "../shared/paths.json"], "references": [{ "path": "../lib" }] }
        #- lib/tsconfig.json
        {}
        """)
    config = tsconfig.nearest(snapshot, "app/src/a.ts")
    assert config.options["strict"] is True
    assert config.place("outDir") == "app/dist"
    assert config.candidates("x//y") == ["b/y", "x/y"]
    assert config.references == ["lib/tsconfig.json"]


@pytest.mark.parametrize(
    ("fixture", "allowed", "refused"),
    [
        (
            """
            #- package.json
            { "devDependencies": { "@scope/listed": "1" } }
            #- tsconfig.json
            { "compilerOptions": { "paths": { "@/*": ["src/*"] } } }
            #- src/util/a.ts
            import x from "used/deep";
            function $0f() {}
            #- dist/a.js
            require("bundled");
            """,
            "fs node:test used @scope/listed @/util",
            "lodash bundled @scope/other",
        ),
        (
            """
            #- go.mod
            module example.com/m
            require (
                example.com/listed v1.0.0
                example.com/far v1.0.0 // indirect
            )
            #- inner/a.go
            package inner
            import x "example.com/used/part"
            func $0f() {}
            """,
            "container/heap example.com/m/inner example.com/listed example.com/used/part",
            "golang.org/x/exp/slices example.com/far",
        ),
        (
            """
            #- Cargo.toml
            [target.'cfg(unix)'.dependencies]
            rustc-hash = "1"
            #- src/lib.rs
            mod inner;
            fn $0f() {}
            """,
            "std rustc_hash inner Ordering",
            "rayon",
        ),
        (
            """
            #- include/shop/a.h
            #include <zlib.h>
            #- a.cpp
            void $0f() {}
            """,
            "unordered_map string.h sys/types.h immintrin.h zlib.h shop/a.h a.h",
            "boost/sort.hpp omp.h Eigen/Dense",
        ),
        (
            """
            #- A.java
            package shop;
            import static org.used.Tools.max;
            class A { void $0f() {} }
            """,
            "java.util.concurrent shop org.used",
            "com.google.common.collect javafx.util",
        ),
    ],
    ids=["typescript", "go", "rust", "cpp", "java"],
)
def test_only_standard_and_present_packages_may_be_imported(project, fixture, allowed, refused):
    snapshot, target = project(fixture)
    used = project_imports(snapshot, target)
    names = [*allowed.split(), *refused.split()]
    assert [n for n in names if n in used or is_standard(target, n)] == allowed.split()
