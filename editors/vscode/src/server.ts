/** The window's one server: starting it, restarting it between runs, and talking to it. */

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";

import { EvolveClient, type Overrides } from "./client";
import { keyEnvironment } from "./keys";
import { explainMissingServer, locateServer } from "./locate";
import { messageOf, offer, Reported, standing } from "./messages";
import { type Commands, EVENT, PROFILE, type ProfileEvent, type RunEvent } from "./protocol";

/** Longer than the server takes to leave its runs ready to be resumed. */
const STOP_MILLISECONDS = 12_000;

export class Server {
  readonly overrides: Overrides = {};

  private readonly events = new vscode.EventEmitter<RunEvent>();
  readonly onEvent = this.events.event;
  private readonly profiles = new vscode.EventEmitter<ProfileEvent>();
  readonly onProfile = this.profiles.event;
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChangeState = this.changes.event;

  /** Restarts are chained on this, so that two servers never register the same commands. */
  private current = Promise.resolve<EvolveClient | undefined>(undefined);
  private readonly liveRuns = new Set<string>();
  private isRestartDue = false;
  private isAwake = false;
  private crashWatch: lsp.Disposable | undefined;
  /** The notification that says why the server is down, for as long as that holds. */
  private complaint: vscode.Disposable | undefined;

  constructor(
    private readonly secrets: vscode.SecretStorage,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  /** The client, once any start that is under way has ended. */
  async running(): Promise<EvolveClient | undefined> {
    const client = await this.current;
    return client?.isRunning() ? client : undefined;
  }

  /** For something that the user asked for, a server that is down gets another try. */
  async client(): Promise<EvolveClient> {
    let client = await this.running();
    if (!client) {
      await this.restart();
      client = await this.running();
    }
    if (!client) {
      throw new Reported("The evolve-lsp server is not running.");
    }
    return client;
  }

  async execute<Name extends keyof Commands>(
    command: Name,
    argument: Commands[Name][0],
  ): Promise<Commands[Name][1]> {
    const client = await this.client();
    const params = { command, arguments: [argument] };
    return (await client.sendRequest(lsp.ExecuteCommandRequest.type, params)) as Commands[Name][1];
  }

  /** A restart stops the server's runs, so it waits for them unless the user says otherwise. */
  restartWhenIdle(): void {
    if (this.liveRuns.size === 0) {
      void this.restart();
      return;
    }
    this.isRestartDue = true;
    offer(
      vscode.window.showWarningMessage,
      "The server will restart when its runs have ended. If you stop them, they can be resumed.",
      { "Stop them and restart now": () => this.isRestartDue && this.restart() },
    );
  }

  /** The first start, which waits until a file or the view has a use for the server. */
  wake(): void {
    if (!this.isAwake) {
      void this.restart();
    }
  }

  async restart(): Promise<void> {
    this.isAwake = true;
    this.isRestartDue = false;
    this.current = this.stop().then(() => this.start());
    await this.current;
  }

  async stop(): Promise<void> {
    const client = await this.current;
    this.crashWatch?.dispose();
    await client?.dispose(STOP_MILLISECONDS).catch((error: unknown) => {
      this.log.warn(`The server did not stop in good order: ${messageOf(error)}`);
    });
  }

  private async start(): Promise<EvolveClient | undefined> {
    this.setState("starting");
    try {
      const command = await locateServer(this.log);
      if (!command) {
        this.setState("missing");
        this.complaint = explainMissingServer(() => this.restartWhenIdle());
        return undefined;
      }
      const env = { ...process.env, ...(await keyEnvironment(this.secrets)) };
      const client = new EvolveClient({ command, options: { env } }, this.log, this.overrides);
      client.onNotification(EVENT, (event) => this.follow(event));
      client.onNotification(PROFILE, (event) => this.profiles.fire(event));
      await client.start();
      this.crashWatch = client.onDidChangeState(() => this.fail("has stopped unexpectedly"));
      this.setState("running");
      return client;
    } catch (error) {
      this.log.error(messageOf(error));
      this.fail("did not start");
      return undefined;
    }
  }

  private fail(how: string): void {
    this.setState("stopped");
    this.complaint = standing(`The evolve-lsp server ${how}.`, {
      Restart: () => this.restartWhenIdle(),
      "Show log": () => this.log.show(),
    });
  }

  private follow(event: RunEvent): void {
    if (event.type === "finished") {
      this.liveRuns.delete(event.run);
    } else {
      this.liveRuns.add(event.run);
    }
    this.events.fire(event);
    if (this.isRestartDue && this.liveRuns.size === 0) {
      void this.restart();
    }
  }

  private setState(state: "starting" | "running" | "stopped" | "missing"): void {
    this.liveRuns.clear();
    this.complaint?.dispose();
    this.complaint = undefined;
    void vscode.commands.executeCommand("setContext", "evolveLsp.server", state);
    this.changes.fire();
  }
}
