/** The server's progress, as a notification. The client's own bar hides its Cancel button. */

import * as vscode from "vscode";
import type {
  ProgressToken,
  WorkDoneProgressBegin,
  WorkDoneProgressEnd,
  WorkDoneProgressReport,
} from "vscode-languageclient/node";

import { inert } from "./text";

interface Bar {
  progress: vscode.Progress<{ message?: string; increment?: number }>;
  percentage: number;
  end: () => void;
}

export class ProgressBars {
  private readonly bars = new Map<ProgressToken, Bar>();

  constructor(private readonly cancel: (token: ProgressToken) => void) {}

  update(
    token: ProgressToken,
    value: WorkDoneProgressBegin | WorkDoneProgressReport | WorkDoneProgressEnd,
  ): void {
    if (value.kind === "begin") {
      this.begin(token, value);
    }
    const bar = this.bars.get(token);
    if (value.kind === "end") {
      bar?.end();
      this.bars.delete(token);
    } else if (bar) {
      const increment = Math.max(0, (value.percentage ?? 0) - bar.percentage);
      bar.percentage += increment;
      bar.progress.report({ message: value.message && inert(value.message), increment });
    }
  }

  /** A server that has died ends none of its bars. */
  endAll(): void {
    this.bars.forEach((bar) => bar.end());
    this.bars.clear();
  }

  private begin(token: ProgressToken, { title, cancellable }: WorkDoneProgressBegin): void {
    const location = vscode.ProgressLocation.Notification;
    void vscode.window.withProgress(
      { location, title: inert(title), cancellable },
      (progress, cancellation) =>
        new Promise<void>((end) => {
          cancellation.onCancellationRequested(() => this.cancel(token));
          this.bars.set(token, { progress, percentage: 0, end });
        }),
    );
  }
}
