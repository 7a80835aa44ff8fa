/** Where the user is, in a file that the server knows. */

import * as vscode from "vscode";

import { LANGUAGES } from "./manifest";
import type { Cursor } from "./protocol";

export function sourceEditor(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  const isSource =
    editor?.document.uri.scheme === "file" && LANGUAGES.includes(editor.document.languageId);
  return isSource ? editor : undefined;
}

export function cursorOf({ document, selection }: vscode.TextEditor): Cursor {
  const { line, character } = selection.start;
  return { uri: document.uri.toString(), position: { line, character } };
}
