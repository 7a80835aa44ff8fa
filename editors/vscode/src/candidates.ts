/** Read-only documents for both sides of a diff. A URI names the run and the iteration. */

import * as path from "node:path";
import * as vscode from "vscode";

import { CANDIDATE, type Candidate, type ChangedFile, type Choice } from "./protocol";
import type { Server } from "./server";

export const SCHEME = "evolve-candidate";

type Side = "original" | "modified";

export function filesOf(candidate: Candidate): ChangedFile[] {
  return [candidate, ...candidate.other_files];
}

/**
 * The path ends in the file's name, from which the editor takes the language. The fragment is the
 * label that the diff's title shows, since a tab can be given no other title.
 */
export function uriOf(
  run: string,
  candidate: Candidate,
  file: ChangedFile,
  side: Side,
): vscode.Uri {
  const index = filesOf(candidate).indexOf(file);
  const name = (index ? `${index}/` : "") + nameOf(file);
  return vscode.Uri.from({
    scheme: SCHEME,
    path: `/${run}/iteration ${candidate.iteration}/${name}`,
    query: side,
    fragment: candidate.label,
  });
}

export function nameOf(file: ChangedFile): string {
  return path.posix.basename(vscode.Uri.parse(file.uri).path);
}

export function choiceOf(uri: vscode.Uri): Required<Choice> | undefined {
  const [, run, iteration] = /^\/([^/]+)\/iteration (\d+)\//.exec(uri.path) ?? [];
  return uri.scheme === SCHEME && run ? { run, iteration: Number(iteration) } : undefined;
}

/** Which of its candidate's files a URI shows, counted from 0. */
export function fileIndexOf(uri: vscode.Uri): number {
  return Number(/\/(\d+)\/[^/]+$/.exec(uri.path)?.[1] ?? 0);
}

export async function fetchCandidate(server: Server, choice: Choice): Promise<Candidate> {
  return (await server.client()).sendRequest(CANDIDATE, choice);
}

export function provideCandidates(server: Server): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    async provideTextDocumentContent(uri) {
      const choice = choiceOf(uri);
      const candidate = choice && (await fetchCandidate(server, choice));
      const file = candidate && filesOf(candidate)[fileIndexOf(uri)];
      return uri.query === "original" ? file?.original : file?.modified;
    },
  });
}
