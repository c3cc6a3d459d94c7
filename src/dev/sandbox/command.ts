import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

/** How long the command has to end by itself once it is told to. */
const STOP_MS = 3000;

const WHY_NOT: Record<string, string> = { ENOENT: "there is no such program", EACCES: "it is not executable" };

/** The partner's program. It leads a process group, so a signal reaches whatever `npm start` or `sh -c` has started. */
export class PartnerCommand {
  /** How it ended, if the sandbox did not end it. */
  failure: string | undefined;
  #child: ChildProcess | undefined;

  constructor(
    private readonly argv: string[],
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  start(): void {
    const [program = "", ...args] = this.argv;
    // Standard output is the report's alone.
    const child = spawn(program, args, { env: this.env, detached: true, stdio: ["ignore", 2, 2] });
    const leaveNoOrphan = () => signalGroup(child, "SIGKILL");
    process.once("exit", leaveNoOrphan);
    child.once("error", ({ code = "" }: NodeJS.ErrnoException) => {
      this.failure = `Cannot run ${program}: ${WHY_NOT[code] ?? code}.`;
    });
    child.once("exit", (code, signal) => {
      process.off("exit", leaveNoOrphan);
      if (this.#child !== child) return;
      this.#child = undefined;
      leaveNoOrphan();
      const how = signal ? `was ended by ${signal}` : `exited with ${code}`;
      this.failure = `The command ${how} before the run was over. It must run until the sandbox stops it.`;
    });
    this.#child = child.pid ? child : undefined;
  }

  isRunning = () => this.#child !== undefined;

  kill = () => this.#end("SIGKILL");

  stop = () => this.#end("SIGTERM");

  async #end(signal: NodeJS.Signals): Promise<void> {
    const child = this.#child;
    if (!child) return;
    this.#child = undefined;
    const exit = once(child, "exit");
    signalGroup(child, signal);
    // A shell ends at once, while what it started may still be saving its state.
    const deadline = Date.now() + (signal === "SIGKILL" ? 0 : STOP_MS);
    while (Date.now() < deadline && signalGroup(child, 0)) await sleep(20);
    signalGroup(child, "SIGKILL");
    await exit;
  }
}

/** Says whether anything was left of the group. The signal 0 only asks that. */
function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals | 0): boolean {
  try {
    return pid !== undefined && process.kill(-pid, signal);
  } catch {
    return false;
  }
}
