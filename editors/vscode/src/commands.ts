/** The extension's commands. Their ids differ from the server's, which the client registers. */

import * as vscode from "vscode";

import { choiceOf } from "./candidates";
import { goTo } from "./cursor";
import type { Decisions } from "./decisions";
import { clearKey, setKey } from "./keys";
import { EXTENSION_ID } from "./manifest";
import { reporting } from "./messages";
import { activePreview, type Previews } from "./previews";
import type { Profiles } from "./profiles";
import type { Choice, Run } from "./protocol";
import { Reports } from "./reports";
import { Row } from "./rows";
import { canApplyBest, type Runs } from "./runs";
import type { Server } from "./server";
import { Starter } from "./starting";

interface Parts {
  server: Server;
  runs: Runs;
  previews: Previews;
  decisions: Decisions;
  profiles: Profiles;
  secrets: vscode.SecretStorage;
  log: vscode.LogOutputChannel;
}

/** A row's menu passes the row, a click on it its choice, and an editor's title the URI. */
type Handler = (from?: Row | Choice | vscode.Uri) => unknown;

export function registerCommands(parts: Parts): vscode.Disposable {
  return vscode.Disposable.from(
    ...Object.entries(handlers(parts)).map(([id, handle]) =>
      vscode.commands.registerCommand(id, (from?: Parameters<Handler>[0]) =>
        reporting(() => handle(from)),
      ),
    ),
  );
}

function handlers(parts: Parts): Record<string, Handler> {
  const { server, runs, previews, decisions, profiles, secrets, log } = parts;
  const starter = new Starter(server);
  const reports = new Reports(server, runs);
  const always = () => true;

  /** From the palette, nothing says which run is meant. */
  function onRun(
    verb: string,
    fits: (run: Run) => boolean,
    act: (choice: Choice, run: Run) => unknown,
  ): Handler {
    const isLook = !["apply", "reject", "restore", "resume", "stop"].includes(verb);
    return async (from) => {
      const choice = from instanceof Row ? from.choice : from && "run" in from ? from : undefined;
      const run = choice ? runs.get(choice.run) : await runs.pick(verb, fits, isLook);
      return run && act(choice ?? { run: run.run }, run);
    };
  }

  // What was shown as the best is what gets applied, even if a live run has just found another.
  const apply = onRun("apply", canApplyBest, ({ iteration }, { run, best }) =>
    decisions.apply({ run, iteration: iteration ?? best?.iteration }),
  );
  const stop = async ({ run }: Choice) => {
    await server.execute("evolve.stop", { run });
    runs.refreshSoon();
  };
  const canStop = (run: Run) => run.can_stop;
  const canResume = (run: Run) => run.can_resume;
  const canReject = (run: Run) => run.can_reject;
  const canRestore = (run: Run) => run.can_restore;
  const hasOffer = (run: Run) => run.best !== null || run.unconfirmed !== null;
  const preview = ({ iteration }: Choice, { run, best, unconfirmed }: Run) =>
    previews.show({ run, iteration: iteration ?? (best ? undefined : unconfirmed?.iteration) });

  return {
    "evolveLsp.start": () => starter.start(),
    "evolveLsp.startWithGoal": () => starter.startWithGoal(),
    "evolveLsp.startBlock": () => starter.startBlock(),
    "evolveLsp.startText": () => starter.start(),
    "evolveLsp.profile": () => profiles.profile(),
    "evolveLsp.makeFaster": () => profiles.makeFaster(),
    "evolveLsp.showProfile": () => profiles.show(),
    "evolveLsp.clearProfile": () => profiles.clear(),
    "evolveLsp.stop": onRun("stop", canStop, stop),
    "evolveLsp.resume": onRun("resume", canResume, (choice) => decisions.resume(choice)),
    "evolveLsp.preview": onRun("preview", hasOffer, preview),
    "evolveLsp.apply": apply,
    "evolveLsp.applyIteration": apply,
    "evolveLsp.reject": onRun("reject", canReject, (choice) => decisions.reject(choice)),
    "evolveLsp.restore": onRun("restore", canRestore, (choice) => decisions.restore(choice)),
    "evolveLsp.goToTarget": onRun("go to", always, (_, { uri, target }) =>
      goTo(server, { uri, name: target.name, line: target.lines[0] }),
    ),
    "evolveLsp.report": onRun("report on", always, (_, run) => reports.showPage(run)),
    "evolveLsp.reportMarkdown": onRun("describe", always, (_, run) => reports.showMarkdown(run)),
    "evolveLsp.diff.accept": onPreview((choice) => decisions.apply(choice)),
    "evolveLsp.diff.acceptAll": onPreview((choice) => decisions.apply(choice)),
    "evolveLsp.diff.reject": onPreview((choice) => decisions.reject(choice)),
    "evolveLsp.diff.previous": onPreview((choice) => previews.step(choice, -1)),
    "evolveLsp.diff.next": onPreview((choice) => previews.step(choice, 1)),
    "evolveLsp.diff.nextFile": (from) => {
      const uri = from instanceof vscode.Uri ? from : activePreview()?.uri;
      return uri && previews.showNextFile(uri);
    },
    "evolveLsp.setKey": () => setKey(secrets),
    "evolveLsp.clearKey": () => clearKey(secrets),
    "evolveLsp.openSettings": () =>
      vscode.commands.executeCommand("workbench.action.openSettings", `@ext:${EXTENSION_ID}`),
    "evolveLsp.restart": () => server.restartWhenIdle(),
    "evolveLsp.showLog": () => log.show(),
  };
}

function onPreview(act: (choice: Choice) => unknown): Handler {
  return (from) => {
    const uri = from instanceof vscode.Uri ? from : activePreview()?.uri;
    const choice = uri && choiceOf(uri);
    return choice && act(choice);
  };
}
