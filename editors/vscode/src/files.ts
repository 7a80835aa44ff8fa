/** Paths from settings and from the server, as the editor knows them. */

import { realpath } from "node:fs/promises";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

export function expandHome(file: string): string {
  return file.replace(/^(~|\$\{userHome\})(?=\/|$)/, homedir);
}

/** The server resolves links. Under its name, a file of a linked folder would be opened twice. */
export async function inWorkspace(serverUri: string): Promise<vscode.Uri> {
  const uri = vscode.Uri.parse(serverUri);
  if (vscode.workspace.getWorkspaceFolder(uri)) {
    return uri;
  }
  for (const folder of vscode.workspace.workspaceFolders ?? []) {
    const real = await realpath(folder.uri.fsPath).catch(() => undefined);
    if (real && uri.fsPath.startsWith(real + path.sep)) {
      return vscode.Uri.joinPath(folder.uri, path.relative(real, uri.fsPath));
    }
  }
  return uri;
}
