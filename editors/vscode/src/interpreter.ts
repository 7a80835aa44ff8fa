/** The Python interpreter that the user has selected for a folder. */

import { stat } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";

import { expandHome } from "./files";

/** The part of the Python extension's API that is used here. */
interface PythonApi {
  environments: { getActiveEnvironmentPath(resource?: vscode.Uri): { path: string } };
}

/** What the Python extension reports when nothing is selected. */
const NO_SELECTION = "python";

export async function selectedPython(folder: vscode.Uri | undefined): Promise<string | undefined> {
  const named = (await fromPythonExtension(folder)) ?? fromSetting(folder);
  if (!named || named === NO_SELECTION) {
    return undefined;
  }
  if (!named.includes("/") && !named.startsWith(".")) {
    return named;
  }
  // Both sources may name an environment's folder in place of its interpreter.
  const file = path.resolve(folder?.fsPath ?? "", named);
  const found = await stat(file).catch(() => undefined);
  return found?.isDirectory() ? path.join(file, "bin", "python") : found && file;
}

async function fromPythonExtension(folder: vscode.Uri | undefined): Promise<string | undefined> {
  try {
    const api = await vscode.extensions.getExtension<PythonApi>("ms-python.python")?.activate();
    return api?.environments.getActiveEnvironmentPath(folder).path;
  } catch {
    return undefined; // It reports its own failure to start.
  }
}

function fromSetting(folder: vscode.Uri | undefined): string | undefined {
  const value = vscode.workspace.getConfiguration("python", folder).get("defaultInterpreterPath");
  return typeof value === "string"
    ? expandHome(value).replace("${workspaceFolder}", () => folder?.fsPath ?? ".")
    : undefined;
}
