/** Notifications, and the one place where a failure becomes one. */

import * as vscode from "vscode";
import { ResponseError } from "vscode-languageclient/node";

import type { Notice } from "./protocol";
import { inert } from "./text";

type Show = (message: string, ...buttons: string[]) => Thenable<string | undefined>;
type Buttons = Record<string, () => unknown>;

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
      const data = error instanceof ResponseError ? (error.data as Partial<Notice>) : undefined;
      tell(vscode.window.showErrorMessage, { message: messageOf(error), remedies: data?.remedies });
    }
    return undefined;
  }
}

/** A notification that can be read whole, with a button for each remedy before the others. */
export function tell(show: Show, { message, remedies }: Notice, others: Buttons = {}): void {
  const { executeCommand } = vscode.commands;
  const query = remedies?.settings.map((name) => `@id:${name}`).join(" ");
  const buttons: Buttons = {
    ...(remedies?.key && { "Set API key…": () => executeCommand("evolveLsp.setKey") }),
    ...(query && { "Open settings": () => executeCommand("workbench.action.openSettings", query) }),
    ...(remedies?.log && { "Show log": () => executeCommand("evolveLsp.showLog") }),
    ...others,
  };
  const isCut = Object.keys(buttons).length === 0 && message.length > ONE_LINE;
  offer(show, message, isCut ? { OK: () => undefined } : buttons);
}

/** A notification whose buttons do something. It does not wait for the user. */
export function offer(show: Show, message: string, buttons: Buttons): void {
  void reporting(async () => {
    const chosen = await show(inert(message), ...Object.keys(buttons));
    return chosen && buttons[chosen]?.();
  });
}

let standingCount = 0;

/**
 * A notification that goes when it is disposed of, since it has stopped being true. VS Code lets an
 * extension take back only a progress notification, and that has links in place of buttons.
 */
export function standing(message: string, links: Buttons): vscode.Disposable {
  const id = `_evolveLsp.notification${++standingCount}`;
  const command = vscode.commands.registerCommand(id, (title: string) =>
    reporting(() => links[title]?.()),
  );
  const shown = Object.keys(links).map(
    (title) => `[${title}](command:${id}?${encodeURIComponent(JSON.stringify([title]))})`,
  );
  let withdraw: () => void;
  const withdrawn = new Promise<void>((resolve) => (withdraw = resolve));
  void vscode.window.withProgress(
    // Its Cancel button also keeps it from being cut to one line.
    { location: vscode.ProgressLocation.Notification, cancellable: true },
    (progress) => {
      progress.report({ message: `${inert(message)} ${shown.join(" · ")}`, increment: 100 });
      return withdrawn;
    },
  );
  return vscode.Disposable.from(command, { dispose: () => withdraw() });
}
