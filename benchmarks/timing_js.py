"""`benchmarks.timing` for JavaScript, where the engine compiles anew in every process.

python -m benchmarks.timing_js [CHECKS]
"""

from benchmarks.timing import Subject, report

# Each turn's result is kept, so that the compiler cannot leave a turn out.
_TEMPLATE = """\
function work(data) {
  const results = [];
  for (let %(name)s = 0; %(name)s < %(times)d; %(name)s++) {
    let result;
    %(body)s
    results[%(name)s & 1] = result;
  }
  return results;
}
module.exports = work;
"""
_TARGETS = {
    "arithmetic": (
        "result = 0; for (const number of data) result += (number * number) % 7;",
        "[3, 1, 4, 1, 5]",
    ),
    "dictionary": (
        "result = new Map(); for (const w of data) result.set(w, (result.get(w) ?? 0) + 1);",
        "['to', 'be', 'or', 'not', 'to', 'be']",
    ),
    "scan": (
        "result = []; for (const item of data) if (!result.includes(item)) result.push(item);",
        "[3, 1, 3, 2]",
    ),
    "text": (
        "result = data.split(' ').map((word) => word.toUpperCase()).join(' ');",
        "'some plain words'",
    ),
    "sort": (
        "result = [...data].sort((a, b) => a.rank - b.rank).map((each) => ({ ...each }));",
        "[{ rank: 2, name: 'b' }, { rank: 1, name: 'a' }]",
    ),
}


def _script(body: str, example: str) -> Subject:
    return Subject(
        "lib.js",
        lambda name, times: _TEMPLATE % {"name": name, "times": times, "body": body},
        {"package.json": "{}", "check.js": f"require('./lib')({example});\n"},
        {"test": "node check.js"},
    )


if __name__ == "__main__":
    report([_script(*each) for each in _TARGETS.values()])
