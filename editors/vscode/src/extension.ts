/** Puts the parts together. The server decides and words everything; the extension shows it. */

import * as vscode from "vscode";

import { provideCandidates } from "./candidates";
import { registerCommands } from "./commands";
import { Decisions } from "./decisions";
import { watchDocuments } from "./documents";
import { PATH_SETTING } from "./locate";
import { LANGUAGES } from "./manifest";
import { Previews } from "./previews";
import { Profiles } from "./profiles";
import { Runs } from "./runs";
import { Server } from "./server";
import { createView } from "./view";

let stopServer: (() => Promise<void>) | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const { secrets, subscriptions, workspaceState } = context;
  const log = vscode.window.createOutputChannel("Evolve", { log: true });
  const server = new Server(secrets, log);
  const runs = new Runs(server, log);
  const previews = new Previews(server, runs);
  const decisions = new Decisions(server, runs, previews);
  const profiles = new Profiles(server, workspaceState);

  server.overrides["evolve.showDiff"] = (choice) => previews.show(choice);
  server.overrides["evolve.apply"] = (choice) => decisions.apply(choice);
  server.overrides["evolve.reject"] = (choice) => decisions.reject(choice);
  server.overrides["evolve.restore"] = (choice) => decisions.restore(choice);

  subscriptions.push(
    runs,
    previews,
    provideCandidates(server),
    createView(runs, () => server.wake()),
    watchDocuments(() => server.wake()),
    registerCommands({ server, runs, previews, decisions, profiles, secrets, log }),
    server.onProfile((event) => profiles.announce(event)),
    server.onEvent((event) => {
      if (event.type === "finished") {
        decisions.announce(event);
      }
    }),
    secrets.onDidChange(() => server.restartWhenIdle()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration(PATH_SETTING)) {
        server.restartWhenIdle();
      }
    }),
  );
  void vscode.commands.executeCommand("setContext", "evolveLsp.languages", LANGUAGES);
  // The log is not among the subscriptions, since the server still writes to it while it stops.
  stopServer = () => server.stop().finally(() => log.dispose());
}

export async function deactivate(): Promise<void> {
  await stopServer?.();
}
