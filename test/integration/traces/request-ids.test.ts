import { randomUUID } from "node:crypto";
import { request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { Firmquote } from "../../../src/client/index.ts";
import { BOUNDS, WAITS } from "../../../src/platform/bounds.ts";
import { ok } from "../../support/caller.ts";
import { deployForFile, standingHolder } from "../../support/helpers.ts";
import { foundOnOps } from "../ops/support.ts";
import { envelope, newRelay, signed } from "../relays/relay.ts";
import { acceptBehindLock, sending, whilePaused } from "./support.ts";

// No SDK is loaded here.

const app = await deployForFile();
const [acme, prefix, relay] = [await app.counterparty(), await app.prefix(), await newRelay(app)];
const [[edge], [worker]] = [app.edges, app.workers];

const NEW_ID = /^[0-9a-f]{20}$/;
const named = (id, wait) => sending({ "x-request-id": id }, wait);
const idOf = async (call) => (await call).headers["x-request-id"];
const linesWith = (running, id) => running.logs().filter(({ requestIds }) => requestIds?.includes(id));

test("every kind of answer has the caller's id, or a new one", async () => {
  const bearer = { authorization: `Bearer ${app.desk.secret}` };
  const kinds = [
    [200, "/v1/me", bearer],
    [200, "/v1/trades", { ...bearer, accept: "text/csv" }],
    [200, "/v1/events", { ...bearer, accept: "text/event-stream" }],
    [400, "/v1/trades?limt=1", bearer],
    [401, "/v1/me"],
    [401, "/ops"],
    [404, "/nowhere"],
    [302, "/"],
    ...["/desk", "/docs", "/openapi.json", "/healthz"].map((path) => [200, path]),
  ];
  const ids = new Set();
  for (const [status, path, headers] of kinds) {
    for (const own of [{}, { "x-request-id": "mine-1" }]) {
      const answer = await fetch(app.url + path, { headers: { ...headers, ...own }, redirect: "manual" });
      await answer.body?.cancel();
      const id = answer.headers.get("x-request-id");
      expect([path, answer.status, id]).toEqual([path, status, own["x-request-id"] ?? expect.stringMatching(NEW_ID)]);
      ids.add(id);
    }
  }
  expect(ids.size).toBe(kinds.length + 1);
});

test("a 429 has it too", async () => {
  // Each 8 KiB of a body counts as a call, so the first of these fills the lane while its body is awaited.
  const owner = await app.counterparty();
  const headers = { authorization: `Bearer ${owner.secret}`, "content-length": BOUNDS.calls * 8192 };
  const answers = [];
  for (const id of ["heavy", "heavy"]) {
    const heavy = request(`${app.url}/v1/orders`, { method: "POST", headers: { ...headers, "x-request-id": id } });
    heavy.on("response", (answer) => answers.push(answer)).on("error", () => {});
    heavy.flushHeaders();
    onTestFinished(() => void heavy.destroy());
  }
  await expect.poll(() => answers[0]?.statusCode).toBe(429);
  expect(answers[0].headers["x-request-id"]).toBe("heavy");
});

test("an id that is malformed or holds a secret is replaced, gets into no log or table, and refuses no accept", async () => {
  const [{ token }, link] = [await app.quote(acme), await standingHolder(app, acme)];
  const secrets = [token, app.desk.secret, `id-${app.ops.secret}`, acme.secret.slice(4), link.secret, relay.secret];
  const malformed = ["", "x".repeat(129), "x".repeat(8000), "a b", 'a"b', "a\\b", "<b>", "é", "a, b"];
  for (const id of [...secrets, ...malformed]) {
    const headers = { "x-request-id": id, traceparent: id };
    const answer = await acme.accept(await app.quote(acme), sending(headers));
    expect([answer.body.status, answer.headers["x-request-id"]]).toEqual(["accepted", expect.stringMatching(NEW_ID)]);
    // A slow accept has a second line, which says what it waited for.
    await expect
      .poll(() => linesWith(worker, answer.headers["x-request-id"])[0])
      .toMatchObject({ msg: "accepts decided" });
  }
  const kept = edge.output + worker.output + JSON.stringify(await app.sql("select * from outcomes"));
  expect(secrets.filter((secret) => kept.includes(secret))).toEqual([]);
  expect(await idOf(acme.get("/v1/me", named("twice, twice")))).toBe("twice");
});

const WAYS = {
  alone: (quotes, headers, wait) => relay.owner.accept(quotes[0], sending(headers, wait)),
  "in a batch": (quotes, headers, wait) => relay.owner.acceptBatch(quotes, sending(headers, wait)),
};

test.each(
  Object.keys(WAYS).flatMap((way) => [
    [way, "its own", randomUUID()],
    [way, "a new"],
  ]),
)("an accept sent %s is found by %s id while it waits, and once it is decided", async (way, _, own) => {
  const [other, ...quotes] = await app.quotes(relay.owner, way === "alone" ? 2 : 4);
  await ok(relay.owner.accept(other));
  const expectFound = async (id, state) => {
    const found = await foundOnOps(app, id);
    for (const quote of quotes) expect(found).toContain(quote.id);
    expect(found).toContain(`in request ${id}`);
    expect(found).toContain(state);
    expect(found).not.toContain(other.id);
  };
  const id = await whilePaused(app, async () => {
    const id = await idOf(WAYS[way](quotes, own && { "x-request-id": own }, 0));
    await expectFound(id, "waiting to be decided");
    return id;
  });
  for (const quote of quotes) await ok(relay.owner.poll(quote, { wait: 30 }));
  await app.settled();
  await expectFound(id, "Accepted after");
  const quoteIds = quotes.map((quote) => quote.id);
  await expect.poll(() => linesWith(edge, id)).toMatchObject([{ msg: "accepts recorded", quoteIds }]);
  await expect.poll(() => linesWith(worker, id)[0]).toMatchObject({ msg: "accepts decided", accepted: quoteIds });
});

test("a relayed accept and a rejected one are found", async () => {
  const [relayed, cancelled] = await app.quotes(relay.owner, 2);
  const headers = (body) => ({ ...signed(relay.secret, body), "x-request-id": "relayed" });
  await ok(relay.deliver(envelope(relayed), { headers }));
  await ok(app.desk.post(`/v1/quotes/${cancelled.id}/cancel`));
  const id = await idOf(relay.owner.accept(cancelled));
  await app.settled();
  expect(await foundOnOps(app, " relayed ")).toContain(relayed.id);
  expect(await foundOnOps(app, id)).toMatch(new RegExp(`${cancelled.id}.*Rejected after`));
  expect(await foundOnOps(app, "never-sent")).toContain("No quote, accept, order or trade was found");
});

test("an id in the edge's form is found whatever time it holds, and is indexed only if that time is off", async () => {
  const now = Math.floor(Date.now() / 1000);
  for (const seconds of [-3600, -10, 0, 2, 3600]) {
    const [id, quote] = [`${(now + seconds).toString(16)}${"0".repeat(12)}`, await app.quote(acme)];
    const { decidedAt } = await ok(acme.accept(quote, named(id)));
    await app.settled();
    expect(await foundOnOps(app, id)).toContain(quote.id);
    const afterMs = Date.parse(decidedAt) - 1000 * (now + seconds);
    const indexed = await app.count("outcomes_by_request where quote_id = $1", quote.id);
    expect(indexed).toBe(afterMs >= -1000 && afterMs < 10_000 ? 0 : 1);
  }
});

test("the first id and the latest repeat's find an accept, and the log has every repeat's", async () => {
  const quote = await app.quote(acme);
  const metadata = { rid: "not-an-id" };
  const finding = async (...ids) => Promise.all(ids.map(async (id) => (await foundOnOps(app, id)).includes(quote.id)));
  await whilePaused(app, async () => {
    for (const id of ["first", "second"]) await ok(acme.accept(quote, { metadata, ...named(id, 0) }));
    expect(await finding("first", "second")).toEqual([true, true]);
  });
  await ok(acme.poll(quote, { wait: 30 }));
  await app.settled();
  expect(await finding("first", "second")).toEqual([true, true]);
  expect(await idOf(acme.accept(quote, named("late")))).toBe("late");
  await app.settled();
  expect(await finding("first", "second", "late", "not-an-id")).toEqual([true, false, true, false]);
  expect(await foundOnOps(app, "late")).toMatch(/in request first.*3 times in all, last in request late/);
  await expect.poll(() => linesWith(edge, "second")).toMatchObject([{ msg: "accepts repeated", quoteIds: [quote.id] }]);
  expect(await app.redis.ttl(`${prefix}:repeats:ids`)).toBeGreaterThan(0);
});

test("an accept that waits 3 s for a lock says so in its story and the log, and leaves nothing in Redis", async () => {
  const quote = await app.quote(acme);
  await acceptBehindLock(app, acme, quote, { "x-request-id": "locked-out" }, 3000);

  const reason = `the counterparty ${acme.id} is locked`;
  const story = new RegExp(`Accept received.*Waited ([\\d.]+) s: ${reason}.*Accepted after`);
  expect(Number(story.exec(await foundOnOps(app, "locked-out"))?.[1])).toBeGreaterThanOrEqual(3);
  const waited = () => linesWith(worker, "locked-out").find(({ msg }) => msg === "accepts waited");
  await expect.poll(waited).toMatchObject({ reason, quoteIds: [quote.id] });
  expect(waited().longestMs).toBeGreaterThanOrEqual(2990);
  expect(await app.redis.exists(`${prefix}:waits`)).toBe(0);
  const quick = "outcomes where waits is not null and decided_at - received_at < $1 * interval '1 ms'";
  expect(await app.count(quick, WAITS.slowAcceptMs)).toBe(0);
});

test("the library's errors carry the id of the last answer", async () => {
  const client = (key) => new Firmquote({ url: app.url, key });
  const requestId = expect.stringMatching(NEW_ID);
  await expect(client(acme.secret).getQuote(randomUUID())).rejects.toMatchObject({ name: "RefusedError", requestId });
  const [good, foreign] = [await app.quote(acme), await app.quote(relay.owner)];
  const [, refused] = await client(acme.secret).acceptBatch([good, foreign].map(({ token }) => ({ token })));
  await expect.poll(() => linesWith(edge, refused.error.requestId)).toMatchObject([{ quoteIds: [good.id] }]);

  const quote = await app.quote(acme);
  await whilePaused(app, async () => {
    const giveUp = new AbortController();
    const onRetry = ({ pending }) => pending && giveUp.abort();
    const impatient = new Firmquote({ url: app.url, key: acme.secret, onRetry });
    const error = await impatient.accept(quote.token, { signal: giveUp.signal }).catch((error) => error);
    expect(error).toMatchObject({ name: "OutcomeUnknownError", requestId });
    await expect.poll(() => linesWith(edge, error.requestId)).toMatchObject([{ quoteIds: [quote.id] }]);
  });
  await ok(acme.poll(quote, { wait: 30 }));
  await app.settled();
});

test("an accept that sat through a pause says so", async () => {
  const [owner, leases] = [await app.counterparty(), `${prefix}:leases`];
  const quote = await app.quote(owner);
  await whilePaused(app, async () => {
    await ok(owner.accept(quote, { wait: 0 }));
    // A renewed lease shows that the worker has met the pause, and that half a second has passed.
    const lease = () => app.redis.hget(leases, owner.id);
    await expect.poll(lease).not.toBeNull();
    const first = await lease();
    await expect.poll(lease).not.toBe(first);
  });
  await ok(owner.poll(quote, { wait: 30 }));
  expect(await foundOnOps(app, quote.id)).toMatch(/Waited [\d.]+ m?s: the queue is paused.*Accepted after/);
});

test("an accept that sat through an outage of Postgres says so", async () => {
  const quote = await app.quote(acme);
  await app.sql(`
    create function shut_down() returns trigger language plpgsql as 'begin raise admin_shutdown; end';
    create trigger shut_down before insert on trades execute function shut_down()`);
  await ok(acme.accept(quote, { wait: 0 }));
  await expect.poll(() => worker.output).toContain("admin_shutdown");
  await app.sql("select pg_sleep($1)", WAITS.slowAcceptMs / 1000);
  await app.sql("drop trigger shut_down on trades");
  await ok(acme.poll(quote, { wait: 30 }));
  await app.settled();
  expect(await foundOnOps(app, quote.id)).toMatch(/Waited [\d.]+ m?s: Postgres is unavailable.*Accepted after/);
});

test("an accept that only Postgres holds is found, also after it has been recovered", async () => {
  const quote = await app.quote(acme);
  await worker.stop();
  expect((await acme.accept(quote, named("saved", 0))).status).toBe(202);
  await app.redis.del(`${prefix}:pending`, `${prefix}:waiting`, `${prefix}:waiting:${acme.id}`);
  expect(await foundOnOps(app, "saved")).toMatch(new RegExp(`${quote.id}.*in request saved.*is saved in Postgres`));

  await app.startWorker();
  await ok(acme.poll(quote, { wait: 30 }));
  await app.settled();
  expect(await foundOnOps(app, "saved")).toMatch(
    /in request saved.*Waited .*: it is queued for a worker.*Accepted after/,
  );
});
