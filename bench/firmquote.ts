import { spawn } from "node:child_process";
import { tmpdir } from "node:os";
import { freePort } from "../src/dev/ports.ts";
import { ok } from "../test/support/caller.ts";
import { Deployment } from "../test/support/deployment.ts";
import { CLI } from "../test/support/processes.ts";
import { supervise, until } from "./processes.ts";

const INSTRUMENTS = 20;
/** Limits are checked on every accept, as they are in the baselines. */
export const OUT_OF_REACH = "1000000000000000";

/** The product, with default settings. Its logs are written, to nowhere. `cli` may name another build of it. */
export async function startFirmquote({ postgres, redis }, { edges = 1, workers = 1, cli = CLI } = {}) {
  const deployment = new Deployment(postgres.url, redis.url, {}, { programs: { cli } });
  // By that build's own commands, since only it knows its schema.
  async function command(...args) {
    const { code, stdout, stderr } = await deployment.cli(...args);
    if (code !== 0) throw new Error(stderr);
    return stdout;
  }
  await command("migrate");
  for (const role of ["desk", "ops"]) {
    const { id, secret } = JSON.parse(await command("keys", "create", "--role", role, "--json"));
    deployment[role] = deployment.caller(secret, { keyId: id });
  }
  const ports = [];
  while (ports.length < edges) ports.push(await freePort());
  const origins = ports.map((port) => `http://127.0.0.1:${port}`);
  const children = [];
  const pids = {};
  function start(role, env) {
    const options = { env: { ...deployment.env, ...env }, cwd: tmpdir(), stdio: ["ignore", "ignore", "inherit"] };
    const child = supervise(spawn(process.execPath, [cli, role], options));
    children.push(child);
    return child.pid;
  }
  const stopAll = () => Promise.all(children.splice(0).map((child) => child.stop()));
  async function restart() {
    await stopAll();
    pids.edge = ports.map((PORT) => start("edge", { PORT }));
    pids.worker = Array.from({ length: workers }, () => start("worker"));
    await until("the edges", () => Promise.all(origins.map((origin) => fetch(`${origin}/readyz`))));
  }

  await restart();
  deployment.edges.push(...origins.map((url) => ({ url, alive: () => true, kill() {} })));
  const { desk } = deployment;
  for (let i = 0; i < INSTRUMENTS; i++) await ok(desk.put(`/v1/instruments/I${i}`, { positionLimit: OUT_OF_REACH }));

  const owners = [];
  async function owner(i) {
    owners[i] ??= await deployment.counterparty({ id: `c${i}`, creditLimits: { USD: OUT_OF_REACH } });
    return owners[i];
  }
  const terms = (n, counterpartyId) => ({
    counterpartyId,
    instrument: `I${Math.floor(Math.random() * INSTRUMENTS)}`,
    side: n % 2 ? "sell" : "buy",
    quantity: String(1 + (n % 100)),
    price: `100.${n % 50}`,
    currency: "USD",
    ttlSeconds: 3600,
  });

  return {
    deployment,
    origins,
    pids,
    restart,
    owner,
    /** Quotes go in turn to `counterparties` owners, starting from `first`. */
    async issue(count, counterparties, first = 0, more = {}) {
      for (let i = 0; i < counterparties; i++) await owner(first + i);
      const batches = [];
      async function issuer() {
        while (batches.length * 1000 < count) {
          const start = 1000 * (batches.push([]) - 1);
          const these = Array.from(
            { length: Math.min(1000, count - start) },
            (_, i) => owners[first + ((start + i) % counterparties)],
          );
          const { quotes } = await ok(
            desk.post("/v1/quotes/batch", { quotes: these.map(({ id }, i) => ({ ...terms(start + i, id), ...more })) }),
          );
          batches[start / 1000] = quotes.map(({ id, token }, i) => ({ id, token, key: these[i].secret }));
        }
      }
      await Promise.all([issuer(), issuer()]);
      return batches.flat();
    },
    countTrades: () => deployment.count("trades"),
    async stop() {
      await stopAll();
      await deployment.close();
    },
  };
}
