import { existsSync, readdirSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { SetupError } from "../platform/errors.ts";

/** Debian and Homebrew keep Postgres off the PATH, in one folder per major version. */
const POSTGRES_HOMES = [
  { parent: "/usr/lib/postgresql", prefix: "" },
  { parent: "/opt/homebrew/opt", prefix: "postgresql@" },
  { parent: "/usr/local/opt", prefix: "postgresql@" },
  { parent: "/home/linuxbrew/.linuxbrew/opt", prefix: "postgresql@" },
];

export function findProgram(name: string, folders = process.env.PATH?.split(delimiter) ?? []): string | undefined {
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** The folder with Postgres's programs. It is found by `initdb`, which an installation of the client alone lacks. */
export function findPostgres(): string | undefined {
  const newestFirst = POSTGRES_HOMES.filter(({ parent }) => existsSync(parent)).flatMap(({ parent, prefix }) =>
    readdirSync(parent)
      .filter((name) => name.startsWith(prefix))
      .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))
      .map((name) => join(parent, name, "bin")),
  );
  const initdb = findProgram("initdb", newestFirst) ?? findProgram("initdb");
  return initdb && dirname(realpathSync(initdb));
}

/** The path of `pg_dump`, say, from the same installation as the server. */
export function postgresProgram(name: string): string {
  const folder = findPostgres();
  if (!folder) throw new SetupError("Postgres is not installed: no initdb was found. Install Postgres 15 or later.");
  return join(folder, name);
}

/** The browser that the tests drive: the one that `CHROMIUM` names, or else one on the PATH. */
export function findChromium(): string | undefined {
  return process.env.CHROMIUM || ["chromium", "chromium-browser"].map((name) => findProgram(name)).find(Boolean);
}
