/** Where the user is in a file that the server knows, and taking them to a definition. */

import * as vscode from "vscode";

import { inWorkspace } from "./files";
import { type Cursor, type Definition, LOCATE } from "./protocol";
import type { Server } from "./server";

export function sourceEditor(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor?.document.uri.scheme === "file" ? editor : undefined;
}

export function cursorOf({ document, selection }: vscode.TextEditor): Cursor {
  const { line, character } = selection.start;
  return { uri: document.uri.toString(), position: { line, character } };
}

/** To the line where the definition is now. */
export async function goTo(server: Server, { uri, name, line }: Definition): Promise<void> {
  const file = await inWorkspace(uri);
  const client = await server.client();
  const now = await client.sendRequest(LOCATE, { uri: file.toString(), name, line });
  const selection = new vscode.Range(now.line - 1, 0, now.line - 1, 0);
  await vscode.window.showTextDocument(file, { selection });
}
