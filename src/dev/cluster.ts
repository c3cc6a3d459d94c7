import { execFile, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import {
  chmod,
  chown,
  mkdir,
  mkdtemp,
  readFile,
  readlink,
  realpath,
  rename,
  symlink,
  writeFile,
} from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { SetupError } from "../platform/errors.ts";
import { postgresProgram } from "./programs.ts";
import type { Account } from "./server.ts";

export const SUPERUSER = "firmquote";

/** Where root keeps a cluster whose own folder the postgres user cannot reach, such as one under /root. */
const ELSEWHERE = "/var/lib/firmquote";
/** Lets the postgres user through to the files that it owns, and nobody list them. */
const PASS_THROUGH = 0o711;

/** The files of a private Postgres. */
export interface Cluster {
  home: string;
  dataDir: string;
  password: string;
  /** Whom the server runs as, where that is not us. */
  account: Account | undefined;
}

/** Finds the cluster that belongs to `dir`, or makes it. */
export async function openCluster(dir: string): Promise<Cluster> {
  const account = process.getuid?.() === 0 ? postgresAccount() : undefined;
  await mkdir(dir, { recursive: true });
  await chmod(dir, account ? PASS_THROUGH : 0o700);
  const home = await findHome(await realpath(dir), account);
  const dataDir = join(home, "data");
  const passwordFile = join(home, "password");
  if (!existsSync(dataDir)) await initialise(dataDir, passwordFile, account);
  return { home, dataDir, account, password: await readFile(passwordFile, "utf8") };
}

function postgresAccount(): Account {
  const id = (flag: string) => Number.parseInt(spawnSync("id", [flag, "postgres"], { encoding: "utf8" }).stdout, 10);
  const account = { uid: id("-u"), gid: id("-g") };
  if (Number.isNaN(account.uid)) {
    throw new SetupError(
      "Postgres refuses to run as root, and there is no postgres user. Run this as an ordinary user.",
    );
  }
  return account;
}

async function findHome(dir: string, account: Account | undefined): Promise<string> {
  const link = join(dir, "elsewhere");
  let home = await readlink(link).catch(() => undefined);
  if (home === undefined) {
    // Data that is already here is never passed over for an empty cluster, reachable or not.
    if (!account || existsSync(join(dir, "data")) || canEnter(dir, account)) return dir;
    await mkdir(ELSEWHERE, { recursive: true });
    await chmod(ELSEWHERE, PASS_THROUGH);
    home = await mkdtemp(join(ELSEWHERE, "postgres-"));
    await chmod(home, PASS_THROUGH);
    await symlink(home, link);
  }
  if (!existsSync(home))
    throw new SetupError(`${link} points to ${home}, which is gone. Delete ${dir} to start afresh.`);
  console.error(`The postgres user cannot reach ${dir}, so Postgres keeps its data in ${home}.`);
  return home;
}

function canEnter(dir: string, account: Account): boolean {
  return spawnSync("test", ["-x", dir], { ...account, cwd: "/" }).status === 0;
}

async function initialise(dataDir: string, passwordFile: string, account: Account | undefined): Promise<void> {
  await writeFile(passwordFile, randomBytes(24).toString("hex"), { mode: 0o600, flush: true });
  // Made aside and renamed, so that an interrupted first run leaves no half of a cluster.
  const draft = await mkdtemp(`${dataDir}-`);
  if (account) for (const path of [passwordFile, draft]) await chown(path, account.uid, account.gid);

  const access = [`--username=${SUPERUSER}`, `--pwfile=${passwordFile}`, "--auth=scram-sha-256"];
  const args = [`--pgdata=${draft}`, "--encoding=UTF8", "--locale=C", ...access];
  await promisify(execFile)(postgresProgram("initdb"), args, { ...account, cwd: "/" }).catch((error) => {
    throw new SetupError(
      `initdb failed in ${draft}: ${String(error.stderr || error.message)
        .trim()
        .replaceAll("\n", " ")}`,
    );
  });
  await rename(draft, dataDir);
}
