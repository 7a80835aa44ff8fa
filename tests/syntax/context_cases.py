"""For each case: a project, in which `#- path` starts a file, and the pieces that are shown."""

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
