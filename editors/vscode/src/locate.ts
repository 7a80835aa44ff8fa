/** Finds the server: by the setting, in the workspace's environment, or on the PATH. */

import { access, constants, stat } from "node:fs/promises";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

import { expandHome } from "./files";
import { selectedPython } from "./interpreter";
import { SECTION } from "./manifest";
import { standing } from "./messages";

const PROGRAM = "evolve-lsp";
const INSTALL = "pipx install .";
export const PATH_SETTING = `${SECTION}.serverPath`;

interface Place {
  source: string;
  file: string;
}

export async function locateServer(log: vscode.LogOutputChannel): Promise<string | undefined> {
  for (const { source, file } of await places()) {
    const found = await isProgram(file);
    log.info(`Looking for the server (${source}): ${file}: ${found ? "found" : "not there"}`);
    if (found) {
      return file;
    }
  }
  return undefined;
}

export function explainMissingServer(retry: () => unknown): vscode.Disposable {
  const setPath = () =>
    vscode.commands.executeCommand("workbench.action.openSettings", PATH_SETTING);
  const named = namedServer();
  if (process.platform === "win32") {
    return standing(`${PROGRAM} does not run on Windows itself. Reopen the folder in WSL.`, {});
  }
  if (named) {
    return standing(`${PATH_SETTING} is ${named}, which is not a program. Correct or clear it.`, {
      "Open setting": setPath,
      Retry: retry,
    });
  }
  const remedy = `In a clone of it, run "${INSTALL}" (or "pip install ."), then retry.`;
  return standing(`The ${PROGRAM} server was not found. ${remedy}`, {
    Retry: retry,
    "Copy command": () => vscode.env.clipboard.writeText(INSTALL),
    "Set path": setPath,
  });
}

function namedServer(): string {
  const value = vscode.workspace.getConfiguration().get(PATH_SETTING);
  return typeof value === "string" ? expandHome(value.trim()) : "";
}

async function places(): Promise<Place[]> {
  const from = (source: string, files: string[]) =>
    [...new Set(files)].map((file) => ({ source, file }));
  // A wrong setting is an error: another server in its place would be a surprise.
  const named = namedServer();
  if (named) {
    return from("setting", path.isAbsolute(named) ? [named] : onPath(named));
  }
  const folders = vscode.workspace.workspaceFolders ?? [];
  const environments = await Promise.all(folders.map(({ uri }) => inEnvironments(uri)));
  return [
    ...from("workspace environment", environments.flat()),
    ...from("PATH", onPath(PROGRAM)),
    // An editor that was started from the desktop often lacks this folder on its PATH.
    ...from("pipx", [path.join(homedir(), ".local", "bin", PROGRAM)]),
  ];
}

async function inEnvironments(folder: vscode.Uri): Promise<string[]> {
  const python = await selectedPython(folder);
  const selected = python && path.isAbsolute(python) ? [path.dirname(python)] : [];
  const usual = [".venv", "venv"].map((name) => path.join(folder.fsPath, name, "bin"));
  return [...selected, ...usual].map((bin) => path.join(bin, PROGRAM));
}

function onPath(name: string): string[] {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  return folders.filter((one) => path.isAbsolute(one)).map((one) => path.join(one, name));
}

async function isProgram(file: string): Promise<boolean> {
  try {
    await access(file, constants.X_OK);
    return (await stat(file)).isFile();
  } catch {
    return false;
  }
}
