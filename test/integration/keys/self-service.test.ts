import { expect, test } from "vitest";
import { webhookHealth } from "../../../src/delivery/webhooks/health.ts";
import { withPostgres } from "../../../src/platform/postgres/pool.ts";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  expectCleanBooks,
  expectInvalid,
  idsOf,
  outcomeOf,
  times,
  verdict,
} from "../../support/helpers.ts";

const app = await deployForFile({ edges: 2 });
const { desk } = app;
const manager = async () => app.newKey((await app.counterparty()).id, ["manage"]);
const OWN = { role: "counterparty" };
// Nothing is ever sent to it: no order expires here.
const HOOK = { url: "https://books.invalid/hook", types: ["order.expired"] };

async function keyBy(maker, body) {
  const { id, secret, scopes } = await ok(maker.post("/v1/keys", body));
  return app.caller(secret, { keyId: id, scopes });
}

test("no key makes a key with more scope than its own", async () => {
  const admin = await keyBy(desk, { role: "desk", scopes: ["admin", "quote"] });
  const owner = await manager();
  for (const [maker, body] of [
    [admin, { role: "desk" }],
    [admin, { role: "desk", scopes: null }],
    [admin, { role: "desk", scopes: ["quote", "trades"] }],
    [owner, { role: "desk", scopes: [] }],
    [owner, { role: "ops" }],
    [await keyBy(owner, OWN), OWN],
  ]) {
    expect(await verdict(maker.post("/v1/keys", body)), JSON.stringify(body)).toBe("403 forbidden");
  }
  await expectInvalid(owner.post("/v1/keys", { ...OWN, scopes: ["admin"] }), "scopes");
  await expectInvalid(desk.post("/v1/keys", { role: "ops", scopes: ["manage"] }), "scopes");
  expect((await keyBy(admin, { role: "desk", scopes: ["Quote", "quote"] })).scopes).toEqual(["quote"]);
  expect((await keyBy(admin, { role: "desk", scopes: [] })).scopes).toEqual([]);
});

test("a counterparty rotates its own key with no failed call, on either edge", async () => {
  const old = await manager();
  let [current, rotated] = [old, false];
  const lastUsed = [old, old];
  const trading = times(2, async (i) => {
    while (!rotated) {
      const quote = await app.quote(old);
      const key = current;
      expect(await outcomeOf(key.accept(quote, { edge: app.edges[i] }))).toBe("accepted");
      lastUsed[i] = key;
    }
  });
  current = await keyBy(old, { ...OWN, scopes: ["manage"] });
  // Calls that began under the old key finish first.
  await expect.poll(() => lastUsed).not.toContain(old);
  await ok(current.delete(`/v1/keys/${old.keyId}`));
  for (const edge of app.edges) await expect.poll(() => verdict(old.get("/v1/me", { edge }))).toBe("401 unauthorized");
  rotated = true;
  await trading;
});

test("a counterparty cannot see, use or point at what is another's, the desk's, or private", async () => {
  const [owner, other] = await times(2, manager);
  const own = await ok(owner.post("/v1/webhooks", HOOK));
  const hidden = [
    await ok(other.post("/v1/webhooks", HOOK)),
    await ok(desk.post("/v1/webhooks", HOOK)),
    await ok(desk.post("/v1/webhooks", { ...HOOK, counterpartyId: owner.id, allowPrivate: true })),
  ];
  const calls = [
    ...hidden.flatMap(({ id }) => [
      `GET webhooks/${id}`,
      `GET webhooks/${id}/deliveries`,
      `POST webhooks/${id}/retry`,
      `DELETE webhooks/${id}`,
    ]),
    ...[other, desk].flatMap(({ keyId }) => [`GET keys/${keyId}`, `DELETE keys/${keyId}`]),
  ];
  for (const [method, path] of calls.map((call) => call.split(" "))) {
    expect(await verdict(owner.call(method, `/v1/${path}`)), `${method} ${path}`).toBe("404 not_found");
  }
  for (const counterpartyId of [other.id, "nobody"]) {
    expect(await verdict(owner.post("/v1/keys", { ...OWN, counterpartyId }))).toBe("403 forbidden");
    expect(await verdict(owner.post("/v1/webhooks", { ...HOOK, counterpartyId }))).toBe("403 forbidden");
  }
  expect(await verdict(owner.post("/v1/webhooks", { ...HOOK, allowPrivate: true }))).toBe("403 forbidden");
  await expectInvalid(owner.post("/v1/webhooks", { ...HOOK, url: "https://localhost/hook" }), "url");

  expect(own).toMatchObject({ counterpartyId: owner.id, allowPrivate: false });
  expect(idsOf((await ok(owner.get("/v1/webhooks"))).data)).toEqual([own.id]);
  expect((await ok(owner.get(`/v1/keys?counterpartyId=${other.id}`))).data).toEqual([]);
  await expect.poll(() => app.count("unsequenced_events")).toBe(0);
  const seen = (await owner.get("/v1/keys")).text + (await owner.get("/v1/events")).text;
  expect([owner.keyId, own.id].filter((id) => !seen.includes(id))).toEqual([]);
  expect([...idsOf(hidden), other.keyId, desk.keyId].filter((id) => seen.includes(id))).toEqual([]);
});

test("a counterparty has at most 20 keys and 20 webhooks, however many it asks for at once", async () => {
  const owner = await manager();
  for (const [list, body, room] of [
    ["keys", OWN, 18],
    ["webhooks", HOOK, 20],
  ]) {
    const answers = await times(22, (i) => owner.post(`/v1/${list}`, body, { edge: app.edges[i % 2] }));
    expect(answers.filter(({ status }) => status !== 201).map(({ body }) => body.code)).toEqual(
      Array(22 - room).fill("quota_exceeded"),
    );
    await ok(owner.delete(`/v1/${list}/${answers.find(({ status }) => status === 201).body.id}`));
    await ok(owner.post(`/v1/${list}`, body));
  }
});

test("revoking a key lists all that it made and that still works, and it can make no more", async () => {
  const leaked = await manager();
  const between = await keyBy(leaked, { ...OWN, scopes: ["manage"] });
  const hidden = await keyBy(between, OWN);
  const hook = await ok(between.post("/v1/webhooks", HOOK));
  await ok(leaked.delete(`/v1/keys/${between.keyId}`));

  const { created } = await ok(desk.delete(`/v1/keys/${leaked.keyId}`));

  // The edge has not heard yet.
  expect(await verdict(leaked.post("/v1/keys", OWN))).toBe("401 unauthorized");
  expect(await verdict(leaked.post("/v1/webhooks", HOOK))).toBe("401 unauthorized");
  expect(created).toEqual({ keys: [hidden.keyId], links: [], webhooks: [hook.id] });
  expect((await app.cli("keys", "revoke", leaked.keyId)).stdout).toMatch(
    new RegExp(`${hidden.keyId}.*${hook.id}`, "s"),
  );
});

test("a counterparty's webhook shows no place in the feed, and its failing is not the desk's to hear of", async () => {
  const owner = await manager();
  const [own, desks] = [await ok(owner.post("/v1/webhooks", HOOK)), await ok(desk.post("/v1/webhooks", HOOK))];
  await app.sql("update webhooks set disabled_at = now() where id = any($1)", [own.id, desks.id]);
  await app.sql(
    `insert into webhook_deliveries (webhook_id, position, event_id)
     select $1, 7000 + row_number() over (), id from events limit 2`,
    own.id,
  );
  const path = `/v1/webhooks/${own.id}/deliveries?limit=1`;

  const first = await ok(owner.get(path));

  expect(Buffer.from(first.next, "base64url").toString()).toMatch(/^[0-9a-f]{32}$/);
  const plain = (await ok(desk.get(path))).next;
  expect(await ok(owner.get(`${path}&after=${first.next}`))).toEqual(await ok(desk.get(`${path}&after=${plain}`)));
  await expectInvalid(owner.get(`${path}&after=${plain}`), "after");
  expect(idsOf((await withPostgres(app.databaseUrl, webhookHealth)).failing)).toEqual([desks.id]);
});

test("the books are clean", () => expectCleanBooks(app));
