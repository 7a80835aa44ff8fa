/** A run's report: the page in a webview, or the pull-request description as text. */

import * as vscode from "vscode";

import { inWorkspace } from "./files";
import type { Run } from "./protocol";
import type { Server } from "./server";
import { inert } from "./text";

export class Reports {
  private readonly panels = new Map<string, vscode.WebviewPanel>();

  constructor(private readonly server: Server) {}

  async showPage(run: Run): Promise<void> {
    const page = await vscode.workspace.fs.readFile(await this.write(run, false));
    const panel = this.panels.get(run.run) ?? this.createPanel(run);
    panel.webview.html = new TextDecoder().decode(page);
    panel.reveal();
  }

  async showMarkdown(run: Run): Promise<void> {
    await vscode.window.showTextDocument(await this.write(run, true));
  }

  private async write({ run }: Run, markdown: boolean): Promise<vscode.Uri> {
    return inWorkspace((await this.server.execute("evolve.report", { run, markdown })).uri);
  }

  private createPanel({ run, target }: Run): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel(
      "evolveLsp.report",
      inert(`Report: ${target.name}`),
      vscode.ViewColumn.Active,
      { enableScripts: false, enableForms: false, localResourceRoots: [], enableFindWidget: true },
    );
    this.panels.set(run, panel);
    panel.onDidDispose(() => this.panels.delete(run));
    return panel;
  }
}
