/** A run's report: the page in a webview, or the pull-request description as text. */

import * as vscode from "vscode";

import { inWorkspace } from "./files";
import { reporting } from "./messages";
import type { Run } from "./protocol";
import type { Runs } from "./runs";
import type { Server } from "./server";
import { inert } from "./text";

const PREVIEW = "evolveLsp.preview";

interface Page {
  panel: vscode.WebviewPanel;
  /** As it stood when the page was written. */
  run: Run;
}

export class Reports {
  private readonly pages = new Map<string, Page>();

  constructor(
    private readonly server: Server,
    runs: Runs,
  ) {
    runs.onDidChange(() => runs.all.forEach((run) => this.follow(run)));
  }

  async showPage(run: Run): Promise<void> {
    const html = await this.html(run);
    const panel = this.pages.get(run.run)?.panel ?? this.createPanel(run);
    this.pages.set(run.run, { panel, run });
    panel.webview.html = html;
    panel.reveal();
  }

  async showMarkdown(run: Run): Promise<void> {
    await vscode.window.showTextDocument(await this.write(run, true));
  }

  /** An open page must not go on saying that an iteration is applied, or that it is not. */
  private follow(run: Run): void {
    const page = this.pages.get(run.run);
    const outcome = ({ decision, applied_iteration }: Run) => applied_iteration ?? decision;
    if (page && outcome(page.run) !== outcome(run)) {
      page.run = run;
      void reporting(async () => {
        const html = await this.html(run);
        if (this.pages.get(run.run)?.run === run) {
          page.panel.webview.html = html;
        }
      });
    }
  }

  /** A webview follows no link from a drawing into the page, so a node opens its diff instead. */
  private async html(run: Run): Promise<string> {
    const page = await readPage(await this.write(run, false));
    return page.replace(/(<a [^<>]*href=")#iteration-(\d+)"/g, (_, start: string, n: string) => {
      const choice = encodeURIComponent(JSON.stringify([{ run: run.run, iteration: Number(n) }]));
      return `${start}command:${PREVIEW}?${choice}"`;
    });
  }

  private async write({ run }: Run, markdown: boolean): Promise<vscode.Uri> {
    return inWorkspace((await this.server.execute("evolve.report", { run, markdown })).uri);
  }

  private createPanel({ run, title }: Run): vscode.WebviewPanel {
    const panel = createPanel(`Report: ${title}`);
    panel.onDidDispose(() => this.pages.delete(run));
    return panel;
  }
}

/** For a page of the server's, which needs no script. */
export function createPanel(title: string): vscode.WebviewPanel {
  return vscode.window.createWebviewPanel(
    "evolveLsp.report",
    inert(title),
    vscode.ViewColumn.Active,
    {
      enableScripts: false,
      enableForms: false,
      enableCommandUris: [PREVIEW],
      localResourceRoots: [],
      enableFindWidget: true,
    },
  );
}

export async function readPage(file: vscode.Uri): Promise<string> {
  return new TextDecoder().decode(await vscode.workspace.fs.readFile(file));
}
