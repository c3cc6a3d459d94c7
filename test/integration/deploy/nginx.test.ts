import { once } from "node:events";
import { createServer, get, request } from "node:http";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deployForFile, times } from "../../support/helpers.ts";
import { startEdgeBehindNginx, startNginx } from "../../support/nginx.ts";

const app = await deployForFile({ edges: 0, workers: 0 });
const nginx = await startEdgeBehindNginx(app);
afterAll(nginx.close);
const through = { edge: nginx };
const acme = await app.counterparty();

/** Sends the path exactly as it is written, which fetch would not. It carries an ops key, in the form that it needs. */
async function statusOf(base, path) {
  const { port, pathname } = new URL(base);
  const authorization = /metrics/.test(path) ? `Bearer ${app.ops.secret}` : `Basic ${btoa(`ops:${app.ops.secret}`)}`;
  const sent = get({
    host: "127.0.0.1",
    port,
    path: pathname.replace(/\/$/, "") + path,
    headers: { authorization },
  });
  const [response] = await once(sent, "response");
  return response.resume().statusCode;
}

/** Spellings that the edge does serve. */
const PRIVATE = [
  "/ops",
  "//ops",
  "/%6fps",
  "/ops?v1/",
  "/ops/queues/api/queues",
  "/metrics",
  "//metrics/",
  "/./metrics",
  "/v1/../metrics",
  "/ops/queues/queue/..%2F..%2F..%2Fv1",
];

test.for(PRIVATE)("%s is served to operators, and not to the public", async (path) => {
  expect([await statusOf(nginx.opsUrl, path), await statusOf(nginx.url, path)]).toEqual([200, 404]);
});

test("with no prefix, too, only the public paths pass", async () => {
  const bare = await startNginx([app.url], { prefix: "" });
  onTestFinished(bare.close);
  const encoded = ["/v1%2F..%2Fops", "/%2Fops", "/v1/%2e%2E/metrics", "/docs/.%2e/ops", "/v1/..\\metrics"];
  for (const path of [...PRIVATE, ...encoded]) expect(await statusOf(bare.url, path), path).toBe(404);
  for (const path of ["/healthz", "//docs", "/openapi.json"]) expect(await statusOf(bare.url, path), path).toBe(200);
});

test("links, relay URLs and a 202's Location keep the prefix, and a long poll gets its answer", async () => {
  const quote = await app.quote(acme);
  expect((await ok(app.desk.post(`/v1/quotes/${quote.id}/link`))).url).toContain(`${nginx.url}/accept/${quote.id}#`);
  expect((await ok(app.desk.post("/v1/relays", { counterpartyId: acme.id }))).url).toContain(`${nginx.url}/v1/relays/`);

  const { status, headers } = await acme.accept(quote, { wait: 0, ...through });
  expect([status, headers.location]).toEqual([202, `/fq/v1/accepts/${quote.id}`]);
  const poll = acme.get(headers.location, { edge: { url: new URL(nginx.url).origin }, headers: { prefer: "wait=30" } });
  await app.startWorker();
  expect(await ok(poll)).toMatchObject({ status: "accepted" });
});

test("a body of 2 MiB passes, and the edge itself refuses a larger one", async () => {
  const body = JSON.stringify({ name: "Big", creditLimits: "unlimited" });
  const put = (bytes) => app.desk.put("/v1/counterparties/big", body.padEnd(bytes), through);
  expect(await ok(put(2 ** 21))).toMatchObject({ name: "Big" });
  expect((await put(2 ** 21 + 1)).body).toMatchObject({ code: "too_large" });
});

test("a stream is passed on as it comes, and a path as it was written", async () => {
  const upstream = createServer((request, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" }).write(`data: ${request.url}\n\n`);
  });
  await once(upstream.listen(0, "127.0.0.1"), "listening");
  const front = await startNginx([`http://127.0.0.1:${upstream.address().port}`]);
  onTestFinished(() => front.close().then(() => upstream.close().closeAllConnections()));

  const path = "/v1/events/EUR%2FUSD?after=a%2Fb/../c";
  const reader = (await fetch(front.url + path)).body.pipeThrough(new TextDecoderStream()).getReader();
  expect((await reader.read()).value).toBe(`data: ${path}\n\n`);
  await reader.cancel();
});

/** Sends a call through nginx on a connection of its own, which stays open until the test ends. */
function hold(caller, path, headers, body) {
  const sent = request(nginx.url + path, {
    method: body ? "POST" : "GET",
    agent: false,
    headers: { authorization: `Bearer ${caller.secret}`, ...headers },
  });
  onTestFinished(() => sent.destroy());
  const call = { status: undefined };
  const answered = once(sent.end(body), "response").then(
    ([response]) => response.on("error", () => {}).resume().statusCode,
    (error) => error.code,
  );
  return Object.assign(call, { answered: answered.then((status) => (call.status = status)) });
}

const stream = (caller) => hold(caller, "/v1/events?after=now", { accept: "text/event-stream" }).answered;

async function expectBrakesWork(owner) {
  const quote = await app.quote(owner);
  const scope = { counterpartyId: owner.id };
  await ok(app.desk.post(`/v1/quotes/${quote.id}/cancel`, undefined, through));
  await ok(app.desk.post("/v1/quotes/cancel", scope, through));
  await ok(app.desk.post("/v1/halts", { ...scope, reason: "A drill" }, through));
  await ok(app.desk.put(`/v1/counterparties/${owner.id}`, { suspended: true }, through));
  await ok(app.desk.delete(`/v1/keys/${owner.keyId}`, through));
}

test("at nginx's stock limits, one key's excess streams are refused, and everyone else is served", async () => {
  const [greedy, other] = [await app.counterparty(), await app.counterparty()];
  const statuses = [];
  for (let i = 0; i < 6; i++) statuses.push(...(await times(127, () => stream(greedy))));
  expect(new Set(statuses)).toEqual(new Set([200, 429]));
  expect(await greedy.get("/v1/%65vents", through)).toMatchObject({
    status: 429,
    headers: { "retry-after": "1", "content-type": "application/problem+json" },
    body: { code: "too_many_requests" },
  });

  expect([await stream(other), await stream(app.desk)]).toEqual([200, 200]);
  expect((await ok(greedy.accept(await app.quote(greedy), through))).status).toBe("accepted");
  await expectBrakesWork(other);
});

test("the desk can stop trading however many calls wait, under however many keys", async () => {
  await app.killWorkers();
  const [greedy, other] = [await app.counterparty(), await app.counterparty()];
  const { token } = await app.quote(greedy);
  for (const key of await times(6, () => app.newKey(greedy.id))) {
    await times(40, () => stream(key));
    const calls = Array.from({ length: 50 }, () =>
      hold(key, "/v1/accepts", { prefer: "wait=30" }, JSON.stringify({ token })),
    );
    // This paces the calls, so that nginx has few that it has not read yet.
    await hold(key, "/healthz").answered;
    expect(calls.filter(({ status }) => status !== undefined && status !== 429)).toEqual([]);
  }
  await expect.poll(async () => (await other.get("/v1/me", through)).status).toBe(429);
  await expectBrakesWork(other);
});
