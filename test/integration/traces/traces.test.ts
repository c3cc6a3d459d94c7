import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { termsFor } from "../../support/deployment.ts";
import { deployForFile, idsOf, standingHolder, times, whileLocked } from "../../support/helpers.ts";
import { patient } from "../../support/shared.ts";
import { envelope, newRelay, signed } from "../relays/relay.ts";
import { acceptBehindLock, sending, whilePaused } from "./support.ts";

// Real processes, started with the lines of docs/monitoring.md, send their spans to a receiver of OTLP over HTTP.

const exported = [];
const receiver = createServer(async (request, response) => {
  exported.push(await text(request));
  response.writeHead(200, { "content-type": "application/json" }).end("{}");
});
await once(receiver.listen(0, "127.0.0.1"), "listening");

const section = readFileSync("docs/monitoring.md", "utf8").split("### Traces")[1];
const block = (language) => new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "ms").exec(section)[1];
// Here, so that the SDK is found in node_modules.
const folder = mkdtempSync(resolve("node_modules/.cache/tracing-"));
writeFileSync(join(folder, "tracing.mjs"), block("js"));
const settings = block("sh")
  .replace("./tracing.mjs", join(folder, "tracing.mjs"))
  .replace("localhost:4318", `127.0.0.1:${receiver.address().port}`);
const env = Object.fromEntries(
  [...settings.matchAll(/^export (\w+)="(.*)"$/gm)].map(([, name, value]) => [name, value]),
);

const timings = patient({ waits: { flushSpansMs: 30_000, withdrawalLockMs: 200 } });
const app = await deployForFile({ env: { ...env, OTEL_BSP_SCHEDULE_DELAY: "50" }, timings });
afterAll(() => {
  receiver.close().closeAllConnections();
  rmSync(folder, { recursive: true });
});
const [acme, relay] = [await app.counterparty(), await newRelay(app)];

const plain = ({ arrayValue, intValue, stringValue }) =>
  arrayValue?.values.map(plain) ?? stringValue ?? Number(intValue);
const allSpans = () =>
  exported
    .flatMap((body) => JSON.parse(body).resourceSpans.flatMap(({ scopeSpans }) => scopeSpans))
    .flatMap(({ spans }) => spans)
    .map(({ attributes, ...span }) => ({
      ...span,
      ...Object.fromEntries(attributes.map(({ key, value }) => [key.replace("firmquote.", ""), plain(value)])),
      start: Number(span.startTimeUnixNano) / 1e6,
      end: Number(span.endTimeUnixNano) / 1e6,
    }));

function newTrace(flags = "01") {
  const [traceId, spanId] = [16, 8].map((bytes) => randomBytes(bytes).toString("hex"));
  const spans = (name) => allSpans().filter((span) => span.traceId === traceId && span.name.startsWith(name));
  return {
    spanId,
    spans,
    headers: { traceparent: `00-${traceId}-${spanId}-${flags}` },
    /** A worker ends an accept's transaction after its waits, so by then the trace is whole. */
    async whole() {
      await expect.poll(() => spans("POST").length > 0 && spans("transaction").length > 0).toBe(true);
      return { edge: spans("POST")[0], waits: spans("queue wait"), transactions: spans("transaction") };
    },
  };
}

test("a caller's trace leads from the edge through a wait for a lock to the commit", async () => {
  const [trace, quote] = [newTrace(), await app.quote(acme)];
  const headers = { ...trace.headers, "x-request-id": "traced" };
  const { decidedAt } = await acceptBehindLock(app, acme, quote, headers, 1000);

  const { edge, waits, transactions } = await trace.whole();
  expect(edge).toMatchObject({
    name: "POST /v1/accepts",
    parentSpanId: trace.spanId,
    request_id: "traced",
    counterparty_id: acme.id,
    "http.response.status_code": 202,
  });
  const child = { parentSpanId: edge.spanId, quote_ids: [quote.id] };
  expect(transactions).toMatchObject([{ ...child, results: ["accepted"] }]);
  const locked = waits.find((wait) => wait["wait.reason"] === `the counterparty ${acme.id} is locked`);
  expect(locked).toMatchObject(child);
  expect(locked.end - locked.start).toBeGreaterThan(500);
  expect(waits.at(-1).end).toBeCloseTo(transactions[0].start, 0);
  expect(transactions[0].end).toBeGreaterThanOrEqual(Date.parse(decidedAt) - 1);
});

test("requests that share a trip to Redis and a transaction keep to their own traces", async () => {
  const calls = await times(20, async (i) => {
    const owner = i % 2 ? acme : relay.owner;
    return { owner, trace: newTrace(i < 18 ? "01" : "00"), quotes: await app.quotes(owner, i === 0 ? 30 : 1) };
  });
  await whilePaused(app, () =>
    Promise.all(calls.map(({ owner, trace, quotes }) => ok(owner.acceptBatch(quotes, sending(trace.headers, 0))))),
  );

  for (const { trace, quotes } of calls.slice(0, 18)) {
    const { edge, waits, transactions } = await trace.whole();
    expect(trace.spans("POST")).toHaveLength(1);
    expect(transactions).toMatchObject([{ accepts: quotes.length, batch_size: 49 }]);
    for (const span of [...waits, ...transactions])
      expect(span).toMatchObject({ parentSpanId: edge.spanId, quote_ids: idsOf(quotes).slice(0, 10) });
  }
  for (const { trace } of calls.slice(18)) expect(trace.spans("")).toEqual([]);
});

test("a relayed accept is followed, and one with a malformed traceparent starts a trace of its own", async () => {
  const [trace, [relayed, direct]] = [newTrace(), await app.quotes(relay.owner, 2)];
  await ok(
    relay.deliver(envelope(relayed), { headers: (body) => ({ ...signed(relay.secret, body), ...trace.headers }) }),
  );
  expect((await trace.whole()).edge.name).toBe("POST /v1/relays/{id}/accepts");

  await ok(relay.owner.accept(direct, sending({ traceparent: "00-zz-1", "x-request-id": "malformed" })));
  const edge = () => allSpans().find((span) => span.request_id === "malformed");
  const children = () => allSpans().filter((span) => edge() && span.parentSpanId === edge().spanId);
  await expect.poll(() => children().at(-1)).toMatchObject({ name: "transaction", quote_ids: [direct.id] });
  expect(edge().parentSpanId).toBeUndefined();
});

test("a command has its transaction, also if a worker finishes it", async () => {
  const [issuing, cancelling] = [newTrace(), newTrace()];
  const quote = await ok(app.desk.post("/v1/quotes", termsFor(acme), issuing));
  const { edge, transactions } = await issuing.whole();
  expect(transactions.at(-1)).toMatchObject({ parentSpanId: edge.spanId, command: "issueQuote" });

  await whileLocked(app, "select from quotes where id = $1 for update", [quote.id], async () => {
    expect((await app.desk.post(`/v1/quotes/${quote.id}/cancel`, {}, cancelling)).body.recorded).toBe(true);
  });
  const tries = () => cancelling.spans("transaction").map((span) => span["error.type"] ?? span.command);
  await expect.poll(tries).toEqual(expect.arrayContaining(["lock_timeout", "cancelQuote"]));
  expect((await cancelling.whole()).edge).toMatchObject({ "http.response.status_code": 503, status: { code: 2 } });
});

test("the last spans are sent at shutdown, and no span holds a secret, wherever a caller puts one", async () => {
  const [quote, stuck, last] = await app.quotes(acme, 3);
  const link = await standingHolder(app, acme);
  const secrets = [quote.token, stuck.token, acme.secret, app.desk.secret, link.secret, relay.secret, relay.id];
  for (const secret of secrets.slice(0, -1)) {
    const headers = { "x-request-id": secret, tracestate: `k=${secret}`, baggage: `k=${secret}`, "user-agent": secret };
    const options = sending({ ...newTrace().headers, ...headers });
    const escaped = encodeURIComponent(secret);
    await acme.get(`/v1/quotes/${escaped}?token=${escaped}`, options);
    await app.desk.put(`/v1/counterparties/${escaped}`, { [secret]: 1 }, options);
    await app.desk.post("/v1/quotes", termsFor(acme, { replaces: secret, reference: secret }), options);
    await ok(link.accept(quote, { reference: secret, ...options }));
  }
  // A failure whose message quotes a token.
  await app.sql(`
    create function fail() returns trigger language plpgsql as 'begin raise ''cannot book %'', new.counterparty_reference; end';
    create trigger fail before insert on trades for each row execute function fail()`);
  const failing = newTrace();
  await ok(acme.accept(stuck, { reference: stuck.token, ...sending(failing.headers, 0) }));
  await expect.poll(async () => app.redis.hget(`${await app.prefix()}:reasons`, stuck.id)).toContain(stuck.token);
  await app.sql("drop trigger fail on trades");
  expect((await failing.whole()).waits.map((wait) => wait["wait.reason"]).join()).toContain("cannot be applied");

  // These would send nothing for an hour.
  await Promise.all([...app.edges, ...app.workers].map((running) => running.stop()));
  const seldom = { OTEL_BSP_SCHEDULE_DELAY: "3600000" };
  const restarted = await Promise.all([app.startEdge(seldom), app.startWorker(seldom)]);
  const trace = newTrace();
  await ok(acme.accept(last, sending(trace.headers)));
  expect(trace.spans("")).toEqual([]);
  expect(await Promise.all(restarted.map((running) => running.stop()))).toEqual([0, 0]);
  expect(new Set(trace.spans("").map(({ name }) => name))).toEqual(
    new Set(["POST /v1/accepts", "queue wait", "transaction"]),
  );

  const all = exported.join("\n");
  expect(all).toContain('"stringValue":"firmquote"');
  expect(secrets.filter((secret) => all.includes(secret.slice(-20)))).toEqual([]);
  expect(all).not.toMatch(/fq[ktl]_|whsec_/);
});
