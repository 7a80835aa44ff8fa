"""The canary of C, in a file that is read as C++."""

from functools import partial

from evolve_lsp.syntax.languages.c.canary import canary_in
from evolve_lsp.syntax.languages.cpp.dialect import DIALECT

canary = partial(canary_in, DIALECT)
