// What users stored with a release must open, whole, in every later one. make-fixture.ts makes the fixtures.
// These tests judge by the API and `verify` alone, so a release is free to keep things in another way.
import { execFileSync } from "node:child_process";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { fileStore } from "../../../src/client/file-store.ts";
import { Firmquote, verifyWebhook } from "../../../src/client/index.ts";
import { verifyReceipt } from "../../../src/client/receipts.ts";
import { startPostgres } from "../../../src/dev/postgres.ts";
import { postgresProgram } from "../../../src/dev/programs.ts";
import { startRedis } from "../../../src/dev/redis.ts";
import { Caller, ok } from "../../support/caller.ts";
import { startProcess } from "../../support/processes.ts";
import { patient } from "../../support/shared.ts";
import { firmquote, scratchFolder, startDev } from "../dev/support.ts";
import { startReceiver } from "../http/receiver.ts";
import { unpack } from "./fixture.ts";
import { relayed, send } from "./recorder.ts";

const PUBLIC_URL = "https://desk.example";

const isAccept = ({ method, path }) => method === "POST" && path.includes("/accepts");

/** As a deployment is upgraded: `migrate`, then an edge, and a worker only once the old answers have been compared. */
export async function byMigrate(cwd, { data, credentials }, defer) {
  const [postgres, redis] = await Promise.all([
    startPostgres({ dir: join(data, "postgres") }),
    startRedis({ dir: join(data, "redis") }),
  ]);
  defer(() => Promise.all([postgres.kill(), redis.kill()]));
  const stores = { DATABASE_URL: postgres.url, REDIS_URL: redis.url };
  const env = { ...stores, FIRMQUOTE_SECRET: credentials.secret, PORT: "0", PUBLIC_URL };
  expect(await firmquote(cwd, ["migrate"], stores)).toMatchObject({ code: 0, stderr: "" });
  const launch = { programs: inject("programs"), timings: patient() };
  const edge = await startProcess("edge", env, launch);
  defer(edge.kill);
  return {
    url: edge.url,
    env,
    isAsLeft: () => true,
    startWorker: async () => defer((await startProcess("worker", env, launch)).kill),
  };
}

/** As `npm start` does it. Its worker runs at once, so what was waiting moves on. */
export async function byDev(cwd, _, defer) {
  const dev = await startDev(cwd, { PUBLIC_URL });
  defer(() => dev.end("SIGTERM"));
  const isAsLeft = ({ path, answer }) => !/^\/v1\/(webhooks|events)/.test(path) && !/ZINC|"late"/.test(answer.text);
  return { url: dev.url, env: {}, isAsLeft, startWorker() {} };
}

/**
 * Declares the tests that every fixture must pass. `more` adds a format's own: it is given the fixture's transcript as
 * `old`, and gives two functions that declare tests, `beforeWorker` and `withWorker`.
 */
export function describeUpgrade(version, open, more) {
  describe(`what format ${version} stored, opened ${open === byDev ? "by dev" : "after migrate"}`, async () => {
    const deliveries = [];
    const receiver = await startReceiver((body, { url, headers }) => {
      deliveries.push({ url, headers, body });
      return [200, ""];
    });
    const undos = [];
    const [old, app] = [{}, {}];
    const as = (secret) => new Caller(() => app.url, secret);
    const own = more({ old, app, as });

    beforeAll(async () => {
      const cwd = await scratchFolder();
      undos.push(() => rm(cwd, { recursive: true }));
      Object.assign(old, await unpack(version, cwd, new URL(receiver.url).origin));
      Object.assign(app, { cwd }, await open(cwd, old, (undo) => undos.push(undo)));
    });
    afterAll(async () => {
      for (const undo of undos.reverse()) await undo();
    });

    async function expectCleanBooks() {
      const { code, stdout } = await firmquote(app.cwd, ["verify"], app.env);
      expect(code, stdout).toBe(0);
    }

    test("passes verify", expectCleanBooks);

    test.runIf(open === byMigrate)(
      "holds no secret of a webhook or relay in the clear once an edge has started",
      () => {
        const dump = execFileSync(postgresProgram("pg_dump"), [app.env.DATABASE_URL], { encoding: "utf8" });
        expect(dump).toContain(old.down.id);
        for (const secret of ["whsec_", "hook-password", btoa("books:hook-password")])
          expect(dump).not.toContain(secret);
      },
    );

    test("gives every stored accept its first bytes, and every key, read and cursor its answer", async () => {
      const calls = old.calls.filter(app.isAsLeft);
      expect(calls.length).toBeGreaterThan(80);
      // With no worker, each repeat of an accept waits a second before Postgres is asked, so those go side by side.
      const repeats = new Map(calls.filter(isAccept).map((call) => [call, send(app.url, call)]));
      for (const call of calls) {
        const [what, was] = [`${call.method} ${call.path} ${call.key ?? ""}`, call.answer];
        const { status, replayed, text } = await (repeats.get(call) ?? send(app.url, call));
        expect({ status, replayed }, `${what}: ${text}`).toEqual({ status: was.status, replayed: was.replayed });
        // A later release may reword these refusals, which are not stored, and add fields to anything but an outcome.
        if (status === 404 || status === 410) expect(JSON.parse(text).code, what).toBe(JSON.parse(was.text).code);
        else if (call.path.includes("/accepts")) expect(text, what).toBe(was.text);
        else if (call.path.startsWith("/v1/events")) {
          // An edge gives their places to the events that the release left waiting, so the feed may go on.
          const [now, then] = [JSON.parse(text), JSON.parse(was.text)];
          expect(now.data.slice(0, then.data.length), what).toMatchObject(then.data);
          if (now.data.length === then.data.length) expect(now.next, what).toBe(then.next);
        } else expect(JSON.parse(text), what).toMatchObject(JSON.parse(was.text));
      }
    });

    test("marks as unconfirmed each version of a trade that was cancelled or had left its first terms", async () => {
      const desk = as(old.credentials.desk);
      const changed = (await ok(desk.get("/v1/trades?limit=1000"))).data.filter(({ version }) => version > 1);
      for (const { id } of changed) {
        const { data } = await ok(desk.get(`/v1/trades/${id}/versions`));
        const [{ quantity, price }] = data;
        for (const trade of data) {
          const binds = trade.status !== "cancelled" && trade.quantity === quantity && trade.price === price;
          expect([trade.agreement, trade.lastAgreed]).toEqual(
            binds ? ["agreed", null] : ["unconfirmed", { quantity, price }],
          );
        }
        const { receipt } = await ok(desk.get(`/v1/trades/${id}/receipt?version=1`));
        expect(data[0]).toMatchObject((await verifyReceipt(receipt, await ok(desk.get("/v1/receipt-keys")))).trade);
      }
      expect(changed.map(({ agreement }) => agreement)).toContain("unconfirmed");
    });

    test("keeps a revoked key out", async () => {
      expect((await as(old.revoked).get("/v1/me")).status).toBe(401);
    });

    test("lets no key expire, and notes the use of one", async () => {
      const keys = async () => (await ok(as(old.credentials.desk).get("/v1/keys?limit=1000"))).data;
      expect(new Set((await keys()).map(({ expiresAt }) => expiresAt))).toEqual(new Set([null]));
      await expect.poll(keys).toContainEqual(expect.objectContaining({ role: "desk", lastUsedAt: expect.any(String) }));
    });

    own.beforeWorker?.();

    describe("with a worker", () => {
      beforeAll(() => app.startWorker());

      test("decides the waiting accepts as of their first arrival, with no help", async () => {
        const outcomes = [];
        for (const quote of [...old.waiting, old.timesOut]) {
          outcomes.push(await ok(as(old.keys.late).poll(quote, { wait: 30 })));
          expect(Date.parse(quote.expiresAt)).toBeLessThan(Date.now());
        }
        expect(outcomes).toMatchObject([
          { status: "accepted", reference: "first", trade: { via: "api", metadata: { try: 1 } } },
          { status: "accepted", trade: { via: "link" } },
          { status: "accepted" },
          { status: "rejected", reason: "timed_out" },
        ]);
        for (const { receivedAt } of outcomes) expect(receivedAt <= old.arrivedBy).toBe(true);
        expect(await ok(as(old.keys.late).accept(old.closing))).toMatchObject({ reason: "expired" });
      });

      test("trades on its tokens, links and relays", async () => {
        expect(await ok(as(old.keys.acme).accept(old.open))).toMatchObject({ trade: { price: "1.09" } });
        expect(await ok(as(old.keys.link).accept(old.forLink))).toMatchObject({ trade: { via: "link" } });
        const delivery = relayed(old.relay, { type: "quote.accepted", data: { token: old.forRelay.token } });
        const deliver = async () => JSON.parse((await send(app.url, delivery)).text);
        await expect.poll(deliver).toMatchObject({ trade: { via: "relay" } });
      });

      test("finishes what a client's file store held", async () => {
        const store = fileStore(join(app.cwd, "client-store"));
        expect(await new Firmquote({ url: app.url, key: old.keys.acme, store }).resume()).toMatchObject({
          accepts: [{ quoteId: old.resumed.quoteId, status: "accepted", reference: "resumed" }],
          orders: [{ status: "done", answer: { id: old.resumed.orderId } }],
          skipped: [],
        });
        expect(await store.list()).toEqual([]);
      });

      test("goes on from an event cursor, and sends a webhook all that it was owed", async () => {
        const feed = async (after) => (await ok(as(old.keys.acme).get(`/v1/events?limit=1000&after=${after}`))).data;
        const booked = async () => (await feed(old.cursor)).filter(({ type }) => type === "trade.booked");
        await expect.poll(booked).toHaveLength(4);

        const owed = (await feed("")).filter(({ type }) => old.down.types.includes(type)).map(({ id }) => id);
        const sent = () => deliveries.filter(({ url }) => url === "/down");
        const verified = () => sent().map(({ body, headers }) => verifyWebhook(old.down.secret, body, headers).id);
        await expect.poll(() => new Set(verified()), { timeout: 30_000 }).toEqual(new Set(owed));
        expect(sent()[0].headers.authorization).toBe(`Basic ${btoa("books:hook-password")}`);
      });

      own.withWorker?.();

      test("passes verify after all that", expectCleanBooks);
    });
  });
}
