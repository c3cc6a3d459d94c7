import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, expect, test } from "vitest";
import { verifyWebhook } from "../../../src/client/index.ts";
import { postgresProgram } from "../../../src/dev/programs.ts";
import { Cipher } from "../../../src/platform/cipher.ts";
import { ok } from "../../support/caller.ts";
import { deployForFile } from "../../support/helpers.ts";
import { runCommand } from "../../support/shared.ts";
import { envelope, newRelay } from "../relays/relay.ts";
import { startReceiver } from "../webhooks/receiver.ts";

// One deployment's story, in order: a dump, a rotation, and a lost secret.

const [OLD, NEW, AFTER_LOSS] = ["o", "n", "l"].map((letter) => letter.repeat(32));
const app = await deployForFile({ env: { FIRMQUOTE_SECRET: OLD } });
const receiver = await startReceiver();
afterAll(receiver.close);

const stopAll = () => Promise.all([...app.edges, ...app.workers].map((running) => running.kill()));
async function restartWith(FIRMQUOTE_SECRET) {
  await stopAll();
  await Promise.all([app.startEdge({ FIRMQUOTE_SECRET }), app.startWorker({ FIRMQUOTE_SECRET })]);
}

/** A counterparty with a relay, and a webhook that has a password. */
async function newPartner() {
  const relay = await newRelay(app);
  const url = receiver.url.replace("//", "//books:hook-password@");
  const fields = { url, counterpartyId: relay.owner.id, types: ["trade.booked"], allowPrivate: true };
  const createWebhook = () => ok(app.desk.post("/v1/webhooks", fields, { key: relay.id }));
  return { relay, createWebhook, webhook: await createWebhook() };
}

async function expectToWork({ relay, webhook, createWebhook }) {
  const { trade } = await ok(relay.deliver(envelope(await app.quote(relay.owner))));
  const delivery = () => receiver.requests.find(({ body }) => body.includes(trade.id));
  await expect.poll(delivery).toBeDefined();
  expect(verifyWebhook(webhook.secret, delivery().body, delivery().headers).type).toBe("trade.booked");
  expect(delivery().headers.authorization).toBe(`Basic ${btoa("books:hook-password")}`);
  expect((await createWebhook()).secret).toBe(webhook.secret);
}

const stored = () =>
  app.sql(`select id, secret from relays union all select id, secret from webhooks
    union all select id, basic_auth from webhooks order by 1, 2`);

const first = await newPartner();

test("a dump holds no secret of a webhook or relay, and no password", async () => {
  const other = await newRelay(app);
  const changed = await ok(app.desk.put(other.path, {}));
  const { stdout: dump } = await promisify(execFile)(postgresProgram("pg_dump"), [app.databaseUrl]);
  expect(dump).toContain(first.webhook.id);
  const secrets = [first.relay, first.webhook, other, changed].map(({ secret }) => secret.slice("whsec_".length));
  for (const secret of [...secrets, "hook-password", btoa("books:hook-password")]) expect(dump).not.toContain(secret);
});

test("a value opens only in its own row, unchanged, and under one of its secrets", () => {
  const value = new Cipher([OLD, NEW]).encrypt("text", "row");
  expect([OLD, NEW, AFTER_LOSS].map((secret) => new Cipher([secret]).decrypt(value, "row"))).toEqual([
    "text",
    "text",
    null,
  ]);
  expect(new Cipher([NEW]).decrypt(value, "another row")).toBeNull();
  for (const end of [-1, -30]) expect(new Cipher([NEW]).decrypt(value.slice(0, end), "row")).toBeNull();
});

test("secrets come through a rotation, even those that the last process of a step stored", async () => {
  await restartWith(`${OLD},${NEW}`);
  await app.startWorker({ FIRMQUOTE_SECRET: `${NEW},${OLD}` });
  // The edge is still at step 1, and no process of step 2 starts after this.
  const second = await newPartner();
  await expectToWork(first);

  await restartWith(NEW);
  await Promise.all([first, second].map(expectToWork));
  for (const { id, secret } of await stored()) expect(new Cipher([OLD]).decrypt(secret, id)).toBeNull();
});

test("after a restore under another secret, trading goes on, nothing is sent unsigned, and the mend is named", async () => {
  const { relay, webhook, createWebhook } = first;
  await stopAll();
  const before = await stored();
  await expect.poll(async () => (await app.cli("restored")).stdout).toMatch(/secret of the backup/);
  await restartWith(AFTER_LOSS);
  const named = new RegExp(`cannot decrypt .*relay ${relay.id}.*webhook ${webhook.id}.*Add the earlier`);
  expect(app.edges.at(-1).output).toMatch(named);
  const doctor = await runCommand(["doctor"], { ...app.env, FIRMQUOTE_SECRET: AFTER_LOSS });
  expect(doctor).toMatchObject({ code: 0, stdout: expect.stringMatching(named) });

  const quote = await app.quote(relay.owner);
  const refused = await relay.deliverOnce(envelope(quote));
  expect([refused.status, refused.body.detail]).toEqual([503, expect.stringMatching(/cannot be decrypted/)]);
  const { trade } = await ok(relay.owner.accept(quote));
  const errors = async () => (await app.desk.get(`/v1/webhooks/${webhook.id}/deliveries?status=pending`)).text;
  await expect.poll(errors).toMatch(/Not sent: FIRMQUOTE_SECRET cannot decrypt/);
  expect(receiver.requests.filter(({ body }) => body.includes(trade.id))).toEqual([]);
  expect((await createWebhook()).secret).toBeNull();
  expect(await stored()).toEqual(before);

  // A relay is mended by setting its secret, and all the rest by finding the deployment's.
  await ok(app.desk.put(relay.path, { secret: relay.secret }));
  await ok(relay.deliver(envelope(await app.quote(relay.owner))));
  await restartWith(`${AFTER_LOSS},${NEW}`);
  await ok(app.desk.post(`/v1/webhooks/${webhook.id}/retry`));
  await expect.poll(() => receiver.requests.some(({ body }) => body.includes(trade.id))).toBe(true);
});
