import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { within } from "../../platform/time.ts";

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
    await within(STOP_MS, exit);
    signalGroup(child, "SIGKILL");
    await exit;
  }
}

function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (pid) process.kill(-pid, signal);
  } catch {
    // Nothing is left of the group.
  }
}
