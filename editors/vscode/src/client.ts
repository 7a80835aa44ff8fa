/** A language client, with the places where VS Code does better than plain LSP. */

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";

import { SECTION } from "./manifest";
import { reporting, tell } from "./messages";
import { ProgressBars } from "./progress";
import { type Choice, NOTICE, type Notice, type StartArgument } from "./protocol";
import { settingsFor } from "./settings";

/** The server's commands that the extension carries out in its own way. */
export type Overrides = Partial<Record<string, (choice: Choice) => Promise<void>>>;

/** Longer than VS Code waits before it asks for lenses. */
const LENS_RETRY_MILLISECONDS = 2000;

export class EvolveClient extends lsp.LanguageClient {
  private lensRetry: NodeJS.Timeout | undefined;

  constructor(server: lsp.Executable, log: vscode.LogOutputChannel, overrides: Overrides) {
    const bars = new ProgressBars((token) => {
      void this.sendNotification(lsp.WorkDoneProgressCancelNotification.type, { token });
    });
    super(SECTION, "Evolve", server, {
      // Any file can have a marked block.
      documentSelector: [{ scheme: "file" }],
      outputChannel: log,
      revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
      // Whoever owns the client tells the user, once, and decides on a restart.
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: lsp.ErrorAction.Continue, handled: true }),
        closed: () => ({ action: lsp.CloseAction.DoNotRestart, handled: true }),
      },
      middleware: {
        executeCommand: (command, args: unknown[]) =>
          reporting<unknown>(
            () =>
              overrides[command]?.(args[0] as Choice) ??
              this.sendRequest(lsp.ExecuteCommandRequest.type, { command, arguments: args }),
          ),
        handleWorkDoneProgress: (token, value, next) => {
          bars.update(token, value);
          if (value.kind === "end") {
            next(token, value); // Lets the client forget the token.
          }
        },
        provideCodeActions: async (document, range, context, token, next) =>
          (await next(document, range, context, token))?.flatMap(withGoalAction),
        // The hint repeats the lens, for editors that have none.
        provideInlayHints: () => [],
        workspace: {
          configuration: ({ items }) =>
            Promise.all(
              items.map(({ scopeUri }) =>
                settingsFor(scopeUri ? vscode.Uri.parse(scopeUri) : undefined),
              ),
            ),
          // The client would push the whole section, defaults and workspace values mixed in.
          didChangeConfiguration: () =>
            this.sendNotification(lsp.DidChangeConfigurationNotification.type, { settings: {} }),
        },
      },
    });
    this.onRequest(lsp.ShowMessageRequest.type, ask);
    this.onNotification(lsp.ShowMessageNotification.type, show);
    this.onNotification(NOTICE, show);
    this.onDidChangeState(({ newState }) => {
      if (newState !== lsp.State.Running) {
        bars.endAll();
      }
    });
  }

  protected override fillInitializeParams(params: lsp.InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = {
      evolve: { announcesEnd: true, settingPrefix: `${SECTION}.` },
    };
  }

  /** The client's own notifications name no remedy, so they only go to the log. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }

  /** Twice, since an editor that loses the focus drops the refresh that it was about to make. */
  refreshLenses(): void {
    this.askForLenses();
    clearTimeout(this.lensRetry);
    this.lensRetry = setTimeout(() => this.askForLenses(), LENS_RETRY_MILLISECONDS);
  }

  private askForLenses(): void {
    const lenses = this.getFeature(lsp.CodeLensRequest.method);
    for (const { document } of vscode.window.visibleTextEditors) {
      lenses.getProvider(document)?.onDidChangeCodeLensEmitter.fire();
    }
  }
}

/** The argument of a code action that starts a new run. */
export function newRunOf(command: vscode.Command | undefined): StartArgument | undefined {
  const argument = command?.arguments?.[0] as StartArgument | undefined;
  return command?.command === "evolve.start" && !argument?.resume ? argument : undefined;
}

function withGoalAction(
  action: vscode.Command | vscode.CodeAction,
): (vscode.Command | vscode.CodeAction)[] {
  const start = action instanceof vscode.CodeAction && newRunOf(action.command);
  if (!start || start.block || start.bench) {
    return [action];
  }
  const withGoal = new vscode.CodeAction("Evolve with a goal…", action.kind);
  withGoal.command = { title: withGoal.title, command: "evolveLsp.startWithGoal" };
  return [action, withGoal];
}

function show({ type, ...notice }: lsp.ShowMessageParams & Notice): void {
  const { showErrorMessage, showWarningMessage, showInformationMessage } = vscode.window;
  const levels: Partial<Record<lsp.MessageType, typeof showErrorMessage>> = {
    [lsp.MessageType.Error]: showErrorMessage,
    [lsp.MessageType.Warning]: showWarningMessage,
  };
  tell(levels[type] ?? showInformationMessage, notice);
}

/** A dialog, since a notification cuts a long command short, and fades while the run waits. */
async function ask({
  message,
  actions = [],
}: lsp.ShowMessageRequestParams): Promise<lsp.MessageActionItem | null> {
  const buttons = actions.map(({ title }) => ({ title, isCloseAffordance: title === "Cancel" }));
  const chosen = await vscode.window.showWarningMessage(
    "Evolve needs your permission",
    { modal: true, detail: message },
    ...buttons,
  );
  return actions.find(({ title }) => title === chosen?.title) ?? null;
}
