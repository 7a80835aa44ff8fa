/** Starting from a slow command: profiling it, showing the result, and making it faster. */

import * as vscode from "vscode";

import { goTo, sourceEditor } from "./cursor";
import { inWorkspace } from "./files";
import { offer } from "./messages";
import type { CommandArgument, HotFunction, Profile, ProfileEvent } from "./protocol";
import { createPanel, readPage } from "./reports";
import type { Server } from "./server";
import { inert } from "./text";

const LAST_COMMAND = "lastCommand";

export class Profiles {
  private latest: Profile | undefined;
  private page: vscode.WebviewPanel | undefined;

  constructor(
    private readonly server: Server,
    private readonly state: vscode.Memento,
  ) {}

  async profile(): Promise<void> {
    const argument = await this.ask("Profile a command", "the bench setting, or else the tests");
    if (argument) {
      await this.server.execute("evolve.profile", argument);
    }
  }

  async makeFaster(): Promise<void> {
    const argument = await this.ask("Make this command faster", "the bench setting");
    if (argument) {
      await this.server.execute("evolve.startCommand", argument);
    }
  }

  announce(event: ProfileEvent): void {
    if (event.type === "finished") {
      this.latest = event;
      offer(vscode.window.showInformationMessage, event.message, {
        "Show functions": () => this.show(event),
        "Flame graph": () => this.showFlameGraph(event),
        "Make it faster": () => this.evolve(event),
      });
    }
  }

  async show(profile = this.latest): Promise<void> {
    if (!profile) {
      return this.profile();
    }
    const items = [
      ...profile.targets.map((one) => ({
        label: inert(one.name),
        description: inert(figures(one)),
        detail: inert(vscode.workspace.asRelativePath(vscode.Uri.parse(one.uri))),
        act: () => goTo(this.server, one),
      })),
      { label: "$(flame) Flame graph", act: () => this.showFlameGraph(profile) },
      { label: "$(rocket) Make it faster", act: () => this.evolve(profile) },
    ];
    const title = inert(`Profile of ${profile.command}, the most promising first`);
    await (await vscode.window.showQuickPick(items, { title, matchOnDetail: true }))?.act();
  }

  async clear(): Promise<void> {
    this.latest = undefined;
    await this.server.execute("evolve.clearProfile", {});
  }

  private async evolve({ uri, settings }: Profile): Promise<void> {
    await this.server.execute("evolve.startCommand", { ...settings, uri });
  }

  private async showFlameGraph({ page }: Profile): Promise<void> {
    const html = await readPage(await inWorkspace(page));
    if (!this.page) {
      this.page = createPanel("Flame graph");
      this.page.onDidDispose(() => (this.page = undefined));
    }
    this.page.webview.html = html;
    this.page.reveal();
  }

  /** Only the user's own last answer is offered: what is sent from here needs no consent. */
  private async ask(title: string, usual: string): Promise<CommandArgument | undefined> {
    const place = await projectPlace();
    const answer =
      place &&
      (await vscode.window.showInputBox({
        title,
        prompt: `It runs in a copy of the project, from its root. Leave it empty for ${usual}.`,
        placeHolder: "The slow command, such as: python report.py",
        value: this.state.get<string>(LAST_COMMAND),
        ignoreFocusOut: true,
      }));
    if (!place || answer === undefined) {
      return undefined;
    }
    const bench = answer.trim();
    await this.state.update(LAST_COMMAND, bench);
    return { uri: place.toString(), ...(bench && { bench }) };
  }
}

/** The active file or a workspace folder, by which the server finds the project. */
async function projectPlace(): Promise<vscode.Uri | undefined> {
  const file = sourceEditor()?.document.uri;
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (file && (folders.length === 0 || vscode.workspace.getWorkspaceFolder(file))) {
    return file;
  }
  if (folders.length === 0) {
    throw new Error("Open the project's folder first.");
  }
  return (folders.length === 1 ? folders[0] : await vscode.window.showWorkspaceFolderPick())?.uri;
}

function figures({ label, calls }: HotFunction): string {
  const count = calls?.toLocaleString(vscode.env.language);
  return count ? `${label}, ${count} ${calls === 1 ? "call" : "calls"}` : label;
}
