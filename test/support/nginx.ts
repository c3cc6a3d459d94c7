import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../src/dev/ports.ts";
import { findProgram } from "../../src/dev/programs.ts";

const SHIPPED = readFileSync(new URL("../../deploy/nginx.conf", import.meta.url), "utf8");
/** As in Debian's nginx.conf. It is for each worker process, and one of them may get every connection. */
const STOCK_CONNECTIONS = 768;

/** Starts an edge of the deployment, with nginx in front of it and that as its PUBLIC_URL. */
export async function startEdgeBehindNginx(deployment, { prefix = "/fq" } = {}) {
  const port = await freePort();
  const edge = await deployment.startEdge({ PUBLIC_URL: `http://127.0.0.1:${port}${prefix}` });
  return { ...(await startNginx([edge.url], { prefix, port })), edge };
}

/**
 * A real nginx on deploy/nginx.conf, with only its addresses and prefix changed, and without TLS. `url` is the public
 * side and `opsUrl` the operators', each with the prefix. A caller goes through it with the option `{ edge: nginx }`.
 */
export async function startNginx(edgeUrls, { prefix = "/fq", port } = {}) {
  const program = findProgram("nginx");
  if (!program) throw new Error("nginx was not found. Run: node scripts/setup.mjs nginx");
  const [publicHost, opsHost] = [port ?? (await freePort()), await freePort()].map((port) => `127.0.0.1:${port}`);
  const site = SHIPPED.replaceAll("/fq", prefix)
    .replace("server 127.0.0.1:8080;", edgeUrls.map((url) => `server ${new URL(url).host};`).join(" "))
    .replace("listen 127.0.0.1:8081;", `listen ${opsHost};`)
    .replace("listen 443 ssl;", `listen ${publicHost};`)
    .replace(/^ *ssl_certificate.*$/gm, "");

  const dir = mkdtempSync(join(tmpdir(), "firmquote-nginx-"));
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  writeFileSync(
    join(dir, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; error_log stderr; events { worker_connections ${STOCK_CONNECTIONS}; }
     http { access_log off; ${temporary.join(" ")}\n${site} }`,
  );
  const child = spawn(program, ["-p", dir, "-c", "nginx.conf", "-e", "stderr"], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  const leaveNoOrphan = () => child.kill("SIGKILL");
  process.once("exit", leaveNoOrphan);
  const exited = once(child, "close").then(() => process.off("exit", leaveNoOrphan));
  let errors = "";
  child.stderr.on("data", (text) => {
    errors += text;
  });

  // It answers this by itself, since no location or no rule allows it.
  while (!(await fetch(`http://${publicHost}/`, { method: "HEAD" }).catch(() => false))) {
    if (child.exitCode !== null) throw new Error(`nginx did not start: ${errors}`);
    await sleep(10);
  }
  return {
    url: `http://${publicHost}${prefix}`,
    opsUrl: `http://${opsHost}${prefix}`,
    async close() {
      child.kill("SIGKILL");
      await exited;
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
