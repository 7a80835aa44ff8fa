/** Applying, rejecting, restoring and resuming, and the notification that asks for a decision. */

import * as vscode from "vscode";

import { fetchCandidate, filesOf } from "./candidates";
import { inWorkspace } from "./files";
import { offer, tell } from "./messages";
import type { Previews } from "./previews";
import type { ChangedFile, Choice, Finished } from "./protocol";
import type { Runs } from "./runs";
import type { Server } from "./server";

export class Decisions {
  /** Deciding stops a live run, and that end is no news. */
  private readonly underWay = new Set<string>();

  constructor(
    private readonly server: Server,
    private readonly runs: Runs,
    private readonly previews: Previews,
  ) {}

  /** The server makes the edit, or says why not. The user ends up where Undo takes it back. */
  apply(choice: Choice): Promise<void> {
    return this.deciding(choice.run, async () => {
      const candidate = await fetchCandidate(this.server, choice);
      const { line } = candidate;
      const [document, ...others] = await Promise.all(filesOf(candidate).map(load));
      const tab = document && tabOf(document);
      const { applied, pending } = await this.server.execute("evolve.apply", choice);
      if (document && (applied || pending)) {
        // "Save All" misses a changed file until it has a tab.
        for (const other of others.flatMap((one) => (one && !tabOf(one) ? one : []))) {
          await vscode.window.showTextDocument(other, { preview: false, preserveFocus: true });
        }
        // A file that was open keeps its cursor.
        const where = tab
          ? { viewColumn: tab.group.viewColumn }
          : { selection: new vscode.Range(line, 0, line, 0) };
        await vscode.window.showTextDocument(document, where);
        await this.previews.close({ run: choice.run });
      }
    });
  }

  /** The server asks before it stops a run, and rejects none for a lesser iteration. */
  reject(choice: Choice): Promise<void> {
    const { run } = choice;
    return this.deciding(run, async () => {
      const argument = { ...choice, quiet: true } as const;
      const { decision, command, target } = await this.server.execute("evolve.reject", argument);
      if (decision === "rejected") {
        offer(
          vscode.window.showInformationMessage,
          `Rejected the run of ${command ?? target.name}.`,
          {
            Undo: () => this.restore({ run }),
          },
        );
        await this.previews.close({ run });
      }
    });
  }

  async restore({ run }: Choice): Promise<void> {
    await this.server.execute("evolve.restore", { run });
    this.runs.refreshSoon();
  }

  async resume({ run }: Choice): Promise<void> {
    await this.server.execute("evolve.resume", { run });
  }

  announce(ending: Finished): void {
    const { run, state, best, unconfirmed, decision, is_error } = ending;
    const hasOffer = best !== null || unconfirmed !== null;
    const isNews = !this.underWay.has(run) && !decision && (hasOffer || state !== "stopped");
    if (!isNews) {
      return;
    }
    const { showErrorMessage, showInformationMessage } = vscode.window;
    const show = is_error ? showErrorMessage : showInformationMessage;
    if (best) {
      // The buttons may outlast a resumed run's new best, and must mean what the message says.
      const choice = { run, iteration: best.iteration };
      tell(show, ending, {
        Preview: () => this.previews.show(choice),
        Apply: () => this.apply(choice),
        Reject: () => this.reject(choice),
      });
    } else if (unconfirmed) {
      // It is applied from its preview, which shows what is untested.
      const choice = { run, iteration: unconfirmed.iteration };
      tell(show, ending, {
        Preview: () => this.previews.show(choice),
        Reject: () => this.reject(choice),
      });
    } else if (state === "failed") {
      tell(show, ending, { Resume: () => this.resume({ run }) });
    } else {
      tell(show, ending, {
        "Show runs": () => vscode.commands.executeCommand("evolveLsp.runs.focus"),
      });
    }
  }

  private async deciding(run: string, work: () => Promise<void>): Promise<void> {
    if (this.underWay.has(run)) {
      return; // A double click.
    }
    this.underWay.add(run);
    try {
      await work();
    } finally {
      this.underWay.delete(run);
      this.runs.refreshSoon();
    }
  }
}

/** If a file cannot be opened, as after a rename, the server refuses and says what to do. */
async function load({ uri }: ChangedFile): Promise<vscode.TextDocument | undefined> {
  return vscode.workspace.openTextDocument(await inWorkspace(uri)).then(undefined, () => undefined);
}

function tabOf({ uri }: vscode.TextDocument): vscode.Tab | undefined {
  const { activeTabGroup, all } = vscode.window.tabGroups;
  return [activeTabGroup, ...all]
    .flatMap((group) => group.tabs)
    .find(
      ({ input }) =>
        input instanceof vscode.TabInputText && input.uri.toString() === uri.toString(),
    );
}
