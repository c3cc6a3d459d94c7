import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SetupError } from "../platform/errors.ts";
import { ProcessTree } from "./processes.ts";

/** Long enough to replay a large log after a crash, on a busy machine. */
const START_DEADLINE_MS = 120_000;
/** Both stores recover from a kill, so a server that has not stopped by then is killed. */
const STOP_DEADLINE_MS = 20_000;

/** A private Postgres or Redis, on a loopback port and behind a password. */
export interface Server {
  readonly url: string;
  readonly pid: number;
  /** Starts it again on the same port, after `stop` or `kill`. */
  start(): Promise<void>;
  /** Shuts it down cleanly and keeps its data. */
  stop(): Promise<void>;
  /** SIGKILL, to every one of its processes. */
  kill(): Promise<void>;
  /** Signals every one of its processes: SIGSTOP freezes the server, and SIGCONT thaws it. */
  signal(name: NodeJS.Signals): void;
  /** Kills it and deletes its data, wherever that is kept. */
  destroy(): Promise<void>;
}

export interface ServerOptions {
  /** A folder for this server alone. It is made if missing, and a server left running on it is stopped. */
  dir: string;
  /** Server settings, which override ours. */
  settings?: Record<string, string>;
  /** Keeps the terminal's Ctrl-C from the server, for a caller that needs it while shutting down. */
  detached?: boolean;
}

export interface Account {
  uid: number;
  gid: number;
}

interface Recipe {
  url: string;
  program: string;
  args: string[];
  /** See `markOf`. The arguments must put it in the title of each process. */
  mark: string;
  account?: Account;
  detached?: boolean;
  logFile: string;
  /** What `destroy` deletes. */
  folders: string[];
  /** Rejects until the server serves. */
  ping(): Promise<void>;
  /** Runs before each start, when no process of the server is left. */
  beforeStart?(): Promise<void>;
}

export async function startServer(recipe: Recipe): Promise<Server> {
  const server = new ChildServer(recipe);
  await server.start();
  return server;
}

class ChildServer implements Server {
  readonly url: string;
  pid = 0;
  private child: ChildProcess | undefined;
  private readonly tree: ProcessTree;

  constructor(private readonly recipe: Recipe) {
    this.url = recipe.url;
    this.tree = new ProcessTree(recipe.mark, recipe.account?.uid ?? process.getuid?.() ?? 0);
  }

  async start(): Promise<void> {
    if (this.child) return;
    // A server outlives a parent that was killed. Its data is durable, so the quickest end is a safe one.
    await this.tree.kill();
    await this.recipe.beforeStart?.();
    await this.spawn();
    await this.untilReady();
  }

  async stop(): Promise<void> {
    if (this.child) {
      const exit = once(this.child, "exit");
      this.signal("SIGCONT");
      this.child.kill("SIGINT");
      await Promise.race([exit, sleep(STOP_DEADLINE_MS, undefined, { ref: false })]);
    }
    await this.kill();
  }

  async kill(): Promise<void> {
    const exit = this.child && once(this.child, "exit");
    this.child?.kill("SIGKILL");
    await this.tree.kill();
    await exit;
  }

  signal(name: NodeJS.Signals): void {
    // The parent goes first, so that once stopped it forks nothing that the listing would miss.
    if (name === "SIGSTOP") this.child?.kill(name);
    this.tree.signal(name);
  }

  async destroy(): Promise<void> {
    await this.kill();
    for (const folder of this.recipe.folders) await rm(folder, { recursive: true, force: true });
  }

  private async spawn(): Promise<void> {
    const { program, args, account, detached, logFile } = this.recipe;
    const log = openSync(logFile, "a", 0o600);
    // Postgres on macOS refuses to start with no locale set.
    const env = { PATH: process.env.PATH, LC_ALL: "C" };
    const child = spawn(program, args, { ...account, detached, env, cwd: "/", stdio: ["ignore", log, log] });
    closeSync(log);
    await once(child, "spawn");

    // Both servers take SIGINT as "shut down now, cleanly".
    const leaveNoOrphan = () => child.kill("SIGINT");
    process.once("exit", leaveNoOrphan);
    child.once("exit", () => {
      process.off("exit", leaveNoOrphan);
      this.child = undefined;
    });
    this.child = child;
    this.pid = child.pid ?? 0;
  }

  private async untilReady(): Promise<void> {
    const { ping, program, logFile } = this.recipe;
    const deadline = Date.now() + START_DEADLINE_MS;
    while (this.child && Date.now() < deadline) {
      try {
        return await ping();
      } catch {
        await sleep(25);
      }
    }
    await this.kill();
    const lastWords = readFileSync(logFile, "utf8").trim().split("\n").slice(-3).join(" ");
    throw new SetupError(`${basename(program)} did not start. Its log, ${logFile}, ends: ${lastWords}`);
  }
}
