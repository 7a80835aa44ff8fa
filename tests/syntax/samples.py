"""A file with a little of everything, in each language that has its own grammar."""

_SCRIPT = """\
#!/usr/bin/env node
'use strict';
const { join } = require('path');

/** Doc. */
async function* größe(a, b = { c: 1 }) { // why
    const text = `
  ${a}
        }`;
    function inner(x) { return /[`}]/.test(x); }
    yield inner(text);
}

class Shape extends Base {
    static #count = 0;
    handle = (event) => {
        return event;
    };
    get area() { return 1; }
    set area(value) { this.value = value; }
    *[Symbol.iterator]() {
        yield 1;
    }
}

const tools = {
    add(a, b) {
        return a + b;
    },
    twice: (x) => x * 2, half: function (x) { return x / 2; },
};
var one = function () { return 1; }, two = () =>
    2;
Shape.prototype.draw = function () {
    return <b>é
        text</b>;
};
exports.last = (function named() {});
"""
_TYPED = """\
import type { Item } from './item';

export function pick(a: string): string;
export function pick(a: number): number;
export function pick(a: any): any {
    return a;
}

@component({ name: 'é' })
export abstract class Store<T> {
    constructor(private readonly items: T[]) {}

    /** Doc. */
    @memo()
    // why
    public größe<K extends keyof T>(key: K): number {
        return `${String(key)}
  `.length;
    }
    abstract other(): void;
}

namespace Outer.Inner {
    export const f = (async (x: Item): Promise<void> => {
        await x;
    }) satisfies Handler;
}
export default function () { return 1; }
"""

SAMPLES = {
    "m.js": _SCRIPT,
    "m.ts": _TYPED,
    "m.tsx": _TYPED + "export const View = ({ a }: Props) => (\n    <p>{a} é</p>\n);\n",
    "m.go": """\
package m

import "fmt"

// Größe is documented.
//
//go:noinline
func Größe[T any](items []T) (n int) {
    text := `
  }
`
    fmt.Println(text)
    return len(items) // why
}

func (s *Stack[T]) Push(item T) { s.items = append(s.items, item) }; func one() int { return 1 }
""",
    "m.rs": """\
//! A crate.
use std::fmt;

/// Doc.
#[inline]
// why
pub(crate) fn größe<'a, T>(items: &'a [T]) -> usize
where
    T: Copy,
{
    fn inner() -> char { '}' }
    let text = "
  }";
    items.len() + text.len()
}

impl<T> fmt::Display for Stack<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, r#"é"#)
    }
}
mod inner { pub fn one() -> u8 { 1 } pub fn two() -> u8 { 2 } }
""",
    "m.c": """\
#include <stdio.h>

/* Doc. */
static const char *
größe(int count, ...)
{
#ifdef FAST
    return "é\\
  }";
#else
    return 0;
#endif
}

#if A
int pick(void) { return 1; }
#else
int pick(void) { return 2; } /* why */
#endif
int (*chooser(int which))(void) { return pick; } int one(void) { return 1; }
""",
    "m.cpp": """\
#include <vector>

namespace a::b {
template <typename T>
class Grid {
public:
    explicit Grid(int size) : cells(size) {}
    ~Grid() { cells.clear(); }
    T& operator[](int i) { return cells[i]; }
    operator bool() const { return true; }
    friend bool operator==(const Grid& x, const Grid& y) {
        return x.cells == y.cells;
    }
    int größe() const;
    std::vector<T> cells;
};

/// Doc.
template <typename T>
[[nodiscard]] int Grid<T>::größe() const {
    auto text = R"(
  })";
    return cells.size();
}
int twice(int x) { return 2 * x; }
double twice(double x) { return 2 * x; }
}
""",
    "M.java": '''\
package m;

public class M<T> {
    M(int size) { this.size = size; }

    /** Doc. */
    @Override
    @SuppressWarnings("é")
    public <K> int größe(K key) throws Exception {
        String text = """
          }
            """;
        return new Object() { int inner() { return 1; } }.inner();
    }

    int twice(int x) { return 2 * x; } long twice(long x) { return 2 * x; }

    enum Kind { A { int f() { return 1; } }; int f() { return 0; } }
    record Point(int x) {
        Point {
            assert x > 0;
        }
    }
}
''',
}
