import { rm } from "node:fs/promises";
import { join } from "node:path";
import pg from "pg";
import { openCluster, SUPERUSER } from "./cluster.ts";
import { freePort } from "./ports.ts";
import { markOf } from "./processes.ts";
import { postgresServerFor } from "./programs.ts";
import { type Server, type ServerOptions, startServer } from "./server.ts";

/** The URL names the `postgres` database, as a superuser. */
export async function startPostgres({ dir, settings, detached }: ServerOptions): Promise<Server> {
  const { home, dataDir, password, account } = await openCluster(dir);
  const mark = markOf(dataDir);
  const port = await freePort();
  const url = `postgres://${SUPERUSER}:${password}@127.0.0.1:${port}/postgres`;
  const all = {
    fsync: "on",
    ...settings,
    listen_addresses: "127.0.0.1",
    port,
    // A socket's path holds about 100 bytes, which a deep folder overflows.
    unix_socket_directories: "",
    cluster_name: mark,
  };
  return startServer({
    url,
    program: postgresServerFor(dataDir),
    args: [...Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`]), "-D", dataDir],
    mark,
    account,
    detached,
    logFile: join(home, "server.log"),
    folders: [home, dir],
    ping: () => ping(url),
    beforeStart: () => removeStaleLock(dataDir),
  });
}

/** Postgres takes a killed server that nobody has reaped yet, or a reused pid, for a live one. */
function removeStaleLock(dataDir: string): Promise<void> {
  return rm(join(dataDir, "postmaster.pid"), { force: true });
}

async function ping(url: string): Promise<void> {
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: 2000, ssl: false });
  await client.connect();
  await client.end();
}
