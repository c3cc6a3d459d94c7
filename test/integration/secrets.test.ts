import { execFile } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { postgresProgram } from "../../src/dev/programs.ts";
import { ok } from "../support/caller.ts";
import { linkHolder } from "../support/helpers.ts";
import { deployOn } from "../support/shared.ts";
import { startStores } from "../support/stores.ts";
import { casesFor } from "./http/cases.ts";
import { startReceiver } from "./http/receiver.ts";

// Stores of its own, so that Redis's append-only file holds every write that this deployment ever made.
const stores = await startStores();
const app = await deployOn(stores, { env: { LOG_LEVEL: "trace" } });
afterAll(() => app.close().then(stores.close));

const { desk, ops } = app;
const { cases, callers, send } = await casesFor(app);
const owner = callers.counterparty;
// Receivers often quote a request in their error.
const echo = await startReceiver((body) => [500, body]);
const asOps = { headers: { authorization: `Basic ${btoa(`anyone:${ops.secret}`)}` } };
const SECRET = /fq[tkl]_[\w-]{40,}|fql[a-z0-9]{28}/g;
const asCsv = { headers: { accept: "text/csv" } };

/** Every token, key and link secret that was sent or shown. */
const secrets = new Set([desk.secret, ops.secret, owner.secret]);
function note(anything) {
  for (const secret of JSON.stringify(anything).match(SECRET) ?? []) secrets.add(secret);
  return anything;
}

/** Accepted through a relay. Its id shows that a search looks in the right place. */
const traced = note(await app.quote(owner));
const stuck = note(await app.quote(owner));

async function useEveryRoute() {
  for (const [route, { prepare }] of Object.entries(cases)) {
    const request = note(await prepare());
    for (const key of [route, route, `${route} anew`]) note(await send(route, request, { key }));
  }
}

async function acceptByRelayAndLink() {
  const relay = await ok(desk.post("/v1/relays", { counterpartyId: owner.id }));
  const body = JSON.stringify({ type: "quote.accepted", data: { token: traced.token } });
  const now = new Date();
  const headers = {
    "webhook-id": "msg_1",
    "webhook-timestamp": `${Math.floor(now / 1000)}`,
    "webhook-signature": new Webhook(relay.secret).sign("msg_1", now, body),
  };
  const deliver = (body) => app.caller().post(`/v1/relays/${relay.id}/accepts`, body, { headers });
  await vi.waitFor(() => ok(deliver(body)), 30_000);
  await deliver(`${body} `);

  const quote = note(await app.quote(owner));
  const link = await linkHolder(app, quote);
  secrets.add(link.secret);
  await ok(link.accept(quote));
}

async function failAnAcceptAndADelivery() {
  await app.sql(`alter table trades add constraint planted check (quote_id <> '${stuck.id}')`);
  await ok(owner.accept(stuck, { wait: 0 }));
  const hook = await ok(
    desk.post("/v1/webhooks", { url: echo.url, allowPrivate: true, counterpartyId: owner.id, types: ["quote.issued"] }),
  );
  const { token } = note(await app.quote(owner));
  await vi.waitFor(async () => {
    expect(echo.bodies.join()).toContain(token);
    expect((await ok(desk.get(`/v1/webhooks/${hook.id}/deliveries`))).data[0].responseStatus).toBe(500);
    expect(await pagesAt("/ops/queues/api/queues?activeQueue=accepts&status=failed")).toContain(stuck.id);
  }, 30_000);
}

async function misplaceSecrets() {
  const { token } = traced;
  await owner.post("/v1/accepts", `{"token": ${token}}`);
  await owner.post("/v1/accepts", { [token]: true }, { key: token });
  await (await app.counterparty()).accept({ token });
  await app.caller(token).get("/v1/me");
  await app.caller().get(`/v1/me?key=${owner.secret}`);
  await owner.get(`/v1/accepts/${token}`);
  await owner.get(`/${token}`);
  await app.caller().get(`/accept/${traced.id}%23${(await linkHolder(app, traced)).secret}`);
  await ops.get(`/ops?q=${token}`, asOps);
  await ops.get("/ops/queues", { headers: { authorization: `Basic ${btoa(`${desk.secret}:${desk.secret}`)}` } });

  // A request that fails in a way that nobody foresaw is logged.
  await app.sql("alter table quotes rename to hidden");
  expect((await owner.get(`/v1/quotes?reference=${token}`)).status).toBe(500);
  await app.sql("alter table hidden rename to quotes");
}

async function pagesAt(...paths) {
  const answers = await Promise.all(paths.map((path) => ops.get(path, path.startsWith("/ops") ? asOps : {})));
  expect(answers.map(({ status }) => status)).toEqual(paths.map(() => 200));
  return answers.map(({ text }) => text).join("\n");
}

beforeAll(async () => {
  await useEveryRoute();
  await acceptByRelayAndLink();
  await failAnAcceptAndADelivery();
  await misplaceSecrets();
  note(await ok(desk.get("/v1/quotes?limit=1000")));
}, 180_000);

const PLACES = {
  "a dump of Postgres": async () =>
    (await promisify(execFile)(postgresProgram("pg_dump"), [app.databaseUrl], { maxBuffer: 2 ** 28 })).stdout,

  async "Redis's files"() {
    const entries = await readdir(stores.redisDir, { recursive: true, withFileTypes: true });
    const files = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
    return (await Promise.all(files.map((file) => readFile(file, "latin1")))).join("\n");
  },

  async "Bull Board"() {
    const { queues } = JSON.parse(await pagesAt("/ops/queues/api/queues"));
    const lists = queues.flatMap(({ name, statuses }) =>
      statuses.map((status) => `/ops/queues/api/queues?activeQueue=${name}&status=${status}&jobsPerPage=1000`),
    );
    return pagesAt(...lists);
  },

  "the ops page and the metrics": () =>
    pagesAt("/ops", `/ops?q=${traced.id}`, `/ops?q=${stuck.id}`, "/ops?q=PO-1", "/metrics"),

  async "anything else that ops can read"() {
    const readable = Object.keys(cases).filter((route) => cases[route].roles.includes("ops"));
    const texts = [];
    for (const route of readable) texts.push((await send(route, await cases[route].prepare(), { caller: ops })).text);
    for (const { id } of (await ok(ops.get("/v1/webhooks"))).data)
      texts.push(await pagesAt(`/v1/webhooks/${id}/deliveries`));
    return texts + (await pagesAt("/v1/events?limit=1000", "/v1/quotes?limit=1000"));
  },

  async "anyone's exports"() {
    const texts = [];
    for (const caller of [desk, ops, owner]) {
      for (const list of ["trades", "accepts", "balances", "events"])
        texts.push((await caller.get(`/v1/${list}`, asCsv)).text);
    }
    return texts.join("\n");
  },

  "the logs": () => [...app.edges, ...app.workers].map(({ output }) => output).join("\n"),
};

test.each(Object.keys(PLACES))("no token, API key or link secret is in %s", async (place) => {
  const text = await PLACES[place]();
  expect(text.includes(traced.id)).toBe(true);
  expect(new Set([...secrets].map((secret) => secret.slice(0, 3)))).toEqual(new Set(["fqt", "fqk", "fql"]));

  // The part that cannot be guessed is looked for alone, and in hex, as Postgres dumps bytes.
  const cores = [...secrets].map((secret) => (/^fq[tl]_/.test(secret) ? secret.slice(41, 63) : secret.slice(4)));
  const needles = [...cores, app.env.FIRMQUOTE_SECRET].flatMap((core) => [core, Buffer.from(core).toString("hex")]);
  expect([...needles, asOps.headers.authorization].filter((needle) => text.includes(needle))).toEqual([]);
  expect(text.match(SECRET)).toBeNull();
});

test("no event holds a signing secret, or the password, path or query of a webhook's URL", async () => {
  const url = "https://books:hidden-password@books.invalid/hidden-path?hidden-query";
  const hook = await ok(owner.post("/v1/webhooks", { url, types: ["order.expired"] }));
  await ok(owner.delete(`/v1/webhooks/${hook.id}`));
  const { text } = await desk.get("/v1/events", asCsv);
  const types = "key.created key.revoked link.created relay.created relay.changed relay.deleted webhook.retried";
  for (const needle of [hook.id, ...types.split(" ")]) expect(text).toContain(needle);
  expect(text).not.toMatch(/whsec_|hidden-|secret/i);
});
