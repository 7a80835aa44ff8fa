"""An error or a warning, as an editor shows it.

The text that all front ends share has the cause and the remedy on its first line, and any output
below. It names settings as a file or a flag does, and may point to the command line.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from evolve_lsp.core.model_catalogue import KEY_VARIABLES
from evolve_lsp.core.target import Target
from evolve_lsp.settings.model import SETTINGS

_SPELLINGS = {spelling: one for one in SETTINGS for spelling in (one.name, one.flag)}
_QUOTED = re.compile(r"`(?:(?P<flag>--[a-z-]+)(?: (?P<value>[^`]+))?|(?P<name>[a-z-]+))`")
_SENTENCE_END = re.compile(r"(?<=[.?]) (?=[A-Z`])")
_SHELL_COMMAND = re.compile(r"`evolve-lsp [a-z]")
_KEY_IN_A_FILE = re.compile(r"` (?:is set twice )?in [^`]*\.toml\b|\.toml sets `")


@dataclass(frozen=True)
class Notice:
    message: str
    full_text: str | None = None
    """The text for the log, if the message leaves some of it out."""
    settings: Sequence[str] = ()
    """The settings that the message names, in the editor's spelling."""

    def remedies(self) -> dict[str, object]:
        """What a plugin can offer beside the message."""
        names_key = any(name in self.message for names in KEY_VARIABLES.values() for name in names)
        return {"settings": list(self.settings), "key": names_key, "log": bool(self.full_text)}


def notice_of(text: str, setting_prefix: str, about: Sequence[Target] = ()) -> Notice:
    """Words a text for an editor. A parameter of the targets is never taken for a setting."""
    first, _, output = text.strip().partition("\n")
    cause, *rest = _SENTENCE_END.split(first)
    kept = [cause, *(sentence for sentence in rest if not _SHELL_COMMAND.search(sentence))]
    message = " ".join(kept)
    full_text = text if output or message != first else None
    if output:
        message = re.sub(r":\s*$", ".", message)
    if _KEY_IN_A_FILE.search(message):  # It must be found and mended there, as it is spelt there.
        return Notice(message, full_text)
    in_code = {word for target in about for word in re.findall(r"\w+", target.signature)}
    named: list[str] = []

    def respelt(match: re.Match[str]) -> str:
        spelling = match["flag"] or match["name"]
        if spelling not in _SPELLINGS or spelling in in_code:
            return match[0]
        named.append(name := setting_prefix + _SPELLINGS[spelling].editor_name)
        return f"`{name}` set to `{match['value']}`" if match["value"] else f"`{name}`"

    message = _QUOTED.sub(respelt, message)
    return Notice(message, full_text, tuple(dict.fromkeys(named)))
