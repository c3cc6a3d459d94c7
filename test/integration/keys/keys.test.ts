import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { request } from "undici";
import { describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deployForFile, expectInvalid, newKey, outcomeOf, reachExpiry, verdict } from "../../support/helpers.ts";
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
    const used = { ...created, lastUsedAt: expect.any(String) };
    await expect.poll(() => ok(desk.get(`/v1/keys/${created.id}`))).toEqual(used);
    expect((await ok(desk.get("/v1/keys"))).data).toContainEqual(used);
    expect(await ok(desk.post("/v1/keys", body, key))).toEqual({ ...created, lastUsedAt: null, secret: null });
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
