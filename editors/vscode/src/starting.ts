/** Starting a run at the cursor, at once or after three questions. */

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";

import { newRunOf } from "./client";
import { cursorOf, sourceEditor } from "./cursor";
import type { Cursor, StartArgument } from "./protocol";
import type { Server } from "./server";

const QUESTIONS = [
  {
    name: "goal",
    prompt: "What should improve? Leave it empty for the usual goal.",
    placeHolder: "Goal, such as: use less memory",
  },
  {
    name: "iterations",
    prompt: "How many attempts? Leave it empty for the usual number.",
    placeHolder: "Iterations, such as: 20",
    validateInput: (text: string) =>
      /^([1-9]\d{0,8})?$/.test(text.trim()) ? undefined : "Give a whole number, 1 or more.",
  },
  {
    name: "test",
    prompt: "Which command runs the tests? Leave it empty for the configured or detected one.",
    placeHolder: "Test command, such as: pytest tests/unit",
  },
] as const;

type Answers = Partial<Record<(typeof QUESTIONS)[number]["name"], string>>;

export class Starter {
  /** Offered again, since a second try usually changes only one of them. */
  private answers: Answers = {};

  constructor(private readonly server: Server) {}

  async start(): Promise<void> {
    await this.server.execute("evolve.start", cursorOf(requireSourceEditor()));
  }

  async startBlock(): Promise<void> {
    await this.server.execute("evolve.start", { ...cursorOf(requireSourceEditor()), block: true });
  }

  async startWithGoal(): Promise<void> {
    const editor = requireSourceEditor();
    const { version } = editor.document;
    const place = await this.newRunAt(cursorOf(editor));
    if (!(await this.interview())) {
      return;
    }
    if (editor.document.version !== version) {
      throw new Error("The file changed meanwhile. Start again; your answers are kept.");
    }
    const { goal, iterations, test } = this.answers;
    await this.server.execute("evolve.start", {
      ...place,
      ...(goal && { goal }),
      ...(iterations && { iterations: Number(iterations) }),
      ...(test && { test }),
    });
  }

  /** Asked first, so that nobody answers three questions only to be refused. */
  private async newRunAt({ uri, position }: Cursor): Promise<StartArgument> {
    const client = await this.server.client();
    const actions = await client.sendRequest(lsp.CodeActionRequest.type, {
      textDocument: { uri },
      range: { start: position, end: position },
      context: { diagnostics: [] },
    });
    const [start] = (actions ?? []).flatMap(
      (action) => newRunOf(lsp.Command.is(action) ? action : action.command) ?? [],
    );
    if (!start) {
      throw new Error("Put the cursor in a function or class that is not being evolved already.");
    }
    return start;
  }

  /** False if the user escaped. */
  private async interview(): Promise<boolean> {
    const answers: Answers = {};
    for (const [index, { name, ...question }] of QUESTIONS.entries()) {
      const answer = await vscode.window.showInputBox({
        ...question,
        title: `Evolve with a goal (${index + 1}/${QUESTIONS.length})`,
        value: this.answers[name],
        ignoreFocusOut: true,
      });
      if (answer === undefined) {
        return false;
      }
      answers[name] = answer.trim();
    }
    this.answers = answers;
    return true;
  }
}

function requireSourceEditor(): vscode.TextEditor {
  const editor = sourceEditor();
  if (!editor) {
    throw new Error("Open a saved source file, and put the cursor in a function or a block.");
  }
  return editor;
}
