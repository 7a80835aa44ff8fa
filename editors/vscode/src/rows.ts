/** The side view's rows. Tooltips are plain strings, so nothing in them is rendered. */

import * as vscode from "vscode";

import type { Choice, Iteration, Run } from "./protocol";
import { canApplyBest, origin } from "./runs";
import { inert, paragraphs } from "./text";

const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;

/** Beyond this, a note is better read in the diff or the tooltip. */
const NOTE_ROWS = 8;

export class Row extends vscode.TreeItem {
  children: Row[] = [];

  constructor(
    id: string,
    label: string,
    readonly choice: Choice,
  ) {
    super(inert(label));
    this.id = id;
    this.tooltip = label;
  }
}

export function runRow(run: Run, isNewest: boolean): Row {
  const row = new Row(run.run, run.title, { run: run.run });
  row.description = inert(run.label);
  row.iconPath = runIcon(run);
  row.tooltip = paragraphs(`${run.title}: ${origin(run)}`, run.label, evidence(run));
  // Menus choose their entries by these words.
  row.contextValue = words({
    run: true,
    best: run.best !== null,
    applicableBest: canApplyBest(run),
    rejectable: run.can_reject,
    restorable: run.can_restore,
    stoppable: run.can_stop,
    resumable: run.can_resume,
  });
  row.children = [...verdictRows(run), ...run.iterations.map((one) => iterationRow(run, one))];
  row.collapsibleState = isNewest || run.can_stop ? Expanded : Collapsed;
  return row;
}

function verdictRows(run: Run): Row[] {
  if (run.state === "running" && !run.best && !run.unconfirmed) {
    return [];
  }
  const row = new Row(`${run.run}/verdict`, run.cause ?? run.verdict, { run: run.run });
  row.iconPath = new vscode.ThemeIcon(run.cause ? "warning" : "graph");
  row.tooltip = paragraphs(evidence(run), "Click for the report.");
  row.command = { title: "Show report", command: "evolveLsp.report", arguments: [row.choice] };
  return [row];
}

function iterationRow(run: Run, one: Iteration): Row {
  // The view remembers by id whether a row is folded, and a new offer should unfold.
  const isOffered = one.is_best || one.is_unconfirmed;
  const id = `${run.run}/${one.iteration}${isOffered ? "/offered" : ""}`;
  const choice = { run: run.run, iteration: one.iteration };
  const row = new Row(id, `${one.iteration}. ${one.label}`, choice);
  row.description = inert(one.summary);
  row.iconPath = iterationIcon(one);
  row.tooltip = paragraphs(
    `Iteration ${one.iteration} by ${one.model}, ${one.label}`,
    one.summary,
    one.note,
  );
  row.contextValue = words({ applicable: one.can_apply });
  if (one.has_candidate) {
    row.command = { title: "Preview", command: "evolveLsp.preview", arguments: [choice] };
  }
  const lines = (one.note ?? "").split("\n").filter((line) => line.trim());
  row.children = lines.slice(0, NOTE_ROWS).map((line, index) => {
    const child = new Row(`${id}/${index}`, line.trim(), choice);
    child.tooltip = row.tooltip;
    child.command = row.command;
    return child;
  });
  // The notes on an offer bear on the decision.
  row.collapsibleState = lines.length === 0 ? None : isOffered ? Expanded : Collapsed;
  return row;
}

function evidence(run: Run): string {
  const { goal, baseline, verdict, cause, warnings } = run;
  const leader = run.best ?? run.unconfirmed;
  const note = run.iterations.find((one) => one.iteration === leader?.iteration)?.note;
  const list = (title: string, items: string[] = []) =>
    items.length > 0 ? [title, ...items].join("\n• ") : undefined;
  const before = baseline ? `Baseline: ${baseline.summary}\n` : "";
  return paragraphs(
    `Goal: ${goal}\n${before}Result: ${verdict}`,
    cause,
    list("Notes", note?.split("\n").filter(Boolean)),
    list("Checked", leader?.evidence),
    list("Warnings", warnings),
  );
}

function runIcon(run: Run): vscode.ThemeIcon {
  if (run.state === "running") {
    return icon("loading~spin");
  }
  if (run.decision) {
    return run.decision === "applied" ? icon("pass", "testing.iconPassed") : icon("circle-slash");
  }
  if (run.state === "failed") {
    return icon("error", "testing.iconFailed");
  }
  if (canApplyBest(run)) {
    return icon("rocket", "charts.blue");
  }
  if (run.unconfirmed) {
    return icon("question", "charts.yellow");
  }
  return icon(run.state === "finished" ? "dash" : "debug-pause");
}

function iterationIcon(one: Iteration): vscode.ThemeIcon {
  if (one.is_best) {
    return icon("star-full", "charts.yellow");
  }
  if (one.is_unconfirmed) {
    return icon("question", "charts.yellow");
  }
  return one.outcome === "kept"
    ? icon("check", "testing.iconPassed")
    : icon("close", "testing.iconFailed");
}

function icon(id: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(id, color ? new vscode.ThemeColor(color) : undefined);
}

function words(flags: Record<string, boolean>): string {
  return Object.keys(flags)
    .filter((word) => flags[word])
    .join(" ");
}
