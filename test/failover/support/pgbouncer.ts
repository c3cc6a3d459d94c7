import { chmodSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "../../../src/dev/ports.ts";
import { markOf } from "../../../src/dev/processes.ts";
import { startServer } from "../../../src/dev/server.ts";
import { ask } from "./postgres-pair.ts";

/** A PgBouncer in transaction mode, with its other settings at their defaults, in front of one database. */
export async function startPgBouncer(databaseUrl) {
  const { username, password, port: target } = new URL(databaseUrl);
  const [dir, port] = [mkdtempSync(join(tmpdir(), "firmquote-pgbouncer-")), await freePort()];
  const [file, users] = [join(dir, "pgbouncer.ini"), join(dir, "users.txt")];
  const settings = ["pool_mode = transaction", "listen_addr = 127.0.0.1", `listen_port = ${port}`, "unix_socket_dir ="];
  const access = ["auth_type = scram-sha-256", `auth_file = ${users}`];
  writeFileSync(users, `"${username}" "${password}"\n`, { mode: 0o600 });
  writeFileSync(
    file,
    ["[databases]", `* = host=127.0.0.1 port=${target}`, "[pgbouncer]", ...settings, ...access].join("\n"),
  );
  chmodSync(dir, 0o711);
  const url = Object.assign(new URL(databaseUrl), { port }).href;
  return startServer({
    url,
    program: "pgbouncer",
    // It refuses to run as root.
    args: [...(process.getuid() === 0 ? ["--user=postgres"] : []), file],
    mark: markOf(dir),
    logFile: join(dir, "server.log"),
    folders: [dir],
    ping: () => ask({ url }, "select"),
  });
}
