import { expect, test, vi } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS } from "../../support/deployment.ts";
import {
  deployForFile,
  eventsOf,
  expectCleanBooks,
  expectInvalid,
  idsOf,
  linkHolder,
  newKey,
  outcomeOf,
  standingHolder,
  times,
  verdict,
} from "../../support/helpers.ts";
import { replace, untilStopped } from "./support.ts";

const PUBLIC_URL = "https://desk.example/firm";
const app = await deployForFile({ edges: 2, env: { PUBLIC_URL } });
const { desk } = app;
const owner = await app.counterparty();

async function deskKey(scopes, maker = desk) {
  const { id, secret } = await ok(maker.post("/v1/keys", { role: "desk", scopes }));
  return app.caller(secret, { keyId: id });
}

test("a standing link is short, works at once on every edge, and is shown again until it is revoked", async () => {
  const create = desk.post.bind(desk, "/v1/links", { counterpartyId: owner.id, label: "Yard" }, newKey());
  const { url, ...link } = await ok(create());
  expect(url.replace(PUBLIC_URL, "")).toMatch(/^\/accept\/#[a-z0-9]{31}$/);
  expect(link).toMatchObject({
    quoteId: null,
    label: "Yard",
    createdBy: desk.keyId,
    revokedAt: null,
    lastUsedAt: null,
  });
  expect((await ok(app.ops.get(`/v1/links?counterpartyId=${owner.id}&standing=true`))).data).toEqual([link]);

  const holder = app.caller(new URL(url).hash.slice(1));
  for (const edge of app.edges)
    expect(await outcomeOf(holder.accept(await app.quote(owner), { edge }))).toBe("accepted");
  expect((await ok(create())).url).toBe(url);

  const { revokedAt } = await ok((await deskKey(["admin"])).delete(`/v1/links/${link.id}`));
  await untilStopped(app, holder);
  expect(await ok(create())).toMatchObject({ id: link.id, revokedAt, url: null });
  expect((await ok(desk.delete(`/v1/links/${link.id}`))).revokedAt).toBe(revokedAt);
  expect(await verdict(desk.delete(`/v1/links/${desk.keyId}`))).toBe("404 not_found");
});

test("a standing link needs a counterparty, and stops at its expiry", async () => {
  await expectInvalid(desk.post("/v1/links", { counterpartyId: "nobody" }), "counterpartyId", /names no counterparty/);
  await expectInvalid(
    desk.post("/v1/links", { counterpartyId: owner.id, expiresAt: new Date(0) }),
    "expiresAt",
    /past/,
  );
  // On a machine that is too slow for this expiry, the link is refused.
  const brief = await vi.waitFor(() => standingHolder(app, owner, { expiresAt: new Date(Date.now() + 1000) }), 30_000);
  await untilStopped(app, brief);
});

test("300 standing links can be made at once", async () => {
  const party = await app.counterparty();
  const links = await times(300, (i) =>
    ok(desk.post("/v1/links", { counterpartyId: party.id }, { edge: app.edges[i % 2] })),
  );
  expect(new Set(links.map(({ url }) => url)).size).toBe(300);
  expect(await app.count("links where counterparty_id = $1", party.id)).toBe(300);
});

test("each key has one link to a quote until that is revoked, and a keyed repeat gets the first", async () => {
  const path = `/v1/quotes/${(await app.quote(owner)).id}/link`;
  const key = newKey();
  const [first, ...others] = await Promise.all([desk.post(path, {}, key), desk.post(path), desk.post(path)].map(ok));
  expect(others.map(({ url }) => url)).toEqual([first.url, first.url]);
  expect((await ok((await deskKey(["links"])).post(path))).url).not.toBe(first.url);
  await ok(desk.delete(`/v1/links/${first.id}`));
  expect((await ok(desk.post(path))).url).not.toBe(first.url);
  expect(await ok(desk.post(path, {}, key))).toMatchObject({ url: first.url, revokedAt: expect.any(String) });
});

test("use is noted without a write for each call, and the first in a day is an event", async () => {
  const holder = await standingHolder(app, owner, { label: "private" });
  const { id } = holder.link;
  const lastUse = async () => (await ok(desk.get(`/v1/links/${id}`))).lastUsedAt;
  await ok(holder.get("/v1/page"));
  await expect.poll(lastUse).not.toBe(null);
  const first = await lastUse();
  await times(20, () => ok(holder.get("/v1/page")));
  expect(await lastUse()).toBe(first);

  await app.sql("update credential_uses set opened_at = opened_at - interval '1 day' where credential_id = $1", id);
  await ok(holder.get("/v1/page", { edge: app.edges[1] }));
  await expect.poll(() => eventsOf(app, { id })).toEqual(["link.created", "link.opened", "link.opened"]);
  expect((await lastUse()) > first).toBe(true);
  expect((await ok(desk.get(`/v1/events?subjectId=${id}`))).data[1]).toMatchObject({
    actor: id,
    data: { label: "private" },
  });
  const { text } = await owner.get(`/v1/events?subjectId=${id}`);
  expect([id, "private", desk.keyId].filter((word) => text.includes(word))).toEqual([id]);
});

test("revoking a key lists its links, and a cascade ends all that it lists", async () => {
  const colleague = await deskKey(["links", "admin"]);
  const helper = await deskKey(["links"], colleague);
  const quote = await app.quote(owner);
  const holders = [await linkHolder(app, quote, colleague), await standingHolder(app, owner, {}, helper)];
  const manager = await ok(
    colleague.post("/v1/keys", { role: "counterparty", counterpartyId: owner.id, scopes: ["manage"] }),
  );
  const hook = { url: "https://books.invalid/", types: ["order.expired"] };
  const webhook = await ok(app.caller(manager.secret).post("/v1/webhooks", hook));
  const kept = await linkHolder(app, quote);
  const created = {
    keys: [helper.keyId, manager.id],
    links: holders.map(({ link }) => link.id),
    webhooks: [webhook.id],
  };

  const [path, key] = [`/v1/keys/${colleague.keyId}`, newKey()];
  expect((await ok(desk.delete(path, key))).created).toEqual(created);
  expect(await verdict(colleague.post("/v1/links", { counterpartyId: owner.id }))).toBe("401 unauthorized");
  await ok(holders[0].get("/v1/page"));
  expect(await verdict(desk.delete(`${path}?cascade=true`, key))).toBe("422 idempotency_key_reused");
  await expectInvalid(desk.delete(`${path}?cascade=perhaps`), "cascade", /true or false/);

  expect((await ok(desk.delete(`${path}?cascade=True`))).created).toEqual(created);
  await Promise.all([...holders, helper, app.caller(manager.secret)].map((one) => untilStopped(app, one)));
  expect(idsOf((await ok(desk.get("/v1/webhooks"))).data)).toEqual([]);
  const successor = await replace(app, quote);
  expect(await verdict(holders[0].accept(successor))).toBe("401 unauthorized");
  expect(await outcomeOf(kept.accept(successor))).toBe("accepted");
});

test("a counterparty's contact and metadata are for the desk and ops alone", async () => {
  const notes = { contact: "private phone", metadata: { yard: "private" } };
  const party = await app.counterparty({ ...notes, suspended: true });
  const path = `/v1/counterparties/${party.id}`;
  expect(await ok(desk.put(path, { name: "Renamed" }))).toMatchObject(notes);
  expect(await ok(app.ops.get(path))).toMatchObject(notes);
  expect((await desk.put(path, { version: 1 })).body.counterparty).toMatchObject(notes);
  expect((await ok(desk.get(`/v1/events?subjectId=${party.id}`))).data[0].data).toMatchObject(notes);

  await expect.poll(async () => (await party.get("/v1/events")).text).toContain("Renamed");
  const answers = await Promise.all([
    ...["/v1/me", "/v1/counterparties", path, "/v1/events"].map((read) => party.get(read)),
    party.get(`/v1/events?subjectId=${party.id}`, { headers: { accept: "text/csv" } }),
    party.post("/v1/orders", TERMS),
    party.post("/v1/requests", { instrument: "EUR/USD", quantity: "1", currency: "USD" }),
  ]);
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 200, 200, 200, 409, 409]);
  expect(answers.map(({ text }) => text).join()).not.toContain("private");

  const key = newKey();
  await ok(desk.put(path, { metadata: { yard: "north" } }, key));
  expect(await verdict(desk.put(path, { metadata: { yard: "south" } }, key))).toBe("422 idempotency_key_reused");
  expect(await ok(desk.put(path, { contact: null, metadata: null }))).toMatchObject({ contact: null, metadata: null });
});

test("the books are clean", () => expectCleanBooks(app));

test("a keyed repeat gets the first answer, also after the link has been used", async () => {
  const owner = await app.counterparty();
  const calls = [
    ["/v1/links", { counterpartyId: owner.id }],
    [`/v1/quotes/${(await app.quote(owner)).id}/link`, {}],
  ];
  for (const [path, body] of calls) {
    const send = () => ok(desk.post(path, body, { key: `used ${path}` }));
    const first = await send();
    await ok(app.caller(new URL(first.url).hash.slice(1)).get("/v1/page"));
    await expect.poll(async () => (await ok(desk.get(`/v1/links/${first.id}`))).lastUsedAt).not.toBeNull();
    expect(await send()).toEqual(first);
  }
});

test("a link outlives a rotation of the secret, is shown as before, and is listed by `restored`", async () => {
  const create = (edge) => ok(desk.post("/v1/links", { counterpartyId: owner.id }, { key: "rotated", edge }));
  const { id, url } = await create();
  await app.killWorkers();
  const next = "a new secret of more than thirty-two characters";
  for (const secrets of [`${next},${app.env.FIRMQUOTE_SECRET}`, next]) {
    await Promise.all(app.edges.map((edge) => edge.kill()));
    await app.startEdge({ FIRMQUOTE_SECRET: secrets });
  }
  expect((await create()).url).toBe(url);
  await ok(app.caller(new URL(url).hash.slice(1)).get("/v1/page"));
  expect(JSON.stringify(await app.sql("select * from links"))).not.toContain(new URL(url).hash.slice(1));

  await app.edges.at(-1).kill();
  expect((await app.cli("restored")).stdout).toContain(`${id} (${owner.id})`);
});
