import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { freePort } from "../src/dev/ports.ts";
import { startBaseline } from "./baseline.ts";
import { supervise, until } from "./processes.ts";

const PEERS = fileURLToPath(new URL("peers", import.meta.url));
const SERVER = join(
  PEERS,
  `node_modules/@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`,
);

/** Clients call Restate's ingress with the token as its idempotency key. */
export async function startRestate(stores) {
  if (!existsSync(SERVER)) {
    execFileSync("npm", ["install", "--ignore-scripts", "--no-package-lock"], { cwd: PEERS, stdio: ["ignore", 2, 2] });
  }
  const service = await startBaseline(["service"], stores);
  const dir = mkdtempSync(join(tmpdir(), "firmquote-restate-"));
  const [node, admin, ingress] = [await freePort(), await freePort(), await freePort()].map(
    (port) => `127.0.0.1:${port}`,
  );
  const listen = (at) => `listen-mode = "tcp"\nbind-address = "${at}"\nadvertised-address = "http://${at}/"`;
  writeFileSync(
    join(dir, "restate.toml"),
    `base-dir = ${JSON.stringify(dir)}
    node-name = "bench"
    disable-telemetry = true
    disable-prometheus = true
    log-filter = "warn"
    default-num-partitions = 2
    advertised-host = "127.0.0.1"
    bind-ip = "127.0.0.1"
    ${listen(node)}
    [admin]
    disable-web-ui = true
    ${listen(admin)}
    [ingress]
    ${listen(ingress)}`,
  );
  const env = { PATH: process.env.PATH, DO_NOT_TRACK: "1" };
  const server = supervise(
    spawn(SERVER, ["--no-logo", "--config-file", "restate.toml"], { cwd: dir, env, stdio: "ignore" }),
  );
  await until(
    "Restate",
    async () => (await fetch(`http://${admin}/health`)).ok && (await fetch(`http://${ingress}/restate/health`)).ok,
  );
  const registered = await fetch(`http://${admin}/deployments`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ uri: service.origins[0] }),
  });
  if (!registered.ok) throw new Error(`Restate refused the service: ${await registered.text()}`);

  return {
    ...service,
    origins: [`http://${ingress}`],
    pids: { ...service.pids, restate: [server.pid] },
    adapt: (request, [{ token }]) => ({
      ...request,
      path: "/desk/accept",
      headers: { ...request.headers, "idempotency-key": token },
    }),
    async stop() {
      await Promise.all([server.kill(), service.stop()]);
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
