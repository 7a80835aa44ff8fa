"""Splicing a target's own text back changes no byte, however the file was saved."""

import random

import pytest

from evolve_lsp.core.text import decode
from evolve_lsp.syntax.locate import check_evolvable
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.splice import excerpt, fingerprint, splice, verbatim
from tests.syntax.samples import SAMPLES


def saved(text: str, rng: random.Random) -> bytes:
    data = text.encode().replace(b"    ", rng.choice([b"    ", b"  ", b"\t"]))
    data = data.replace("é".encode(), rng.choice(["é".encode(), b"\xe9", "🙂".encode()]))
    ends = rng.choice([[b"\n"], [b"\r\n"], [b"\n", b"\r\n"]])
    rows = [row + b" " * (row.endswith(b"{") and rng.random() < 0.3) for row in data.splitlines()]
    data = b"".join(row + rng.choice(ends) for row in rows)
    return data.rstrip() if rng.random() < 0.3 else data


@pytest.mark.parametrize("path", SAMPLES)
def test_own_text_changes_no_byte(path):
    names = Outline(path, SAMPLES[path].encode()).names()
    assert any("größe" in name.lower() for name in names)
    for seed in range(8):
        file = saved(SAMPLES[path], random.Random(seed))
        outline = Outline(path, file)
        assert outline.names() == names, seed
        for target in outline.targets():
            if outline.language.is_stub(target):
                continue
            check_evolvable(outline, target)
            for code in (decode(target.text_in(file)), excerpt(file, target, file), decode(file)):
                assert splice(file, target, code) == file, (seed, target.name)


@pytest.mark.parametrize("path", SAMPLES)
def test_an_edit_changes_only_its_own_bytes(path):
    for seed in range(4):
        file = saved(SAMPLES[path], random.Random(seed))
        for target in Outline(path, file).targets():
            own = target.text_in(file)
            if b"return " not in own:
                continue
            edited = own.replace(b"return ", b"return 0 + ", 1)
            expected = file[: target.start] + edited + file[target.end :]
            assert splice(file, target, decode(edited)) == expected, (seed, target.name)
            assert splice(file, target, decode(expected)) == expected, (seed, target.name)
            assert fingerprint(expected, target) != fingerprint(file, target)
            taken = verbatim(file, target, expected, is_file=True)
            assert taken.splitlines() == expected.splitlines()
