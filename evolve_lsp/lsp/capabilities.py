"""What the client can do, reduced once, and what the server offers in return."""

from dataclasses import dataclass
from typing import Any

from lsprotocol import types

from evolve_lsp import __version__
from evolve_lsp.lsp.names import ACTION_KINDS, Command
from evolve_lsp.lsp.positions import Encoding


@dataclass(frozen=True)
class ClientFeatures:
    encoding: Encoding
    action_literals: bool
    applies_edits: bool
    versioned_edits: bool
    asks_user: bool
    opens_documents: bool
    shows_progress: bool
    shows_markdown: bool
    refreshes_lenses: bool
    refreshes_hints: bool
    gives_configuration: bool
    registers_configuration: bool
    announces_end: bool
    """Whether a plugin tells the user that a run has ended, with its own buttons or keys."""
    setting_prefix: str | None
    """What stands before a setting's name in a plugin, which then also offers the remedies."""
    hides_errors: bool
    """Whether the editor only logs the error that a command returns, as Helix does."""
    ignores_version_zero: bool
    """Whether the editor applies an edit for version 0 to any later text, as Neovim does."""
    has_vim_lines: bool
    """Whether a stray CR ends no line, as in Neovim and against the protocol."""


def dig(value: Any, path: str) -> Any:
    """The JSON value at a dotted path, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def features_of(initialize_params: object) -> ClientFeatures:
    def declares(path: str) -> bool:
        return dig(initialize_params, f"capabilities.{path}") not in (None, False)

    def listed(path: str) -> list[Any]:
        values = dig(initialize_params, f"capabilities.{path}")
        return values if isinstance(values, list) else []

    editor = str(dig(initialize_params, "clientInfo.name")).lower()
    prefix = dig(initialize_params, "capabilities.experimental.evolve.settingPrefix")
    known = (Encoding(one) for one in listed("general.positionEncodings") if one in list(Encoding))
    return ClientFeatures(
        encoding=next(known, Encoding.UTF16),
        action_literals=declares("textDocument.codeAction.codeActionLiteralSupport"),
        applies_edits=declares("workspace.applyEdit"),
        # Neovim declares only resource operations, which cannot be sent without document changes.
        versioned_edits=declares("workspace.workspaceEdit.documentChanges")
        or bool(listed("workspace.workspaceEdit.resourceOperations")),
        asks_user=declares("window.showMessage"),
        opens_documents=declares("window.showDocument.support"),
        shows_progress=declares("window.workDoneProgress"),
        shows_markdown="markdown" in listed("textDocument.hover.contentFormat"),
        refreshes_lenses=declares("workspace.codeLens.refreshSupport"),
        refreshes_hints=declares("workspace.inlayHint.refreshSupport"),
        gives_configuration=declares("workspace.configuration"),
        registers_configuration=declares("workspace.didChangeConfiguration.dynamicRegistration"),
        announces_end=declares("experimental.evolve.announcesEnd"),
        setting_prefix=prefix if isinstance(prefix, str) else None,
        hides_errors=editor == "helix",
        ignores_version_zero=editor == "neovim",
        has_vim_lines=editor == "neovim",
    )


def initialize_result(features: ClientFeatures) -> dict[str, object]:
    """The reply as plain JSON: the first use of a typed converter costs more than all the rest."""
    sync = {"openClose": True, "change": types.TextDocumentSyncKind.Incremental}
    kinds = {"codeActionKinds": list(ACTION_KINDS.values())}
    return {
        "serverInfo": {"name": "evolve-lsp", "version": __version__},
        "capabilities": {
            "positionEncoding": features.encoding,
            "textDocumentSync": sync,
            "codeActionProvider": kinds if features.action_literals else True,
            "codeLensProvider": {"resolveProvider": False},
            "inlayHintProvider": True,
            "hoverProvider": True,
            "executeCommandProvider": {"commands": list(Command)},
            "workspace": {"workspaceFolders": {"supported": True, "changeNotifications": True}},
        },
    }
