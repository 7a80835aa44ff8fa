/** Read-only documents for both sides of a diff. A URI names the run and the iteration. */

import * as path from "node:path";
import * as vscode from "vscode";

import { CANDIDATE, type Candidate, type Choice } from "./protocol";
import type { Server } from "./server";

export const SCHEME = "evolve-candidate";

type Side = "original" | "modified";

/** It ends in the file's name, from which the editor takes the language. */
export function uriOf(run: string, candidate: Candidate, side: Side): vscode.Uri {
  const name = path.posix.basename(vscode.Uri.parse(candidate.uri).path);
  return vscode.Uri.from({
    scheme: SCHEME,
    path: `/${run}/iteration ${candidate.iteration}/${name}`,
    query: side,
  });
}

export function choiceOf(uri: vscode.Uri): Required<Choice> | undefined {
  const [, run, iteration] = /^\/([^/]+)\/iteration (\d+)\//.exec(uri.path) ?? [];
  return uri.scheme === SCHEME && run ? { run, iteration: Number(iteration) } : undefined;
}

export async function fetchCandidate(server: Server, choice: Choice): Promise<Candidate> {
  return (await server.client()).sendRequest(CANDIDATE, choice);
}

export function provideCandidates(server: Server): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    async provideTextDocumentContent(uri) {
      const choice = choiceOf(uri);
      const candidate = choice && (await fetchCandidate(server, choice));
      return uri.query === "original" ? candidate?.original : candidate?.modified;
    },
  });
}
