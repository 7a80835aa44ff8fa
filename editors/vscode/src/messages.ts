/** Notifications, and the one place where a failure becomes one. */

import * as vscode from "vscode";

import { namesKey } from "./keys";
import { inert } from "./text";

type Show = (message: string, ...buttons: string[]) => Thenable<string | undefined>;

/** Without a button, a notification is cut to one line, and the remedy is what gets lost. */
const ONE_LINE = 55;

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
      tell(vscode.window.showErrorMessage, messageOf(error));
    }
    return undefined;
  }
}

/** A notification that can be read whole. */
export function tell(show: Show, message: string): void {
  if (namesKey(message)) {
    offer(show, message, {
      "Set API key…": () => vscode.commands.executeCommand("evolveLsp.setKey"),
    });
  } else {
    offer(show, message, message.length > ONE_LINE ? { OK: () => undefined } : {});
  }
}

/** A notification whose buttons do something. It does not wait for the user. */
export function offer(show: Show, message: string, buttons: Record<string, () => unknown>): void {
  void reporting(async () => {
    const chosen = await show(inert(message), ...Object.keys(buttons));
    return chosen && buttons[chosen]?.();
  });
}
