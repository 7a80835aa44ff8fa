/** Where the user is, in a file that the server knows. */

import * as vscode from "vscode";

import type { Cursor } from "./protocol";

export function sourceEditor(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor?.document.uri.scheme === "file" ? editor : undefined;
}

export function cursorOf({ document, selection }: vscode.TextEditor): Cursor {
  const { line, character } = selection.start;
  return { uri: document.uri.toString(), position: { line, character } };
}
