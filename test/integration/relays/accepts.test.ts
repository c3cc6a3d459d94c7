import { randomBytes, randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deploy } from "../../support/shared.ts";
import { envelope, newRelay, signed } from "./relay.ts";

let deployment;
let desk;
let relay;
beforeAll(async () => {
  deployment = await deploy();
  desk = deployment.desk;
  relay = await newRelay(deployment);
});
afterAll(() => deployment.close());

const someSecret = () => `whsec_${randomBytes(24).toString("base64")}`;
const signedWith = (secret, options) => ({ headers: (body) => signed(secret, body, options) });
const bearer = ({ secret }) => ({ authorization: `Bearer ${secret}` });
const untouched = async (quote) => expect((await desk.poll(quote)).body.code).toBe("not_received");
const PING = { type: "ping" };

describe("deliveries", () => {
  test("five deliveries under different ids and a direct accept make one trade", async () => {
    const quote = await deployment.quote(relay.owner);
    const answers = await Promise.all([
      ...Array.from({ length: 5 }, () => relay.deliver(envelope(quote))),
      relay.owner.accept(quote),
    ]);
    expect(answers[0].body.status).toBe("accepted");
    expect(new Set(answers.map(({ status, text }) => `${status} ${text}`)).size).toBe(1);
    expect(await deployment.count("trades where quote_id = $1", quote.id)).toBe(1);
  });

  test("the trade says how it came, and its event under which credential", async () => {
    const quote = await deployment.quote(relay.owner);
    const { trade } = await ok(relay.deliver({ ...envelope(quote, undefined, { reference: "PO-1", x: 1 }), y: [] }));
    expect(trade).toMatchObject({ via: "relay", counterpartyReference: "PO-1" });
    const events = await deployment.sql("select actor from events where subject_id = $1", trade.id);
    expect(events).toEqual([{ actor: relay.credentialId }]);
  });

  test("a rejection is a 200, so that the relay stops", async () => {
    const quote = await deployment.quote(relay.owner);
    await ok(desk.post(`/v1/quotes/${quote.id}/cancel`));
    expect(await relay.deliver(envelope(quote))).toMatchObject({ status: 200, body: { reason: "cancelled" } });
  });

  test("a ping, or a decline that holds the token, binds nobody", async () => {
    const quote = await deployment.quote(relay.owner);
    for (const payload of [PING, envelope(quote, "quote.declined"), envelope(quote, "quote.accepted.test")]) {
      expect(await relay.deliver(payload)).toMatchObject({ status: 200, text: '{"status":"ignored"}' });
    }
    await untouched(quote);
  });

  test.each([
    ["no type", ({ token }) => ({ data: { token } }), "/type is required"],
    ["a null type", (quote) => envelope(quote, null), "/type must be a string"],
    ["no token", () => ({ type: "quote.accepted", data: null }), "/data/token is required"],
    ["a NUL", (quote) => envelope(quote, undefined, { reference: "a\0" }), "/data/reference must not hold a NUL"],
    ["two types", (quote) => `{"type":"no",${JSON.stringify(envelope(quote)).slice(1)}`, "type is given twice"],
    ["no JSON", () => "token=1", "not valid JSON"],
    ["a null body", () => "null", "/type is required"],
  ])("a delivery with %s is a 400 that says so", async (_, payloadOf, detail) => {
    const quote = await deployment.quote(relay.owner);
    const { status, body } = await relay.deliver(payloadOf(quote));
    expect([status, body.detail]).toEqual([400, expect.stringContaining(detail)]);
    await untouched(quote);
  });

  test("another counterparty's token is unknown, and stays usable", async () => {
    const stranger = await deployment.counterparty();
    const quote = await deployment.quote(stranger);
    expect((await relay.deliver(envelope(quote))).body.code).toBe("unknown_token");
    expect((await ok(stranger.accept(quote))).status).toBe("accepted");
  });

  test("paths reach into any envelope", async () => {
    const paths = { eventType: "OK", typePath: "/meta/a~1b", tokenPath: "/items/0/t~0", referencePath: "/id" };
    const custom = await newRelay(deployment, paths);
    const { token } = await deployment.quote(custom.owner);
    const outcome = await ok(custom.deliver({ meta: { "a/b": "OK" }, items: [{ "t~": ` ${token}\n` }], id: 1042 }));
    expect(outcome).toMatchObject({ status: "accepted", reference: "1042" });

    const bare = await newRelay(deployment, { typePath: null, tokenPath: "/token", referencePath: "/constructor" });
    const quote = await deployment.quote(bare.owner);
    expect(await ok(bare.deliver({ token: quote.token }))).toMatchObject({ status: "accepted", reference: null });
  });
});

describe("credentials", () => {
  const among = (body) => {
    const headers = signed(relay.secret, body);
    const wrong = signed(someSecret(), body)["svix-signature"];
    return { ...headers, "svix-signature": `${wrong} v1a,AAAA ${headers["svix-signature"]} junk` };
  };

  test.each([
    ["webhook-* headers", (body) => signed(relay.secret, body, { brand: "webhook" })],
    ["a signature from a week ago", (body) => signed(relay.secret, body, { at: new Date(Date.now() - 7 * 864e5) })],
    ["several signatures, one of them right", among],
    ["the counterparty's key", () => bearer(relay.owner)],
    ["the key and somebody else's signature", (body) => ({ ...signed(someSecret(), body), ...bearer(relay.owner) })],
    ["a signature and somebody else's key", (body) => ({ ...signed(relay.secret, body), ...bearer({ secret: "x" }) })],
  ])("served: %s", async (_, headers) => {
    const quote = await deployment.quote(relay.owner);
    // The signature covers the bytes as they were sent, not their meaning.
    const body = `\ufeff${JSON.stringify(envelope(quote, undefined, { note: "Größe" }), null, 2)}\n`;
    expect((await ok(relay.deliver(body, { headers }))).trade.via).toBe("relay");
  });

  test.each([
    ["nothing", 401, () => ({})],
    ["another secret", 401, (body) => signed(someSecret(), body)],
    ["another body's signature", 401, (body) => signed(relay.secret, `${body} `)],
    ["another id", 401, (body) => ({ ...signed(relay.secret, body), "svix-id": "msg_other" })],
    ["another time", 401, (body) => ({ ...signed(relay.secret, body), "svix-timestamp": "1" })],
    ["a time that is none", 401, (body) => ({ ...signed(relay.secret, body), "svix-timestamp": "now" })],
    ["the secret as a key", 401, () => bearer(relay)],
    ["the desk's key", 403, () => bearer(desk)],
  ])("refused: %s", async (_, status, headers) => {
    const quote = await deployment.quote(relay.owner);
    expect((await relay.deliver(envelope(quote), { headers })).status).toBe(status);
    await untouched(quote);
  });

  test("the test vector in Svix's documentation is served", async () => {
    const own = await newRelay(deployment, { secret: "whsec_plJ3nmyCDGBKInavdOK15jsl", typePath: "/event_type" });
    const headers = () => ({
      "svix-id": "msg_loFOjxBNrRLzqYUf",
      "svix-timestamp": "1731705121",
      "svix-signature": "v1,rAvfW3dJ/X/qxhsaXPOyyCGmRKsaKWcsNccKXlIktD0=",
    });
    expect((await own.deliver('{"event_type":"ping","data":{"success":true}}', { headers })).status).toBe(200);
  });

  test("to another counterparty's key, a relay does not exist", async () => {
    const stranger = await deployment.counterparty();
    const quote = await deployment.quote(relay.owner);
    expect((await relay.deliver(envelope(quote), { headers: () => bearer(stranger) })).status).toBe(404);
    for (const id of [randomUUID(), "x"]) expect((await stranger.post(`/v1/relays/${id}/accepts`)).status).toBe(404);
    await untouched(quote);
  });
});

describe("set-up", () => {
  test("a new secret works at once, and the old one stops", async () => {
    const own = await newRelay(deployment, { eventType: "yes" });
    await ok(own.deliver(PING));
    const changed = await ok(desk.put(own.path, {}));
    expect(changed).toMatchObject({ url: `${deployment.url}${own.path}/accepts`, eventType: "yes" });
    expect((await own.deliverOnce(PING, signedWith(changed.secret))).status).toBe(200);
    expect((await own.deliverOnce(PING)).status).toBe(401);

    const same = await ok(desk.put(own.path, { secret: changed.secret, typePath: null }));
    expect(same).toEqual({ ...changed, typePath: null });
  });

  test("a repeat shows the secret only while it is in use, and a late one does not bring it back", async () => {
    const [first, second] = [someSecret(), someSecret()];
    const create = () => desk.post("/v1/relays", { counterpartyId: relay.owner.id }, { key: "create" });
    const created = await create();
    expect((await create()).text).toBe(created.text);
    const path = `/v1/relays/${created.body.id}`;
    const put = (secret) => desk.put(path, { secret }, { key: secret.slice(-8) });
    const changed = await put(first);
    expect([changed.body.secret, (await put(first)).text]).toEqual([first, changed.text]);

    const { secret: _, ...present } = await ok(put(second));
    expect((await put(first)).body).toEqual({ ...changed.body, secret: null });
    expect((await create()).body).toEqual({ ...present, secret: null });
    expect(await ok(deployment.ops.get(path))).toEqual(present);
    expect((await desk.get("/v1/relays")).text).not.toContain("whsec_");
    expect(await deployment.count("idempotency_keys where answer like '%whsec%'")).toBe(0);
  });

  test("a deleted relay stops", async () => {
    const own = await newRelay(deployment);
    await ok(own.deliver(PING));
    const deleted = await ok(desk.delete(own.path));
    expect(await ok(desk.delete(own.path))).toEqual(deleted);
    await expect.poll(async () => (await own.deliver(PING)).status).toBe(404);
    expect([(await desk.get(own.path)).status, (await desk.put(own.path, {})).status]).toEqual([404, 404]);
  });

  test("a secret is read as it is pasted", async () => {
    const key = randomBytes(32).toString("base64");
    const own = await newRelay(deployment, { secret: ` ${key.replace("=", "")}\n` });
    expect(own.secret).toBe(`whsec_${key}`);
  });

  test.each([
    [{ secret: "password" }, "secret must hold at least 16 bytes"],
    [{ secret: `whsec_${"-_".repeat(20)}` }, "secret must be whsec_ and then base64"],
    [{ tokenPath: "data.token" }, "tokenPath must be a JSON Pointer"],
    [{ eventType: " " }, "eventType must not be empty"],
    [{ counterpartyId: "nobody" }, "counterpartyId"],
  ])("%j is refused with its cause", async (fields, detail) => {
    const body = { counterpartyId: relay.owner.id, ...fields };
    for (const answer of [await desk.post("/v1/relays", body), await desk.put(relay.path, body)]) {
      expect([answer.status, answer.body.detail]).toEqual([400, expect.stringContaining(detail)]);
    }
  });
});
