import os
import shutil
import sys

import pytest

from tests.release import installing
from tests.release.installing import once


@pytest.fixture(scope="session")
def shared(tmp_path_factory, request):
    base = tmp_path_factory.getbasetemp()
    return (base.parent if hasattr(request.config, "workerinput") else base) / "release"


@pytest.fixture(scope="session")
def source(shared):
    return once(shared / "source", installing.commit_work_tree)


@pytest.fixture(scope="session")
def built(shared, source):
    return once(shared / "built", lambda folder: installing.build(source, folder))


@pytest.fixture(scope="session")
def installed(shared, source, built):
    """Gives an environment that holds nothing but the product and what it depends on."""
    [wheel] = built.glob("wheel/*.whl")
    requirements = {"wheel": wheel, "git": f"git+{source.as_uri()}"}

    def installed(version, origin):
        def make(folder):
            installing.install(installing.find_python(version), folder, requirements[origin])

        return once(shared / f"{origin}-{version}", make)

    return installed


@pytest.fixture
def billing(shared, source):
    """Lays out the example, with pytest in an environment of its own."""
    lender = once(shared / "pytest", lambda to: installing.install(sys.executable, to, "pytest"))

    def billing(folder, python):
        shutil.copytree(source / "examples/billing", folder)
        installing.borrowing(python, folder / ".venv", lender)
        return folder

    return billing


@pytest.fixture
def use(monkeypatch):
    """Makes the tests' helpers start another installation, with the checkout's out of reach."""

    def use(environment):
        folders = os.environ["PATH"].split(os.pathsep)
        others = [one for one in folders if not shutil.which("evolve-lsp", path=one)]
        monkeypatch.setenv("PATH", os.pathsep.join(others))
        monkeypatch.setattr("tests.support.COMMAND", str(environment / "bin/evolve-lsp"))

    return use
