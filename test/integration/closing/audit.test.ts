import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deployForFile, expectCleanBooks, expectInvalid, idsOf, linkHolder, times } from "../../support/helpers.ts";

const app = await deployForFile();
const { desk, ops } = app;
const search = async (caller, query) =>
  (await ok(caller.get(`/v1/events?limit=1000&${new URLSearchParams(query)}`))).data;
const story = async (caller, query) => (await search(caller, query)).map(({ type, actor }) => [type, actor]);
const sequenced = () => expect.poll(() => app.count("unsequenced_events")).toBe(0);

test("it shows which desk key made a partner's key, traded with it, and revoked it", async () => {
  const owner = await app.counterparty();
  const rogue = await ok(desk.post("/v1/keys", { role: "desk" }));
  const key = await ok(app.caller(rogue.secret).post("/v1/keys", { role: "counterparty", counterpartyId: owner.id }));
  const { trade } = await ok(app.caller(key.secret).accept(await app.quote(owner)));
  await ok(app.caller(rogue.secret).delete(`/v1/keys/${key.id}`));
  await ok(desk.post(`/v1/trades/${trade.id}/amend`, { version: 1, price: "2", reason: "Agreed" }));

  const actorsOf = async (caller) =>
    (await ok(caller.get(`/v1/trades/${trade.id}/versions`))).data.map(({ actor }) => actor);
  expect(await actorsOf(ops)).toEqual([key.id, desk.keyId]);
  expect(await story(ops, { subjectId: key.id.toUpperCase() })).toEqual([
    ["key.created", rogue.id],
    ["key.revoked", rogue.id],
  ]);
  expect(await story(ops, { actor: key.id })).toEqual([["trade.booked", key.id]]);
  expect(key.createdBy).toBe(rogue.id);

  // The partner sees that it happened, and nothing of the desk's keys.
  expect(await actorsOf(owner)).toEqual([undefined, undefined]);
  expect(await search(owner, { subjectId: key.id })).toMatchObject(Array(2).fill({ data: { createdBy: "desk" } }));
  expect(await story(owner, { actor: key.id })).toEqual([["trade.booked", undefined]]);
  expect(await search(owner, { actor: rogue.id })).toEqual([]);
});

test("the command line's changes are in it", async () => {
  const { stdout } = await app.cli("keys", "create", "--role", "desk", "--scopes", "quote,links", "--json");
  const { id } = JSON.parse(stdout);
  await app.cli("keys", "revoke", id);
  expect(await search(ops, { subjectId: id, actor: "cli" })).toMatchObject([
    { type: "key.created", data: { scopes: ["quote", "links"], createdBy: "cli" } },
    { type: "key.revoked" },
  ]);
});

test("an adjustment's event has its quantity and reason, and no counterparty sees it", async () => {
  await ok(desk.post("/v1/instruments/XAU/USD/adjustments", { quantity: "-5", reason: "Hedged" }));
  expect(await search(ops, { subjectId: "XAU/USD" })).toContainEqual(
    expect.objectContaining({
      type: "position.adjusted",
      data: expect.objectContaining({ quantity: "-5", reason: "Hedged" }),
    }),
  );
  expect(await search(await app.counterparty(), { subjectId: "XAU/USD" })).toEqual([]);
});

test("every search finds just what the feed has of it, for each reader", async () => {
  const [owner, other] = await times(2, () => app.counterparty());
  const [replaced, cancelled, linked] = await app.quotes(owner, 3);
  await ok(desk.post(`/v1/quotes/${replaced.id}/replace`, { ttlSeconds: 3600 }));
  await ok(desk.post(`/v1/quotes/${cancelled.id}/cancel`));
  await ok(owner.accept(cancelled));
  await ok((await linkHolder(app, linked)).accept(linked));
  await app.trade(other);
  await ok(desk.post("/v1/halts", { instrument: "XAU/USD", reason: "Private" }));
  await expect.poll(() => app.count("events where type = 'link.opened' and counterparty_id = $1", owner.id)).toBe(1);
  await sequenced();

  const byId = (events) => events.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const subjects = await app.sql("select subject_id, array_agg(id::text) as ids from events group by 1");
  for (const reader of [desk, owner]) {
    const feed = byId(await search(reader, {}));
    for (const { subject_id: subjectId, ids } of subjects) {
      expect(await search(reader, { subjectId })).toEqual(feed.filter(({ id }) => ids.includes(id)));
    }
    const [from, to] = [feed[2].timestamp, feed.at(-2).timestamp];
    expect(await search(reader, { from, to })).toEqual(
      feed.filter(({ timestamp }) => timestamp >= from && timestamp < to),
    );

    const newestFirst = [];
    for (let after = ""; after !== null; ) {
      const { data, next } = await ok(reader.get(`/v1/events?order=desc&limit=7&after=${after}`));
      newestFirst.push(...data);
      after = next;
    }
    expect(newestFirst).toEqual(feed.toReversed());
  }
  await expectInvalid(desk.get(`/v1/events?actor=cli&after=${(await ok(desk.get("/v1/events"))).next}`), "after");
});

test("a busy counterparty's search holds only its own events too", async () => {
  const [busy, other] = await times(2, () => app.counterparty());
  const quotes = await app.quotes(busy, 2000);
  await app.quote(other);
  await sequenced();
  const { data } = await ok(busy.get("/v1/events?order=desc&limit=2"));
  expect(idsOf(data.map((event) => event.data))).toEqual(idsOf(quotes.slice(-2).toReversed()));
});

test("the books are clean", () => expectCleanBooks(app));
