/** The one place where a failure becomes a notification. */

import * as vscode from "vscode";

import { inert } from "./text";

/** The user has already been told, with the remedy. */
export class Reported extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Does what the user asked for, and tells them if it fails. */
export async function reporting<T>(work: () => T | Thenable<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Reported)) {
      void vscode.window.showErrorMessage(inert(messageOf(error)));
    }
    return undefined;
  }
}

/** A notification whose buttons do something. It does not wait for the user. */
export function offer(
  show: (message: string, ...buttons: string[]) => Thenable<string | undefined>,
  message: string,
  buttons: Record<string, () => unknown>,
): void {
  void reporting(async () => {
    const chosen = await show(inert(message), ...Object.keys(buttons));
    return chosen && buttons[chosen]?.();
  });
}
