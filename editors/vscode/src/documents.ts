/** Which open files have a use for the server: any can have a marked block, but few do. */

import * as vscode from "vscode";

import { LANGUAGES, SECTION } from "./manifest";

const MARKER = /EVOLVE-BLOCK-(START|END)/;
const TEXT = /\.(md|markdown|mdx|mdc|txt|text|rst|prompt)$/i;
/** Beside one of these, a text may well be a prompt. The server decides what is offered. */
const SIGNS = ["suite.toml", "SKILL.md"];
const PAUSE_MILLISECONDS = 300;

export function watchDocuments(onWanted: () => void): vscode.Disposable {
  let timer: NodeJS.Timeout | undefined;

  function look(document: vscode.TextDocument): void {
    void isWanted(document).then((wanted) => wanted && onWanted());
  }

  function lookAtActive(): void {
    const document = vscode.window.activeTextEditor?.document;
    setContext("isMarked", document !== undefined && MARKER.test(document.getText()));
    setContext("isText", document !== undefined && TEXT.test(document.fileName));
    if (document) {
      look(document);
    }
  }

  vscode.workspace.textDocuments.forEach(look);
  lookAtActive();
  return vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument(look),
    vscode.window.onDidChangeActiveTextEditor(lookAtActive),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (document === vscode.window.activeTextEditor?.document) {
        clearTimeout(timer);
        timer = setTimeout(lookAtActive, PAUSE_MILLISECONDS);
      }
    }),
    { dispose: () => clearTimeout(timer) },
  );
}

async function isWanted(document: vscode.TextDocument): Promise<boolean> {
  const { uri, languageId, fileName } = document;
  if (LANGUAGES.includes(languageId)) {
    return true;
  }
  if (uri.scheme !== "file") {
    return false;
  }
  return MARKER.test(document.getText()) || (TEXT.test(fileName) && (await mayBePrompt(uri)));
}

async function mayBePrompt(uri: vscode.Uri): Promise<boolean> {
  if (vscode.workspace.getConfiguration(SECTION, uri).get("suite")) {
    return true;
  }
  const root = vscode.workspace.getWorkspaceFolder(uri)?.uri;
  const signs = [
    ...SIGNS.map((name) => vscode.Uri.joinPath(uri, "..", name)),
    ...(root ? [vscode.Uri.joinPath(root, `${SECTION}.toml`)] : []),
  ];
  const found = await Promise.allSettled(signs.map((sign) => vscode.workspace.fs.stat(sign)));
  return found.some(({ status }) => status === "fulfilled");
}

function setContext(name: string, value: boolean): void {
  void vscode.commands.executeCommand("setContext", `evolveLsp.${name}`, value);
}
