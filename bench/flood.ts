import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { ok } from "../test/support/caller.ts";
import { Deployment } from "../test/support/deployment.ts";
import { startStores } from "../test/support/stores.ts";
import { residentMb, until } from "./processes.ts";
import { format, median, printTable } from "./report.ts";

// Floods an edge of our own, and reports what that does to other callers, to the stores and to memory.

const SECONDS = 10;
const BACKLOG = 20_000;
const LONG_POLLS = 5000;
/** A flood comes at a set rate. At full tilt it would only measure how this machine's cores are shared with it. */
const FLOOD_PER_SECOND = 2000;

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const stores = await startStores();
const deployment = await Deployment.start({
  databaseUrl: stores.postgres.url,
  redisUrl: stores.redis.url,
  env: { NODE_OPTIONS: "--max-old-space-size=512", FIRMQUOTE_MAX_BACKLOG: String(BACKLOG) },
});
const [edge] = deployment.edges;
const [worker] = deployment.workers;
const [flooder, bystander] = [await deployment.counterparty(), await deployment.counterparty()];
const rows = [];
const failures = [];
const demand = (holds, what) => holds || failures.push(what);

const redisInfo = async (field) => Number(new RegExp(`^${field}:(\\d+)`, "m").exec(await deployment.redis.info())[1]);
const transactions = async () =>
  Number((await deployment.sql("select sum(xact_commit + xact_rollback) as n from pg_stat_database"))[0].n);
const sockets = () => readdirSync(`/proc/${edge.pid}/fd`).length;

/** Runs `load`, and meanwhile times a bystander who keeps accepting quotes of its own. */
async function observe(name, load) {
  console.error(`${name}…`);
  const quotes = await deployment.quotes(bystander, 1000);
  const [began, before, latencies] = [Date.now(), await transactions(), []];
  let over = false;
  const loading = load().finally(() => {
    over = true;
  });
  while (!over) {
    const at = performance.now();
    const { status } = await bystander.accept(quotes.pop(), { wait: 0 });
    demand(status === 200 || status === 202, `${name}: a bystander got ${status}`);
    latencies.push(performance.now() - at);
    await sleep(100);
  }
  const answers = (await loading) ?? {};
  const row = {
    name,
    answers: Object.entries(answers)
      .map(([status, count]) => `${format(count)} × ${status}`)
      .join(", "),
    bystanderMs: median(latencies),
    perSecond: (((await transactions()) - before) * 1000) / (Date.now() - began),
    postgres: await deployment.count("pg_stat_activity where application_name = 'firmquote'"),
    redis: await redisInfo("connected_clients"),
    redisMb: (await redisInfo("used_memory")) / 2 ** 20,
    edgeMb: residentMb(edge.pid),
    workerMb: residentMb(worker.pid),
  };
  rows.push(row);
  return { ...row, answers };
}

async function flood(requestOf) {
  const pool = new Pool(edge.url, { connections: 512 });
  const [answers, calls, began] = [{}, [], Date.now()];
  while (calls.length < SECONDS * FLOOD_PER_SECOND) {
    while (calls.length < Math.min(SECONDS, (Date.now() - began) / 1000) * FLOOD_PER_SECOND) {
      const call = pool.request({ method: "POST", path: "/v1/accepts", ...requestOf() });
      calls.push(call.then(({ statusCode, body }) => count(answers, statusCode) && body.dump()));
    }
    await sleep(5);
  }
  await Promise.all(calls);
  await pool.close();
  return answers;
}

function count(answers, status) {
  answers[status] = (answers[status] ?? 0) + 1;
  return answers;
}

const acceptOf = (secret, { token }) => ({
  headers: { authorization: `Bearer ${secret}`, prefer: "respond-async" },
  body: JSON.stringify({ token }),
});

async function longPolls(quote) {
  const pool = new Pool(edge.url, { connections: LONG_POLLS });
  const answers = {};
  const headers = { authorization: `Bearer ${flooder.secret}`, prefer: `wait=${SECONDS}` };
  let { next } = await ok(flooder.get("/v1/events?limit=1"));
  for (let page = { data: [0] }; page.data.length > 0; next = page.next)
    page = await ok(flooder.get(`/v1/events?limit=1000&after=${next}`));
  await Promise.all(
    Array.from({ length: LONG_POLLS }, async (_, i) => {
      await sleep(i / 2);
      const path = i % 4 ? `/v1/accepts/${quote.id}` : `/v1/events?after=${next}`;
      const signal = i % 3 ? AbortSignal.timeout(2000 + (i % 4000)) : undefined;
      const call = pool.request({ method: "GET", path, headers, signal });
      count(
        answers,
        await call.then(
          ({ statusCode, body }) => body.dump().then(() => statusCode),
          () => "dropped",
        ),
      );
    }),
  );
  await pool.destroy();
  return answers;
}

const backlog = await deployment.quotes(flooder, BACKLOG + 1000);
const [repeated] = backlog;
const rest = () => sleep(SECONDS * 1000);
const quiet = await observe("before", rest);
const socketsBefore = sockets();

const badKeys = await observe("bad keys", () =>
  flood(() => acceptOf(`fqk_${randomBytes(32).toString("base64url")}`, repeated)),
);
// Calls with no valid key share one lane, and past its bound they get 429.
demand(/^401(,429)?$/.test(Object.keys(badKeys.answers).join()), "bad keys got something other than 401 or 429");

worker.signal("SIGSTOP");
const oneToken = await observe("one token, no worker", () => flood(() => acceptOf(flooder.secret, repeated)));
demand(Object.keys(oneToken.answers).join() === "202", "a repeated token got something other than 202");

const polls = await observe("long polls", () => longPolls(repeated));
demand(polls.postgres < 30 && polls.redis < 30, "long polls took connections of their own");

const full = await observe("a full backlog", async () => {
  const answers = {};
  for (let i = 0; i < backlog.length; i += 1000) {
    const { results } = await ok(flooder.acceptBatch(backlog.slice(i, i + 1000), { wait: 0 }));
    for (const { status, code } of results) count(answers, code ?? status);
  }
  demand((await flooder.accept(repeated, { wait: 0 })).status === 202, "a repeat was refused with the backlog full");
  demand((await flooder.poll(repeated)).status === 202, "a poll was refused with the backlog full");
  return { ...answers, ...(await flood(() => acceptOf(flooder.secret, backlog.at(-1)))) };
});
demand(
  full.answers.pending === BACKLOG && full.answers[429] === SECONDS * FLOOD_PER_SECOND,
  "the backlog limit did not hold",
);

worker.signal("SIGCONT");
await until(
  "the backlog",
  async () => (await deployment.count("trades where counterparty_id = $1", flooder.id)) === BACKLOG,
);
// V8 hands memory back once a process has been idle for a while.
console.error("resting…");
const settled = async () =>
  residentMb(edge.pid) < 1.15 * quiet.edgeMb && residentMb(worker.pid) < 1.15 * quiet.workerMb;
await until("memory", settled, { everyMs: 1000 }).catch(() =>
  failures.push("memory did not return to its earlier level"),
);
await observe("after", rest);
demand(sockets() <= socketsBefore + 20, `the edge holds ${sockets()} files, and held ${socketsBefore} before`);
demand(edge.alive() && worker.alive(), "a process exited");

printTable(
  [
    "flood",
    "its answers",
    "bystander's ms",
    "Postgres tx/s",
    "Postgres conns",
    "Redis conns",
    "Redis MB",
    "edge MB",
    "worker MB",
  ],
  rows.map((row) => Object.values(row).map((value) => (typeof value === "number" ? format(value) : value))),
);
await deployment.close();
await stores.close();
console.log(
  failures.length > 0 ? `\nFailed: ${[...new Set(failures)].join("; ")}.` : "\nNothing exited, and nothing leaked.",
);
process.exitCode = failures.length > 0 ? 1 : 0;
