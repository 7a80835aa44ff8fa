/** The `evolve` section, as the server wants it. */

import * as vscode from "vscode";

import { selectedPython } from "./interpreter";
import { RUN_SETTINGS, SECTION } from "./manifest";

/**
 * Defaults are left out, since they would beat evolve.toml. Workspace settings are the
 * repository's own file, so they go apart, and the server holds them to a repository's limits.
 */
export async function settingsFor(folder: vscode.Uri | undefined): Promise<object> {
  const section = vscode.workspace.getConfiguration(SECTION, folder);
  const fromUser: Record<string, unknown> = {};
  const fromWorkspace: Record<string, unknown> = {};
  for (const name of RUN_SETTINGS) {
    const values = section.inspect(name);
    // What is undefined is dropped on the way into JSON.
    fromUser[name] = values?.globalValue;
    fromWorkspace[name] = values?.workspaceFolderValue ?? values?.workspaceValue;
  }
  return { ...fromUser, fromWorkspace, selectedPython: await selectedPython(folder) };
}
