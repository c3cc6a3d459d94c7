import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { afterAll, describe, test } from "vitest";
import { Firmquote } from "../../../src/client/index.ts";
import { ok } from "../../support/caller.ts";
import {
  expectInvalid,
  legacyHolder,
  outcomeOf,
  placeOrder,
  standingHolder,
  times,
  verdict,
} from "../../support/helpers.ts";
import { patient } from "../../support/shared.ts";
import {
  alarmsOf,
  asOps,
  deployWithQuickAlarms,
  foundOnOps,
  metricsOf,
  QUICK_ALARMS,
  startReceiver,
} from "../ops/support.ts";
import { envelope, newRelay, signed } from "../relays/relay.ts";
import { activityOf, BEHIND, refusalsOf, revoke } from "./support.ts";

const receiver = await startReceiver();
const app = await deployWithQuickAlarms({
  edges: 2,
  env: { FIRMQUOTE_ALARM_URL: receiver.url },
  timings: patient({ ...QUICK_ALARMS, failingMs: 3_000_000, renoticeMs: 0 }),
});
afterAll(() => app.close().then(receiver.close));
const { desk } = app;

const inSeconds = (seconds) => new Date(Date.now() + 1000 * seconds).toISOString();
const failuresOf = async ({ id }) =>
  Number((await app.sql("select failures from activity_counterparties where counterparty_id = $1", id))[0]?.failures);
/** Makes a run of failures old enough for the alarm. */
const age = ({ id }) =>
  app.sql(
    `update activity_counterparties set first_failed_at = first_failed_at - interval '55 minutes',
      passed_at = passed_at - interval '55 minutes' where counterparty_id = $1`,
    id,
  );
const failing = async () => (await alarmsOf(app)).find(({ name }) => name === "counterparty_failing")?.counterpartyIds;
const misspell = (owner, { token }, i = 0) => owner.post("/v1/accepts", { tokn: token }, { edge: app.edges[i % 2] });

test("50 accepts under a revoked key, or with a misspelt field, raise an alarm that names each partner, and the story shows them", async ({
  expect,
}) => {
  const [revoked, careless] = [await app.counterparty(), await app.counterparty()];
  const quotes = [await app.quote(revoked), await app.quote(careless)];
  await revoke(app, revoked);
  await times(50, (i) => revoked.accept(quotes[0], { edge: app.edges[i % 2] }));
  await times(50, (i) => misspell(careless, quotes[1], i));

  await expect.poll(() => refusalsOf(app, revoked), BEHIND).toEqual({ unauthorized: 52 });
  await expect.poll(() => refusalsOf(app, careless), BEHIND).toEqual({ invalid_request: 50 });
  const stories = await Promise.all(quotes.map(({ id }) => foundOnOps(app, id)));
  expect(stories[0]).toMatch(/refused as unauthorized, for the last of 50 times .*: This key was revoked/);
  expect(stories[0]).toContain(revoked.keyId);
  expect(stories[1]).toMatch(/refused as invalid_request, .*tokn/);
  for (const story of stories) expect(story).toContain("50 accepts came, and all were refused");
  await expect
    .poll(() => foundOnOps(app, careless.id.toUpperCase()))
    .toContain("50 refused in a day as invalid_request");
  await expect.poll(async () => (await asOps(app, "GET", "/ops")).text).toContain("52 refused in a day");
  expect(await metricsOf(app)).toMatchObject({
    'firmquote_refusals_total{code="unauthorized",sender="counterparty",call="accept"}': 25,
  });
  expect(await failing()).toBeUndefined();

  const heard = () =>
    receiver.notices
      .filter(({ name }) => name === "counterparty_failing")
      .map(({ state, counterpartyIds }) => `${state} ${counterpartyIds.toSorted()}`);
  await age(revoked);
  await expect.poll(heard, BEHIND).toEqual([`raised ${revoked.id}`]);
  await age(careless);
  await expect.poll(heard, BEHIND).toEqual([`raised ${revoked.id}`, `raised ${revoked.id},${careless.id}`]);
  const [first, second] = receiver.notices.filter(({ name }) => name === "counterparty_failing");
  expect(first.text).toContain(`${revoked.id} (50 since`);
  expect(second.since).not.toBe(first.since);

  expect(await outcomeOf(careless.accept(quotes[1]))).toBe("accepted");
  await expect.poll(failing, BEHIND).toEqual([revoked.id]);
  await ok(desk.put(`/v1/counterparties/${revoked.id}`, { suspended: true }));
  await expect.poll(() => receiver.heard("counterparty_failing"), BEHIND).toEqual(["raised", "raised", "cleared"]);
});

describe.concurrent("side by side:", () => {
  test("rejections for a limit are failures, and the alarm is for five or more, from one that is not halted", async ({
    expect,
  }) => {
    const [broke, halted, slipping] = await times(3, () => app.counterparty({ creditLimits: { USD: "1" } }));
    for (const [owner, count] of new Map([
      [halted, 5],
      [slipping, 4],
      [broke, 5],
    ])) {
      await ok(owner.acceptBatch(await app.quotes(owner, count)));
      await expect.poll(() => failuresOf(owner), BEHIND).toBe(count);
      if (owner === halted) await ok(desk.post("/v1/halts", { counterpartyId: halted.id }));
      await age(owner);
    }
    await expect.poll(failing, BEHIND).toEqual([broke.id]);
    expect(await refusalsOf(app, broke)).toEqual({});
  });

  test("a batch's refused items are failures only if no other item got through", async ({ expect }) => {
    const owner = await app.counterparty();
    const bad = Array(5).fill({ token: "made up" });
    await ok(owner.acceptBatch([await app.quote(owner), ...bad], { wait: 30 }));
    await expect.poll(() => refusalsOf(app, owner), BEHIND).toEqual({ unknown_token: 5 });
    expect(await failuresOf(owner)).toBe(0);

    const passed = "activity_counterparties where counterparty_id = $1 and passed_at < now() - interval '1 ms'";
    await expect.poll(() => app.count(passed, owner.id), BEHIND).toBe(1);
    await ok(owner.acceptBatch(bad));
    await expect.poll(() => failuresOf(owner), BEHIND).toBe(5);
  });

  test("a key shows its last use, and past its expiry is refused as expired, but what it accepted in time trades", async ({
    expect,
  }) => {
    const owner = await app.counterparty();
    const quote = await app.quote(owner);
    // However the machine stalls, some key lasts long enough to accept.
    let [key, answer] = [];
    for (let seconds = 2; !(answer?.status < 300); seconds *= 2) {
      const wanted = { role: "counterparty", counterpartyId: owner.id, expiresAt: inSeconds(seconds) };
      key = (await desk.post("/v1/keys", wanted)).body;
      answer = await app.caller(key.secret).accept(quote, { wait: 0 });
    }
    await app.sql("select pg_sleep_until($1)", key.expiresAt);
    const { status, body } = await app.caller(key.secret).get("/v1/me");
    expect([status, body.detail]).toEqual([401, `This key expired at ${key.expiresAt}.`]);
    expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");

    await expect.poll(async () => (await ok(desk.get(`/v1/keys/${key.id}`))).lastUsedAt, BEHIND).not.toBeNull();
    await expect.poll(() => refusalsOf(app, owner), BEHIND).toHaveProperty("unauthorized");
    expect((await app.cli("keys", "list")).stdout).toMatch(
      new RegExp(`${key.id}.*expired ${key.expiresAt}, last used`),
    );
  });

  test("a key that expires makes its own side no key that outlives it, and a counterparty what it likes", async ({
    expect,
  }) => {
    const [expiresAt, owner] = [inSeconds(3600), await app.counterparty()];
    const made = await app.cli("keys", "create", "--role", "desk", "--expires-at", expiresAt, "--json");
    const temporary = app.caller(JSON.parse(made.stdout).secret);
    const wanted = [
      { role: "desk" },
      { role: "ops", expiresAt: inSeconds(7200) },
      { role: "desk", expiresAt },
      { role: "counterparty", counterpartyId: owner.id },
    ];
    const verdicts = await Promise.all(wanted.map((key) => verdict(temporary.post("/v1/keys", key))));
    expect(verdicts).toEqual(["403 forbidden", "403 forbidden", "201", "201"]);
    await expectInvalid(desk.post("/v1/keys", { role: "ops", expiresAt: inSeconds(-1) }), "expiresAt", /in the past/);
  });

  test("activity gives the last call and trade, to the desk, ops and its own keys alone", async ({ expect }) => {
    const [owner, other] = await times(2, () => app.counterparty());
    const none = { counterpartyId: owner.id, lastSeenAt: null, lastTradeAt: null, refused: [] };
    expect(await activityOf(app, owner)).toEqual(none);
    const { bookedAt } = await app.trade(owner);
    const active = { ...none, lastSeenAt: expect.any(String), lastTradeAt: bookedAt };
    await expect.poll(() => activityOf(app, owner), BEHIND).toEqual(active);
    expect(await new Firmquote({ url: app.url, key: owner.secret }).getActivity(owner.id)).toEqual(active);
    expect((await ok(desk.get("/v1/activity"))).data).toContainEqual(active);
    expect(await verdict(other.get(`/v1/counterparties/${owner.id}/activity`))).toBe("404 not_found");
  });

  test("it counts the items of batches, conflicts, wrong paths, 429s and ended links, for a day", async ({
    expect,
  }) => {
    const [owner, other] = await times(2, () => app.counterparty());
    const [quote, foreign] = [await app.quote(owner), await app.quote(other)];
    const accepts = [{ token: quote.token, quantiy: "1" }, { token: foreign.token }, { token: "made up" }];
    await ok(owner.post("/v1/accepts/batch", { accepts }));
    const order = await placeOrder(owner);
    await ok(desk.post(`/v1/orders/${order.id}/decline`));
    await owner.post(`/v1/orders/${order.id}/cancel`);
    await owner.post("/v1/acepts");
    const [link, legacy] = [await standingHolder(app, owner), legacyHolder(app, quote)];
    await revoke(app, link, `/v1/links/${link.link.id}`);
    await app.sql("insert into revocations (credential_id) values ($1)", `link:${quote.id}`);
    await expect.poll(() => verdict(legacy.get("/v1/quotes"))).toBe("401 unauthorized");
    await link.acceptBatch([quote]);
    // One call that fills its lane, and stays there since its body never ends.
    const headers = { authorization: `Bearer ${owner.secret}`, "content-length": 2 ** 21, expect: "100-continue" };
    const filler = request(`${app.url}/v1/orders`, { method: "POST", headers }).on("error", () => {});
    await once(filler, "continue");
    expect(await verdict(owner.post(`/v1/orders/${order.id}/cancel`))).toBe("429 too_many_requests");

    const counts = { invalid_request: 1, unknown_token: 2, wrong_state: 1, unauthorized: 4, too_many_requests: 1 };
    await expect.poll(() => refusalsOf(app, owner), BEHIND).toEqual({ ...counts, not_found: 1 });
    expect(await foundOnOps(app, quote.id)).toContain("This link was revoked");
    expect(await foundOnOps(app, foreign.id)).toContain(`from another counterparty, ${owner.id},`);
    await app.sql(
      "update activity_refusals set last_at = last_at - interval '1 day' where counterparty_id = $1",
      owner.id,
    );
    expect(await refusalsOf(app, owner)).toEqual({});
    filler.destroy();
  });

  test("a relay's refused deliveries count, and one with a wrong signature only if it has a real token", async ({
    expect,
  }) => {
    const relay = await newRelay(app);
    const quote = await app.quote(relay.owner);
    const forged = { headers: (body) => signed(`whsec_${btoa("x".repeat(32))}`, body) };
    await relay.deliver(envelope({ token: `fqt_${quote.id}_${"A".repeat(22)}` }), forged);
    await relay.deliver(envelope(quote), forged);
    await relay.deliver(envelope(quote, "quote.accepted", { quantity: "lots" }));
    await expect.poll(() => refusalsOf(app, relay.owner), BEHIND).toEqual({ unauthorized: 1, invalid_request: 1 });
    expect(await foundOnOps(app, quote.id)).toContain("2 accepts came, and all were refused");
  });

  test("what is stored holds no secret, and stays bounded", async ({ expect }) => {
    const owner = await app.counterparty();
    const quotes = await app.quotes(owner, 2100);
    const stored = () => app.sql("select detail from activity_refused_accepts where counterparty_id = $1", owner.id);
    const [{ token }] = quotes;
    await owner.post("/v1/accepts", { token, [token]: 1, [owner.secret]: 1, [`<b>\0${"x ".repeat(5000)}`]: 1 });
    await expect.poll(stored, BEHIND).toHaveLength(1);
    const [{ detail }] = await stored();
    expect(detail.length).toBeLessThanOrEqual(200);
    for (const secret of [token, owner.secret]) expect(detail).not.toContain(secret.slice(-12));

    const madeUp = Array.from({ length: 900 }, () => ({ token: `fqt_${randomUUID()}_${"A".repeat(22)}` }));
    const all = [...quotes, ...madeUp].map(({ token }) => ({ tokn: token }));
    for (let sent = 1000; sent <= all.length; sent += 1000) {
      await ok(owner.post("/v1/accepts/batch", { accepts: all.slice(sent - 1000, sent) }));
      await expect.poll(() => refusalsOf(app, owner), BEHIND).toEqual({ invalid_request: 1 + sent });
    }
    expect(await stored()).toHaveLength(2000);
  });
});

test("a flood under made-up keys stores nothing, even with real tokens", async ({ expect }) => {
  const [target, marker] = await times(2, () => app.counterparty());
  const quote = await app.quote(target);
  const counted = async () =>
    (await metricsOf(app))['firmquote_refusals_total{code="unauthorized",sender="unknown",call="accept"}'] ?? 0;
  const before = await counted();
  const madeUp = (i) => app.caller(i % 2 ? `fqk_${String(i).padEnd(43, "A")}` : `fql${String(i).padEnd(28, "a")}`);
  await times(100, (i) => madeUp(i).accept(quote));
  // Once a later refusal on the same edge is written, the flood's would have been.
  await marker.get("/v1/nothing");
  await expect.poll(() => refusalsOf(app, marker), BEHIND).toEqual({ not_found: 1 });

  const strangers = "counterparty_id not in (select id from counterparties where id <> $1)";
  expect(await app.count(`activity_counterparties where ${strangers}`, target.id)).toBe(0);
  expect(await foundOnOps(app, quote.id)).toContain("No accept has been received.");
  expect(await counted()).toBe(before + 100);
});
