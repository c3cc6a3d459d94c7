// What 0.2.0 stored.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileStore } from "../../../src/client/file-store.ts";
import { Firmquote } from "../../../src/client/index.ts";
import { Caller, ok } from "../../support/caller.ts";
import { scratchFolder } from "../dev/support.ts";
import { unpack } from "./fixture.ts";
import { byDev, byMigrate, describeUpgrade } from "./upgraded.ts";
import { testCarriedOut, testStillWaiting } from "./waiting.ts";

for (const open of [byMigrate, byDev]) {
  describeUpgrade(2, open, (upgraded) => ({
    beforeWorker() {
      if (open === byMigrate) testStillWaiting(upgraded);
    },
    withWorker() {
      testCarriedOut(upgraded);
      testTradingGoesOn(upgraded);
    },
  }));
}

function testTradingGoesOn({ old, app, as }) {
  const desk = () => as(old.credentials.desk);
  const holder = (name) => as(old.day.keys[name]);
  const codeOf = async (call) => (await call).body.code;

  test("shows each trade as the desk left it", async () => {
    const trades = Object.entries(old.day.trades);
    expect(trades).toHaveLength(7);
    for (const [name, trade] of trades)
      expect(await ok(desk().get(`/v1/trades/${trade.id}`)), name).toMatchObject(trade);
  });

  test("books nothing on the token of a pruned quote", async () => {
    expect(await codeOf(as(old.credentials.counterparty).accept(old.pruned))).toBe("unknown_token");
  });

  test("holds each key to its scopes", async () => {
    const { halt, terms } = old.day;
    await ok(holder("pricer").post("/v1/quotes", terms));
    expect(await codeOf(holder("pricer").post(`/v1/halts/${halt.id}/lift`))).toBe("forbidden");
    expect(await codeOf(holder("reader").post("/v1/quotes", terms))).toBe("forbidden");
    const key = { role: "counterparty", counterpartyId: "birch" };
    await ok(holder("manager").post("/v1/keys", key));
    expect(await codeOf(holder("managed").post("/v1/keys", key))).toBe("forbidden");
  });

  test("keeps a halt in force until it is lifted", async () => {
    const issue = () => desk().post("/v1/quotes", { ...old.day.terms, instrument: old.day.halt.instrument });
    expect(await codeOf(issue())).toBe("halted");
    await ok(desk().post(`/v1/halts/${old.day.halt.id}/lift`));
    await ok(issue());
  });

  test("trades one side of a group through its link, on its reservation", async () => {
    const { liveBid, liveOffer, successor } = old.day;
    const part = { token: liveOffer.token, quantity: "100" };
    const [{ secret }] = (await ok(holder("groupLink").get(`/v1/quotes/${liveBid.id}/siblings`))).data;
    const outcome = await ok(as(secret).post("/v1/accepts", part, { headers: { prefer: "wait=30" } }));
    expect(outcome).toMatchObject({ trade: { via: "link", quantity: "100" } });
    expect(await ok(holder("birch").accept(liveBid))).toMatchObject({ reason: "group_taken" });
    expect(await ok(holder("birch").accept(successor))).toMatchObject({ reason: "credit_limit" });
  });

  test("gives a link no more reach than it had", async () => {
    const { streamed, successor } = old.day;
    expect(await ok(holder("oldLink").get(`/v1/quotes/${streamed.id}`))).toMatchObject({ replacedBy: successor.id });
    expect((await holder("oldLink").get(`/v1/quotes/${successor.id}`)).status).toBe(404);
  });

  test("revokes a link that the release made", async () => {
    const path = `/v1/quotes/${old.day.streamed.id}`;
    await ok(desk().delete(`${path}/link`));
    await expect.poll(() => codeOf(holder("oldLink").get(path))).toBe("unauthorized");
  });

  test("answers an open request, and settles a booked trade", async () => {
    const { terms, openRequest, unsettled } = old.day;
    await ok(desk().post("/v1/quotes", { ...terms, requestId: openRequest.id }));
    expect(await ok(holder("birch").get(`/v1/requests/${openRequest.id}`))).toMatchObject({ status: "quoted" });
    const settlement = { counterpartyId: "birch", currency: "USD", trades: [{ id: unsettled.id, version: 1 }] };
    expect(await ok(desk().post("/v1/settlements", settlement))).toMatchObject({ net: unsettled.notional });
  });

  test("finishes what the desk's file store held, but for a superseded change", async () => {
    const store = fileStore(join(app.cwd, "desk-store"));
    const client = new Firmquote({ url: app.url, key: old.credentials.desk, store });
    expect(await client.resume({ adopt: (_, reason) => reason === "old" })).toMatchObject({
      changes: [{ answer: { id: old.resumed.cancelledId, status: "cancelled" } }, { answer: { name: "Resumed" } }],
      skipped: [{ change: { body: { name: "Superseded" } } }],
    });
  });
}

test("a database that lacks a commit which format 2 witnessed is not served after migrate", async (t) => {
  const cwd = await scratchFolder();
  t.onTestFinished(() => rm(cwd, { recursive: true }));
  const old = await unpack(2, cwd, "http://127.0.0.1", "update public.witnesses set commits = commits - 1");
  const app = await byMigrate(cwd, old, t.onTestFinished);
  expect((await new Caller(() => app.url, old.credentials.desk).get("/v1/trades")).status).toBe(503);
});
