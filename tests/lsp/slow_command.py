"""A script whose time goes to two functions in two files. A built-in rule mends each."""

import sys

from tests import support

BENCH = "python bench.py"
SETTINGS = {"test": "python check.py", "python": sys.executable, "models": ["rules"]}
COMMON = """\
def common(left, right):
    found = []
    for item in left:
        if item in right:
            found.append(item)
    return found
"""
SCRIPT = """\
from lib import unique
from pairs import common

print(len(unique(list(range(8000)))), len(common(list(range(3500)), list(range(-3500, 9)))))
"""
CHECK = f"{support.CHECK}from pairs import common\nassert common([1, 2], [2, 3]) == [2]\n"


def make_project(root):
    files = {"lib.py": support.SLOW, "pairs.py": COMMON, "bench.py": SCRIPT, "check.py": CHECK}
    return support.write(root.resolve(), files)
