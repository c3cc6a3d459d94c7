import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { SetupError } from "../platform/errors.ts";

/** Debian and Homebrew keep Postgres off the PATH, in one folder per major version. */
const POSTGRES_HOMES = [
  { parent: "/usr/lib/postgresql", prefix: "" },
  { parent: "/opt/homebrew/opt", prefix: "postgresql@" },
  { parent: "/usr/local/opt", prefix: "postgresql@" },
  { parent: "/home/linuxbrew/.linuxbrew/opt", prefix: "postgresql@" },
];

const pathFolders = () => process.env.PATH?.split(delimiter) ?? [];

export function findProgram(name: string, folders = pathFolders()): string | undefined {
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** The folders with Postgres's programs, newest first. They are found by `initdb`, which a client alone lacks. */
function postgresFolders(): string[] {
  const newestFirst = POSTGRES_HOMES.filter(({ parent }) => existsSync(parent)).flatMap(({ parent, prefix }) =>
    readdirSync(parent)
      .filter((name) => name.startsWith(prefix))
      .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))
      .map((name) => join(parent, name, "bin")),
  );
  return [...newestFirst, ...pathFolders()]
    .flatMap((folder) => findProgram("initdb", [folder]) ?? [])
    .map((initdb) => dirname(realpathSync(initdb)));
}

export const findPostgres = (): string | undefined => postgresFolders()[0];

/** The path of `initdb` or `pg_dump`, say, in the newest installation. */
export function postgresProgram(name: string): string {
  const folder = findPostgres();
  if (!folder) throw new SetupError("Postgres is not installed: no initdb was found. Install Postgres 15 or later.");
  return join(folder, name);
}

/** The server of the major version that made this data. No other can open it. */
export function postgresServerFor(dataDir: string, folders = postgresFolders()): string {
  const major = readFileSync(join(dataDir, "PG_VERSION"), "utf8").trim();
  const server = folders.map((folder) => join(folder, "postgres")).find((program) => majorOf(program) === major);
  if (server) return server;
  throw new SetupError(
    `Postgres ${major} made the data in ${dataDir}, and is not installed. Install it (postgresql-${major} in Debian, postgresql@${major} in Homebrew), or delete the data folder to start afresh.`,
  );
}

const majorOf = (server: string) => /\d+/.exec(spawnSync(server, ["--version"], { encoding: "utf8" }).stdout)?.[0];

/** The browser that the tests drive: the one that `CHROMIUM` names, or else one on the PATH. */
export function findChromium(): string | undefined {
  return process.env.CHROMIUM || ["chromium", "chromium-browser"].map((name) => findProgram(name)).find(Boolean);
}
