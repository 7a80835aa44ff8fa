/** Side-by-side diffs of candidates, and which buttons their titles have. */

import * as vscode from "vscode";

import { choiceOf, fetchCandidate, fileIndexOf, filesOf, nameOf, uriOf } from "./candidates";
import type { Candidate, ChangedFile, Choice } from "./protocol";
import type { Runs } from "./runs";
import type { Server } from "./server";
import { inert } from "./text";

interface OpenPreview extends Required<Choice> {
  tab: vscode.Tab;
  uri: vscode.Uri;
}

export class Previews implements vscode.Disposable {
  private readonly notes = vscode.languages.createDiagnosticCollection("evolve");
  /** The paths of the previews whose candidate changes further files. */
  private readonly amongFiles = new Set<string>();
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly runs: Runs,
  ) {
    this.subscriptions = vscode.Disposable.from(
      this.notes,
      runs.onDidChange(() => this.updateButtons()),
      vscode.window.tabGroups.onDidChangeTabs(({ opened, closed }) => {
        if (opened.length + closed.length > 0) {
          this.updateButtons();
          this.forgetNotes(closed);
        }
      }),
    );
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  async show(choice: Choice): Promise<void> {
    const candidate = await fetchCandidate(this.server, choice);
    this.runs.refreshSoon();
    // Each file gets a tab that stays open, in order, and the first ends up in front.
    for (const file of candidate.other_files.length > 0 ? filesOf(candidate) : []) {
      this.amongFiles.add(uriOf(choice.run, candidate, file, "modified").path);
      await openDiff(choice.run, candidate, file);
    }
    await openDiff(choice.run, candidate, candidate);
    if (candidate.outcome === "discarded" || candidate.note) {
      await this.showNote(uriOf(choice.run, candidate, candidate, "modified"), candidate);
    }
  }

  /** After the last file comes the first. */
  async showNextFile(shown: vscode.Uri): Promise<void> {
    const choice = choiceOf(shown);
    if (choice) {
      const candidate = await fetchCandidate(this.server, choice);
      const next = filesOf(candidate)[fileIndexOf(shown) + 1] ?? candidate;
      await openDiff(choice.run, candidate, next);
    }
  }

  /** Puts the run's next or previous candidate in the place of this one. */
  async step(from: Choice, direction: 1 | -1): Promise<void> {
    const iteration = this.neighbour(from, direction);
    if (iteration !== undefined) {
      await this.show({ run: from.run, iteration });
      // A quick step back may have made it the wanted one again.
      if (activePreview()?.iteration !== from.iteration) {
        await this.close(from);
      }
    }
  }

  /** Without `iteration`, all of the run's previews. */
  async close({ run, iteration }: Choice): Promise<void> {
    const tabs = openPreviews()
      .filter((one) => one.run === run && (iteration ?? one.iteration) === one.iteration)
      .map((one) => one.tab);
    await vscode.window.tabGroups.close(tabs);
  }

  /** A problem's peek is the one way to put several lines of plain text inside an editor. */
  private async showNote(
    uri: vscode.Uri,
    { label, note, line, outcome, is_unconfirmed }: Candidate,
  ): Promise<void> {
    const { Information, Warning } = vscode.DiagnosticSeverity;
    // The peek opens under its line, and would otherwise cut the first change in two.
    const above = Math.max(0, line - 1);
    this.notes.set(uri, [
      new vscode.Diagnostic(
        new vscode.Range(above, 0, above, 0),
        [label, note].filter(Boolean).join("\n"),
        outcome === "kept" && !is_unconfirmed ? Information : Warning,
      ),
    ]);
    if (activePreview()?.uri.toString() === uri.toString()) {
      await vscode.commands.executeCommand("editor.action.marker.next");
    }
  }

  private forgetNotes(closed: readonly vscode.Tab[]): void {
    for (const { uri } of closed.flatMap((tab) => previewIn(tab) ?? [])) {
      this.notes.delete(uri);
    }
  }

  private neighbour({ run, iteration = 0 }: Choice, direction: 1 | -1): number | undefined {
    const beyond = (this.runs.get(run)?.iterations ?? [])
      .filter((one) => one.has_candidate && Math.sign(one.iteration - iteration) === direction)
      .map((one) => one.iteration)
      .sort((a, b) => (a - b) * direction);
    return beyond[0];
  }

  /** Lists of paths, not flags, so that two previews side by side each get their own buttons. */
  private updateButtons(): void {
    const shownIn = ({ run, iteration }: OpenPreview) =>
      this.runs.get(run)?.iterations.find((one) => one.iteration === iteration);
    const tests: Record<string, (preview: OpenPreview) => boolean | undefined> = {
      acceptable: (preview) => shownIn(preview)?.can_apply,
      rejectable: (preview) => shownIn(preview)?.can_reject,
      amongFiles: (preview) => this.amongFiles.has(preview.uri.path),
      withPrevious: (preview) => this.neighbour(preview, -1) !== undefined,
      withNext: (preview) => this.neighbour(preview, 1) !== undefined,
    };
    const previews = openPreviews();
    for (const [name, holds] of Object.entries(tests)) {
      const paths = previews.filter(holds).map(({ uri }) => uri.path);
      void vscode.commands.executeCommand("setContext", `evolveLsp.${name}`, paths);
    }
  }
}

async function openDiff(run: string, candidate: Candidate, file: ChangedFile): Promise<void> {
  const files = filesOf(candidate);
  const isAlone = files.length === 1;
  const subject = isAlone
    ? candidate.name
    : `${nameOf(file)} (${files.indexOf(file) + 1}/${files.length})`;
  const selection = new vscode.Range(file.line, 0, file.line, 0);
  await vscode.commands.executeCommand(
    "vscode.diff",
    uriOf(run, candidate, file, "original"),
    uriOf(run, candidate, file, "modified"),
    inert(`${subject}: iteration ${candidate.iteration}, ${candidate.label}`),
    { selection, ...(isAlone ? {} : { preview: false }) } satisfies vscode.TextDocumentShowOptions,
  );
}

export function activePreview(): OpenPreview | undefined {
  const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
  return tab && previewIn(tab);
}

function openPreviews(): OpenPreview[] {
  return vscode.window.tabGroups.all
    .flatMap((group) => group.tabs)
    .flatMap((tab) => previewIn(tab) ?? []);
}

function previewIn(tab: vscode.Tab): OpenPreview | undefined {
  if (!(tab.input instanceof vscode.TabInputTextDiff)) {
    return undefined;
  }
  const choice = choiceOf(tab.input.modified);
  return choice && { ...choice, tab, uri: tab.input.modified };
}
