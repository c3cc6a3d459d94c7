import { createHash, randomInt } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { messageOf, SetupError } from "../platform/errors.ts";
import { commandLineOf } from "./processes.ts";

/** Long enough for another command to start or stop the servers. */
const WAIT_MS = 30_000;

const RunningDev = z.object({
  pid: z.number(),
  url: z.string(),
  databaseUrl: z.string().optional(),
  redisUrl: z.string().optional(),
});
/** What a running `dev` tells other commands. `databaseUrl` and `redisUrl` are those of its private servers, if any. */
export type RunningDev = z.infer<typeof RunningDev>;

/** The sole right to run servers on a data folder. It lasts exactly as long as its process, even a frozen one. */
export class Lock {
  constructor(private readonly claim: string) {
    this.retract();
  }

  announce(running: RunningDev): void {
    writeFileSync(this.claim, `${JSON.stringify(running)}\n`);
  }

  retract(): void {
    writeFileSync(this.claim, "", { mode: 0o600 });
  }

  release(): void {
    rmSync(this.claim, { force: true });
  }
}

/**
 * Locks the folder, or finds the `dev` that runs there. It waits for any other holder, which is only passing through.
 * Each process writes its claim before it looks for others, so of two that race, at least one sees the other and yields.
 */
export async function lockOrFind(dir: string): Promise<Lock | RunningDev> {
  const claims = join(dir, "lock");
  const ours = claimName(process.pid);
  const deadline = Date.now() + WAIT_MS;
  while (Date.now() < deadline) {
    const lock = claim(claims, ours);
    const rivals = readdirSync(claims).filter((name) => name !== ours && keepIfAlive(claims, name));
    if (rivals.length === 0) return lock;
    lock.release();

    const announcement = rivals.map((name) => read(join(claims, name))).find((text) => text.endsWith("\n"));
    if (announcement) return RunningDev.parse(JSON.parse(announcement));
    await sleep(randomInt(50, 250));
  }
  throw new SetupError(`Another firmquote command is using ${dir}. Wait for it to end, then try again.`);
}

/** Pids are reused, so the command line identifies the process too. */
function claimName(pid: number): string {
  return `${pid}-${createHash("sha256").update(commandLineOf(pid)).digest("hex").slice(0, 16)}`;
}

function claim(claims: string, name: string): Lock {
  try {
    mkdirSync(claims, { recursive: true, mode: 0o700 });
    return new Lock(join(claims, name));
  } catch (error) {
    throw new SetupError(
      `Cannot use the data folder (${messageOf(error)}). Run as its owner, or change FIRMQUOTE_DATA.`,
    );
  }
}

function keepIfAlive(claims: string, name: string): boolean {
  const alive = claimName(Number.parseInt(name, 10)) === name;
  if (!alive) rmSync(join(claims, name), { force: true });
  return alive;
}

/** A rival may withdraw its claim at any moment. */
function read(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
