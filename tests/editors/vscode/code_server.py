"""code-server: VS Code's own workbench and extension host, served to a browser."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from tests import support

SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.tips.enabled": False,
    "workbench.reduceMotion": "on",
    "editor.cursorBlinking": "solid",
    "chat.disableAIFeatures": True,
    "git.enabled": False,
    "files.autoSave": "off",
    "remote.autoForwardPorts": False,
    "extensions.ignoreRecommendations": True,
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": {"other": "off"},
}


def _program():
    program = os.environ.get("CODE_SERVER_BIN") or shutil.which("code-server")
    assert program, "code-server is needed: run `make test-vscode`, or name it in CODE_SERVER_BIN."
    return Path(program)


def _environment(path=()):
    """Its PATH has no `evolve-lsp` unless `path` adds one."""
    usual = [one for one in os.get_exec_path() if not Path(one, "evolve-lsp").exists()]
    return os.environ | {
        "PATH": os.pathsep.join(map(str, [*path, _program().parent, *usual])),
        "EXTENSIONS_GALLERY": "{}",
        "PYTEST_ADDOPTS": "",  # Meant for these tests, not for those of the project under them.
        "VSCODE_CLI": "1",  # Or the environment would be replaced by a login shell's.
    }


def install(vsix, extensions):
    home = extensions.with_name(f"{extensions.name}-home")
    folders = ["--user-data-dir", home, "--extensions-dir", extensions]
    done = subprocess.run(
        [_program(), *folders, "--config", home / "config.yaml", "--install-extension", vsix],
        env=_environment() | {"HOME": str(home)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "successfully installed" in done.stdout, done.stdout + done.stderr


class CodeServer:
    def __init__(self, data, extensions, path, env):
        self._data = data
        self._output = data / "output.log"
        data.mkdir(exist_ok=True)
        flags = "--auth none --bind-addr 127.0.0.1:0 --disable-telemetry --disable-update-check"
        flags += " --disable-workspace-trust --disable-proxy"
        with self._output.open("w") as output:
            self._process = subprocess.Popen(
                [
                    _program(),
                    "--user-data-dir",
                    data,
                    "--extensions-dir",
                    extensions,
                    *flags.split(),
                ],
                env=_environment(path) | env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def url(self):
        def listening():
            assert self._process.poll() is None, self._output.read_text()
            return re.search(r"listening on (http://\S+)", self._output.read_text())

        return support.wait_until(listening)[1]

    def configure(self, settings):
        """The user's own settings, as opposed to a workspace's."""
        support.write(self._data, {"Machine/settings.json": json.dumps(SETTINGS | settings)})

    def log(self):
        """What the extension wrote to its output channel."""
        return "".join(file.read_text() for file in sorted(self._data.rglob("Evolve*.log")))

    def all_logs(self):
        return "".join(file.read_text() for file in self._data.rglob("*.log"))

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
