/** What the server adds to LSP, as far as the extension uses it. See docs/language-server.md. */

import { NotificationType, RequestType, type ShowMessageParams } from "vscode-languageclient/node";

/** A message for the user, and what can be offered beside it. */
export interface Notice {
  message: string;
  remedies?: { settings: string[]; key: boolean; log: boolean };
}

export interface Iteration {
  iteration: number;
  outcome: "kept" | "discarded";
  label: string;
  summary: string;
  note: string | null;
  model: string;
  has_candidate: boolean;
  is_best: boolean;
  is_unconfirmed: boolean;
  can_apply: boolean;
  can_reject: boolean;
}

/** The best, or a leader whose evidence is inconclusive. */
export interface Leader {
  iteration: number;
  evidence: string[];
}

/** What `evolve-lsp status --json` prints. */
export interface RunStatus {
  run: string;
  state: "running" | "finished" | "stopped" | "failed" | "interrupted";
  decision: "applied" | "rejected" | null;
  applied_iteration: number | null;
  target: { path: string; name: string; lines: [number, number] };
  command: string | null;
  goal: string;
  baseline: { summary: string } | null;
  best: Leader | null;
  unconfirmed: Leader | null;
  warnings: string[];
}

export interface Run extends RunStatus {
  uri: string;
  uris: string[];
  title: string;
  started_at: number;
  label: string;
  verdict: string;
  cause: string | null;
  at_position: boolean;
  can_stop: boolean;
  can_resume: boolean;
  can_reject: boolean;
  can_restore: boolean;
  iterations: Iteration[];
}

export interface ChangedFile {
  original: string;
  modified: string;
  uri: string;
  line: number;
}

export interface Candidate extends Iteration, ChangedFile {
  name: string;
  other_files: ChangedFile[];
}

/** Without `iteration`, the run's best. */
export interface Choice {
  run: string;
  iteration?: number;
}

export interface Cursor {
  uri: string;
  position: { line: number; character: number };
}

export interface StartArgument extends Cursor {
  resume?: boolean;
  block?: boolean;
  goal?: string;
  iterations?: number;
  test?: string;
  bench?: string;
}

export interface CommandArgument {
  uri: string;
  bench?: string;
}

export interface Definition {
  uri: string;
  name: string;
  /** Where it once was, counted from 1. */
  line: number;
}

export interface HotFunction extends Definition {
  label: string;
  calls: number | null;
}

export interface Profile {
  type: "finished";
  uri: string;
  command: string;
  settings: { bench: string };
  message: string;
  page: string;
  targets: HotFunction[];
}

export type ProfileEvent = Profile | { type: "started" | "stopped" | "failed" | "evolving" };

export interface Finished extends RunStatus, Notice {
  type: "finished";
  is_error: boolean;
}

export type RunEvent =
  | Finished
  | { type: "started" | "step" | "baseline" | "iteration" | "unconfirmed" | "best"; run: string };

/** Each command's one argument, and its result. */
export interface Commands {
  "evolve.start": [StartArgument, { run: string }];
  "evolve.startCommand": [CommandArgument, { command: string }];
  "evolve.profile": [CommandArgument, { command: string }];
  "evolve.clearProfile": [object, object];
  "evolve.resume": [Choice, { run: string }];
  "evolve.stop": [Choice, RunStatus];
  "evolve.apply": [Choice, { applied: boolean; pending?: boolean }];
  "evolve.reject": [Choice & { quiet: true }, RunStatus];
  "evolve.restore": [Choice, RunStatus];
  "evolve.report": [{ run: string; markdown: boolean }, { uri: string }];
}

export const RUNS = new RequestType<Partial<Cursor>, { runs: Run[] }, void>("evolve/runs");
export const CANDIDATE = new RequestType<Choice, Candidate, void>("evolve/candidate");
export const LOCATE = new RequestType<Definition, { line: number }, void>("evolve/locate");
export const EVENT = new NotificationType<RunEvent>("evolve/event");
export const NOTICE = new NotificationType<Notice & ShowMessageParams>("evolve/notice");
export const PROFILE = new NotificationType<ProfileEvent>("evolve/profile");
