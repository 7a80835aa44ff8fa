/** The workspace's runs, as the server last listed them. */

import * as vscode from "vscode";

import type { EvolveClient } from "./client";
import { cursorOf, sourceEditor } from "./cursor";
import { inWorkspace } from "./files";
import { messageOf } from "./messages";
import { type Cursor, type Run, RUNS } from "./protocol";
import type { Server } from "./server";
import { inert } from "./text";

/** Events come in bursts, and each listing holds every run. */
const GATHER_MILLISECONDS = 150;

export class Runs implements vscode.Disposable {
  /** Newest first. */
  all: readonly Run[] = [];

  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;

  /** Until then, an empty list does not mean that there are no runs. */
  private isListed = false;
  private latest = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly log: vscode.LogOutputChannel,
  ) {
    const soon = () => this.refreshSoon();
    const soonIfTarget = ({ uri }: vscode.TextDocument) => {
      if (this.all.some((run) => run.uris.includes(uri.toString()))) {
        soon();
      }
    };
    this.subscriptions = vscode.Disposable.from(
      server.onEvent(soon),
      server.onDidChangeState(soon),
      vscode.workspace.onDidChangeWorkspaceFolders(soon),
      // Undo, redo, a reload from disk and a close without saving may change what is applied.
      vscode.workspace.onDidChangeTextDocument(({ document, reason }) => {
        if (reason || !document.isDirty) {
          soonIfTarget(document);
        }
      }),
      vscode.workspace.onDidCloseTextDocument(soonIfTarget),
    );
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.subscriptions.dispose();
  }

  get(id: string): Run | undefined {
    return this.all.find((run) => run.run === id);
  }

  refreshSoon(): void {
    this.timer ??= setTimeout(() => {
      // One listing at a time, so that an older one cannot overtake a newer.
      this.latest = this.latest
        .then(() => {
          this.timer = undefined;
          return this.load();
        })
        .catch((error: unknown) => this.log.warn(`The runs were not listed: ${messageOf(error)}`));
    }, GATHER_MILLISECONDS);
  }

  /**
   * Of the runs that fit: the one at the cursor, or the one that the user picks. The only one is
   * taken unasked just for a look, since it may belong to a file that the user has not in mind.
   */
  async pick(verb: string, fits: (run: Run) => boolean, isLook: boolean): Promise<Run | undefined> {
    const editor = sourceEditor();
    const fitting = (await list(await this.server.client(), editor && cursorOf(editor))).filter(
      fits,
    );
    const here = fitting.filter((run) => run.at_position);
    const runs = here.length > 0 ? here : fitting;
    if (runs.length === 0) {
      void vscode.window.showInformationMessage(`There is no run to ${verb}.`);
    }
    if (runs.length === 0 || (runs.length === 1 && (isLook || here.length === 1))) {
      return runs[0];
    }
    const items = runs.map((run) => ({
      run,
      label: inert(run.title),
      description: inert(run.label),
      detail: inert(origin(run)),
    }));
    const options = { title: `Choose the run to ${verb}`, matchOnDetail: true };
    return (await vscode.window.showQuickPick(items, options))?.run;
  }

  private async load(): Promise<void> {
    const client = await this.server.running();
    const runs = client ? await list(client) : [];
    if (JSON.stringify(runs) !== JSON.stringify(this.all)) {
      this.all = runs;
      this.changes.fire();
      client?.refreshLenses(); // The server is not told of a run from the command line.
    }
    if (this.isListed !== (client !== undefined)) {
      this.isListed = !this.isListed;
      void vscode.commands.executeCommand("setContext", "evolveLsp.listed", this.isListed);
    }
  }
}

async function list(client: EvolveClient, cursor?: Cursor): Promise<Run[]> {
  const { runs } = await client.sendRequest(RUNS, cursor ?? {});
  const known = async (uri: string) => (await inWorkspace(uri)).toString();
  return Promise.all(
    runs.map(async (run) => ({
      ...run,
      uri: await known(run.uri),
      uris: await Promise.all(run.uris.map(known)),
    })),
  );
}

/** The command or the file, and the time, which tell runs of one name apart. */
export function origin(run: Run): string {
  const started = new Date(run.started_at * 1000).toLocaleString(vscode.env.language, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const subject = run.command ?? vscode.workspace.asRelativePath(vscode.Uri.parse(run.uri));
  return `${subject}, started ${started}`;
}

export function canApplyBest(run: Run): boolean {
  return run.iterations.some((one) => one.is_best && one.can_apply);
}
