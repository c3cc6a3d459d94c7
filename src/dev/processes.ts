import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { SetupError } from "../platform/errors.ts";

/**
 * A mark made from a server's data directory, which each of its processes shows in its title. Nothing simpler finds
 * them all: Postgres backends leave the process group, orphans lose their parent, and a stored pid may be reused.
 */
export function markOf(dir: string): string {
  // Not its path, which changes if the folder is moved from under an orphan.
  const { dev, ino } = statSync(dir, { bigint: true });
  return `firmquote-${createHash("sha256").update(`${dev}:${ino}`).digest("hex").slice(0, 20)}`;
}

/** The processes of one server. */
export class ProcessTree {
  constructor(
    private readonly mark: string,
    private readonly uid: number,
  ) {}

  /** Returns whether there was any process to signal. */
  signal(name: NodeJS.Signals): boolean {
    const pids = this.pids();
    for (const pid of pids) {
      try {
        process.kill(pid, name);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
      }
    }
    return pids.length > 0;
  }

  /** Repeats, because a process may fork between the listing and the signal. */
  async kill(): Promise<void> {
    while (this.signal("SIGKILL")) await sleep(10);
  }

  private pids(): number[] {
    const title = `(postgres|redis|valkey).*[ =]${this.mark}`;
    return ask("pgrep", ["-u", String(this.uid), "-f", title])
      .split("\n")
      .filter(Boolean)
      .map(Number);
  }
}

/** Empty when there is no such process. */
export function commandLineOf(pid: number): string {
  return ask("ps", ["-ww", "-o", "args=", "-p", String(pid)]);
}

/** Both programs exit with 1 when nothing matches. Any other failure must not be read as "nothing is running". */
function ask(program: "ps" | "pgrep", args: string[]): string {
  const env = { PATH: process.env.PATH, LC_ALL: "C" };
  const { error, signal, status, stdout, stderr } = spawnSync(program, args, { env, encoding: "utf8" });
  if (status === 0 || status === 1) return stdout;
  throw new SetupError(`Cannot list processes with ${program} (${error?.message ?? signal ?? stderr.trim()}).`);
}
