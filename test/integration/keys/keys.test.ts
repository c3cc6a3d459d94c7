import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { request } from "undici";
import { describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  expectInvalid,
  linkHolder,
  newKey,
  outcomeOf,
  reachExpiry,
  verdict,
} from "../../support/helpers.ts";
import { whilePaused } from "../accepts/queue.ts";

const app = await deployForFile();
const { desk } = app;
const owner = await app.counterparty();

describe("API keys", () => {
  test("a new key works at once, and its secret is shown only once", async () => {
    const [body, key] = [{ role: "counterparty", counterpartyId: owner.id, label: "Trading system" }, newKey()];
    const { secret, ...created } = await ok(desk.post("/v1/keys", body, key));
    expect(await ok(app.caller(secret).get("/v1/me"))).toMatchObject({
      role: "counterparty",
      counterparty: { id: owner.id },
    });
    expect(created).toMatchObject(body);
    expect(await ok(desk.post("/v1/keys", body, key))).toEqual({ ...created, secret: null });
    expect(await ok(desk.get(`/v1/keys/${created.id}`))).toEqual(created);
    expect((await ok(desk.get("/v1/keys"))).data).toContainEqual(created);
  });

  test("a key names a counterparty if and only if it has that role", async () => {
    for (const body of [
      { role: "counterparty" },
      { role: "counterparty", counterpartyId: "nobody" },
      { role: "desk", counterpartyId: owner.id },
    ]) {
      await expectInvalid(desk.post("/v1/keys", body), "counterpartyId");
    }
    await expectInvalid(desk.post("/v1/keys", { role: "link" }), "role");
  });

  test("a key that is revoked while its request's body is on the way changes nothing", async () => {
    const doomed = await ok(desk.post("/v1/keys", { role: "desk" }));
    const me = () => verdict(app.caller(doomed.secret).get("/v1/me"));
    const body = new PassThrough();
    const headers = { authorization: `Bearer ${doomed.secret}`, "idempotency-key": crypto.randomUUID() };
    expect(await me()).toBe("200");
    const slow = request(`${app.url}/v1/keys`, { method: "POST", headers, body });
    body.write('{"label": "late", ');
    await sleep(1100);
    await ok(desk.delete(`/v1/keys/${doomed.id}`));
    await expect.poll(me).toBe("401 unauthorized");
    body.end('"role": "desk"}');
    expect((await slow).statusCode).toBe(401);
    expect(await app.count("api_keys where label = 'late'")).toBe(0);
  });

  test("a revoked key stops working within five seconds, and the counterparty's other keys go on", async () => {
    const doomed = await app.newKey(owner.id);
    await ok(doomed.get("/v1/me"));
    await ok(desk.delete(`/v1/keys/${doomed.keyId}`));
    await expect.poll(() => verdict(doomed.get("/v1/me")), { timeout: 5000 }).toBe("401 unauthorized");
    expect(await verdict(owner.get("/v1/me"))).toBe("200");
  });

  test("a key that is wrong in one character, or is sent with no scheme, is a 401", async () => {
    const nearMiss = owner.secret.slice(0, -1) + (owner.secret.endsWith("A") ? "B" : "A");
    for (const authorization of [
      `Bearer ${nearMiss}`,
      owner.secret,
      "Bearer",
      `Bearer ${(await app.quote(owner)).token}`,
    ]) {
      expect(await verdict(owner.get("/v1/me", { headers: { authorization } }))).toBe("401 unauthorized");
    }
    expect(await verdict(owner.get("/v1/me", { headers: { authorization: `bearer  ${owner.secret} ` } }))).toBe("200");
  });

  /** As if an edge that was cut off from Postgres had gone on taking the key. */
  async function revokeLongAgo({ keyId }) {
    await ok(desk.delete(`/v1/keys/${keyId}`));
    await app.sql("update revocations set revoked_at = now() - interval '1 hour' where credential_id = $1", keyId);
  }

  test("an accept that arrived well after its key was revoked is dropped, and leaves the token unused", async () => {
    const [stolen, quote] = [await app.newKey(owner.id), await app.quote(owner)];
    await whilePaused(app, async () => {
      expect(await verdict(stolen.accept(quote, { wait: 0 }))).toBe("202");
      await revokeLongAgo(stolen);
    });
    await expect.poll(() => verdict(owner.poll(quote))).toBe("404 not_received");
    expect(await outcomeOf(owner.accept(quote))).toBe("accepted");
  });

  test("an accept that joined one under a revoked key counts, with its own details and its own time", async () => {
    const stolen = await app.newKey(owner.id);
    const [inTime, late] = await app.quotes(owner, 2);
    await whilePaused(app, async () => {
      for (const quote of [inTime, late]) await ok(stolen.accept(quote, { wait: 0, reference: "thief" }));
      await reachExpiry(app, late);
      for (const quote of [inTime, late]) await ok(owner.accept(quote, { wait: 0, reference: "owner" }));
      await revokeLongAgo(stolen);
    });
    expect(await ok(owner.poll(inTime, { wait: 30 }))).toMatchObject({ status: "accepted", reference: "owner" });
    expect(await ok(owner.poll(late, { wait: 30 }))).toMatchObject({ reason: "expired", reference: "owner" });
  });

  test("an accept that arrived before its key was revoked stands", async () => {
    const [retired, quote] = [await app.newKey(owner.id), await app.quote(owner)];
    await whilePaused(app, async () => {
      await ok(retired.accept(quote, { wait: 0 }));
      await ok(desk.delete(`/v1/keys/${retired.keyId}`));
    });
    expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");
  });
});

describe("an accept link", () => {
  test("reads its quote, accepts it, and reads its outcome and its trade's present terms", async () => {
    const quote = await app.quote(owner);
    expect((await ok(desk.post(`/v1/quotes/${quote.id}/link`))).url).toMatch(`${app.url}/accept/${quote.id}#`);
    const link = await linkHolder(app, quote);
    const outcome = await ok(link.accept(await ok(link.get(`/v1/quotes/${quote.id}`))));
    expect(outcome.trade).toMatchObject({ via: "link", counterpartyId: owner.id });
    expect(await ok(link.poll(quote))).toEqual(outcome);

    const path = `/v1/trades/${outcome.trade.id}`;
    await ok(
      desk.post(`${path}/amend`, {
        version: 1,
        quantity: "4",
        allocations: [{ account: "private", quantity: "4" }],
        reason: "private",
      }),
    );
    const { body, text } = await link.get(path);
    expect(body).toMatchObject({ status: "booked", quantity: "4" });
    expect(text).not.toContain("private");
  });

  test("reaches no other quote, outcome or trade of the same counterparty", async () => {
    const [own, open, traded] = await app.quotes(owner, 3);
    const { trade } = await ok(owner.accept(traded));
    const link = await linkHolder(app, own);
    expect(await verdict(link.get(`/v1/quotes/${open.id}`))).toBe("404 not_found");
    expect(await verdict(link.get(`/v1/trades/${trade.id}`))).toBe("404 not_found");
    expect(await verdict(link.poll(traded))).toBe("404 not_received");
    for (const token of [open.token, traded.token, `${open.token} ${own.id}`]) {
      expect(await verdict(link.accept({ token }))).toBe("404 unknown_token");
    }
    expect(await verdict(owner.poll(open))).toBe("404 not_received");
  });

  test("is void once its quote or its counterparty is edited, and is no token", async () => {
    const [own, other] = await app.quotes(owner, 2);
    const { secret } = await linkHolder(app, own);
    const stranger = await app.counterparty();
    for (const edited of [
      secret.replace(own.id, other.id),
      secret.replace(owner.id, stranger.id),
      `${own.token.replace("fqt", "fql")}_${owner.id}`,
    ]) {
      expect(await verdict(app.caller(edited).get(`/v1/quotes/${own.id}`))).toBe("401 unauthorized");
    }
    expect(await verdict(owner.accept({ token: secret }))).toBe("404 unknown_token");
  });
});
