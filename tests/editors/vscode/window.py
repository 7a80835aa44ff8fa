"""A VS Code window, driven as a user would: by keys, clicks, and what is on the screen."""

import contextlib
import os
import re
import time
from pathlib import Path

from playwright.sync_api import TimeoutError, expect  # noqa: A004

PATIENCE_SECONDS = 90


def _whole(text):
    return re.compile(rf"^\s*{re.escape(text)}\s*$")


class Window:
    def __init__(self, page, server, model):
        self.page, self.server, self.model = page, server, model
        self.keys = page.keyboard
        self.prompt = page.locator(".quick-input-widget")
        self.dialog = page.locator(".monaco-dialog-box")
        self.diff = page.locator(".monaco-diff-editor.side-by-side")
        self.active_tab = page.locator(".editor-group-container.active .tab.active")
        self.view = page.locator(".sidebar .pane-body")
        self.editor = page.locator('.editor-instance .monaco-editor[data-uri^="vscode-remote"]')

    def until(self, condition):
        """Unlike `support.wait_until`, it lets the browser's events through meanwhile."""
        give_up = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            assert time.monotonic() < give_up, "waited in vain"
            self.page.wait_for_timeout(100)
        return result

    def _retry(self, attempt, wanted):
        """For lists that are filled once, and miss what is registered a moment later."""

        def is_shown():
            attempt()
            for _ in range(20):
                if wanted.is_visible():
                    return True
                self.page.wait_for_timeout(100)
            self.keys.press("Escape")
            return False

        self.until(is_shown)

    def shot(self, name):
        """Kept only if EVOLVE_SCREENSHOTS names a folder."""
        if folder := os.environ.get("EVOLVE_SCREENSHOTS"):
            self.page.wait_for_timeout(700)  # Animations.
            self.page.screenshot(path=Path(folder, f"{name}.png"))

    def command(self, title):
        row = self.prompt.locator(".monaco-list-row .label-name", has_text=_whole(title)).first

        def search():
            self.keys.press("F1")
            self.prompt.locator("input").fill(f">{title}")

        def is_picked():
            self._retry(search, row)
            try:
                row.click(timeout=10_000)
            except TimeoutError:  # The palette closes when an editor that opens takes the focus.
                return False
            return True

        self.until(is_picked)

    def answer(self, title, text):
        expect(self.prompt).to_contain_text(title)
        self.prompt.locator("input").fill(text)
        self.keys.press("Enter")

    def go_to(self, line):
        self.editor.locator(".view-lines").click(position={"x": 800, "y": 8}, force=True)
        self.keys.press("Control+g")
        self.prompt.locator("input").fill(f":{line}")
        expect(self.prompt).to_contain_text(f"line {line}")
        self.keys.press("Enter")
        expect(self.page.locator(".statusbar")).to_contain_text(f"Ln {line},")

    def open(self, *path, line):
        """By the names of its rows in the explorer."""
        self.keys.press("Control+Shift+e")
        for name in path:
            row = self.page.locator(
                ".explorer-folders-view .monaco-list-row", has_text=_whole(name)
            )
            if name == path[-1]:
                row.dblclick()
            elif row.get_attribute("aria-expanded") == "false":
                row.click()
        expect(self.active_tab).to_contain_text(path[-1])
        self.go_to(line)

    def text(self):
        """The file's lines that are on the screen, saved or not."""
        return self.editor.locator(".view-lines").evaluate(
            """lines => [...lines.children]
                .sort((a, b) => a.offsetTop - b.offsetTop)
                .map(line => line.textContent.replaceAll("\u00a0", " ").trimEnd())
                .join("\\n")"""
        )

    def lightbulb(self, title):
        row = self.page.locator(".action-widget .monaco-list-row", has_text=title)
        self._retry(lambda: self.keys.press("Control+."), row)
        self.shot("lightbulb")
        self._click_after_moving(row)

    def context_menu(self, title):
        row = self.page.locator(".monaco-menu .action-item", has_text=title)
        self._retry(lambda: self.keys.press("Shift+F10"), row)
        self.shot("context-menu")
        # A menu ignores clicks in its first moments.
        row.hover()
        self.keys.press("Enter")

    def _click_after_moving(self, row):
        """The list is covered until the pointer moves."""
        row.hover(force=True)
        row.click()

    def toast(self, text):
        return self.page.locator(".notification-toast", has_text=text)

    def press(self, where, button):
        named = {"name": button, "exact": True}
        where.get_by_role("button", **named).or_(where.get_by_role("link", **named)).click()

    def lens(self, text):
        return self.editor.locator(".codelens-decoration a", has_text=text)

    def note_fits(self):
        """Whether every line of the diff's note can be read without scrolling sideways."""
        return self.diff.locator(".marker-widget").evaluate(
            """note => [...note.querySelectorAll(".message > div")].every(line => {
                const text = document.createRange();
                text.selectNodeContents(line);
                const edge = note.closest(".editor.modified").getBoundingClientRect().right;
                return text.getBoundingClientRect().right <= edge;
            })"""
        )

    def title_button(self, name):
        return self.page.locator(f'.editor-actions .action-label[aria-label^="{name}"]')

    def show_runs(self):
        self.page.locator('.activitybar .action-item:has([aria-label^="Evolve"])').click()

    def row(self, text):
        """The rows that start with the text. A note or a call that only quotes it is left out."""
        start = re.compile(rf"^\s*{re.escape(text)}(?!\()") if isinstance(text, str) else text
        return self.view.locator(".monaco-list-row", has_text=start)

    def row_action(self, text, name):
        action = self.row(text).first.locator(f'.action-label[aria-label^="{name}"]')
        expect(action).to_be_attached()
        # An action shows only under the pointer, and a run's progress may move its row away.
        for _ in range(PATIENCE_SECONDS // 3):
            with contextlib.suppress(TimeoutError):
                self.row(text).first.hover(timeout=1_000)
                return action.click(timeout=2_000)
        raise AssertionError(f"{name} never showed")

    def row_menu(self, text, title):
        self.row(text).first.click(button="right")
        self.page.locator(".monaco-menu .action-item", has_text=title).hover()
        self.keys.press("Enter")

    def reload(self):
        with self.page.expect_navigation():
            self.command("Developer: Reload Window")
        expect(self.page.locator(".statusbar")).to_be_visible()
