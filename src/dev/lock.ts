import { closeSync, ftruncateSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { messageOf, SetupError } from "../lib/errors.ts";

/** Long enough for another command to start or stop the servers. */
const WAIT_MS = 30_000;

const RunningDev = z.object({ pid: z.number(), url: z.string(), databaseUrl: z.string().optional() });
/** What a running `dev` tells other commands. `databaseUrl` is that of its private Postgres, if it has one. */
export type RunningDev = z.infer<typeof RunningDev>;

/** The sole right to run servers on a data folder. The kernel holds it, so it ends with its process however that ends. */
export class Lock {
  constructor(private readonly fd: number) {
    this.retract();
  }

  announce(running: RunningDev): void {
    writeSync(this.fd, `${JSON.stringify(running)}\n`);
  }

  retract(): void {
    ftruncateSync(this.fd);
  }

  release(): void {
    this.retract();
    closeSync(this.fd);
  }
}

/** Locks the folder, or finds the `dev` that runs there. It waits for any other holder, which is only passing through. */
export async function lockOrFind(dir: string): Promise<Lock | RunningDev> {
  // A native addon, which a deployment with its own stores should never have to load.
  const { tryLock } = await import("fs-native-extensions");
  const path = join(dir, "lock");
  const deadline = Date.now() + WAIT_MS;
  while (Date.now() < deadline) {
    const fd = open(path);
    if (tryLock(fd)) return new Lock(fd);
    closeSync(fd);
    const announcement = readFileSync(path, "utf8");
    if (announcement.endsWith("\n")) return RunningDev.parse(JSON.parse(announcement));
    await sleep(50);
  }
  throw new SetupError(`Another firmquote command is using ${dir}. Wait for it to end, then try again.`);
}

function open(path: string): number {
  try {
    return openSync(path, "a", 0o600);
  } catch (error) {
    throw new SetupError(
      `Cannot use the data folder (${messageOf(error)}). Run as its owner, or change FIRMQUOTE_DATA.`,
    );
  }
}
