/** Side-by-side diffs of candidates, and which buttons their titles have. */

import * as vscode from "vscode";

import { choiceOf, fetchCandidate, fileIndexOf, filesOf, nameOf, uriOf } from "./candidates";
import { reporting } from "./messages";
import type { Candidate, ChangedFile, Choice, Iteration } from "./protocol";
import type { Runs } from "./runs";
import type { Server } from "./server";
import { inert, wrapped } from "./text";

/** What fits half of a laptop's window, beside the side bar. */
const NOTE_COLUMNS = 48;

interface OpenPreview extends Required<Choice> {
  tab: vscode.Tab;
  uri: vscode.Uri;
}

export class Previews implements vscode.Disposable {
  private readonly notes = vscode.languages.createDiagnosticCollection("evolve");
  /** The paths of the previews whose candidate changes further files. */
  private readonly amongFiles = new Set<string>();
  private retitling: Promise<unknown> = Promise.resolve();
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly runs: Runs,
  ) {
    this.subscriptions = vscode.Disposable.from(
      this.notes,
      runs.onDidChange(() => this.follow()),
      vscode.window.tabGroups.onDidChangeTabs(({ opened, closed }) => {
        if (opened.length + closed.length > 0) {
          this.follow();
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
    await this.showNote(choice.run, candidate);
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

  private follow(): void {
    this.updateButtons();
    this.retitling = this.retitling.then(async () => {
      for (const preview of openPreviews().filter((one) => this.isStale(one))) {
        await reporting(() => this.retitle(preview));
      }
    });
  }

  /** A gain changes when it is measured again, and a best when a better one is found. */
  private isStale(preview: OpenPreview): boolean {
    const label = this.iterationIn(preview)?.label;
    return label !== undefined && label !== preview.uri.fragment;
  }

  /** Puts a diff with the present label and note in the place of this one. */
  private async retitle({ run, iteration, uri: stale }: OpenPreview): Promise<void> {
    const isStaleUri = (uri: vscode.Uri) => uri.toString() === stale.toString();
    const staleTabs = () => openPreviews().flatMap(({ uri, tab }) => (isStaleUri(uri) ? tab : []));
    const candidate = await fetchCandidate(this.server, { run, iteration });
    const file = filesOf(candidate)[fileIndexOf(stale)];
    const [tab] = staleTabs();
    if (!(tab && file) || candidate.label === stale.fragment) {
      return;
    }
    const editor = vscode.window.visibleTextEditors.find(({ document }) =>
      isStaleUri(document.uri),
    );
    await openDiff(run, candidate, file, {
      viewColumn: tab.group.viewColumn,
      preview: tab.isPreview && tab.isActive,
      preserveFocus: true,
      background: !tab.isActive,
      ...(editor && { selection: editor.selection }),
    });
    await vscode.window.tabGroups.close(staleTabs(), true);
    if (file === candidate) {
      await this.showNote(run, candidate);
    }
  }

  /** A problem's peek is the one way to put several lines of plain text inside an editor. */
  private async showNote(run: string, candidate: Candidate): Promise<void> {
    const { label, note, line, outcome, is_unconfirmed } = candidate;
    if (outcome === "kept" && !note) {
      return;
    }
    const uri = uriOf(run, candidate, candidate, "modified");
    const { Information, Warning } = vscode.DiagnosticSeverity;
    // The peek opens under its line, and would otherwise cut the first change in two.
    const above = Math.max(0, line - 1);
    this.notes.set(uri, [
      new vscode.Diagnostic(
        new vscode.Range(above, 0, above, 0),
        wrapped([label, note].filter(Boolean).join("\n"), NOTE_COLUMNS),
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

  private iterationIn({ run, iteration }: OpenPreview): Iteration | undefined {
    return this.runs.get(run)?.iterations.find((one) => one.iteration === iteration);
  }

  /** Lists of paths, not flags, so that two previews side by side each get their own buttons. */
  private updateButtons(): void {
    const tests: Record<string, (preview: OpenPreview) => boolean | undefined> = {
      acceptable: (preview) => this.iterationIn(preview)?.can_apply,
      rejectable: (preview) => this.iterationIn(preview)?.can_reject,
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

async function openDiff(
  run: string,
  candidate: Candidate,
  file: ChangedFile,
  how: vscode.TextDocumentShowOptions & { background?: boolean } = {},
): Promise<void> {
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
    {
      selection,
      ...(isAlone ? {} : { preview: false }),
      ...how,
    } satisfies vscode.TextDocumentShowOptions,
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
