import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "svix";
import { afterAll, beforeAll, describe, test } from "vitest";
import { webhookHealth } from "../../../src/delivery/webhooks/health.ts";
import { pruneDeliveries } from "../../../src/delivery/webhooks/prune.ts";
import { withPostgres } from "../../../src/platform/postgres/pool.ts";
import { ok } from "../../support/caller.ts";
import { deploy, patient } from "../../support/shared.ts";
import { hang, startReceiver, status, subscribe } from "./receiver.ts";

let deployment;
beforeAll(async () => {
  deployment = await deploy({ workers: 2, timings: patient({ webhookTimeoutMs: 120_000 }) });
});
afterAll(() => deployment.close());

const secondsToNext = ({ lastAttemptAt, nextAttemptAt }) =>
  (Date.parse(nextAttemptAt) - Date.parse(lastAttemptAt)) / 1000;

/** Resolves with a webhook's first delivery, once this many attempts at it are recorded. */
async function attempted({ expect }, hook, attempts) {
  const recorded = (delivery) =>
    delivery?.attempts >= attempts && (delivery.nextAttemptAt || delivery.status !== "pending");
  let first;
  await expect
    .poll(
      async () => {
        [first] = await hook.deliveries();
        return recorded(first);
      },
      { timeout: 40_000, interval: 100 },
    )
    .toBeTruthy();
  return first;
}

/** Resolves once an event that comes after all earlier ones has been delivered elsewhere. */
async function dispatcherPassed(t) {
  const witness = await subscribe(deployment, t);
  await deployment.quote(witness.owner);
  await attempted(t, witness, 1);
}

const failing = async ({ id }) =>
  (await withPostgres(deployment.databaseUrl, webhookHealth)).failing.find((webhook) => webhook.id === id);

// Each test has a counterparty and a receiver of its own, so they wait side by side.
describe.concurrent("webhooks", () => {
  test("a receiver that sends 100 Continue and 103 Early Hints before its 200 has its event once", async (t) => {
    const hook = await subscribe(deployment, t, (response) => {
      response.writeContinue();
      response.writeEarlyHints({ link: "</style.css>; rel=preload" });
      response.end();
    });
    await deployment.quote(hook.owner);
    t.expect(await attempted(t, hook, 1)).toMatchObject({ status: "delivered", attempts: 1, responseStatus: 200 });
  });

  test("a receiver that hangs gets 32 at once, and delays no other", async (t) => {
    const [slow, quick] = await Promise.all([subscribe(deployment, t, hang), subscribe(deployment, t)]);
    await deployment.quotes(slow.owner, 1000);
    await t.expect.poll(() => slow.receiver.requests.length).toBe(32);

    await deployment.quotes(quick.owner, 40);
    await t.expect.poll(() => quick.receiver.requests.length).toBe(40);
    const held = await slow.deliveries();
    t.expect(held.filter(({ error }) => error)).toEqual([]);
    t.expect(slow.receiver.requests).toHaveLength(32);
    t.expect(held.length).toBeLessThan(600);
  });

  test("a retry comes with the same id and body, signed anew", async (t) => {
    const hook = await subscribe(deployment, t, (response) =>
      status(hook.receiver.requests.length === 1 ? 500 : 200)(response),
    );
    await deployment.quote(hook.owner);
    await attempted(t, hook, 1);
    // A signature's time is in whole seconds.
    await sleep(1000);
    await hook.elapse("6 seconds");
    t.expect(await attempted(t, hook, 2)).toMatchObject({ status: "delivered", attempts: 2, error: null });
    const [first, second] = hook.receiver.requests;
    t.expect([second.headers["webhook-id"], second.body]).toEqual([first.headers["webhook-id"], first.body]);
    t.expect(second.headers["webhook-timestamp"] - first.headers["webhook-timestamp"]).toBeGreaterThan(0);
    t.expect(new Webhook(hook.secret).verify(second.body, second.headers)).toEqual(first.event);
    t.expect((await hook.read()).failingSince).toBeNull();
  });

  test("a counterparty's webhook gets what its feed shows, once each, and svix verifies it", async (t) => {
    const hook = await subscribe(deployment, t, undefined, () => ({ types: null }));
    const stranger = await deployment.counterparty();
    await deployment.trade(stranger);
    await ok(hook.owner.acceptBatch(await deployment.quotes(hook.owner, 150, { description: "Größe 💱" })));
    await t.expect.poll(async () => (await hook.deliveries("status=delivered")).length).toBe(300);

    const [created, key, ...feed] = (await ok(hook.owner.get("/v1/events?limit=1000"))).data;
    t.expect([created.type, key.type]).toEqual(["counterparty.changed", "key.created"]);
    const verified = hook.receiver.requests.map(({ body, headers }) => new Webhook(hook.secret).verify(body, headers));
    const byId = (a, b) => a.id.localeCompare(b.id);
    t.expect(verified.toSorted(byId)).toEqual(feed.toSorted(byId));
    for (const { headers, event } of hook.receiver.requests) t.expect(headers["webhook-id"]).toBe(event.id);
    const issued = verified.find(({ type }) => type === "quote.issued");
    t.expect((await ok(hook.owner.accept(issued.data))).status).toBe("accepted");
  });

  test("the desk's webhook gets everyone's events of its types, with the actor and no token", async (t) => {
    const hook = await subscribe(deployment, t, undefined, () => ({
      counterpartyId: null,
      types: ["quote.cancelled", "instrument.changed", " Quote.Replaced"],
    }));
    const quote = await deployment.quote(hook.owner);
    await ok(deployment.desk.post(`/v1/quotes/${quote.id}/cancel`));
    await ok(deployment.desk.put("/v1/instruments/XAU", { positionLimit: "5" }));
    await t.expect.poll(() => hook.receiver.requests.length).toBe(2);
    t.expect((await hook.deliveries()).map(({ type }) => type)).toEqual(["quote.cancelled", "instrument.changed"]);
    for (const { event, body } of hook.receiver.requests) {
      t.expect(event.actor).toBe(deployment.desk.keyId);
      t.expect(body).not.toContain("fqt_");
    }
  });

  test("a dead receiver is retried for three days and then disabled; a retry sends everything", async (t) => {
    const hook = await subscribe(deployment, t, (response) => response.destroy());
    await deployment.quote(hook.owner);
    t.expect(secondsToNext(await attempted(t, hook, 1))).toBeGreaterThanOrEqual(5);
    t.expect(await failing(hook)).toMatchObject({ url: hook.url, disabled: false });

    await hook.elapse("71 hours");
    const second = await attempted(t, hook, 2);
    t.expect(second).toMatchObject({ status: "pending", responseStatus: null, error: t.expect.any(String) });
    t.expect(secondsToNext(second)).toBeGreaterThanOrEqual(30);
    t.expect((await hook.read()).status).toBe("active");

    await hook.elapse("1 hour");
    await t.expect.poll(() => hook.deliveries("status=failed")).toMatchObject([{ nextAttemptAt: null }]);
    t.expect((await hook.read()).status).toBe("disabled");
    t.expect(await failing(hook)).toMatchObject({ disabled: true });

    await deployment.quote(hook.owner);
    hook.receiver.answer = status(200);
    t.expect(await ok(deployment.desk.post(`${hook.path}/retry`))).toMatchObject({ status: "active" });
    await t.expect.poll(() => hook.deliveries("status=delivered")).toHaveLength(2);
    t.expect(await failing(hook)).toBeUndefined();
    // Three days on, by the stored times, and still signed with the time of the attempt.
    const [first, ...later] = hook.receiver.requests;
    const last = later.findLast(({ body }) => body === first.body);
    t.expect(new Webhook(hook.secret).verify(last.body, last.headers).id).toBe(first.headers["webhook-id"]);
  });

  test("a refused connection is a failure with its cause", async (t) => {
    const hook = await subscribe(deployment, t);
    await hook.receiver.close();
    await deployment.quote(hook.owner);
    t.expect((await attempted(t, hook, 1)).error).toContain("ECONNREFUSED");
  });

  test("a receiver that is down gets a rest after 32 failures in a row", async (t) => {
    const hook = await subscribe(deployment, t, status(500));
    await deployment.quotes(hook.owner, 200);
    const resting = "webhooks where id = $1 and resting_until >= failing_since + interval '5 seconds'";
    await t.expect.poll(() => deployment.count(resting, hook.id)).toBe(1);
    // The rest is drawn out, so that it cannot end before it has been seen to hold.
    await hook.elapse("-1 hour");
    await dispatcherPassed(t);
    const sent = hook.receiver.requests.length;
    t.expect(sent).toBeLessThanOrEqual(64);
    await hook.elapse("2 hours");
    await t.expect.poll(() => hook.receiver.requests.length).toBeGreaterThan(sent);
  });

  test("an event that is always refused holds up no other, and disables nothing", async (t) => {
    const hook = await subscribe(deployment, t, (response, { event }) =>
      status(event.data.reference === "bad" ? 400 : 200)(response),
    );
    await deployment.quote(hook.owner, { reference: "bad" });
    await attempted(t, hook, 1);
    await hook.elapse("1 minute");
    await attempted(t, hook, 2);
    await deployment.quotes(hook.owner, 50);
    await t.expect.poll(() => hook.deliveries("status=delivered")).toHaveLength(50);
    await hook.elapse("3 days");
    await t.expect.poll(() => hook.deliveries("status=failed")).toMatchObject([{ error: "HTTP 400" }]);
    t.expect((await hook.read()).status).toBe("active");
  });

  test("an endless body is cut off, and is a failure", async (t) => {
    const hook = await subscribe(deployment, t, (response) => {
      const pour = () => response.write(Buffer.alloc(65_536), (error) => error || pour());
      pour();
    });
    await deployment.quote(hook.owner);
    t.expect(await attempted(t, hook, 1)).toMatchObject({
      status: "pending",
      error: "The answer is longer than 1 MiB",
    });
  });

  test("a redirect is not followed", async (t) => {
    const elsewhere = await startReceiver();
    t.onTestFinished(elsewhere.close);
    const hook = await subscribe(deployment, t, status(307, { location: elsewhere.url }));
    await deployment.quote(hook.owner);
    t.expect(await attempted(t, hook, 1)).toMatchObject({ status: "pending", responseStatus: 307 });
    t.expect(elsewhere.connections).toBe(0);
  });

  test("410 disables the webhook, and loses nothing", async (t) => {
    const hook = await subscribe(deployment, t, status(410));
    await deployment.quote(hook.owner);
    await t.expect.poll(hook.read).toMatchObject({ status: "disabled" });
    await deployment.quote(hook.owner);
    await hook.elapse("1 hour");
    await dispatcherPassed(t);
    t.expect(hook.receiver.requests).toHaveLength(1);

    hook.receiver.answer = status(200);
    await ok(deployment.desk.post(`${hook.path}/retry`));
    await t.expect.poll(() => hook.deliveries("status=delivered")).toHaveLength(2);
  });

  test("Retry-After holds back that delivery and later ones", async (t) => {
    const hook = await subscribe(deployment, t, status(429, { "retry-after": "600" }));
    await deployment.quote(hook.owner);
    t.expect(secondsToNext(await attempted(t, hook, 1))).toBeGreaterThanOrEqual(600);
    hook.receiver.answer = status(200);
    await deployment.quote(hook.owner);
    await hook.elapse("8 minutes");
    await dispatcherPassed(t);
    t.expect(hook.receiver.requests).toHaveLength(1);
    await hook.elapse("2 minutes");
    await t.expect.poll(() => hook.deliveries("status=delivered")).toHaveLength(2);
  });

  test.for(["127.0.0.1", "localhost"])("without allowPrivate, https://%s is never connected to", async (host, t) => {
    const hook = await subscribe(deployment, t);
    const url = `https://${host}:${hook.receiver.port}/hook`;
    const refused = await deployment.desk.post("/v1/webhooks", { url, counterpartyId: hook.owner.id });
    t.expect(refused.body.errors).toEqual([{ path: "url", message: t.expect.stringContaining("allowPrivate") }]);

    await deployment.sql("update webhooks set url = $2, allow_private = false where id = $1", hook.id, url);
    await deployment.quote(hook.owner);
    t.expect((await attempted(t, hook, 1)).error).toContain("needs allowPrivate");
    t.expect(hook.receiver.connections).toBe(0);

    // The same URL does reach the receiver once that is allowed.
    await deployment.sql("update webhooks set allow_private = true where id = $1", hook.id);
    await hook.elapse("1 minute");
    await t.expect.poll(() => hook.receiver.connections).toBeGreaterThan(0);
  });

  test("a URL's credentials go as HTTP Basic, and no secret reaches Redis, a log or a stored answer", async (t) => {
    const hook = await subscribe(deployment, t, status(500), ({ port }) => ({
      url: `http://books:p%40ss-w0rd@localhost:${port}/hook?code=in-the-query`,
    }));
    const { token } = await deployment.quote(hook.owner);
    await attempted(t, hook, 1);
    const [{ headers, url }] = hook.receiver.requests;
    t.expect([headers.authorization, url]).toEqual([`Basic ${btoa("books:p@ss-w0rd")}`, "/hook?code=in-the-query"]);

    const keys = await deployment.redis.keys(`${await deployment.prefix()}:webhooks:[0-9]*`);
    const jobs = await Promise.all(keys.map((key) => deployment.redis.hgetall(key).catch(() => null)));
    const logs = [...deployment.edges, ...deployment.workers].map(({ output }) => output);
    const answers = await deployment.sql("select answer from idempotency_keys");
    const kept = JSON.stringify([jobs, logs, answers, await hook.deliveries(), await failing(hook)]);
    t.expect(JSON.stringify(jobs)).toContain(hook.id);
    for (const secret of [token, hook.secret, "w0rd", headers.authorization.slice(6), "in-the-query"]) {
      t.expect(kept).not.toContain(secret);
    }
    t.expect(JSON.stringify(await hook.read())).not.toContain("w0rd");
  });

  test("a deleted webhook is sent nothing more", async (t) => {
    const hook = await subscribe(deployment, t, status(500));
    await deployment.quote(hook.owner);
    await attempted(t, hook, 1);
    await ok(deployment.desk.delete(hook.path));
    const sent = hook.receiver.requests.length;
    await deployment.quote(hook.owner);
    await hook.elapse("1 hour");
    await dispatcherPassed(t);
    t.expect(hook.receiver.requests).toHaveLength(sent);
    t.expect(await failing(hook)).toBeUndefined();

    await withPostgres(deployment.databaseUrl, pruneDeliveries);
    t.expect(await deployment.count("webhook_deliveries where webhook_id = $1", hook.id)).toBe(0);
  });
});
