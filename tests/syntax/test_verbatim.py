import pytest

from evolve_lsp.core.errors import Discard
from evolve_lsp.syntax import locate
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.splice import verbatim

FILE = """\
import os

LIMIT = 3


class Box:
    def other(self):
        return 0

    @staticmethod
    def size():
        return len(os.sep)


def last():
    return LIMIT
"""
NEW = FILE.replace("len(os.sep)", "1")


def taken(code):
    target = locate.by_name(Outline("lib.py", FILE.encode()), "Box.size")
    return verbatim(FILE.encode(), target, code.encode()).decode()


def test_a_whole_file_stays_as_it_is_and_a_fragment_is_spliced():
    whole = NEW.replace("import os\n", "# Needs no import.\n")
    assert taken(whole) == whole
    assert taken("def size():\n    return 1\n") == NEW


@pytest.mark.parametrize(
    "code",
    [
        NEW + "print(last())\n",
        NEW + "UNUSED = last()\n",
        NEW.replace("LIMIT = 3", "LIMIT = 4"),
        NEW.replace("return 0", "return 2"),
        NEW.replace("    @staticmethod\n", ""),
        NEW.replace("import os", "import os\nfrom math import pi as LIMIT"),
        NEW.partition("def last")[0],
        "def size():\n    return 1\n\nprint(size())\n",
    ],
)
def test_nothing_outside_the_target_is_passed_over(code):
    with pytest.raises(Discard):
        taken(code)
